"""Subspaces and the distances between them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .checks import Array


def orthonormal(name: str, basis: ArrayLike) -> Array:
    """Return orthonormal columns with the span of `basis`. A vector counts as one column."""
    columns = np.asarray(basis)
    if columns.ndim == 2 and columns.shape[1] == 0:
        return columns
    columns = columns[:, None] if columns.ndim == 1 else columns
    columns = checks.numbers(name, columns, 2, allow_complex=True)
    lengths = np.linalg.norm(columns, axis=0)
    frame, sizes, _ = np.linalg.svd(columns / np.where(lengths, lengths, 1), full_matrices=False)
    if len(sizes) < len(lengths) or sizes[-1] < 1e-12:
        raise ValueError(f"{name} is not a basis: its columns are linearly dependent or zero")
    return frame


def side_distance2(first: Array, second: Array) -> float:
    """Return ‖PP* − QQ*‖² for orthonormal P and Q, without cancellation at small angles."""
    outside = second - first @ (first.conj().T @ second)
    return float(2 * np.vdot(outside, outside).real + (first.shape[1] - second.shape[1]))


def projection_distance2(U1: ArrayLike, V1: ArrayLike, U2: ArrayLike, V2: ArrayLike) -> float:
    """Return the squared joint projection distance (2.3) between (U1, V1) and (U2, V2).

    Each argument is any basis of its subspace, real or complex. The distance is twice the sum
    of the squared sines of the principal angles, over both sides.

    Returns:
        The squared distance, from 0 to twice the sum of the two ranks.

    Raises:
        ValueError: If a basis has dependent columns, or two of one side differ in length.

    >>> import subspace_regions as sr
    >>> round(sr.projection_distance2([1, 0], [1, 0], [1, 1], [3, 0]), 6)
    1.0
    """
    total = 0.0
    for name, first, second in (("U", U1, U2), ("V", V1, V2)):
        P, Q = orthonormal(f"{name}1", first), orthonormal(f"{name}2", second)
        if len(P) != len(Q):
            raise ValueError(f"{name}1 has {len(P)} rows, but {name}2 has {len(Q)}")
        total += side_distance2(P, Q)
    return total


def completed(columns: Array) -> Array:
    """Extend orthonormal columns to a square orthonormal matrix."""
    return np.hstack([columns, np.linalg.qr(columns, mode="complete")[0][:, columns.shape[1] :]])


def phases(columns: Array) -> Array:
    """Return the factors that make each column's largest entry real and positive."""
    largest = columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])]
    return largest.conj() / np.abs(largest)


def times(stack: Array, matrix: Array) -> Array:
    """Return stack @ matrix as one product of tables, which is far faster than many small ones."""
    product = stack.reshape(math.prod(stack.shape[:-1]), stack.shape[-1]) @ matrix
    return product.reshape(*stack.shape[:-1], matrix.shape[1])


def operator_norm(matrices: Array) -> Array:
    """Return the largest singular value of a matrix, or of each matrix in a stack."""
    adjoints = matrices.conj().swapaxes(-1, -2)
    tall = matrices.shape[-2] >= matrices.shape[-1]
    return np.sqrt(
        np.linalg.eigvalsh(adjoints @ matrices if tall else matrices @ adjoints)[..., -1]
    )
