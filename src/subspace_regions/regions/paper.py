"""The paper's region, exactly as section 5 prints it."""

import numpy as np
from scipy import special

from ..checks import Array


class UndefinedRegionError(ValueError):
    """The paper's formula has no value on these data."""


def plug_ins(singular_values: Array, sigma2: float, m_star: int, n: int) -> tuple[float, float]:
    """Return B̂ of (5.2) and V̂ of (5.3), from the leading singular values of M̂."""
    if len(singular_values) == 0:
        raise UndefinedRegionError("the paper's region needs a rank of at least 1, not 0")
    shrunk = singular_values**2 - 2 * m_star / n * sigma2
    if shrunk.min() <= 0:
        raise UndefinedRegionError(
            f"the paper's region is undefined: the signal is so weak that the shrunken squared "
            f"singular value in (5.2) is negative ({shrunk.min():.3g}). Use the default ball."
        )
    return float(np.sum(1 / shrunk)), float(np.sum(1 / shrunk**2))


def centre_and_scale(
    singular_values: Array, sigma2: float, m_star: int, n: int
) -> tuple[float, float]:
    """Return the centring and the denominator of the statistic T̂ in Theorem 15."""
    B, V = plug_ins(singular_values, sigma2, m_star, n)
    return B * sigma2 * 2 * m_star / n, float(np.sqrt(8 * V * m_star) * sigma2 / n)


def shell(centre: float, scale: float, level: float) -> tuple[float, float]:
    """Return the bounds on dist² in Corollary 17, with α = 1 − level."""
    half_width = float(special.ndtri((1 + level) / 2)) * scale
    return max(centre - half_width, 0.0), centre + half_width
