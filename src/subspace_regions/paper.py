"""The paper's method in reading order: sections 3, 5 and 7, on numpy alone.

The data are two halves of n rows each. The first gives a penalised estimate (3.1), the second
removes its bias (3.2), and the singular vectors of the result are the estimate. Their distance
from the truth is nearly normal (Theorem 15), which gives the region (Corollary 17). The solvers of
(3.1) are in `solvers`, and the formulas that need the truth are in `theory`.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from .checks import Array
from .designs import Design
from .solvers.message_passing import solve_scale_free
from .solvers.nuclear import descend
from .solvers.problem import Solution

#: A design and its responses, which make up one half of the data.
Half = tuple[Design, Array]


class UndefinedRegionError(ValueError):
    """The paper's formula has no value on these data."""


# Section 3: the estimator


def first_stage(half: Half, penalty: float | None) -> Solution:
    """Solve (3.1), at the given penalty or at one that adapts to the noise."""
    if penalty is None:
        return solve_scale_free(*half)
    return descend(*half, penalty, 1e-7, 20_000)


@dataclass(frozen=True, eq=False)
class Debiased:
    """The estimate M̂, and the residuals of the first stage on the rows that corrected it."""

    matrix: Array
    residuals: Array

    @property
    def sigma(self) -> float:
        """σ̂ of (5.1). It holds the first stage's error as well as the noise."""
        size = np.abs(self.residuals).max() or 1.0
        return float(size * np.sqrt(np.mean((self.residuals / size) ** 2)))


def debias(pilot: Array, half: Half) -> Debiased:
    """Correct the first stage's matrix with the other half, as in (3.2)."""
    design, y = half
    residuals = y - design.forward(pilot)
    return Debiased(pilot + design.adjoint(residuals) / len(y), residuals)


# Section 5: the region


def plug_ins(singular_values: Array, sigma2: float, m_star: int, n: int) -> tuple[float, float]:
    """Return B̂ₙ of (5.2) and V̂ₙ of (5.3), from the leading singular values of M̂."""
    if len(singular_values) == 0:
        raise UndefinedRegionError("the paper's region needs a rank of at least 1, not 0")
    shrunk = singular_values**2 - 2 * m_star / n * sigma2
    if shrunk.min() <= 0:
        raise UndefinedRegionError(
            "the paper's region is undefined: the signal is so weak that a shrunken squared "
            "singular value in (5.2) is negative. Use the default ball."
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
    half_width = NormalDist().inv_cdf((1 + level) / 2) * scale
    return max(centre - half_width, 0.0), centre + half_width


# Section 7: both halves in both roles. Its rule for the rank is `estimators.rank.edge_tests`.


def cross_fit(pilots: list[Array], first: Half, second: Half) -> Debiased:
    """Correct each half's first stage with the other half, and average the two estimates."""
    one, other = debias(pilots[0], second), debias(pilots[1], first)
    sizes = [len(one.residuals), len(other.residuals)]
    matrix = np.average([one.matrix, other.matrix], axis=0, weights=sizes)
    return Debiased(matrix, np.concatenate([one.residuals, other.residuals]))
