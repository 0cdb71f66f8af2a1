"""What solvers and estimators may ask of a design.

A matrix near U Λ V* is that matrix plus B V* + U C*. Throughout, the pair (B, C) is one array of
shape (r, m1 + m2), which holds Bᵀ and Cᵀ side by side.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..checks import Array
from .leverage import Groups, Hat

#: Multiplies columns by a matrix or, if the flag is set, by its conjugate transpose.
Multiply = Callable[[Array, bool], Array]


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
        """Return a copy with cheaper, rounded maps, or this design if it has none."""
        return self


class Derivative(ABC):
    """The map (B, C) ↦ (⟨X_i, B V* + U C*⟩)_i."""

    #: The adjoint of the forward map's image, where that has a closed form.
    gram: Callable[[Array], Array] | None = None
    #: Whether some direction is plainly unmeasured.
    is_degenerate: bool = False

    @abstractmethod
    def forward(self, pairs: Array) -> Array:
        """Map pairs of shape (b, r, m1 + m2) to values of shape (b, N)."""

    @abstractmethod
    def adjoint(self, values: Array) -> Array:
        """Map values of shape (b, N) to pairs of shape (b, r, m1 + m2)."""

    def unit_adjoints(self, values: Array) -> Array | None:
        """Return each unit's share (n, r, m1 + m2) of the adjoint, if a unit has many rows."""
        return None

    def precondition(self, pairs: Array) -> Array:
        """Apply an approximate inverse of the Gram matrix, up to a factor."""
        return pairs

    def hat(self, groups: Groups, parameters: int) -> Hat:
        """Return the leverages, from the design's structure."""
        raise NotImplementedError("a held derivative has its leverages from a factorisation")

    def rows_of_entries(self, groups: Groups) -> Array | float:
        """Return how many independent measurements bear on each of the m1 + m2 entries."""
        return groups.count


class StoredDesign(Design):
    """A design that `fit` can use: it acts on the factors of a matrix."""

    #: Whether m1 × m2 matrices are too large to form, so that `adjoint_map` stands in for them.
    is_implicit: bool = False
    #: Whether every X_i is known to be Hermitian.
    is_hermitian: bool = False

    @property
    def holds_derivative(self) -> bool:
        """Whether `derivative` holds all its N × p numbers."""
        return not self.is_implicit

    def single_precision(self) -> "StoredDesign":
        return self

    def forward_factors(self, U: Array, V: Array) -> Array:
        """Return the forward map of U V*."""
        return self.forward(U @ V.conj().T)

    @abstractmethod
    def derivative(self, U: Array, V: Array, weights: Array) -> Derivative:
        """Return the derivative of the forward map at a matrix with these singular vectors.

        `weights` are those of the rows in the Gram matrix, which it may use to precondition.
        """

    def adjoints(self, weights: Array) -> Array:
        """Return the adjoint of each row of `weights`."""
        return np.array([self.adjoint(row) for row in weights])

    def adjoint_map(self, weights: Array) -> Multiply:
        """Return the products with G, the adjoint of `weights`, without forming it.

        `weights` has a single row, or one for each column that will be multiplied.
        """
        raise NotImplementedError("only implicit designs need this")

    def obstacle(self, rank: int) -> tuple[str, Array, str] | None:
        """Return (side, indices, fault) for rows or columns of M too little seen for this rank."""
        return None
