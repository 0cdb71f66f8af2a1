"""A design of whole matrices."""

from copy import copy
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from .base import Design, StoredDesign
from .held import HeldDerivative, rows_times
from .rounded import Rounded, rounded

#: The numbers in a block of matrices that stays in the processor's cache.
CACHE_BLOCK = 100_000
#: A sketch of one side has about this many rows for each entry, which whitens it to 20%.
SKETCH_ROWS = 100
#: Entries within this factor of 1 are rounded as they are, which is faster than scaling them.
MODERATE = 1e4


@lru_cache
def probes(size: int, count: int) -> Array:
    """Return fixed vectors in general position, whose entries are all of similar size."""
    rng = np.random.default_rng(size)
    return rng.choice([-1, 1], (size, count)) * rng.uniform(0.9, 1.1, (size, count))


class DenseDesign(StoredDesign):
    """An (N, m1, m2) array. Every function that takes a design also takes the bare array.

    A transformed design keeps the array as it is, and transforms what goes in and comes out.
    """

    def __init__(self, X: ArrayLike) -> None:
        array, self.entry_size = checks.sized("X, of shape (N, m1, m2),", X, 3, allow_complex=True)
        self.shape = array.shape
        self.is_complex = np.iscomplexobj(array)
        self._flat = array.reshape(len(array), -1)
        self._sides: tuple[Array, Array] | None = None

    def forward(self, matrix: Array) -> Array:
        if self._sides:
            matrix = self._sides[0] @ matrix @ self._sides[1].conj().T
        return (self._flat @ matrix.conj().ravel()).real

    def adjoint(self, weights: Array) -> Array:
        matrices = (weights @ self._flat).reshape(*weights.shape[:-1], *self.shape[1:])
        return self._sides[0].conj().T @ matrices @ self._sides[1] if self._sides else matrices

    def adjoints(self, weights: Array) -> Array:
        return self.adjoint(weights)

    def single_precision(self) -> Rounded:
        single = copy(self)
        is_moderate = 1 / MODERATE < self.entry_size < MODERATE
        single._flat, scale = rounded(self._flat, 1.0 if is_moderate else self.entry_size)
        return Rounded(single, scale)

    def rows(self, index: Array | slice) -> "DenseDesign":
        part = copy(self)
        part._flat = self._flat[index]
        part.shape = (len(part._flat), *self.shape[1:])
        return part

    def toarray(self) -> Array:
        """Return the matrices as they were given, with shape (N, m1, m2)."""
        return self._flat.reshape(self.shape)

    def transformed(self, left: Array, right: Array) -> "DenseDesign":
        """Return the design left* X_i right, which measures W where M = left W right*."""
        design = copy(self)
        design._sides = (left, right)
        return design

    def derivative(self, U: Array, V: Array, weights: Array | None = None) -> HeldDerivative:
        count, m1, m2 = self.shape
        if self._sides:
            U, V = self._sides[0] @ U, self._sides[1] @ V
        table = np.empty((count, U.shape[1], m1 + m2), np.result_type(self._flat, U))
        matrices, U_star, V_t = self.toarray(), U.conj().T.copy(), V.T.copy()
        # Both products are taken from a block while it is in cache, so X is read once.
        block = 1 + CACHE_BLOCK // (m1 * m2)
        for rows in (slice(start, start + block) for start in range(0, count, block)):
            X = matrices[rows]
            XV = rows_times(V_t, X.reshape(-1, m2).T).reshape(-1, len(X), m1)
            table[rows, :, :m1], table[rows, :, m1:] = XV.swapaxes(0, 1), (U_star @ X).conj()
        return HeldDerivative(table, self._sides)

    def sketch(self) -> tuple[Array, Array]:
        """Return tables (N, k, m1) and (N, k, m2) with the second moments of the two sides."""
        count, m1, m2 = self.shape
        width = int(np.clip(SKETCH_ROWS * max(m1, m2) / count, 2, 4))
        U, V = ((probes(m, width) / m**0.5).astype(self._flat.dtype) for m in (m1, m2))
        table = self.derivative(U, V).toarray()
        return table[..., :m1], table[..., m1:]

    def obstacle(self, rank: int) -> tuple[str, Array, str] | None:
        changes = self.toarray() - self.toarray()[0]
        for side, axis in (("row", 1), ("column", 2)):
            spans = np.linalg.matrix_rank(np.moveaxis(changes, axis, 0))
            if (thin := np.flatnonzero(spans < rank)).size:
                return side, thin, f"its pixels vary in fewer than {rank} independent ways"
        return None


def as_design(X: ArrayLike | Design) -> Design:
    """Return X if it is a design, and wrap it if it is an array."""
    return X if isinstance(X, Design) else DenseDesign(X)
