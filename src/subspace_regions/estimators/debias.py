"""The paper's estimators: split, fit a first stage, debias, and take the SVD."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs import DenseDesign, Design
from ..regions.ball import Noise
from ..solvers.message_passing import solve_scale_free
from ..solvers.nuclear import descend
from ..solvers.structures import General, Point
from .rank import edge_tests
from .result import Fit, with_fixed_phase

#: A fixed matrix, or a function of (X, y) that returns a matrix or a result with `.matrix`.
Pilot = ArrayLike | Callable[[Any, Array], Any]
Sample = tuple[Design, Array]


def debias(pilot: Array, design: Design, y: Array) -> tuple[Array, Array]:
    """Return M̂ of (3.2), and the residuals whose mean square is σ̂² of (5.1)."""
    residuals = y - design.forward(pilot)
    return pilot + design.adjoint(residuals) / len(y), residuals


def first_stage(sample: Sample, penalty: float | None, pilot: Pilot | None) -> tuple[Array, bool]:
    """Return the initial estimate, and whether its solver converged."""
    design, y = sample
    if pilot is None:
        if penalty is None:
            solution = solve_scale_free(design, y)
        else:
            solution = descend(design, y, checks.positive("penalty", penalty), 1e-7, 20_000)
        return solution.matrix, solution.converged
    if penalty is not None:
        raise ValueError("give penalty or pilot, not both: a pilot replaces the penalised fit")
    X = design.toarray() if isinstance(design, DenseDesign) else design
    result: Any = pilot(X, y.copy()) if callable(pilot) else pilot
    matrix = checks.numbers("pilot", getattr(result, "matrix", result), 2).copy()
    if matrix.shape != design.shape[1:]:
        raise ValueError(
            f"pilot must give a matrix of shape {design.shape[1:]}, not {matrix.shape}"
        )
    return matrix, getattr(result, "converged", True)


@dataclass(frozen=True, eq=False)
class _DebiasedForms:
    """Given Δ, a fold of n rows adds n(‖A‖²(σ² + ‖Δ‖²) + ⟨A, Δ⟩²) to the variance of N⟨A, M̂⟩."""

    matrix: Array
    variance: float
    folds: list[tuple[Array, int]]

    def __call__(self, A: Array) -> tuple[float, float, float]:
        rows = sum(n for _, n in self.folds)
        along = sum(n * np.vdot(A, self.matrix - pilot) ** 2 for pilot, n in self.folds)
        variance = np.vdot(A, A) * self.variance + along / rows**2
        return float(np.vdot(A, self.matrix)), float(variance), rows


def fit_halves(
    first: Sample,
    second: Sample,
    method: str,
    rank: int | None,
    penalty: float | None = None,
    pilot: Pilot | None = None,
) -> Fit:
    """Run section 3 on two halves or, for "crossfit", both ways round as in section 7.

    The errors of the two directions are uncorrelated to first order, so their average has noise of
    variance σ̂²/N in each entry, with σ̂² pooled.
    """
    roles = [(first, second), (second, first)] if method == "crossfit" else [(first, second)]
    pilots, settled = zip(*(first_stage(train, penalty, pilot) for train, _ in roles))
    estimates, parts = zip(*(debias(p, *held_out) for p, (_, held_out) in zip(pilots, roles)))
    sizes, residuals = [len(part) for part in parts], np.concatenate(parts)
    matrix = np.average(estimates, axis=0, weights=sizes)
    sigma2 = float(np.mean(residuals**2))
    variance = sigma2 / len(residuals)

    m1, m2 = matrix.shape
    full = General(m1, m2).decompose(matrix, min(m1, m2))
    tests = edge_tests(full.values, variance, m1, m2)
    supported = sum(test.rejects for test in tests)
    rank = supported if rank is None else rank
    point = with_fixed_phase(Point(full.U[:, :rank], full.values[:rank], full.V[:, :rank]))
    noise = Noise.isotropic(variance, m1, m2, rank)
    return Fit(
        method=method,
        structure="general",
        U=point.U,
        V=point.V,
        values=point.values,
        matrix=matrix,
        sigma=float(np.sqrt(sigma2)),
        noise_edges=noise.edges,
        rank_tests=tests,
        fitted=np.concatenate([y for _, (_, y) in roles]) - residuals,
        residuals=residuals,
        measurements=len(first[1]) + len(second[1]),
        pilot=pilots[0] if method == "debias" else None,
        converged=all(settled),
        law=noise.loss_law(point.values),
        linear_forms=_DebiasedForms(matrix, variance, list(zip(pilots, sizes))),
    )
