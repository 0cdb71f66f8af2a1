"""What every solver of (3.1) shares: the input, the proximal map and the certificate."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array, ConvergenceWarning
from ..designs import Design, as_design
from ..geometry import operator_norm


@dataclass(frozen=True, eq=False)
class Solution:
    """A solver's answer to (3.1).

    Attributes:
        matrix: The minimiser, as far as the solver got.
        penalty: The λ of the problem that was solved.
        objective: The value of (3.1) at `matrix`.
        duality_gap: A proven bound on the relative error of `objective`.
        iterations: The number of steps taken.
        converged: Whether the gap is within the tolerance.
    """

    matrix: Array = field(repr=False)
    penalty: float
    objective: float
    duality_gap: float
    iterations: int
    converged: bool

    def reported(self, solver: str) -> "Solution":
        """Return the solution, after a warning if it has not converged."""
        if not self.converged:
            warnings.warn(
                f"{solver} did not converge: the relative duality gap is {self.duality_gap:.1e} "
                f"after {self.iterations} iterations",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self


@dataclass(frozen=True, eq=False)
class Iterate:
    """A matrix with its residual and the negative gradient (2/n) Σ residual_i X_i of the loss."""

    matrix: Array
    residual: Array
    descent: Array

    @classmethod
    def at(cls, design: Design, y: Array, matrix: Array) -> "Iterate":
        residual = y - design.forward(matrix) if matrix.any() else y
        return cls(matrix, residual, design.adjoint(2 / len(y) * residual))

    def certified(
        self, y: Array, penalty: float, nuclear_norm: float, iterations: int, tol: float
    ) -> Solution:
        """Bound the error by weak duality, with the best feasible multiple of the residual."""
        loss = float(self.residual @ self.residual) / len(y)
        overlap = float(self.residual @ y) / len(y)
        size = float(operator_norm(self.descent))
        scale = min(penalty / size if size else np.inf, max(overlap / loss, 0)) if loss else 0
        objective = loss + penalty * nuclear_norm
        gap = max(1 - (2 * scale * overlap - scale**2 * loss) / objective, 0) if objective else 0
        return Solution(self.matrix, penalty, objective, gap, iterations, gap <= tol)


def real_problem(X: ArrayLike | Design, y: ArrayLike) -> tuple[Design, Array]:
    """Return the checked design and response of (3.1)."""
    design = as_design(X)
    if design.is_complex:
        raise TypeError("X must be real here; complex designs need fit(structure='hermitian')")
    return design, checks.response(y, len(design))


def shrink(matrix: Array, threshold: float, tol: float = 1e-12) -> tuple[Array, float, Array]:
    """Soft-threshold the singular values: the proximal map of the nuclear norm.

    Returns the result, its nuclear norm, and the singular values before thresholding.
    `tol` is the relative accuracy that the caller needs near the threshold.
    """
    if matrix.shape[0] < matrix.shape[1]:
        shrunk, norm, values = shrink(matrix.T, threshold, tol)
        return shrunk.T, norm, values
    # The Gram matrix halves the cost of an SVD, but blurs values far below the largest.
    if tol * threshold**2 > 1e-14 * np.vdot(matrix, matrix):
        squares, vectors = np.linalg.eigh(matrix.T @ matrix)
        values = np.sqrt(np.maximum(squares, 0))
    else:
        _, values, rows = np.linalg.svd(matrix, full_matrices=False)
        vectors = rows.T
    kept, V = values[values > threshold], vectors[:, values > threshold]
    return (matrix @ V * (1 - threshold / kept)) @ V.T, float(np.sum(kept - threshold)), values
