"""One replication on its own random stream. This module needs numpy alone."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from ..checks import LackOfFitWarning

Row = dict[str, Any]
Experiment = Callable[[np.random.Generator], Row]


def ignoring_lack_of_fit() -> AbstractContextManager[None]:
    """Silence that warning, which some of thousands of fits give by chance."""
    return warnings.catch_warnings(action="ignore", category=LackOfFitWarning)


def run_replication(experiment: Experiment, seed: int | tuple[int, ...], index: int) -> Row:
    """Return the row of replication `index`, whose generator depends on `seed` and `index` alone.

    A numerical or value error gives a row with `status` "failed" and the message in `error`.
    """
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
    try:
        row = {"status": "ok", **experiment(rng)}
    except (ValueError, ArithmeticError) as error:
        row = {"status": "failed", "error": f"{type(error).__name__}: {error}"}
    return {"replication": index, **row}
