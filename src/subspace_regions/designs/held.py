"""The derivative of a design, where its N × p numbers are few enough to hold."""

import numpy as np

from ..checks import Array
from .base import Derivative

#: Up to this many rows, products with vectors beat one product of matrices, which copies the table.
FEW_ROWS = 4


def rows_times(rows: Array, table: Array) -> Array:
    """Return rows @ table, for a large table."""
    return (rows[:, None] @ table)[:, 0] if len(rows) <= FEW_ROWS else rows @ table


class HeldDerivative(Derivative):
    """A table of shape (N, r, m1 + m2), whose row i is (X_i V, X_i* U).

    A transformed design gives the table of its given matrices, and the two `sides`. They act on
    the pairs that go in and come out, which is far cheaper than acting on every row.
    """

    def __init__(self, table: Array, sides: tuple[Array, Array] | None = None) -> None:
        self._table, self._sides = table, sides
        self._real = self._as_real(table)

    def _as_real(self, pairs: Array) -> Array:
        """Flatten pairs into real rows, whose inner products are Re⟨·, ·⟩."""
        pairs = np.ascontiguousarray(pairs, self._table.dtype)
        return pairs.reshape(len(pairs), pairs[0].size).view(pairs.real.dtype)

    def _turned(self, pairs: Array, is_adjoint: bool) -> Array:
        if self._sides is None:
            return pairs
        left, right = (side.conj() if is_adjoint else side.T for side in self._sides)
        rows, m1 = pairs.reshape(-1, pairs.shape[-1]), len(left)
        turned = np.empty(rows.shape, np.result_type(rows, left))
        np.matmul(rows[:, :m1], left, out=turned[:, :m1])
        np.matmul(rows[:, m1:], right, out=turned[:, m1:])
        return turned.reshape(pairs.shape)

    def forward(self, pairs: Array) -> Array:
        return rows_times(self._as_real(self._turned(pairs, False)), self._real.T)

    def adjoint(self, values: Array) -> Array:
        values = values.astype(self._real.dtype, copy=False)
        sums = rows_times(values, self._real).view(self._table.dtype)
        return self._turned(sums.reshape(len(values), *self._table.shape[1:]), True)

    def toarray(self) -> Array:
        """Return the table of the design itself, with the sides applied."""
        return self._turned(self._table, True)
