"""Each question about the subspaces, answered from the same draws of the error."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ..checks import Array
from ..geometry import side_distance2, times
from ..model.manifold import Point
from .errors import SIDES, Errors, deflation
from .laws import ANYTHING, LossLaw

#: Student's law is normal to nine digits at this many degrees of freedom, which stand for any more.
MOST_DEGREES = 1e9
#: One set of draws serves every level, so Student's factor for them is taken at the usual one.
USUAL_LEVEL = 0.95
#: Cosines, and their squares, are kept above this, since the formulas divide by them.
LEAST_COSINE = 1e-9


def student_quantile(degrees: float | Array, level: float) -> Array:
    """Return the half-width, in standard errors, of a two-sided interval from Student's t."""
    from scipy import special

    return special.stdtrit(np.minimum(degrees, MOST_DEGREES), (1 + level) / 2)


def sides_of(side: str) -> list[int]:
    """Return the places of "left", "right" or "both" in arrays that have one for each side."""
    return [0, 1] if side == "both" else [SIDES.index(side)]


def gap_pvalue(gap: float, error: float) -> float:
    """Test that two values are equal. They repel: at a tie, (gap/error)² is chi-square with 2."""
    if error == 0:
        return float(gap <= 0)
    score = min(max(gap, 0) / error, 40)  # the p-value is 0 by then, and a square could overflow
    return math.exp(-(score**2) / 2)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What the data leave open about an estimate.

    Attributes:
        point: The estimate.
        errors: Draws of its error, or None if nothing can be said.
        supported: How many components can be told from noise.
        rivals: Distant matrices that may be the truth too, each with its p-value.
        slack: A bound on the squared sines of a bias that no number of draws would show.
        detailed: Gives enough draws for single entries, and the entries' degrees of freedom.
        value_degrees: Gives the degrees of freedom of each value's variance.
    """

    point: Point
    errors: Errors | None = None
    supported: int = 0
    rivals: tuple[tuple[Point, float], ...] = ()
    slack: float = 0.0
    detailed: Callable[[], tuple[Errors, tuple[Array, Array]]] | None = None
    value_degrees: Callable[[], Array] | None = None
    _laws: dict[tuple[str, int | None], LossLaw] = field(default_factory=dict, init=False)

    def law(self, side: str = "both", component: int | None = None) -> LossLaw:
        """Return the law of dist² for the whole subspaces, or for one component's vectors."""
        if (side, component) not in self._laws:
            self._laws[side, component] = self._law(sides_of(side), component)
        return self._laws[side, component]

    def _law(self, sides: list[int], component: int | None) -> LossLaw:
        needed = self.point.rank if component is None else component + 1
        if self.errors is None or self.supported < needed:
            return ANYTHING
        chosen = slice(None) if component is None else slice(component, component + 1)
        sines = self.errors.sines if component is None else self._of_vectors.vector_sines
        rivals = [(2 * len(sides) * self.slack, 1.0)]  # a bias is a rival that is never rejected
        for rival, pvalue in self.rivals:
            pairs = (self.point.U, rival.U), (self.point.V, rival.V)
            far = sum(side_distance2(*(W[:, chosen] for W in pairs[side])) for side in sides)
            rivals.append((far, pvalue))
        if component is not None:
            rivals += [(math.inf, pvalue) for pvalue in self._ties(component).values()]
        return LossLaw.of(2 * sines[sides][..., chosen].sum(axis=(0, 2)), tuple(rivals))

    @cached_property
    def _degrees(self) -> Array:
        return self.value_degrees() if self.value_degrees else np.full(self.point.rank, np.inf)

    @cached_property
    def _of_vectors(self) -> Errors:
        """The draws for single vectors. A turn towards a neighbour is one number, like a value,
        and so needs Student's factor, which studentising the whole loss does not give it."""
        assert self.errors is not None
        normal = NormalDist().inv_cdf((1 + USUAL_LEVEL) / 2)
        factors = student_quantile(self._degrees, USUAL_LEVEL) / normal
        factors = np.maximum.outer(factors, factors)
        np.fill_diagonal(factors, 1)
        return replace(self.errors, core=self.errors.core * factors)

    def _ties(self, k: int) -> dict[int, float]:
        """Return, for each neighbour in value, the p-value of its being equal to value k."""
        assert self.errors is not None
        values = self.errors.values
        order = np.argsort(values).tolist()
        place = order.index(k)
        pvalues = {}
        for other in order[max(place - 1, 0) : place + 2]:
            if other != k:
                law = LossLaw.of(self.errors.gap_noise(k, other))
                pvalues[other] = law.tail((values[k] - values[other]) ** 2)
        return pvalues

    def is_tied(self, k: int, level: float) -> bool:
        """Tell whether value k could equal a neighbour's, at this level."""
        return self.errors is not None and max(self._ties(k).values(), default=0) >= 1 - level

    def noise_edges(self) -> Array:
        """Return the singular value that noise alone would give each component."""
        sizes = np.abs(self.point.values)
        if self.errors is None:
            return sizes
        sines = np.minimum(self.errors.sines.mean(axis=1), 1 - LEAST_COSINE)
        # In the spiked model, each side's noise over λ² is s(1 − s′)/(1 − s).
        ratios = sines * (1 - sines[::-1]) / (1 - sines)
        return sizes * deflation(sines) * np.sqrt(ratios).sum(axis=0)

    def value_intervals(self, level: float) -> Array:
        """Return intervals for the sizes of the values, with the inflation by noise undone."""
        if self.errors is None:
            return np.tile([0, np.inf], (self.point.rank, 1))
        errors, t = self.errors, student_quantile(self._degrees, level)
        # Undoing the inflation also stretches the first-order error, by about the same factor.
        factors = deflation(errors.tangents / np.maximum(errors.dilution, errors.tangents))
        draws = np.abs(errors.values) * factors - errors.changes / factors.mean(axis=0)
        own = draws.mean(axis=0)[:, None] + np.outer(t * draws.std(axis=0), [-1, 1])
        intervals = own.copy()
        for k in range(self.point.rank):
            # Equal values repel each other, but their mean stays in place.
            for other, pvalue in self._ties(k).items():
                if pvalue >= 1 - level:
                    shared = (own[k] + own[other]) / 2
                    intervals[k] = min(intervals[k, 0], shared[0]), max(intervals[k, 1], shared[1])
            if k >= self.supported:
                intervals[k] = 0, abs(errors.values[k]) + t[k] * errors.changes[:, k].std()
        intervals = intervals.clip(0) * np.abs(self.point.values).max(initial=0)
        for rival, pvalue in self.rivals:
            if pvalue >= 1 - level:
                shift = np.abs(rival.values) - np.abs(self.point.values)
                intervals += np.c_[np.minimum(shift, 0), np.maximum(shift, 0)]
        return intervals.clip(0)

    def loading_intervals(self, level: float, simultaneous: bool, sides: list[int]) -> list[Array]:
        """Return for each side the ends of each entry's interval: (2, r, m), complex if it is.

        An estimated vector is its true one times a cosine, plus noise. So an entry's interval is
        (û ± half-width)/cos. Simultaneous ones use Šidák's level, which holds at any correlation.
        """
        vectors = [(self.point.U, self.point.V)[side].T for side in sides]
        is_complex = np.iscomplexobj(vectors[0])
        whole = 1 + 1j if is_complex else 1.0  # the upper end of an entry that could be anything
        intervals = [np.multiply.outer([-whole, whole], np.ones(W.shape)) for W in vectors]
        if self.errors is None:
            return intervals
        errors, degrees = self.detailed() if self.detailed else (self.errors, (np.inf, np.inf))
        entries = sum(W.size for W in vectors) * (2 if is_complex else 1)
        each = level ** (1 / entries) if simultaneous else level
        for side, W, ends in zip(sides, vectors, intervals):
            cosines = np.sqrt(1 - errors.vector_sines[side])[..., None]
            cosine = np.maximum(cosines.mean(axis=0), LEAST_COSINE)
            noise = errors.turns[side] / np.sqrt(errors.dilution[side]).T
            noise = noise + times(errors.rotations[side], W) + (cosines / cosine - 1) * W
            spread = noise.real.std(axis=0)
            if is_complex:
                spread = spread + 1j * noise.imag.std(axis=0)
            # The spread is itself estimated, from finitely many draws.
            freedom = 1 / (1 / degrees[side] + 1 / len(noise))
            width = student_quantile(freedom, each) * spread
            for k in range(self.point.rank):
                law = self.law(SIDES[side], k)
                if law.quantile(level) < 2:  # the dist² between perpendicular vectors
                    # A rival at dist² d moves no entry by more than √d.
                    half = width[k] + whole * law.reach(level) ** 0.5
                    ends[:, k] = (W[k] + np.multiply.outer([-1, 1], half)) / cosine[k]
        return [ends.view(float).clip(-1, 1).view(ends.dtype) for ends in intervals]


def difference_law(first: Uncertainty, second: Uncertainty, side: str) -> LossLaw:
    """Return the law of dist² between two independent estimates of the same subspaces."""
    if first.errors is None or second.errors is None:
        return ANYTHING
    count = min(len(first.errors.core), len(second.errors.core))
    losses = np.zeros(count)
    for place in sides_of(side):
        bases = [(own.point.U, own.point.V)[place] for own in (first, second)]
        steps, sines = [], []
        # Fits with one seed share their random numbers, so one's draws are taken in reverse.
        for errors, order in ((first.errors, 1), (second.errors, -1)):
            shrinkage = errors.sines[place] / np.maximum(errors.tangents[place], 1e-300)
            steps.append((errors.turns[place] * np.sqrt(shrinkage)[..., None])[:count][::order])
            sines.append(errors.sines[place].mean())
        # Carry the second fit's errors to the first's subspace, by the least rotation.
        outer, _, inner = np.linalg.svd(bases[1].conj().T @ bases[0])
        aligned, carried = bases[1] @ outer @ inner, (outer @ inner).T @ steps[1]
        overlap = np.eye(first.point.rank) + aligned.conj().T @ bases[0]
        along = times(carried, bases[0].conj() @ np.linalg.inv(overlap).conj())
        carried = carried - times(along, (bases[0] + aligned).T)
        difference = steps[0] * np.sqrt(1 - sines[1]) - carried * np.sqrt(1 - sines[0])
        losses += 2 * np.sum(np.abs(difference) ** 2, axis=(1, 2))
        losses += 2 * first.point.rank * sines[0] * sines[1]
    return LossLaw.of(losses, first.law(side).rivals + second.law(side).rivals)
