"""Repeating an experiment that a chapter writes out itself."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..simulation.engine import replicate
from ..simulation.streams import Row, ignoring_lack_of_fit


def _run(experiment: Callable[..., Row], settings: dict[str, Any], rng: np.random.Generator) -> Row:
    with ignoring_lack_of_fit():
        return experiment(rng, **settings)


def repeat(
    experiment: Callable[..., Row], count: int, seed: int, n_jobs: int, **settings: Any
) -> pd.DataFrame:
    """Replicate ``experiment(rng, **settings)``, with no progress bar.

    Among thousands of fits some report a lack of fit by chance, so that warning is silenced.

    >>> import warnings
    >>> from subspace_regions import LackOfFitWarning
    >>> def experiment(rng, size):
    ...     warnings.warn("by chance", LackOfFitWarning)
    ...     return {"size": size}
    >>> with warnings.catch_warnings(action="error"):
    ...     repeat(experiment, 2, seed=0, n_jobs=1, size=5)["size"].tolist()
    [5, 5]
    """
    return replicate(partial(_run, experiment, settings), count, seed, n_jobs, progress=False)
