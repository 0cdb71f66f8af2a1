"""What solvers and estimators may ask of a design."""

from abc import ABC, abstractmethod

import numpy as np

from ..checks import Array


class Design(ABC):
    """N measurement matrices of size m1 × m2, as the map A ↦ (⟨X_i, A⟩)_i and its adjoint.

    The nuclear-norm solvers need nothing more. For complex matrices, ⟨X, A⟩ = Re tr(X* A).
    """

    #: (N, m1, m2)
    shape: tuple[int, int, int]
    is_complex: bool = False

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def forward(self, matrix: Array) -> Array:
        """Return the N numbers ⟨X_i, matrix⟩."""

    @abstractmethod
    def adjoint(self, weights: Array) -> Array:
        """Return the matrix Σ weights_i X_i."""

    def single_precision(self) -> "Design":
        """Return a design with cheaper, rounded maps, or this one if there is none."""
        return self


class StoredDesign(Design):
    """A design whose matrices can be taken one by one, which `fit` needs."""

    @abstractmethod
    def rows(self, index: Array | slice) -> "StoredDesign":
        """Return the design of the chosen measurements."""

    @abstractmethod
    def toarray(self) -> Array:
        """Return the matrices as an (N, m1, m2) array."""

    @abstractmethod
    def products(self, U: Array, V: Array) -> tuple[Array, Array]:
        """Return (X_i V)ᵀ and (X_i* U)ᵀ for every i, with shapes (N, r, m1) and (N, r, m2)."""

    def forward_factors(self, U: Array, V: Array) -> Array:
        """Return the forward map of U V*."""
        return self.forward(U @ V.conj().T)

    def adjoint_factors(self, weights: Array, U: Array, V: Array) -> tuple[Array, Array]:
        """Return G V and G* U, where G is the adjoint of `weights`."""
        matrix = self.adjoint(weights)
        return matrix @ V, matrix.conj().T @ U

    def adjoints(self, weights: Array) -> Array:
        """Return the adjoint of each row of `weights`."""
        return np.array([self.adjoint(row) for row in weights])
