"""A refit's noise, taken from the whitened variables back to the user's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from ..checks import Array
from ..inference.errors import Errors
from ..inference.noise import LOADING_DRAWS, Noise
from ..model.manifold import Point
from ..model.whitening import Whitening
from .candidate import Gap


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Draws of a fit's error, and the standard errors of linear forms."""

    noise: Noise
    whitening: Whitening
    point: Point
    unit: float
    gap: Gap | None

    def _errors(self, z: Array) -> Errors:
        local = self.noise.local
        halves = local.manifold.halves(local.parts(z)[0])
        return Errors.of(
            self.point, *self.whitening.original_halves(*halves, local.point, self.point)
        )

    def _angles(self, z: Array) -> Array:
        return np.concatenate(self._errors(z).turns, axis=-1).reshape(len(z), -1).view(float)

    def errors(self, count: int | None = None) -> Errors:
        """Draw errors of the estimate; by default, as many as its region needs."""
        z = self.noise.errors(count or self.noise.draw_count(), self._angles)
        return self._errors(self.gap.allowed_for(z) if self.gap else z)

    def detailed(self, errors: Errors) -> tuple[Errors, tuple[Array, Array]]:
        """Return enough draws for the loadings, and each loading's degrees of freedom."""
        errors = errors if len(errors.core) >= LOADING_DRAWS else self.errors(LOADING_DRAWS)
        shape = (self.point.rank, len(self.point.U) + len(self.point.V))
        degrees = np.asarray(self.noise.entry_degrees(self._angles))
        if degrees.size >= np.prod(shape):
            degrees = degrees.reshape(*shape, -1).min(axis=-1)
        left, right = np.split(np.broadcast_to(degrees, shape), [len(self.point.U)], axis=1)
        return errors, (left, right)

    def value_degrees(self) -> Array:
        """Return the degrees of freedom of each value's variance."""
        pairs = zip(self.point.U.T, self.point.V.T)
        forms = (aslinearoperator(u[:, None]) @ aslinearoperator(v[None].conj()) for u, v in pairs)
        return np.array([self(form)[1] for form in forms])

    def functional(self, A: Any, coefficients: Array | None = None) -> Array:
        """Return ⟨A, M⟩ plus a form in the problem's coefficients, in the local coordinates."""
        local, left, right = self.noise.local, self.whitening.left, self.whitening.right
        tangent, others = np.hsplit(np.zeros((1, local.size)), [local.tangent_size])
        if A is not None:
            B = left.conj().T @ (A @ (right @ local.point.V))
            C = right.conj().T @ (A.T @ (left @ local.point.U).conj()).conj()
            tangent = local.manifold.packed(B.T[None], C.T[None])
        return local.functional(tangent, others if coefficients is None else coefficients[None])

    def __call__(self, A: Any, coefficients: Array | None = None) -> tuple[float, float]:
        """Return the standard error of that form, and its degrees of freedom."""
        functional = self.functional(A, coefficients)
        size = np.abs(functional).max() or 1.0
        variance, degrees = self.noise.form(functional / size)
        return self.unit * size * variance**0.5, degrees
