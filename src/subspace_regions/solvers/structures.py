"""The geometry of matrices of a fixed rank: a structure supplies its tangent basis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..theory import dilation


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


@dataclass(frozen=True, eq=False)
class Basis:
    """Real coordinates on a tangent space.

    Coordinate a moves singular vector `component[a]` towards column `position[a]` of the
    completed frames [U, U⊥] and [V, V⊥], laid side by side, with the phase `unit[a]`.
    """

    component: Array
    position: Array
    unit: Array


def completed(columns: Array) -> Array:
    """Extend orthonormal columns to a square orthonormal matrix."""
    return np.hstack([columns, np.linalg.qr(columns, mode="complete")[0][:, columns.shape[1] :]])


class Structure(ABC):
    """A family of m1 × m2 matrices."""

    hermitian: bool

    def __init__(self, m1: int, m2: int) -> None:
        self.m1, self.m2 = m1, m2

    @abstractmethod
    def basis(self, rank: int) -> Basis:
        """Return the tangent basis at any point of this rank."""

    @abstractmethod
    def blocks(self, rank: int) -> Array:
        """Return a 2r × p mask: which coordinates turn each left, then each right, vector."""

    @abstractmethod
    def project(self, matrices: Array) -> Array:
        """Return the nearest members of the family."""

    @abstractmethod
    def decompose(self, matrix: Array, rank: int) -> Point:
        """Return the leading `rank` components of a member."""

    @abstractmethod
    def in_frames(self, XV: Array, XU: Array, left: Array, right: Array) -> Array:
        """Express a design's `products` in the completed frames."""

    @abstractmethod
    def turns(self, moves: Array, left: Array, right: Array) -> tuple[Array, Array]:
        """Undo `in_frames`: return (B, C) for the tangent matrix B V* + U C*."""

    @abstractmethod
    def coupling(self, normal: Array) -> Array:
        """Return how a matrix, given in the frames, links one position with another."""

    def dimension(self, rank: int) -> int:
        """Return p, the number of real parameters."""
        return len(self.basis(rank).unit)

    def refactor(self, factors: Point, rank: int) -> Point:
        """Return the leading components of a matrix whose factors are not orthonormal."""
        left = np.linalg.qr(factors.U)[0]
        right = left if self.hermitian else np.linalg.qr(factors.V)[0]
        small = Point(left.conj().T @ factors.U, factors.values, right.conj().T @ factors.V)
        core = self.decompose(small.matrix, rank)
        return Point(left @ core.U, core.values, right @ core.V)


class General(Structure):
    """All real matrices: p = r(m1 + m2 − r)."""

    hermitian = False

    def basis(self, rank: int) -> Basis:
        positions = np.r_[: self.m1, self.m1 + rank : self.m1 + self.m2]
        component = np.repeat(np.arange(rank), len(positions))
        return Basis(component, np.tile(positions, rank), np.ones(len(component)))

    def blocks(self, rank: int) -> Array:
        basis = self.basis(rank)
        own = (basis.component == np.arange(rank)[:, None]) & (basis.position >= rank)
        return np.vstack([own & (basis.position < self.m1), own & (basis.position >= self.m1)])

    def project(self, matrices: Array) -> Array:
        return matrices

    def decompose(self, matrix: Array, rank: int) -> Point:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        return Point(left[:, :rank], values[:rank], right[:rank].T)

    def in_frames(self, XV: Array, XU: Array, left: Array, right: Array) -> Array:
        return np.hstack([XV @ left, XU @ right])

    def turns(self, moves: Array, left: Array, right: Array) -> tuple[Array, Array]:
        return left @ moves[: self.m1], right @ moves[self.m1 :]

    def coupling(self, normal: Array) -> Array:
        return dilation(normal)


class Hermitian(Structure):
    """Real symmetric or complex Hermitian matrices.

    The leading components are those largest in size or, if `positive`, largest in value.
    """

    hermitian = True

    def __init__(self, m: int, is_complex: bool, positive: bool = False) -> None:
        super().__init__(m, m)
        self.is_complex, self.positive = is_complex, positive

    def basis(self, rank: int) -> Basis:
        component, position = np.triu_indices(rank, 0, self.m1)
        unit = np.ones(len(component))
        if not self.is_complex:
            return Basis(component, position, unit)
        off = position > component
        return Basis(
            np.r_[component, component[off]],
            np.r_[position, position[off]],
            np.r_[unit, 1j * unit[off]],
        )

    def blocks(self, rank: int) -> Array:
        basis = self.basis(rank)
        own = (basis.component == np.arange(rank)[:, None]) & (basis.position >= rank)
        return np.vstack([own, own])

    def project(self, matrices: Array) -> Array:
        return (matrices + matrices.conj().mT) / 2

    def decompose(self, matrix: Array, rank: int) -> Point:
        values, vectors = np.linalg.eigh(self.project(matrix))
        leading = np.argsort(-(values if self.positive else np.abs(values)))[:rank]
        return Point(vectors[:, leading], values[leading], vectors[:, leading])

    def in_frames(self, XV: Array, XU: Array, left: Array, right: Array) -> Array:
        return (XV + XU) @ left.conj()

    def turns(self, moves: Array, left: Array, right: Array) -> tuple[Array, Array]:
        return left @ moves, left @ moves

    def coupling(self, normal: Array) -> Array:
        return 2 * self.project(normal)
