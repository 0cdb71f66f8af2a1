"""Choosing the rank, and whether there is an intercept."""

import math

import numpy as np

from ..checks import Array, NotIdentifiedError
from ..model.optimiser import descend
from ..model.problem import State
from ..model.search import GLANCE, SAFE_OVERLAP, grow, origin, overlap, steadied
from .candidate import Candidate
from .identification import has_room, obstacle
from .setting import Setting

#: A rough fit goes on to the next rank untested if it gains this many times what noise would.
#: The tests that follow can undo it, so this changes the time and not the answer.
CLEAR_GAIN = 2.0
#: Where the design is hard, a test at a rank too low can miss. So this many higher ranks are tried.
LOOK_AHEAD = 2
#: The variance inflation past which a regressor counts as collinear, by the usual rule of thumb.
COLLINEAR = 10.0
#: A collinear intercept stays only if it is this many standard errors from zero.
CLEAR_INTERCEPT = 3.0
#: Nor does it stay if the fit without it leaves under this share of the variance. Dropping a
#: parameter cannot do that, so the fit with it is a false minimum.
FALSE_MINIMUM = 0.5


def at_rank(setting: Setting, rank: int) -> Candidate:
    """Return the best fit of a given rank."""
    state = origin(setting.problem)
    while state.rank < rank:
        state = grow(steadied(state))
    return Candidate.reached_from(state, setting)


def _is_clear(lower: State, higher: State) -> bool:
    """Tell whether one more component gains plainly more than it would from noise."""
    _, m1, m2 = lower.problem.design.shape
    edge = (math.sqrt(m1 - lower.rank) + math.sqrt(m2 - lower.rank)) ** 2
    return not lower.is_exact and lower.loss - higher.loss >= CLEAR_GAIN * edge * lower.variance


def _rough_fit(setting: Setting) -> State:
    """Add components, untested, while they are clear."""
    sample, state = setting.sample, origin(setting.problem)
    if sample.family.noise:
        first = grow(state)
        return first if first.point.values[0] > CLEAR_GAIN * sample.family.negligible else state
    while has_room(sample, state.rank + 1) and _is_clear(state, higher := grow(state)):
        state = steadied(higher)
        if state.rank == 1:
            step = descend(state, max_steps=1)
            state = step.state
            if overlap(state, step.local) > SAFE_OVERLAP:
                break  # on a hard design, every further rank would seem to gain
    return state


def _higher(candidate: Candidate) -> Candidate | None:
    """Return a fit of higher rank, if the data call for one."""
    sample, trial = candidate.setting.sample, candidate
    if candidate.leftover.rejects:
        return candidate.higher() if has_room(sample, candidate.rank + 1) else None
    for _ in range(LOOK_AHEAD):
        is_doubtful = (trial.minima.is_hard or trial.rank == 0) and not sample.family.noise
        if trial.state.is_exact or not is_doubtful or not has_room(sample, trial.rank + 1):
            break
        if (trial := trial.higher(GLANCE)).evident.rejects:
            return Candidate.reached_from(trial.state, trial.setting)
    return None


def best_rank(setting: Setting) -> tuple[Candidate, NotIdentifiedError | None]:
    """Return the highest identified fit that the data support, and what stopped a higher one."""
    candidate, stop = Candidate.reached_from(_rough_fit(setting), setting), None
    while candidate.local.is_determined and (higher := _higher(candidate)):
        candidate = higher
    # Stepping back also mends a false minimum, which a spare component let the fit out of.
    while candidate.rank:
        error = obstacle(candidate)
        if not error and candidate.support.rejects:
            return candidate, stop
        lower, stop = candidate.lower, error
        is_searched = lower is candidate.below or not lower.minima.is_hard
        candidate = lower if is_searched else Candidate.reached_from(lower.state, setting)
    if error := (stop if candidate.leftover.rejects else None) or obstacle(candidate):
        raise error
    return candidate, None


def intercept_is_collinear(candidate: Candidate) -> bool:
    """Tell whether M could nearly hold the constant.

    With sampled entries the constant is itself a matrix of rank one. The intercept can then run
    off to infinity with M following it, while the fit hardly changes.
    """
    if candidate.rank == 0:
        return False
    local, form = candidate.local, _intercept(candidate)
    if (solution := local.solve(form, curved=False)) is None or not local.is_determined:
        return True
    # This is the variance that not knowing the intercept adds to M, over that of a usual parameter.
    tangent = local.parts(solution)[0]
    return bool(np.vdot(tangent, tangent) / np.vdot(form, solution) * local.scale >= COLLINEAR)


def intercept_is_needed(candidate: Candidate, bare: Candidate) -> bool:
    """Tell whether a fit with a collinear intercept is to be kept, given the fit without one."""
    if not bare.local.is_determined:
        return True
    is_regular = candidate.local.is_determined and candidate.minima.best.converged
    is_beaten = bare.state.variance < FALSE_MINIMUM * candidate.state.variance
    if not is_regular or (is_beaten and not candidate.state.is_exact):
        return False
    error = math.sqrt(candidate.noise.form(_intercept(candidate))[0])
    return bool(abs(candidate.state.coefficients[0]) > CLEAR_INTERCEPT * error)


def _intercept(candidate: Candidate) -> Array:
    """Return the intercept as a linear form. It is the first covariate; the rest are centred."""
    local = candidate.local
    first = np.eye(1, local.covariates.shape[1])
    return local.functional(np.zeros((1, local.tangent_size)), first)
