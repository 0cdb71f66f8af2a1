"""Blind deconvolution: the directions of two signals from their products."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .. import checks
from ..checks import Array, NotIdentifiedError
from ..designs import DenseDesign, RankOneDesign, StoredDesign
from ..estimators.identification import AmbiguousError
from ..estimators.options import reported
from ..estimators.refit import refit
from ..estimators.setting import Sample
from ..geometry import orthonormal
from ..inference.laws import normal_tail
from ..inference.uncertainty import Uncertainty
from ..model.manifold import Manifold
from ..model.problem import ROUNDING
from ..results import LACK_OF_FIT_LEVEL, Fit

MODES = ("circular", "full", "same", "valid")


def _real_rows(rows: Array, is_complex: bool) -> Array:
    """Turn each complex row t into the two whose inner products are Re and Im of t·M."""
    if not is_complex:
        return rows
    return np.stack([rows.conj(), 1j * rows.conj()], axis=1).reshape(-1, *rows.shape[1:])


def _fit(design: StoredDesign, y: Array, seed: int, ambiguity: str) -> Fit:
    """Fit a matrix of rank one. A complex sample counts as two real rows, in one group."""
    _, m1, m2 = design.shape
    real = y.astype(complex).view(float) if design.is_complex else y
    sample = Sample(design, real, Manifold(m1, m2, design.is_complex), width=len(real) // len(y))
    try:
        result = refit(sample, 1, checks.integer("seed", seed, 0))
    except AmbiguousError:
        raise NotIdentifiedError(ambiguity) from None
    if result.lack_of_fit:
        misfit = (
            "y holds more than one product of two such signals. The region is for the best one."
        )
        return replace(result, misfit=misfit)
    return result


def _samples(y: ArrayLike) -> Array:
    """Return y as a real or complex vector. A column will do."""
    is_column = np.ndim(y) == 2 and np.shape(y)[1] == 1
    return checks.numbers("y", y, 1 + is_column, allow_complex=True).ravel()


def fit_bilinear(left: ArrayLike, right: ArrayLike, y: ArrayLike, seed: int = 0) -> Fit:
    """Recover a and b from ``y = (left @ a) * (right @ b) + noise``, as in section 1.

    Returns:
        A `Fit` of the matrix a bᵀ. The directions of a and b are ``fit.U[:, 0]`` and
        ``fit.V[:, 0].conj()``, and ‖a‖‖b‖ is ``fit.values[0]``. They are complex if any input is.

    Raises:
        NotIdentifiedError: If different pairs of signals would give the same products.

    >>> import numpy as np
    >>> import subspace_regions as sr
    >>> left, right = np.random.default_rng(0).normal(size=(2, 30, 2))
    >>> sr.fit_bilinear(left, right, (left @ [3, 4]) * (right @ [1, 1])).U[:, 0].round(3)
    array([0.6, 0.8])
    """
    factors, y = RankOneDesign(left, right), _samples(y)
    checks.response(y.real, len(factors))
    if factors.is_complex or np.iscomplexobj(y):
        factors = RankOneDesign(_real_rows(factors.left, True), factors.right.repeat(2, axis=0))
    ambiguity = (
        "left and right cannot identify the signals: they are alike or degenerate, so different "
        "pairs give the same products. Add rows in which they differ."
    )
    return reported(_fit(factors, y, seed, ambiguity))


def _window(mode: str, first: int, second: int) -> tuple[int, int] | None:
    """Return where a mode's output starts in the full convolution, and its length."""
    short, long = sorted((first, second))
    windows = {"full": (0, short + long - 1), "same": ((short - 1) // 2, long)}
    windows |= {"valid": (short - 1, long - short + 1)}
    return (0, long) if mode == "circular" and short == long else windows.get(mode)


def convolution_design(B: Array, C: Array, mode: str = "circular") -> Array:
    """Return T such that Σ T[i] ∘ a bᵀ is sample i of the convolution of B a and C b."""
    start, count = _window(mode, len(B), len(C)) or (0, 0)
    size = len(B) if mode == "circular" else fft.next_fast_len(len(B) + len(C) - 1, real=True)
    checks.within_limit("the design of the convolution", 2 * size * B.shape[1] * C.shape[1])
    is_complex = np.iscomplexobj(B) or np.iscomplexobj(C)
    forward, backward = (fft.fft, fft.ifft) if is_complex else (fft.rfft, fft.irfft)
    T = np.empty((count, B.shape[1], C.shape[1]), complex if is_complex else float)
    spectra = forward(C, size, axis=0)
    for j, spectrum in enumerate(forward(B.T, size)):
        T[:, j] = backward(spectrum[:, None] * spectra, size, axis=0)[start : start + count]
    return T


def _fitting_modes(B: Array, C: Array, count: int) -> list[str]:
    windows = {mode: _window(mode, len(B), len(C)) for mode in MODES}
    return [mode for mode, window in windows.items() if window and window[1] == count]


def _trimmed(basis: Array) -> Array:
    """Drop the rows of zeros that pad a basis."""
    return basis[: np.flatnonzero(basis.any(axis=1))[-1] + 1]


def _wrong_length(B: Array, C: Array, count: int, mode: str) -> ValueError:
    advice = ""
    for pair, how in [
        ((_trimmed(B), _trimmed(C)), "Taken without their rows of zeros, they"),
        ((B, C), "They"),
    ]:
        if modes := _fitting_modes(*pair, count):
            advice = f" {how} suit " + " or ".join(f"mode={other!r}" for other in modes) + "."
    if count >= max(len(B), len(C)):
        advice += " For a circular convolution, pad B and C with rows of zeros to the length of y."
    return ValueError(
        f"B has {len(B)} rows, C has {len(C)} and y has {count}, which mode={mode!r} cannot give."
        + (advice or " Give each signal's basis one row for each of its samples.")
    )


def _fit_mode(B: Array, C: Array, y: Array, mode: str, seed: int) -> Fit:
    T = convolution_design(B, C, mode)
    design = DenseDesign(_real_rows(T, np.iscomplexobj(T) or np.iscomplexobj(y)))
    ambiguity = (
        "B and C cannot identify the signals: their subspaces are alike (equal, or both of short "
        "signals) or degenerate, so different pairs give the same convolution. Narrow one of them."
    )
    return _fit(design, y, seed, ambiguity)


def _better_mode(result: Fit, B: Array, C: Array, y: Array, mode: str, seed: int) -> str | None:
    """Return advice if y is fitted far better by a convolution that is aligned in another way.

    A shift in time does not look like a further component, so the rank's test cannot see it.
    """
    short = [_trimmed(B), _trimmed(C)]
    padded = [np.pad(W, ((0, max(len(y) - len(W), 0)), (0, 0))) for W in short]
    trials = [(other, short, "without their rows of zeros") for other in MODES[2:]]
    for other, (first, second), how in [*trials, ("circular", padded, "padded with zeros")]:
        if other == mode or other not in _fitting_modes(first, second, len(y)):
            continue
        with suppress(NotIdentifiedError):
            unit = np.abs(y).max() or 1.0
            own = result.residuals / unit
            rival = _fit_mode(first, second, y, other, seed).residuals / unit
            # Vuong's test, with the noise measured by the rival's residuals.
            error = 2 * np.linalg.norm((own - rival) * rival) + ROUNDING
            if normal_tail((own @ own - rival @ rival) / error) < LACK_OF_FIT_LEVEL:
                return f"mode={other!r} fits y far better. Pass it, with B and C {how}."
    return None


def fit_convolution(
    B: ArrayLike, C: ArrayLike, y: ArrayLike, seed: int = 0, *, mode: str = "circular"
) -> Fit:
    """Recover a and b from y, the convolution of ``B @ a`` and ``C @ b`` plus noise.

    Args:
        B: Its columns span the first signal's known subspace; ``np.eye(k)`` is any filter of k
            taps. With orthonormal columns, the fit's angles are those of the signals themselves.
        C: Likewise for the second signal.
        y: The samples, real or complex.
        seed: Seeds the rank tests and restarts.
        mode: "circular", for signals of y's length, or "full", "same" or "valid", as in
            ``numpy.convolve``.

    Returns:
        A `Fit` as from `fit_bilinear`. If another mode fits far better, it warns, and its region
        is the whole space.

    Raises:
        NotIdentifiedError: If different pairs of signals would give the same convolution.
        ValueError: If y's length is not that of the mode. The message names the modes that fit.

    >>> import numpy as np
    >>> import subspace_regions as sr
    >>> C = np.random.default_rng(0).normal(size=(40, 3))
    >>> y = np.convolve([3, 4], C @ [1, 2, 2])
    >>> sr.fit_convolution(np.eye(2), C, y, mode="full").U[:, 0].round(3)
    array([0.6, 0.8])
    """
    B, C = (checks.numbers(name, W, 2, allow_complex=True) for name, W in (("B", B), ("C", C)))
    y = _samples(y)
    for name, basis in (("B", B), ("C", C)):
        orthonormal(name, basis)  # refuses dependent columns
    if checks.choice("mode", mode, MODES) not in _fitting_modes(B, C, len(y)):
        raise _wrong_length(B, C, len(y), mode)
    result = _fit_mode(B, C, y, mode, seed)
    if advice := _better_mode(result, B, C, y, mode, seed):
        result = replace(result, misfit=advice, uncertainty=Uncertainty(result.uncertainty.point))
    return reported(result)
