"""The one optimiser: Newton's method on the manifold, damped as in Levenberg–Marquardt."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from .linearisation import SINGULAR, Linearisation
from .problem import State

#: The search ends with a step whose square is below this share of the squared statistical error.
TOLERANCE = 1e-5
#: The same for a large design, where a step is dear. That last step, 3% of the statistical error at
#: most, is still taken, and Newton's method leaves a small part of it.
LARGE_TOLERANCE = 1e-3
#: A rounded design's residuals are recomputed exactly whenever the loss has fallen by this factor.
#: Their rounding thus stays within a hundred times that of single precision.
REFRESH = 1e-4
#: Newton's Hessian replaces Gauss–Newton's once a step gains less than this share of the loss.
#: Until then the residuals are mostly signal, and the curvature term misleads.
NEAR = 0.1
#: A step that gains less than this share of what the local model promised is taken again, damped.
ACCEPTED = 0.05
#: A step that gains more than this share shows that the model can be trusted further.
TRUSTED = 0.7
MAX_STEPS = 200


@dataclass(frozen=True, eq=False)
class Minimum:
    """Where a descent ended, the local model there, and why it stopped."""

    state: State
    local: Linearisation
    reason: str

    @property
    def converged(self) -> bool:
        return self.reason != "too many steps"

    @property
    def loss(self) -> float:
        return self.state.loss


def _direction(local: Linearisation, gradient: Array, near: bool, damping: float) -> Array:
    """Return the step. Where the Hessian is not definite, Gauss–Newton's matrix stands in."""
    step = local.solve(gradient, True, damping) if near else None
    while step is None:
        step, damping = local.solve(gradient, False, damping), 100 * damping
    return step


def descend(
    state: State,
    max_steps: int = MAX_STEPS,
    known: Minimum | None = None,
    tolerance: float = TOLERANCE,
) -> Minimum:
    """Return the minimum that lies downhill from a state; or `known`, on coming close to it."""
    problem, damping, near = state.problem, SINGULAR, False
    tolerance = max(tolerance, LARGE_TOLERANCE) if problem.is_rounded else tolerance
    refresh_below = REFRESH * (problem.y @ problem.y)
    for _ in range(max_steps):
        problem.progress(state.rank)
        if problem.is_rounded and state.loss < refresh_below:
            state = state.refreshed()
            refresh_below = REFRESH * state.loss
        if known and state.loss >= known.loss and state.point.is_near(known.state.point):
            return known
        local = state.linearise()
        if state.is_exact or not local.size:
            return Minimum(state, local, "an exact fit")
        gradient = local.transpose(local.residual[None])
        small = tolerance * state.loss * local.parameters / len(state.eta)
        while True:
            step = _direction(local, gradient, near, damping)
            promised = np.vdot(gradient + damping * local.scale * step, step)
            trial = state.moved(local, step[0])
            gain = state.loss - trial.loss
            if promised <= small and (
                gain <= ACCEPTED * promised or _is_slight(local, step, damping)
            ):
                return Minimum(trial if gain > -small else state, local, "a negligible step")
            if gain > ACCEPTED * promised:
                break
            # Damping bites when it nears the curvature along the step that failed.
            damping = max(4 * damping, promised / np.vdot(step, step) / local.scale / 2)
        damping = max(damping / (10 if gain > TRUSTED * promised else 1.5), SINGULAR)
        state, near = trial, gain < NEAR * state.loss
    return Minimum(state, local, "too many steps")


def _is_slight(local: Linearisation, step: Array, damping: float) -> bool:
    """Tell whether the step is short by itself, and not because it was damped."""
    return bool(damping * local.scale * np.vdot(step, step) <= np.sum(local.apply(step) ** 2))
