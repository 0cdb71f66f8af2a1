"""Blind deconvolution: the directions of two signals from their products."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs import RankOneDesign
from ..estimators.fit import fit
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


def fit_convolution(B: ArrayLike, C: ArrayLike, y: ArrayLike, seed: int = 0) -> Fit:
    """Recover real a and b from y, the circular convolution of ``B @ a`` and ``C @ b`` plus noise.

    The columns of B and C span the known subspaces of the two signals. The fit is as in
    `fit_bilinear`. With orthonormal columns, its angles are those of the signals themselves.
    """
    return fit(convolution_design(B, C), y, rank=1, seed=seed, intercept=False)
