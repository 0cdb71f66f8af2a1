"""The entry point: check the input, choose the estimator, and report what went wrong."""

import warnings
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import ConvergenceWarning
from ..designs import Design, StoredDesign
from ..designs.gaussian_check import require_gaussian
from ..designs.stored import as_stored
from ..solvers.structures import General, Hermitian, Structure
from .debias import Pilot, fit_halves
from .refit import refit
from .result import Fit

AnyFit = TypeVar("AnyFit", bound=Fit)
METHODS = ("refit", "debias", "crossfit")


class LackOfFitWarning(UserWarning):
    """The data show more components than the fit has."""


def fit(
    X: ArrayLike | Design,
    y: ArrayLike,
    rank: int | None = None,
    method: str = "refit",
    structure: str = "general",
    seed: int = 0,
    *,
    intercept: bool | None = None,
    penalty: float | None = None,
    pilot: Pilot | None = None,
    shuffle: bool = True,
    check_design: bool = True,
) -> Fit:
    """Estimate the singular subspaces of M from y_i = ⟨X_i, M⟩ + noise.

    Args:
        X: An (N, m1, m2) array, or a design such as `RankOneDesign`.
        y: The N responses.
        rank: The rank of M, or None to choose it from the data. The choice can be 0.
        method: "refit" is least squares on all the data, for any design. "debias" (the paper's
            section 3) and "crossfit" (its section 7) need an i.i.d. standard Gaussian design.
        structure: "general", or "hermitian" for a real symmetric or complex Hermitian M.
        seed: Seeds the split of the rows, or the refit's rank tests.
        intercept: Whether "refit" fits a constant, as it does by default.
        penalty: The λ of (3.1). The default adapts to the noise level.
        pilot: Another first stage: a function of the first half's (X, y) that returns a matrix,
            or a fixed matrix that does not depend on these data.
        shuffle: Whether to shuffle the rows before the split. False is the paper's order.
        check_design: Whether to refuse a design that is clearly not standard Gaussian.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 6, 5))
    >>> result = fit(X, 3 * X[:, 0, 0] + rng.normal(size=200))
    >>> result.rank, result.region().contains(np.eye(6)[0], np.eye(5)[0])
    (1, True)
    """
    checks.choice("method", method, METHODS)
    checks.choice("structure", structure, ("general", "hermitian"))
    seed = checks.integer("seed", seed, 0)
    design = as_stored(X)
    y = checks.response(y, len(design))
    if rank is not None:
        rank = checks.integer("rank", rank, 1, min(design.shape[1:]))
    family = _structure(structure, design)

    if method == "refit":
        if penalty is not None or pilot is not None:
            raise ValueError("penalty and pilot belong to method='debias' or 'crossfit'")
        constant = intercept is None or checks.flag("intercept", intercept)
        return reported(refit(design, y, rank, family, constant, seed))

    if intercept or family.hermitian:
        raise ValueError(f"intercept and structure='hermitian' need method='refit', not {method!r}")
    if len(y) <= (needed := max(family.dimension(rank or 1), 3)):
        raise ValueError(f"too few measurements: X has {len(y)} rows, and needs more than {needed}")
    if checks.flag("check_design", check_design):
        require_gaussian(design)
    order = np.arange(len(y))
    if checks.flag("shuffle", shuffle):
        np.random.default_rng(seed).shuffle(order)
    first, second = ((design.rows(half), y[half]) for half in np.split(order, [len(y) // 2]))
    return reported(fit_halves(first, second, method, rank, penalty, pilot))


def _structure(name: str, design: StoredDesign) -> Structure:
    _, m1, m2 = design.shape
    if name == "hermitian":
        if m1 != m2:
            raise ValueError(f"structure='hermitian' needs square matrices in X, not {m1} × {m2}")
        return Hermitian(m1, design.is_complex)
    if design.is_complex:
        raise TypeError("X is complex, which needs structure='hermitian'")
    return General(m1, m2)


def reported(result: AnyFit) -> AnyFit:
    """Return the fit, after a warning for each reason to distrust it."""
    if not result.converged:
        message = f"the solver behind method={result.method!r} did not converge"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    if result.lack_of_fit:
        message = f"lack of fit: the data show more than {result.rank} component(s); raise the rank"
        warnings.warn(message, LackOfFitWarning, stacklevel=3)
    return result
