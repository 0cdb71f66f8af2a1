"""Single-precision copies of designs, whose products take half the time.

Every array is scaled to entries near 1 before it is rounded, so that units cannot overflow.
"""

import math
from typing import Any

import numpy as np

from ..checks import Array
from .base import Derivative, Multiply, StoredDesign


def rounded(array: Array, scale: float | None = None) -> tuple[Array, float]:
    """Return array / scale in single precision, and the scale: by default the root mean square."""
    scale = scale or math.sqrt(np.vdot(array, array).real / array.size) or 1.0
    kind = np.complex64 if array.dtype.kind == "c" else np.float32
    if scale == 1:
        return array.astype(kind, order="C"), scale
    return np.multiply(array, 1 / scale, out=np.empty(array.shape, kind)), scale


def _restored(single: Array, scale: float) -> Array:
    return single * np.float64(scale)  # the scalar's type makes the product a double


class Rounded(StoredDesign):
    """`scale` times a design that is held in single precision. Its maps take and give doubles."""

    def __init__(self, single: Any, scale: float) -> None:
        self._single, self._scale = single, scale
        self.shape, self.is_complex = single.shape, single.is_complex
        self.is_implicit, self.is_hermitian = single.is_implicit, single.is_hermitian

    def forward(self, matrix: Array) -> Array:
        matrix, size = rounded(matrix)
        return _restored(self._single.forward(matrix), size * self._scale)

    def forward_factors(self, U: Array, V: Array) -> Array:
        (U, left), (V, right) = rounded(U), rounded(V)
        return _restored(self._single.forward_factors(U, V), left * right * self._scale)

    def adjoint(self, weights: Array) -> Array:
        weights, size = rounded(weights)
        return _restored(self._single.adjoint(weights), size * self._scale)

    def adjoints(self, weights: Array) -> Array:
        weights, size = rounded(weights)
        return _restored(self._single.adjoints(weights), size * self._scale)

    def adjoint_map(self, weights: Array) -> Multiply:
        weights, size = rounded(weights)
        single = self._single.adjoint_map(weights)

        def multiply(columns: Array, conjugated: bool) -> Array:
            columns, length = rounded(columns)
            return _restored(single(columns, conjugated), length * size * self._scale)

        return multiply

    def derivative(self, U: Array, V: Array, weights: Array) -> Derivative:
        """It stays in single precision, which is safe since the design is whitened by then."""
        (U, _), (V, _) = rounded(U, 1 / self._scale), rounded(V, 1 / self._scale)
        return self._single.derivative(U, V, weights)

    def sketch(self) -> tuple[Array, Array]:
        left, right = self._single.sketch()
        return _restored(left, self._scale), _restored(right, self._scale)

    def transformed(self, left: Array, right: Array) -> "Rounded":
        (left, left_size), (right, right_size) = rounded(left), rounded(right)
        return Rounded(self._single.transformed(left, right), self._scale * left_size * right_size)
