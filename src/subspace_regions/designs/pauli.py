"""The Pauli matrices of several qubits, as a design."""

from copy import copy

import numpy as np

from ..checks import Array
from .base import StoredDesign

#: A Pauli matrix is numbered in base 4, with these digits and the leftmost factor first.
LETTERS = "IXYZ"
_ENTRIES = np.array([[1, 1], [1, 1], [-1j, 1j], [1, -1]])
_COLUMNS = np.array([[0, 1], [1, 0], [1, 0], [0, 1]])


class PauliDesign(StoredDesign):
    """All 4^q Pauli matrices. Each has one entry in each row, and only that entry is stored."""

    is_complex = True

    def __init__(self, qubits: int) -> None:
        self._entries, self._columns = np.ones((1, 1), complex), np.zeros((1, 1), int)
        for _ in range(qubits):
            self._entries = np.kron(self._entries, _ENTRIES)
            self._columns = 2 * self._columns[:, None, :, None] + _COLUMNS[:, None, :]
            self._columns = self._columns.reshape(self._entries.shape)
        self.shape = (4**qubits, 2**qubits, 2**qubits)

    def forward(self, matrix: Array) -> Array:
        return np.vecdot(self._entries, matrix[np.arange(len(matrix)), self._columns]).real

    def adjoint(self, weights: Array) -> Array:
        matrix = np.zeros(self.shape[1:], complex)
        np.add.at(matrix, (np.arange(len(matrix)), self._columns), weights[:, None] * self._entries)
        return matrix

    def rows(self, index: Array | slice) -> "PauliDesign":
        part = copy(self)
        part._entries, part._columns = self._entries[index], self._columns[index]
        part.shape = (len(part._entries), *self.shape[1:])
        return part

    def products(self, U: Array, V: Array) -> tuple[Array, Array]:
        left, right = ((self._entries[..., None] * W[self._columns]).mT for W in (V, U))
        return left, right

    def toarray(self) -> Array:
        return self._entries[..., None] * np.eye(self.shape[1])[self._columns]
