"""Tests of "the rank is k" against "it is higher", which choose the rank and check a given one."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..checks import Array
from ..geometry import operator_norm
from ..solvers.fixed_rank import Problem, State

#: A further component is kept when its p-value is below this.
SELECTION_LEVEL = 0.01


@dataclass(frozen=True)
class RankTest:
    """The evidence for a component beyond the first `rank`.

    Attributes:
        rank: The rank under test.
        ratio: The size of the largest pattern left over, relative to its mean under pure noise.
        pvalue: The chance that noise alone would leave one as large.
    """

    rank: int
    ratio: float
    pvalue: float

    @property
    def rejects(self) -> bool:
        return self.pvalue < SELECTION_LEVEL


def _tracy_widom_tail(score: float) -> float:
    """Return the tail beyond a standard score, from a gamma law with Tracy–Widom's skewness."""
    shape = (2 / 0.2935) ** 2
    return float(special.gammaincc(shape, max(shape + score * np.sqrt(shape), 0)))


def edge_tests(values: Array, variance: float, m1: int, m2: int) -> tuple[RankTest, ...]:
    """Section 7's rule, with the noise edge and a Tracy–Widom margin as its threshold.

    `values` are the singular values of an estimate with independent noise of the given variance.
    The tests stop at the first rank that is not rejected.
    """
    tests = []
    for rank, value in enumerate(values):
        roots = np.sqrt([m1 - rank - 0.5, m2 - rank - 0.5])
        square = value**2 / (variance + 1e-26 * values[0] ** 2 or 1.0)
        statistic = (square - roots.sum() ** 2) / (roots.sum() * np.sum(1 / roots) ** (1 / 3))
        pvalue = _tracy_widom_tail((statistic + 1.2065) / 1.2680)  # the law's mean and deviation
        tests.append(RankTest(rank, float(np.sqrt(square) / roots.sum()), pvalue))
        if not tests[-1].rejects:
            break
    return tuple(tests)


def residual_test(problem: Problem, state: State, rng: np.random.Generator) -> RankTest:
    """Test the rank of a least-squares fit on any design, with noise of unequal variance.

    The statistic is the largest singular value of the whitened Σ residual_i X_i. Its law under
    the tested rank comes from flipping the signs of the residuals (the wild bootstrap).
    `problem` supplies the whitening; `state` may be in any variables.
    """
    rank = state.point.rank
    if state.is_exact or rank == min(problem.design.shape[1:]):
        return RankTest(rank, 0.0, 1.0)
    draws = int(np.clip(4000 // max(problem.design.shape[1:]), 16, 100))
    pull, leverage = state.projection
    # Signs go to the rows in an order that the data fix, so the order of the rows is irrelevant.
    tie_break = problem.design.forward(rng.standard_normal(problem.design.shape[1:]))
    signs = np.empty((len(pull), draws))
    signs[np.lexsort((tie_break, problem.y))] = rng.choice([-1.0, 1.0], signs.shape)
    scaled = state.residual / np.sqrt(np.maximum(1 - leverage, 1e-6))
    noise = problem.centred(np.c_[state.residual, signs * scaled[:, None]])
    noise -= pull @ (state.jacobian.T @ noise)
    sizes = operator_norm(problem.adjoints(noise.T))
    if sizes[1:].max() <= 1e-9 * np.sqrt(state.loss):
        return RankTest(rank, 0.0, 1.0)  # the model is saturated: no direction is left to test
    # The p-value allows for the error in the bootstrap's own mean and deviation.
    score = (sizes[0] - sizes[1:].mean()) / sizes[1:].std(ddof=1) / np.sqrt(1 + 1 / draws)
    score = np.sign(score) * np.sqrt((draws - 1.5) * np.log1p(score**2 / (draws - 1)))
    return RankTest(rank, float(sizes[0] / sizes[1:].mean()), _tracy_widom_tail(score))
