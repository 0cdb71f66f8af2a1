"""The Pauli matrices of several qubits, as a design."""

from copy import copy

import numpy as np

from ..checks import Array
from .base import StoredDesign
from .held import HeldDerivative

#: A Pauli matrix is numbered in base 4, with these digits and the leftmost factor first.
LETTERS = "IXYZ"
_ENTRIES = np.array([[1, 1], [1, 1], [-1j, 1j], [1, -1]])
_COLUMNS = np.array([[0, 1], [1, 0], [1, 0], [0, 1]])


class PauliDesign(StoredDesign):
    """All 4^q Pauli matrices, times `scale`. Only the one entry in each row is stored."""

    is_complex = True

    def __init__(self, qubits: int, scale: float = 1.0) -> None:
        self._entries, self._columns = np.full((1, 1), scale, complex), np.zeros((1, 1), int)
        for _ in range(qubits):
            self._entries = np.kron(self._entries, _ENTRIES)
            self._columns = 2 * self._columns[:, None, :, None] + _COLUMNS[:, None, :]
            self._columns = self._columns.reshape(self._entries.shape)
        self.shape = (4**qubits, 2**qubits, 2**qubits)

    def forward(self, matrix: Array) -> Array:
        return np.vecdot(self._entries, matrix[np.arange(len(matrix)), self._columns]).real

    def adjoint(self, weights: Array) -> Array:
        size = self.shape[1]
        places = (size * np.arange(size) + self._columns).ravel()
        terms = (weights[:, None] * self._entries).ravel()
        real, imaginary = (np.bincount(places, part, size**2) for part in (terms.real, terms.imag))
        return (real + 1j * imaginary).reshape(size, size)

    def rows(self, index: Array | slice) -> "PauliDesign":
        part = copy(self)
        part._entries, part._columns = self._entries[index], self._columns[index]
        part.shape = (len(part._entries), *self.shape[1:])
        return part

    def derivative(self, U: Array, V: Array, weights: Array) -> HeldDerivative:
        halves = [(self._entries[..., None] * W[self._columns]).mT for W in (V, U)]
        return HeldDerivative(np.concatenate(halves, axis=-1))

    def toarray(self) -> Array:
        """Return the matrices, with shape (N, d, d)."""
        return self._entries[..., None] * np.eye(self.shape[1])[self._columns]
