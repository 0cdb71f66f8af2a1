"""A standard Gaussian design that is drawn only in the directions that are queried."""

import math

import numpy as np

from ..checks import Array
from .base import Design

#: Gram–Schmidt is repeated if it leaves less than this share of a vector's length, since
#: cancellation has then spoilt the rest's orthogonality.
CANCELLATION = 0.5
#: A query whose new part is below this share of its length reveals nothing: it is rounding.
NEGLIGIBLE = 1e-13
#: The queries that a usual first stage makes on each side.
ROOM = 32


class _Revealed:
    """Orthonormal queries on one side of a matrix, with their images on the other side."""

    def __init__(self, size: int, rows: Array) -> None:
        """Each of the `rows` has room for a query of this size, followed by its image."""
        self._size, self._rows = size, rows
        self.queries, self.images = rows[:0, :size], rows[:0, size:]

    def append(self, query: Array, image: Array) -> None:
        count, size = len(self.queries), self._size
        if count == len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty_like(self._rows)])
        self._rows[count, :size], self._rows[count, size:] = query, image
        self.queries, self.images = self._rows[: count + 1, :size], self._rows[: count + 1, size:]


class LazyGaussianDesign(Design):
    """N matrices with i.i.d. N(0, 1) entries, exact in law for any adaptive sequence of queries.

    Given the products seen so far, the design is still standard Gaussian on the complement of the
    queried directions. A new direction therefore needs one fresh Gaussian vector, and T queries
    cost O(T²(N + m1·m2)) rather than O(T·N·m1·m2). The idea is from Y. M. Lu, "Householder
    Dice", IEEE Trans. Inf. Theory 67(12), 2021.
    """

    def __init__(
        self, N: int, m1: int, m2: int, rng: np.random.Generator, room: int = ROOM
    ) -> None:
        """Make `room` for this many queries on each side. More are added when they are needed."""
        self.shape = (N, m1, m2)
        self._rng = rng
        forward, adjoint = np.empty((2, room, N + m1 * m2))
        self._matrices, self._weights = _Revealed(m1 * m2, forward), _Revealed(N, adjoint)

    def forward(self, matrix: Array) -> Array:
        return self._product(matrix.ravel(), self._matrices, self._weights)

    def adjoint(self, weights: Array) -> Array:
        return self._product(weights, self._weights, self._matrices).reshape(self.shape[1:])

    def _product(self, vector: Array, side: _Revealed, other: _Revealed) -> Array:
        known = side.queries @ vector
        new = vector - known @ side.queries
        whole, length = math.sqrt(vector @ vector), math.sqrt(new @ new)
        if length < CANCELLATION * whole:  # twice is enough, short of a negligible rest
            missed = side.queries @ new
            known += missed
            new -= missed @ side.queries
            length = math.sqrt(new @ new)
        product = known @ side.images
        if length <= NEGLIGIBLE * whole:
            return product
        new /= length
        image = self._rng.standard_normal(len(product))
        # Along the other side's queries the image is already decided.
        image += (other.images @ new - other.queries @ image) @ other.queries
        side.append(new, image)
        return product + length * image
