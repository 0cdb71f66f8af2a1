"""A standard Gaussian design that is drawn only in the directions that are queried."""

import numpy as np

from ..checks import Array
from .base import Design


class _Revealed:
    """Orthonormal queries on one side of a matrix, with their images on the other side."""

    def __init__(self, size: int, image_size: int) -> None:
        self.count = 0
        self._queries, self._images = np.empty((4, size)), np.empty((4, image_size))

    @property
    def queries(self) -> Array:
        return self._queries[: self.count]

    @property
    def images(self) -> Array:
        return self._images[: self.count]

    def append(self, query: Array, image: Array) -> None:
        if self.count == len(self._queries):
            self._queries, self._images = self._grown(self.queries), self._grown(self.images)
        self._queries[self.count], self._images[self.count] = query, image
        self.count += 1

    @staticmethod
    def _grown(rows: Array) -> Array:
        grown = np.empty((max(48, 2 * len(rows)), rows.shape[1]))
        grown[: len(rows)] = rows
        return grown


class LazyGaussianDesign(Design):
    """N matrices with i.i.d. N(0, 1) entries, exact in law for any adaptive sequence of queries.

    Given the products seen so far, the design is still standard Gaussian on the complement of the
    queried directions. A new direction therefore needs one fresh Gaussian vector, and T queries
    cost O(T²(N + m1·m2)) rather than O(T·N·m1·m2). The idea is from Y. M. Lu, "Householder
    Dice", IEEE Trans. Inf. Theory 67(12), 2021.
    """

    def __init__(self, N: int, m1: int, m2: int, rng: np.random.Generator) -> None:
        self.shape = (N, m1, m2)
        self._rng = rng
        self._matrices, self._weights = _Revealed(m1 * m2, N), _Revealed(N, m1 * m2)

    def forward(self, matrix: Array) -> Array:
        return self._product(matrix.ravel(), self._matrices, self._weights)

    def adjoint(self, weights: Array) -> Array:
        return self._product(weights, self._weights, self._matrices).reshape(self.shape[1:])

    def _product(self, vector: Array, side: _Revealed, other: _Revealed) -> Array:
        known, new = np.zeros(side.count), vector
        whole = length = np.linalg.norm(vector)
        for _ in range(3):  # Gram–Schmidt, repeated while cancellation spoils it
            part = side.queries @ new
            known, new = known + part, new - part @ side.queries
            before, length = length, np.linalg.norm(new)
            if length >= 0.7 * before:
                break
        product = known @ side.images
        if length <= 1e-13 * whole:
            return product
        new /= length
        image = self._rng.standard_normal(len(product))
        # Along the other side's queries the image is already decided.
        image += (other.images @ new - other.queries @ image) @ other.queries
        side.append(new, image)
        return product + length * image
