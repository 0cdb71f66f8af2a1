"""What every solver of (3.1) shares: the input, the proximal map and the certificate."""

import math
import warnings
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array, ConvergenceWarning
from ..designs import Design, as_design
from ..geometry import operator_norm

#: With fewer multiplications than this in a product, rounding costs more than it saves.
SMALLEST_ROUNDED = 100_000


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

    def moved_to(self, matrix: Array, design: Design) -> "Iterate":
        """Return the iterate at `matrix`. A rounded design will do: it acts on the change alone."""
        image = design.forward(matrix - self.matrix)
        descent = self.descent - design.adjoint(2 / len(image) * image)
        return Iterate(matrix, self.residual - image, descent)

    def beyond(self, other: "Iterate", weight: float) -> "Iterate":
        """Return self + weight·(self − other). The loss is quadratic, so this needs no product."""
        return Iterate(
            self.matrix + weight * (self.matrix - other.matrix),
            self.residual + weight * (self.residual - other.residual),
            self.descent + weight * (self.descent - other.descent),
        )

    @cached_property
    def gradient_norm(self) -> float:
        """The gradient's operator norm. At a minimiser other than zero, it equals the penalty."""
        return float(operator_norm(self.descent))

    def certified(
        self, y: Array, penalty: float, nuclear_norm: float, iterations: int, tol: float
    ) -> Solution:
        """Bound the error by weak duality, with the best feasible multiple of the residual."""
        loss = float(self.residual @ self.residual) / len(y)
        overlap = float(self.residual @ y) / len(y)
        size = self.gradient_norm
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


def for_increments(design: Design) -> Design:
    """Return the design in single precision, if it is large enough to gain from that."""
    return design.single_precision() if math.prod(design.shape) > SMALLEST_ROUNDED else design


def length(array: Array) -> float:
    """Return the Euclidean norm of a real array, with less overhead than `np.linalg.norm`."""
    return math.sqrt(np.vdot(array, array))


class Spectrum:
    """A matrix's singular values, in increasing order, and the means to replace them.

    Values near `scale` have a relative error of at most `tol`. Or, if the `leading` vectors of a
    like matrix are given, that many values are estimated, by one step of subspace iteration.
    """

    def __init__(
        self, matrix: Array, scale: float, tol: float, leading: Array | None = None
    ) -> None:
        self._is_wide = matrix.shape[0] < matrix.shape[1]
        self._tall = tall = matrix.T if self._is_wide else matrix
        if leading is not None:
            basis = np.linalg.qr(tall.T @ (tall @ leading)).Q
            _, values, rows = np.linalg.svd(tall @ basis, full_matrices=False)
            self.values, self._vectors = values[::-1], basis @ rows[::-1].T
        # The Gram matrix halves the cost of an SVD, but blurs values far below the largest.
        elif tol * scale**2 > 1e-15 * np.vdot(matrix, matrix):
            squares, self._vectors = np.linalg.eigh(tall.T @ tall)
            self.values = np.sqrt(np.maximum(squares, 0))
        else:
            _, values, rows = np.linalg.svd(tall, full_matrices=False)
            self.values, self._vectors = values[::-1], rows[::-1].T

    def leading(self, count: int) -> Array:
        """Return up to `count` leading singular vectors, of the shorter side."""
        return self._vectors[:, -count:]

    def above(self, threshold: float) -> Array:
        """Return the singular values that exceed the threshold."""
        return self.values[self.values.searchsorted(threshold, "right") :]

    def rebuilt(self, values: Array) -> Array:
        """Return the matrix with `values` for its largest singular values, and no others."""
        dropped = len(self.values) - len(values)
        V = self._vectors[:, dropped:]
        left = self._tall @ V * (values / self.values[dropped:])
        return V @ left.T if self._is_wide else left @ V.T


def shrink(matrix: Array, threshold: float, tol: float = 1e-12) -> tuple[Array, float]:
    """Soft-threshold the singular values: the proximal map of the nuclear norm.

    Returns the result and its nuclear norm. `tol` is the relative accuracy that the caller needs
    near the threshold.
    """
    spectrum = Spectrum(matrix, threshold, tol)
    values = spectrum.above(threshold) - threshold
    return spectrum.rebuilt(values), float(values.sum())
