"""The matrices of a fixed rank, and real coordinates on their tangent spaces.

A tangent vector at U Λ V* is B V* + U C*, with C = B if the matrices are Hermitian. Its
coordinates are the entries of the pair (B, C), so no complement of U or V is ever formed. The
pairs (U D, −V D*) stand for zero; they are the gauge. See Vandereycken, "Low-rank matrix completion
by Riemannian optimization", SIAM J. Optim. 23(2), 2013, for the projection and the retraction.
"""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..geometry import phases, times

#: Up to this many entries, one decomposition of the whole matrix is faster than three small ones.
SMALL_MATRIX = 300
#: Within this share of its weakest value, the manifold is nearly flat, and holds one minimum.
NEAR = 0.1


@dataclass(frozen=True, eq=False)
class Point:
    """The matrix U diag(values) V*. Hermitian points have V = U and signed values."""

    U: Array
    values: Array
    V: Array

    @property
    def rank(self) -> int:
        return len(self.values)

    @property
    def matrix(self) -> Array:
        return self.U * self.values @ self.V.conj().T

    def leading(self, rank: int) -> "Point":
        """Return the first `rank` components."""
        return Point(self.U[:, :rank], self.values[:rank], self.V[:, :rank])

    def joined(self, other: "Point") -> "Point":
        """Return the sum of two matrices, with their factors side by side."""
        values = np.concatenate([self.values, other.values])
        return Point(np.hstack([self.U, other.U]), values, np.hstack([self.V, other.V]))

    def is_near(self, other: "Point") -> bool:
        """Tell whether another matrix differs by under `NEAR` times this one's weakest value."""
        a, b = self.values, other.values
        inner = (self.U.conj().T @ other.U * (self.V.T @ other.V.conj())).real
        return bool(a @ a + b @ b - 2 * a @ inner @ b <= NEAR**2 * np.min(a**2))

    def with_fixed_phase(self) -> "Point":
        """Make the largest entry of each left vector real and positive."""
        turn = phases(self.U)
        return Point(self.U * turn, self.values, self.V * turn)


@dataclass(frozen=True)
class Manifold:
    """The m1 × m2 matrices of each rank: general or Hermitian, and real or complex.

    Leading Hermitian components are those largest in size or, if `positive`, largest in value.
    """

    m1: int
    m2: int
    is_complex: bool = False
    hermitian: bool = False
    positive: bool = False

    def dimension(self, rank: int) -> int:
        """Return p, the number of real parameters."""
        general = rank * (self.m1 + self.m2 - rank)
        if self.hermitian:
            return general if self.is_complex else (general + rank) // 2
        return 2 * general if self.is_complex else general

    def coordinates(self, rank: int) -> int:
        """Return the number of real coordinates, which counts the gauge too."""
        entries = rank * (self.m1 if self.hermitian else self.m1 + self.m2)
        return 2 * entries if self.is_complex else entries

    def origin(self) -> Point:
        """Return the point of rank zero."""
        kind = complex if self.is_complex else float
        return Point(np.zeros((self.m1, 0), kind), np.zeros(0), np.zeros((self.m2, 0), kind))

    def symmetrised(self, matrices: Array) -> Array:
        """Return the nearest matrices of the right symmetry."""
        return (matrices + matrices.conj().mT) / 2 if self.hermitian else matrices

    def decompose(self, matrix: Array, rank: int) -> Point:
        """Return the leading `rank` components of a matrix."""
        if not self.hermitian:
            left, values, right = np.linalg.svd(matrix, full_matrices=False)
            return Point(left, values, right.conj().T).leading(rank)
        values, vectors = np.linalg.eigh(self.symmetrised(matrix))
        order = np.argsort(-(values if self.positive else np.abs(values)))[:rank]
        return Point(vectors[:, order], values[order], vectors[:, order])

    def refactor(self, factors: Point, rank: int) -> Point:
        """Return the leading components of a matrix whose factors are not orthonormal."""
        if self.m1 * self.m2 <= SMALL_MATRIX:
            return self.decompose(factors.matrix, rank)
        left, inner_left = np.linalg.qr(factors.U)
        if self.hermitian:
            right, inner_right = left, left.conj().T @ factors.V
        else:
            right, inner_right = np.linalg.qr(factors.V)
        core = self.decompose(Point(inner_left, factors.values, inner_right).matrix, rank)
        return Point(left @ core.U, core.values, right @ core.V)

    def pack(self, pairs: Array) -> Array:
        """Map pairs (b, r, m1 + m2) to coordinates (b, p). This is the adjoint of `unpack`."""
        if self.hermitian:
            pairs = (pairs[..., : self.m1] + pairs[..., self.m1 :]) / 2
        flat = pairs.reshape(len(pairs), pairs.shape[1] * pairs.shape[2])
        return np.ascontiguousarray(flat).view(flat.real.dtype)

    def unpack(self, coordinates: Array) -> Array:
        """Map coordinates (b, p) to pairs (b, r, m1 + m2)."""
        flat = np.ascontiguousarray(coordinates).view(complex) if self.is_complex else coordinates
        width = self.m1 if self.hermitian else self.m1 + self.m2
        pairs = flat.reshape(len(flat), flat.shape[1] // width, width)
        return np.tile(pairs / 2, 2) if self.hermitian else pairs

    def halves(self, coordinates: Array) -> tuple[Array, Array]:
        """Return Bᵀ and Cᵀ, of shapes (b, r, m1) and (b, r, m2)."""
        pairs = self.unpack(coordinates)
        return pairs[..., : self.m1], pairs[..., self.m1 :]

    def packed(self, B: Array, C: Array) -> Array:
        """Return the coordinates of the pairs with these halves."""
        return self.pack(np.concatenate([B, C], axis=-1))

    def gauge(self, point: Point, coordinates: Array) -> Array:
        """Return, up to a factor, the part of the coordinates that stands for the zero matrix."""
        B, C = self.halves(coordinates)
        D = times(B, point.U.conj()) - times(C, point.V.conj()).conj().mT
        return self.packed(times(D, point.U.T), -times(D.conj().mT, point.V.T))

    def difference(self, point: Point, other: Point) -> Point:
        """Return point − other, in factors that are as small as the difference itself."""
        both = point.joined(Point(other.U, -other.values, other.V))
        return Manifold(self.m1, self.m2, self.is_complex).refactor(both, both.rank)

    def retraction(self, point: Point, coordinates: Array) -> Point:
        """Add one tangent vector to the point, and truncate the sum back to its rank."""
        (B,), (C,) = self.halves(coordinates[None])
        left, right = np.hstack([point.U * point.values + B.T, point.U]), np.hstack([point.V, C.T])
        return self.refactor(Point(left, np.ones(2 * point.rank), right), point.rank)
