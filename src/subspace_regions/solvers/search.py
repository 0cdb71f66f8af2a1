"""The search for the best fit of a given rank: starts, step control and restarts."""

import numpy as np

from .fixed_rank import Problem, State, is_positive
from .structures import Point


def grow(state: State) -> State:
    """Raise the rank by one, along the leading direction of the residual's gradient."""
    problem, point = state.problem, state.point
    # Clipping keeps a few large measurements from choosing the direction.
    limit = 2 * np.abs(state.residual).mean()
    gradient = problem.adjoints(problem.centred(np.clip(state.residual, -limit, limit))[None])[0]
    left, right = (frame[:, point.rank :] for frame in state.frames)
    top = problem.structure.decompose(left.conj().T @ gradient @ right, 1)
    direction = Point(left @ top.U, np.ones(1), right @ top.V)
    image = problem.centred(problem.predict(direction))
    length = image @ state.residual / (image @ image or 1.0)
    return State(
        problem,
        Point(
            np.c_[point.U, direction.U], np.r_[point.values, length], np.c_[point.V, direction.V]
        ),
    )


def _is_large(state: State) -> bool:
    """Tell whether a Newton step costs many times a gradient step."""
    return len(state.basis.unit) >= 180


def _glide(state: State, steps: int, tol: float = 0.0) -> State:
    """Take conjugate-gradient steps, which need no p × p system, while they lower the loss."""
    problem, ones = state.problem, np.ones(2 * state.point.rank)
    direction, last_size = None, 1.0
    for _ in range(steps):
        U, V = state.point.U, state.point.V
        GV, GU = problem.adjoint_products(state.residual, U, V)
        size = np.linalg.norm(GV) ** 2 + np.linalg.norm(GU - V @ (V.conj().T @ GU)) ** 2
        if direction is not None:
            GV = GV + size / last_size * direction.U @ (direction.V.conj().T @ V)
            GU = GU + size / last_size * direction.V @ (direction.U.conj().T @ U)
        GU = GU - V @ (V.conj().T @ GU)
        direction, last_size = Point(np.c_[GV, U], ones, np.c_[V, GU]), size
        image = problem.centred(problem.predict(direction))
        length = image @ state.residual / (image @ image or 1.0)
        trial = state.shifted(length * GV, length * GU)
        gain = state.loss - trial.loss
        state = trial if gain > 0 else state
        if gain <= 3 * tol * state.loss / len(image) or state.is_exact:
            break
    return state


def descend(state: State, tol: float = 1e-3, max_steps: int = 200) -> State:
    """Return the nearest minimum, marked `converged` if it was reached.

    The search ends with a step that gains less than `tol` times the noise variance. Far from the
    minimum it takes Gauss–Newton steps, and near it Newton steps, which converge fast at weak
    signal too. A step that gains too little is damped, as in Levenberg–Marquardt.
    """
    damping, near = 1e-11, False
    if _is_large(state) and max_steps > 1:
        state, near = _glide(state, 30, tol), True
    for _ in range(max_steps):
        if state.is_exact or state.point.rank == 0:
            return state.settled()
        gradient = state.residual @ state.jacobian
        ridge = np.trace(state.gram) / len(gradient) * np.eye(len(gradient))
        hessian = state.gram
        if near and np.all(state.point.values):
            bending = state.bending()
            options = (state.gram - share * bending for share in (1, 0.8, 0.5))
            hessian = next((h for h in options if is_positive(h + damping * ridge)), state.gram)
        enough = tol * state.loss / len(state.residual)
        while True:
            step = np.linalg.solve(hessian + damping * ridge, gradient)
            promised = 2 * gradient @ step - step @ hessian @ step
            trial = state.moved(step)
            gain = state.loss - trial.loss
            if promised <= enough and (damping < 1e-6 or gain <= 0):
                return (trial if gain > -enough else state).settled()
            if gain > 0.05 * promised:
                break
            damping = max(4 * damping, 1e-3)
        damping = max(damping / (30 if gain > 0.7 * promised else 1.5), 1e-11)
        state, near = trial, gain < 0.1 * state.loss
    return state


def climb(problem: Problem, rank: int) -> State:
    """Return a start, built one component at a time so that large ones do not hide small ones."""
    state = grow(problem.origin())
    while state.point.rank < rank:
        state = grow(_glide(state, 1) if _is_large(state) else descend(state, max_steps=1))
    return state


def truncated(state: State) -> State:
    """Drop the weakest component."""
    point = state.problem.structure.refactor(state.point, state.point.rank - 1)
    return State(state.problem, point)


def _wander(state: State, steps: int = 40) -> State:
    """Take undamped steps, which may go uphill and so leave a poor basin; return the best seen."""
    best = state
    for _ in range(steps):
        ridge = 1e-7 * np.trace(state.gram) / len(state.gram) * np.eye(len(state.gram))
        step = np.linalg.solve(state.gram + ridge, state.residual @ state.jacobian)
        before, state = state.loss, state.moved(step)
        best = min(best, state, key=lambda candidate: candidate.loss)
        if abs(before - state.loss) < 1e-2 * before and state is best or state.is_exact:
            break
    return best


def _is_treacherous(state: State) -> bool:
    """Tell whether a minimum could be a false one, which leaves its last component looking weak.

    That happens with few rows (quadratic measurements need more than others), and on designs that
    whitening has left badly conditioned.
    """
    count, p = len(state.residual), len(state.basis.unit)
    if count < 3 * p or not state.converged:
        return True
    edge = np.sqrt(state.problem.design.shape[1:]).sum() ** 2 * state.loss / (count - p)
    if truncated(state).loss - state.loss > 16 * edge:
        return False
    if count < (8 if state.problem.structure.hermitian else 4) * p:
        return True
    values = np.linalg.eigvalsh(state.gram)
    gaussian = ((1 + np.sqrt(p / count)) / (1 - np.sqrt(p / count))) ** 2  # Marchenko–Pastur
    return bool(values[-1] > 3 * gaussian * values[0])


def restarted(best: State, rng: np.random.Generator) -> State:
    """Where local minima are likely, try more starts, until four agree on the least loss.

    With under two rows a parameter, a minimum counts as converged only if two starts reach it.
    """
    problem, rank = best.problem, best.point.rank
    if not _is_treacherous(best):
        return best
    agreeing, scarce = 1, len(problem.y) < 2 * len(best.basis.unit)
    for _ in range(20 if scarce else 10):
        if agreeing == 4 or best.is_exact:
            break
        trial = descend(_wander(problem.random_state(rank, rng)), max_steps=60)
        if abs(trial.loss - best.loss) <= 1e-4 * best.loss:
            agreeing += 1
        elif trial.loss < best.loss:
            best, agreeing = descend(trial), 1
    best.converged = best.converged and (agreeing > 1 or best.is_exact or not scarce)
    return best
