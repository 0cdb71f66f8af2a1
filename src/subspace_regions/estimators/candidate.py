"""The best fit of one rank, with the evidence for and against that rank."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from ..checks import Array
from ..designs.leverage import Groups
from ..inference.bootstrap import Resampled
from ..inference.dependence import across_ends, serial_blocks
from ..inference.errors import normals
from ..inference.laws import normal_tail
from ..inference.noise import Known, Noise
from ..inference.uncertainty import MOST_DEGREES, gap_pvalue
from ..model.linearisation import Linearisation
from ..model.manifold import Point
from ..model.optimiser import descend
from ..model.problem import ROUNDING, State
from ..model.search import BRIEF, THOROUGH, Effort, Minima, grow, truncated
from ..model.spectral import largest_values
from .rank import RankTest, bootstrap_test
from .setting import Setting

#: A rival whose predictions differ by less than this share of one row's noise variance is a tie.
TIE = 0.01
#: The Wald test takes its variance at an upper limit, which fails with this chance.
VARIANCE_RISK = 5e-4


@dataclass(frozen=True, eq=False)
class Gap:
    """How far the last component stands above the next, as a share of its own value.

    Attributes:
        swapped: The fit with its last component replaced by the next.
        turn: The coordinates of a turn from the one towards the other.
        in_hessian: The gap that the Hessian implies, from the curvature along that turn.
        size: The gap to the next component's least-squares value, which is the steadier estimate.
        error: The standard error of `size`.
    """

    swapped: Point
    turn: Array
    in_hessian: float
    size: float
    error: float

    def allowed_for(self, z: Array) -> Array:
        """Give each draw a gap of its own. The turn goes as one over the gap.

        A gap below its own error is a tie, which the swapped fit stands for.
        """
        gaps = np.maximum(self.size + self.error * normals(len(z), 1), self.error)
        stretch = max(self.in_hessian, 0) / gaps - 1
        return z + stretch * np.outer(z @ self.turn, self.turn) / (self.turn @ self.turn or 1.0)


@dataclass(frozen=True, eq=False)
class Candidate:
    """The minima of one rank. Everything else is computed when it is first asked for."""

    setting: Setting
    minima: Minima
    below: "Candidate | None" = None

    @classmethod
    def reached_from(cls, start: State, setting: Setting, effort: Effort = THOROUGH) -> "Candidate":
        return cls(setting, setting.search.minima(start, effort))

    def higher(self, effort: Effort = THOROUGH) -> "Candidate":
        """Return the fit with one component more."""
        return replace(self.reached_from(grow(self.state), self.setting, effort), below=self)

    @property
    def state(self) -> State:
        return self.minima.best.state

    @property
    def rank(self) -> int:
        return self.state.rank

    @cached_property
    def lower(self) -> "Candidate":
        """The fit with one component fewer.

        If the search came up from that rank, it may have sat in a false minimum there, which the
        spare component has let it out of. So it steps back, and keeps the better fit.
        """
        start = truncated(self.state)
        if self.below is not None:
            known = self.below.minima.best
            again = descend(start, known=known) if start.rank else known
            if again.loss >= known.loss or known.state.point.is_near(again.state.point):
                return self.below
            start = again.state
        return Candidate.reached_from(start, self.setting, BRIEF)

    @cached_property
    def local(self) -> Linearisation:
        return self.state.factorised(self.minima.best.local)

    @cached_property
    def blocks(self) -> Array | None:
        """Each row's block, if the rows were taken as independent and turn out not to be."""
        setting = self.setting
        if not setting.in_sequence or self.state.is_exact:
            return None
        return serial_blocks(self.local, setting.problem.y, setting.width)

    @cached_property
    def noise(self) -> Noise:
        setting = self.setting
        if law := setting.problem.family.noise:
            return Known(self.local, setting.seed, law)
        if self.blocks is None:
            return Resampled(self.local, setting.seed, setting.groups)
        groups = Groups(self.blocks, int(self.blocks[-1]) + 1)
        factor = across_ends(self.local, self.blocks, setting.width)
        return Resampled(self.local, setting.seed, groups, factor)

    @cached_property
    def leftover(self) -> RankTest:
        """Test this rank by the largest singular value of Σ e_i X_i: a score test.

        Its law comes from flipping the sign of each group's residuals, which keeps their size and
        dependence but destroys any signal.
        """
        problem, local = self.setting.problem, self.local
        _, m1, m2 = problem.design.shape
        if self.state.is_exact or self.rank == min(m1, m2) or local.parameters >= len(problem.y):
            return RankTest(self.rank, 0.0, 1.0)

        def sizes(residuals: Array) -> Array:
            weights = problem.centred(residuals * (problem.balance * local.root))
            return largest_values(problem.design, problem.manifold, weights)

        floor = problem.family.negligible * len(problem.y)
        if floor and sizes(local.residual[None])[0] <= floor:
            return RankTest(self.rank, 0.0, 1.0)
        # The largest singular value of a large matrix hardly varies, so few draws place it.
        count = int(np.clip(1600 // max(m1, m2), 6, 100))
        observed, *null = sizes(np.vstack([local.residual, self.noise.null_residuals(count)]))
        if np.std(null) <= 1e-6 * math.sqrt(self.state.loss):
            return RankTest(self.rank, 0.0, 1.0)  # the design sees no further direction
        return bootstrap_test(self.rank, observed - floor, np.array(null))

    def _along(self, B: Array, C: Array) -> Array:
        """Return the coordinates of one pair, given as columns, with the covariates at rest."""
        tangent = self.local.manifold.packed(B.T[None], C.T[None])
        return self.local.functional(tangent, np.zeros((1, self.local.size - tangent.shape[1])))

    @cached_property
    def _weakest(self) -> tuple[float, float]:
        """The size of the last value over its standard error, and the degrees of freedom."""
        point = self.local.point
        last = np.arange(self.rank) == self.rank - 1
        variance, degrees = self.noise.form(self._along(point.U * last, point.V * last))
        size = max(abs(point.values[-1]), 1e-100)
        floor = (ROUNDING * np.abs(point.values).max()) ** 2
        return size / math.sqrt(variance + 1e6 * floor or 1.0), degrees

    @property
    def _gain(self) -> tuple[float, float]:
        """The same score, from how much worse the best fit of the next lower rank is."""
        state, lower = self.state, self.lower.state
        variance, degrees = self.noise.variance(state.root * (state.eta - lower.eta))
        gain = 0.0 if lower.is_exact else max(lower.loss - state.loss, 0)
        return gain / math.sqrt(variance + ROUNDING**2 * gain or 1.0), degrees

    @cached_property
    def evident(self) -> RankTest:
        """Test the next lower rank by the size of the last component: a Wald test.

        The component was chosen among all directions of rank one, a variety of known dimension
        and degree. The tail of F times that degree bounds the chance that noise gives one as large.
        The bound is loose, but it needs no draws, and it sees what a few rows alone can show.
        """
        manifold = self.local.manifold
        # Where the design is far from isometric, the local model says little of a lower rank.
        is_local = not self.minima.is_hard and self.rank < min(manifold.m1, manifold.m2)
        is_known = self.setting.problem.family.noise is not None
        score, degrees = self._weakest if is_local or is_known else self._gain
        dimension = manifold.dimension(self.rank) - manifold.dimension(self.rank - 1)
        degrees = min(degrees, MOST_DEGREES)
        spare = MOST_DEGREES if is_known else len(self.local.root) - self.local.parameters
        least = score**2 * special.chdtri(degrees, 1 - VARIANCE_RISK) / degrees
        tail = special.fdtrc(dimension, spare, least / dimension)
        # The degree is a binomial coefficient below 2^dimension.
        pvalue = math.exp(min(math.log(tail) + dimension * math.log(2), 0)) if tail else 0.0
        pvalue = min(pvalue + VARIANCE_RISK, 1.0)
        if not (self.local.is_determined and self.minima.best.converged):
            pvalue = 1.0
        edge = math.sqrt(manifold.m1 - self.rank + 1) + math.sqrt(manifold.m2 - self.rank + 1)
        return RankTest(self.rank - 1, float(score / edge), pvalue)

    @cached_property
    def support(self) -> RankTest:
        """The evidence for the last component: the cheap test if it suffices, or the sharp one."""
        return self.evident if self.evident.rejects else self.lower.leftover

    @cached_property
    def gap(self) -> Gap | None:
        """The gap between the last component and the next one, which the residuals hold."""
        local, point, problem = self.local, self.local.point, self.setting.problem
        if self.rank == min(problem.design.shape[1:]):
            return None
        following = replace(local.normal.leading(), values=point.values[-1:])
        last = np.arange(self.rank) == self.rank - 1
        turn = self._along(following.U * last, following.V * last)
        # κ is the next value over the last, as the Hessian sees it along the turn between them.
        kappa = np.vdot(turn, local.curvature(turn)) / (np.sum(local.apply(turn) ** 2) or 1.0)
        image = local.root * problem.centred(problem.predict(following))
        new = local.residuals(image[None])[0]
        ratio = abs(new @ local.residual) / (new @ new or 1.0)
        variance = self.noise.variance(image / (image @ image or 1.0))[0] + self._weakest[0] ** -2
        swapped = point.leading(self.rank - 1).joined(following)
        return Gap(swapped, turn[0], 1 - abs(kappa), 1 - ratio, math.sqrt(variance))

    def _compared(self, other: State) -> float | None:
        """Test that another minimum is as good, as Vuong (1989) does. Return None for a tie."""
        state = self.state
        difference = state.root * (other.eta - state.eta)
        if difference @ difference <= TIE * state.loss / len(difference) or other.is_exact:
            return None
        deviation = 2 * math.sqrt(self.noise.variance(difference)[0])
        return normal_tail((other.loss - state.loss) / deviation) if deviation else 0.0

    @cached_property
    def _comparisons(self) -> list[tuple[Point, float | None]]:
        return [(other.point, self._compared(other)) for other in self.minima.others]

    @property
    def tie(self) -> Point | None:
        """A distant matrix that makes the same predictions, if the search met one."""
        return next((point for point, pvalue in self._comparisons if pvalue is None), None)

    def rivals(self) -> list[tuple[Point, float]]:
        """Return the distant matrices that may be the truth too, each with its p-value."""
        rivals = [(point, 1.0 if p is None else p) for point, p in self._comparisons]
        if self.gap:
            rivals.append((self.gap.swapped, gap_pvalue(self.gap.size, self.gap.error)))
        return [rival for rival in rivals if rival[1] > 1e-12]
