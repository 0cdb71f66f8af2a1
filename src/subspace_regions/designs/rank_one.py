"""A design of rank-one matrices, held as their factors."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from .base import Derivative, Multiply, StoredDesign
from .held import HeldDerivative
from .leverage import Groups, Hat, RowHat
from .rounded import Rounded, rounded

#: Past this many rows and columns together, maps on the factors beat explicit matrices.
LARGEST_EXPLICIT = 500
#: Random vectors that measure the rows of an operator, each to about 6%.
LENGTH_PROBES = 256


def _squared_lengths(factor: Any) -> Any:
    """Return the squared length of each row of an array, or an estimate for an operator."""
    if isinstance(factor, np.ndarray):
        return np.vecdot(factor, factor).real
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (LENGTH_PROBES, factor.shape[1]))
    return sum(np.abs(factor @ column) ** 2 for column in signs) / LENGTH_PROBES


class RankOneDesign(StoredDesign):
    """The matrices X_i = left_i right_i*, which are never formed.

    `left` has shape (N, m1) and `right` has shape (N, m2), real or complex. Without `right`,
    X_i = left_i left_i*, as in phase retrieval.

    Raises:
        ValueError: If a factor is not a finite table, or the two differ in length.

    >>> import numpy as np
    >>> import subspace_regions as sr
    >>> sr.RankOneDesign([[1, 2]], [[1, 0, 1]]).forward(np.ones((2, 3)))
    array([6.])
    """

    def __init__(self, left: ArrayLike, right: ArrayLike | None = None) -> None:
        left = checks.numbers("left", left, 2, allow_complex=True)
        right = left if right is None else checks.numbers("right", right, 2, allow_complex=True)
        if len(left) != len(right):
            raise ValueError(f"left has {len(left)} rows, but right has {len(right)}")
        self._hold(left, right)

    def _hold(self, left: Any, right: Any) -> None:
        self.left, self.right = left, right
        self.shape = (left.shape[0], left.shape[1], right.shape[1])
        self.is_complex = "c" in (left.dtype.kind, right.dtype.kind)
        self.is_hermitian = left is right
        self.is_implicit = sum(self.shape[1:]) > LARGEST_EXPLICIT

    def _with(self, left: Any, right: Any) -> "RankOneDesign":
        design = copy(self)
        design._hold(left, right)
        return design

    def forward(self, matrix: Array) -> Array:
        return np.vecdot(self.left, self.right @ matrix.T).real

    def adjoint(self, weights: Array) -> Array:
        return (self.left.T * weights) @ self.right.conj()

    def single_precision(self) -> StoredDesign:
        left, scale = rounded(self.left)
        right, other = (left, scale) if self.is_hermitian else rounded(self.right)
        return Rounded(self._with(left, right), scale * other)

    def sides(self, U: Array, V: Array) -> tuple[Array, Array]:
        """Return the rows left_i* U and right_i* V."""
        a = (self.left @ U.conj()).conj()
        same = self.is_hermitian and np.array_equal(U, V)
        return a, a if same else (self.right @ V.conj()).conj()

    def forward_factors(self, U: Array, V: Array) -> Array:
        return np.vecdot(*self.sides(U, V)).real

    def adjoint_map(self, weights: Array) -> Multiply:
        def multiply(columns: Array, conjugated: bool) -> Array:
            outer, inner = (self.left, self.right)[:: -1 if conjugated else 1]
            return outer.T @ (weights.T * (inner @ columns.conj()).conj())

        return multiply

    def derivative(self, U: Array, V: Array, weights: Array) -> Derivative:
        a, b = self.sides(U, V)
        if self.is_implicit:
            return _FactorDerivative(self, a, b, weights)
        halves = b[:, :, None] * self.left[:, None], a[:, :, None] * self.right[:, None]
        return HeldDerivative(np.concatenate(halves, axis=-1))

    def rows(self, index: Array | slice) -> "RankOneDesign":
        left = self.left[index]
        return self._with(left, left if self.is_hermitian else self.right[index])

    def toarray(self) -> Array:
        """Return the matrices, with shape (N, m1, m2)."""
        checks.within_limit("the dense form of X", int(np.prod(self.shape)))
        return self.left[:, :, None] * self.right[:, None, :].conj()

    def sketch(self) -> tuple[Array, Array]:
        """Return tables (N, 1, m1) and (N, 1, m2) with the second moments of the two sides."""

        def side(own: Array, other: Array) -> Array:
            return (own * np.sqrt(_squared_lengths(other) / other.shape[1])[:, None])[:, None]

        left = side(self.left, self.right)
        return left, left if self.is_hermitian else side(self.right, self.left)

    def transformed(self, left: Any, right: Any) -> "RankOneDesign":
        """Return the design left* X_i right, for upper triangular sides."""
        from ..cholesky import times_upper  # imported here, so that designs need numpy alone

        new = times_upper(self.left, left.conj())
        same = self.is_hermitian and right is left
        return self._with(new, new if same else times_upper(self.right, right.conj()))

    def obstacle(self, rank: int) -> tuple[str, Array, str] | None:
        for side, factor in (("row", self.left), ("column", self.right)):
            if (thin := np.flatnonzero(np.count_nonzero(factor, axis=0) < rank)).size:
                return side, thin, f"fewer than {rank} measurements touch it"
        return None


class OperatorDesign(RankOneDesign):
    """X_i = a_i* a_i for the rows a_i of a scipy LinearOperator, which is only ever applied."""

    def __init__(self, operator: Any) -> None:
        factor = operator.H.T
        self._hold(factor, factor)

    def _hold(self, left: Any, right: Any) -> None:
        super()._hold(left, right)
        self.is_implicit = True

    def transformed(self, left: Any, right: Any) -> RankOneDesign:
        """Only multiples of the identity are ever asked for."""
        factor = self.left * left.diagonal()[0]
        return self._with(factor, factor)

    def single_precision(self) -> StoredDesign:
        return self

    def obstacle(self, rank: int) -> None:
        return None


class _FactorDerivative(Derivative):
    """⟨X_i, B V* + U C*⟩ = Re (left_i* B) b_i* + Re (right_i* C) a_i*, with a, b from `sides`."""

    def __init__(self, design: RankOneDesign, a: Array, b: Array, weights: Array) -> None:
        self._weights = weights
        self._halves = (design.left, b), (design.right, a)
        self._is_mirrored = a is b

    def forward(self, pairs: Array) -> Array:
        halves = np.split(pairs, [self._halves[0][0].shape[1]], axis=-1)
        if self._is_mirrored:
            halves = [halves[0] + halves[1]]
        total: Any = 0
        for half, (factor, other) in zip(halves, self._halves):
            images = factor @ half.reshape(-1, half.shape[-1]).T.conj().astype(other.dtype)
            total += np.einsum("ibk,ik->bi", images.reshape(len(other), len(pairs), -1), other).real
        return total

    def adjoint(self, values: Array) -> Array:
        halves = []
        for factor, other in self._halves[: 1 if self._is_mirrored else 2]:
            weighted = np.multiply(values.T[:, :, None], other[:, None], dtype=other.dtype)
            images = factor.T @ weighted.reshape(len(other), -1)
            halves.append(images.T.reshape(len(values), other.shape[1], -1))
        return np.concatenate([halves[0], halves[-1]], axis=-1)

    def hat(self, groups: Groups, parameters: int) -> Hat:
        """Without row i, a whitened Gram matrix is nearly a multiple of the identity.

        By Sherman and Morrison the leverage is then t/(1 + t), with t a multiple of ‖J_i‖². The
        multiple follows from the leverages' sum, which is the number of parameters.
        """
        halves = self._halves[: 1 if self._is_mirrored else 2]
        t = self._weights * sum(_squared_lengths(f) * _squared_lengths(own) for f, own in halves)
        for _ in range(50):
            t *= parameters / np.sum(t / (1 + t))
        return RowHat(t / (1 + t))
