"""Blind deconvolution: the directions of two signals from their products."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs import RankOneDesign
from ..estimators.fit import fit
from ..estimators.identification import NotIdentifiedError
from ..estimators.result import Fit


def fit_bilinear(left: ArrayLike, right: ArrayLike, y: ArrayLike, seed: int = 0) -> Fit:
    """Recover real a and b from ``y = (left @ a) * (right @ b) + noise``, as in section 1.

    Their directions are ``fit.U[:, 0]`` and ``fit.V[:, 0]``, and ‖a‖‖b‖ is ``fit.values[0]``.
    """
    sides = checks.numbers("left", left, 2), checks.numbers("right", right, 2)
    return fit(RankOneDesign(*sides), y, rank=1, seed=seed, intercept=False)


def convolution_design(B: ArrayLike, C: ArrayLike) -> Array:
    """Return X such that ⟨X_i, a bᵀ⟩ is sample i of the circular convolution of Ba and Cb."""
    B, C = checks.numbers("B", B, 2), checks.numbers("C", C, 2)
    if len(B) != len(C):
        raise ValueError(f"B has {len(B)} rows, but C has {len(C)}; pad the shorter with zeros")
    checks.within_limit("the design of the convolution", B.size * C.shape[1])
    spectra = np.fft.rfft(B, axis=0)[:, :, None] * np.fft.rfft(C, axis=0)[:, None, :]
    return np.fft.irfft(spectra, len(B), axis=0)


def _require_distinct(B: Array, C: Array, X: Array) -> None:
    """Raise if several pairs of signals, far apart, would have the same convolution."""
    count, m1, m2 = X.shape
    if min(m1, m2) == 1 or count < m1 + m2:
        return
    images = np.tensordot(X, np.random.default_rng(0).standard_normal((m1, m2, m1 + m2)))
    both = np.c_[B / (np.linalg.norm(B) or 1), C / (np.linalg.norm(C) or 1)]
    if np.linalg.matrix_rank(images) < m1 + m2 or np.linalg.matrix_rank(both) <= min(m1, m2):
        raise NotIdentifiedError(
            "B and C cannot identify the signals: their subspaces are alike (equal, or both of "
            "short signals) or degenerate, so different pairs give the same convolution"
        )


def fit_convolution(B: ArrayLike, C: ArrayLike, y: ArrayLike, seed: int = 0) -> Fit:
    """Recover real a and b from y, the circular convolution of ``B @ a`` and ``C @ b`` plus noise.

    The columns of B and C span the known subspaces of the two signals. The fit is as in
    `fit_bilinear`. With orthonormal columns, its angles are those of the signals themselves.
    """
    X = convolution_design(B, C)
    _require_distinct(np.asarray(B), np.asarray(C), X)
    return fit(X, y, rank=1, seed=seed, intercept=False)
