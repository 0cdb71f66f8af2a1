"""Checking the options that the fitting functions share, and warning of a doubtful fit."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import checks
from ..checks import Array, ConvergenceWarning, LackOfFitWarning
from ..model.families import FAMILIES, Family
from ..results import Fit
from ..summary import misfit

AnyFit = TypeVar("AnyFit", bound=Fit)

#: With fewer groups than this, random signs cannot give a p-value as low as 1%.
FEWEST_GROUPS = 8


@dataclass(frozen=True, eq=False)
class RowOptions:
    """The covariates, groups and weights of the rows that are `kept`: those of nonzero weight."""

    kept: Array | slice
    covariates: Array | None
    covariate_names: tuple[str, ...]
    groups: Array | None
    weights: Array | None

    @classmethod
    def checked(cls, count: int, covariates: Any, groups: Any, weights: Any) -> "RowOptions":
        kept: Array | slice = slice(None)
        names: tuple[str, ...] = ()
        if weights is not None:
            weights = checks.response(weights, count, "weights")
            if weights.min() < 0 or not weights.any():
                raise ValueError("weights must not be negative, nor all zero")
            kept = kept if weights.all() else weights > 0
            weights = weights[kept]
        if covariates is not None:
            covariates, names = checks.columns("covariates", covariates, count)
            covariates = covariates[kept]
        if groups is not None:
            groups = _numbered(groups, count, kept)
        return cls(kept, covariates, names, groups, weights)

    def keywords(self) -> dict[str, Any]:
        """Return the fields that a `Sample` shares."""
        return {name: value for name, value in vars(self).items() if name != "kept"}


def _numbered(groups: Any, count: int, kept: Array | slice) -> Array:
    import pandas as pd

    names = np.asarray(groups)
    if names.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"groups needs one name for each of {count} rows; its shape is {names.shape}"
        )
    numbers = pd.factorize(names.ravel()[kept])[0]
    if numbers.min() < 0:
        raise ValueError(
            f"groups has a missing value at row {np.arange(count)[kept][numbers.argmin()]}"
        )
    if numbers.max() + 1 < FEWEST_GROUPS:
        raise ValueError(
            f"there are {numbers.max() + 1} groups, and their spread cannot measure the noise. At "
            f"least {FEWEST_GROUPS} are needed, and 20 give a calibrated region. If they are a few "
            "conditions or batches, pass their indicators as covariates."
        )
    return numbers


def checked_family(name: str, y: Array) -> Family:
    """Return the named family, if y lies in its range."""
    family = FAMILIES[checks.choice("family", name, FAMILIES)]
    low, high = family.limits
    if y.min() < low or y.max() > high:
        allowed = "at least 0"
        if name == "binomial":
            allowed = "0 or 1, or a share with its trials as weights"
        raise ValueError(
            f"family={name!r} needs each response to be {allowed}, but they run from {y.min():g} "
            f"to {y.max():g}"
        )
    return family


def checked_rank(rank: Any, shape: Sequence[int]) -> int | None:
    """Return None, or a rank that a matrix of this shape can have."""
    return None if rank is None else checks.integer("rank", rank, 1, min(shape))


def checked_labels(labels: Any, shape: Sequence[int]) -> tuple[list[Any], list[Any]] | None:
    """Return a name for each row and each column. A side that has none is numbered from 0."""
    if labels is None or all(side is None for side in labels):
        return None
    if len(labels) != 2:
        raise ValueError("labels must be a pair: the names of M's rows, and those of its columns")
    sides = []
    for what, names, size in zip(("rows", "columns"), labels, shape):
        names = range(size) if names is None else names
        sides.append(names.tolist() if hasattr(names, "tolist") else list(names))
        if len(sides[-1]) != size:
            raise ValueError(f"labels has {len(sides[-1])} names for the {size} {what} of M")
    return sides[0], sides[1]


def reported(result: AnyFit) -> AnyFit:
    """Return the fit, after a warning for each reason to distrust it."""
    if not result.converged:
        message = f"the solver behind method={result.method!r} did not converge"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    if result.lack_of_fit:
        warnings.warn(f"lack of fit: {misfit(result)}", LackOfFitWarning, stacklevel=3)
    return result
