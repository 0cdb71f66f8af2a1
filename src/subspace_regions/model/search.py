"""The search for the best fit of a rank: where descents start, and when to start again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..designs.dense import DenseDesign, probes
from .linearisation import Linearisation
from .manifold import Point
from .optimiser import TOLERANCE, Minimum, descend
from .problem import ROUNDING, Problem, State
from .spectral import Normal, outside
from .whitening import Whitening

#: Residuals are clipped at this multiple of their mean size when they choose a new direction.
#: For normal residuals it is Huber's threshold of 1.6 standard deviations.
CLIPPING = 2.0
#: Below this overlap there is no false minimum to fear: see Zhang, Sojoudi and Lavaei, JMLR
#: 20(114), 2019, where an isometry constant of 1/2 is the sharp bound at rank one.
SAFE_OVERLAP = 0.5
#: At an overlap of 1 the search ends when this many starts agree. One of two equally likely
#: minima is then missed less than once in a hundred times. Lower overlaps need fewer.
MOST_AGREEING = 8
#: The starts that are chosen with care, and one more. They are all that a comparison gets, or a
#: problem whose J has over `LARGE` numbers: there, random starts seldom end anywhere new.
FEW_STARTS, LARGE = 3, 500_000
#: A restart that has not settled after this many steps is crawling towards infinity.
RESTART_STEPS = 40
#: The most numbers in a design for which unrestricted least squares is cheap enough as a start.
LARGEST_UNRESTRICTED = 4_000_000


class Effort(NamedTuple):
    """The most restarts of a search, and the tolerance of its descents."""

    starts: int
    tolerance: float


#: For a fit that may be reported.
THOROUGH = Effort(24, TOLERANCE)
#: For a fit that another is compared with.
BRIEF = Effort(FEW_STARTS, TOLERANCE)
#: For a look at a higher rank. Only a large fall of the loss matters there, and a component that
#: is fitted to noise would take dozens of steps to settle.
GLANCE = Effort(FEW_STARTS, 0.03)


@dataclass(frozen=True, eq=False)
class Minima:
    """The best minimum found, the other minima, and whether the design called for restarts."""

    best: Minimum
    others: list[State]
    is_hard: bool


def origin(problem: Problem) -> State:
    """Return the fit of the covariates alone."""
    empty = problem.at(problem.manifold.origin(), np.zeros(problem.covariates.shape[1]))
    return _rescaled(empty, empty.point) if problem.family.is_linear else descend(empty).state


def _rescaled(state: State, direction: Point) -> State:
    """Add the best multiple of a direction, with the covariates adjusted. The rank may grow."""
    problem, weights = state.problem, state.root**2
    image = problem.predict(direction)
    centred = problem.centred(image)
    length = centred @ state.score / (centred @ (weights * centred) or 1.0)
    point = state.point.joined(replace(direction, values=length * direction.values))
    change = (problem.family.is_linear * state.score - length * image) @ problem.covariates
    coefficients = state.coefficients + change / len(image)
    return problem.at(point, coefficients, state.signal + length * image)


def _pointing(state: State, values: Array) -> Point:
    """Return the normal direction of rank one that correlates best with the values."""
    problem = state.problem
    top = Normal(problem.design, problem.manifold, state.point, problem.centred(values)).leading()
    return replace(top, values=np.ones(1))


def grow(state: State) -> State:
    """Raise the rank by one, along the direction that the residuals point to."""
    values = state.problem.balance * state.score
    limit = np.inf if state.problem.family.noise else CLIPPING * np.abs(values).mean()
    grown = _rescaled(state, _pointing(state, np.clip(values, -limit, limit)))
    point = state.problem.manifold.refactor(grown.point, grown.rank)
    return replace(grown, point=point)


def steadied(state: State) -> State:
    """Take one step of descent if the rank is 2, 4, 8, …, on the way up to a higher one.

    The errors of the large components would otherwise hide the small ones.
    """
    is_due = state.rank > 1 and state.rank.bit_count() == 1
    return descend(state, max_steps=1).state if is_due else state


def _replaced(state: State, point: Point) -> State:
    """Move to another point, with the covariates adjusted."""
    problem, signal = state.problem, state.problem.predict(point)
    change = (state.signal - signal) @ problem.covariates / len(signal)
    return problem.at(point, state.coefficients + change, signal)


def truncated(state: State) -> State:
    """Drop the weakest component."""
    return _replaced(state, state.point.leading(state.rank - 1))


def generic(problem: Problem, rank: int, rng: np.random.Generator) -> State:
    """Return a random point, scaled to fit the data as well as it can."""
    manifold = problem.manifold
    B, C = manifold.halves(rng.standard_normal((1, manifold.coordinates(rank))))
    point = manifold.refactor(Point(B[0].T, np.ones(rank), C[0].T), rank)
    start = _rescaled(origin(problem), point)
    if manifold.positive or not start.point.values.all():
        sizes = np.abs(start.point.values)
        return problem.at(replace(point, values=np.where(sizes, sizes, 1)), start.coefficients)
    return start


def _mirror(state: State) -> Point:
    """Return the normal direction whose measurements are most like the fitted values."""
    return _pointing(state, state.root**2 * state.problem.centred(state.signal))


def overlap(state: State, local: Linearisation) -> float:
    """Return how far the design confuses this fit with other matrices, from 0 to 1.

    It is the share of a normal direction's measurements that the tangent space can mimic, which
    is p/N for an isometric design. To that of a random direction is added the share of the fitted
    values that the likest direction explains. If a twin solution lies in that direction, it is
    mimicked wholly, by measurements at most twice the usual size. Larger ones mean only that it
    has found a few entries that were sampled often.
    """
    problem = state.problem
    _, m1, m2 = problem.design.shape
    if state.rank in (0, min(m1, m2)):
        return 0.0
    U, V = outside(state.point.U, probes(m1, 1)), outside(state.point.V, probes(m2, 1))
    images = np.array([problem.predict(Point(U, np.ones(1), V)), problem.predict(_mirror(state))])
    images = state.root * problem.centred(images)
    sizes = np.vecdot(images, images) + 1e-300
    random, mirror = 1 - np.sum(local.residuals(images) ** 2, axis=1) / sizes
    fitted = state.root * problem.centred(state.signal)
    likeness = (images[1] @ fitted) ** 2 / (sizes[1] * (fitted @ fitted) + 1e-300)
    return min(max(random + likeness, mirror * min(2 * sizes[0] / sizes[1], 1)), 1.0)


@dataclass(frozen=True, eq=False)
class Search:
    """The descents on one problem. `seed` draws the random starts."""

    problem: Problem
    whitening: Whitening
    seed: int

    def minima(self, start: State, effort: Effort) -> Minima:
        """Descend from a start, and from others too if the design could hide a distant minimum."""
        best = descend(start, tolerance=effort.tolerance)
        risk = 1.0
        if best.converged and not best.local.is_saddle:
            risk = (overlap(best.state, best.local) - SAFE_OVERLAP) / (1 - SAFE_OVERLAP)
        if risk <= 0 or start.rank == 0:
            return Minima(best, [], False)

        others, agreeing = [], 1
        starts = FEW_STARTS if len(start.eta) * best.local.size > LARGE else effort.starts
        for restart in islice(self._restarts(best.state), starts):
            trial = descend(restart, RESTART_STEPS, best, effort.tolerance)
            if trial is best:
                agreeing += 1
            elif self.problem.manifold.positive and trial.state.point.values.min() <= ROUNDING:
                continue
            elif trial.loss < best.loss:
                others.append(best.state)
                if not trial.converged:
                    trial = descend(trial.state, tolerance=effort.tolerance)
                best, agreeing = trial, 1
            elif trial.converged:
                others.append(trial.state)
            if agreeing >= 2 + (MOST_AGREEING - 2) * risk**2:
                break
        distant = [other for other in others if not best.state.point.is_near(other.point)]
        return Minima(best, distant, True)

    def _restarts(self, state: State) -> Iterator[State]:
        problem, rank = self.problem, state.rank
        if self._least_squares is not None:
            point = problem.manifold.decompose(self._least_squares, rank)
            point = problem.manifold.refactor(self.whitening.whitened(point), rank)
            yield _replaced(origin(problem), point)
        swapped = _rescaled(truncated(state), _mirror(state))
        yield replace(swapped, point=problem.manifold.refactor(swapped.point, rank))
        rng = np.random.default_rng([self.seed, rank])
        while True:
            yield generic(problem, rank, rng)

    @cached_property
    def _least_squares(self) -> Array | None:
        """The unrestricted M of least norm, which no uneven scaling can mislead, if it is cheap."""
        problem, design = self.problem, self.problem.exact
        if not isinstance(design, DenseDesign) or np.prod(design.shape) > LARGEST_UNRESTRICTED:
            return None
        X, start = design.toarray(), origin(problem)
        table = problem.centred(X.reshape(len(X), -1).view(float).T).T * start.root[:, None]
        flat = np.linalg.lstsq(table, start.score / start.root)[0]
        return flat.view(X.dtype).reshape(X.shape[1:])
