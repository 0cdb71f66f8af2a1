"""Cholesky's factorisation, and the solves that it gives."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

from .checks import Array

#: scipy's wheel has a BLAS of its own, whose threads go on spinning after a call, and can make
#: numpy's ten times slower. So its calls are kept on one thread, if their results have between
#: these many numbers. Smaller ones start no threads, and larger ones gain more than they cost.
UNTHREADED = (1000, 10_000_000)

_thread_pools = cache(ThreadpoolController)


def _threads_for(result: Array) -> AbstractContextManager[Any]:
    is_brief = UNTHREADED[0] < result.size < UNTHREADED[1]
    return _thread_pools().limit(limits=1) if is_brief else nullcontext()


def cholesky(matrix: Array, shift: Array | float = 0.0) -> Array | None:
    """Return the upper factor R of matrix + diag(shift) = R*R, or None if there is none."""
    total = matrix.conj().T.copy(order="F")  # the same matrix, in LAPACK's order
    total.flat[:: len(total) + 1] += shift
    with _threads_for(total):
        factor, failure = lapack.get_lapack_funcs("potrf", [total])(total, overwrite_a=True)
    return None if failure else factor


def solved(factor: Array, rows: Array) -> Array:
    """Return rows (RᵀR)⁻¹, for a real factor R."""
    with _threads_for(rows):
        return lapack.dpotrs(factor, rows.T)[0].T


def inverse(factor: Array) -> Array:
    """Return R⁻¹."""
    with _threads_for(factor):
        return lapack.get_lapack_funcs("trtri", [factor])(factor)[0]


def times_upper(rows: Array, upper: Array) -> Array:
    """Return rows @ upper for a triangular matrix, in half the time of a full product."""
    with _threads_for(rows):
        return blas.get_blas_funcs("trmm", [rows, upper])(1, upper, rows.T, trans_a=True).T
