"""The fast solver of (3.1), for any design."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs import Design
from .problem import Iterate, Solution, for_increments, length, real_problem, shrink

#: On the way down to its target, the penalty is at most this share of the gradient's norm.
CONTINUATION = 0.65
#: The number of past steps that Anderson's extrapolation combines.
MEMORY = 20
#: The extrapolation gives up when this many steps have not halved the violation.
PATIENCE = 50
#: Single-precision increments are replaced by exact products whenever the violation has fallen
#: by this factor, which is well before their rounding (about 1e-7) can matter.
REFRESH = 1e-4


def solve_nuclear(
    X: ArrayLike | Design,
    y: ArrayLike,
    penalty: float,
    tol: float = 1e-7,
    max_iterations: int = 20_000,
) -> Solution:
    """Minimise (1/n) Σ (y_i − ⟨X_i, A⟩)² + penalty·‖A‖⋆, which is (3.1).

    Accelerated proximal gradient lowers the penalty gradually to its target, so that iterates
    keep a low rank. Anderson's extrapolation then finishes. Both compute their increments in
    single precision. The solver stops when the relative duality gap, in double precision, is at
    most `tol`. After `max_iterations` steps it gives up, and warns with `ConvergenceWarning`.

    Returns:
        A `Solution`, with the minimiser in `matrix` and its certificate in `duality_gap`.

    Raises:
        ValueError: If X and y are not finite or do not match, or a setting is not positive.
        TypeError: If X or y is complex, or is not made of numbers.

    Examples:
        >>> import subspace_regions as sr
        >>> X, y, truth = sr.make_data(12, 10, [4, 2], sigma=0.1, N=300)
        >>> solution = sr.solve_nuclear(X, y, penalty=0.1)
        >>> solution.converged, solution.matrix.shape
        (True, (12, 10))
    """
    design, y = real_problem(X, y)
    return descend(
        design,
        y,
        checks.positive("penalty", penalty),
        checks.positive("tol", tol),
        checks.integer("max_iterations", max_iterations, 1),
    ).reported("solve_nuclear")


class _Problem(NamedTuple):
    """Problem (3.1), with the design's single-precision copy and the accuracy that is asked."""

    design: Design
    rounded: Design
    y: Array
    penalty: float
    tol: float


class _Step(NamedTuple):
    """The outcome of one proximal step of length `size`.

    `violation` is the distance from the negative gradient to a subgradient of the penalty. It is
    zero at the minimum, and counts as infinite until the penalty has reached its target.
    """

    iterate: Iterate
    nuclear_norm: float
    size: float
    violation: float


def descend(design: Design, y: Array, penalty: float, tol: float, max_iterations: int) -> Solution:
    """Run the iteration of `solve_nuclear` on checked input, without its warning."""
    zero = Iterate.at(design, y, np.zeros(design.shape[1:]))
    if zero.gradient_norm <= penalty:
        return zero.certified(y, penalty, 0, 0, tol)
    steps = _steps(_Problem(design, for_increments(design), y, penalty, tol), zero)
    check_below = math.inf
    for iteration, (iterate, norm, _, violation) in enumerate(steps, 1):
        is_last = iteration == max_iterations
        if violation < check_below or iteration % 100 == 0 or is_last:
            solution = iterate.certified(y, penalty, norm, iteration, tol)
            if solution.converged or is_last:
                exact = Iterate.at(design, y, iterate.matrix)
                solution = exact.certified(y, penalty, norm, iteration, tol)
            if solution.converged or is_last:
                break
            # The gap falls in step with the violation, which tells when to look again.
            check_below = violation * min(max(2 * tol / solution.duality_gap, 0.003), 0.8)
    return solution


def _steps(problem: _Problem, zero: Iterate) -> Iterator[_Step]:
    """Alternate a method that always converges with one that is usually much faster.

    Each time that the extrapolation gives up, proximal gradient gets a longer turn.
    """
    for step in _proximal_gradient(problem, zero, math.inf):
        yield step
        if step.violation < math.inf:
            break
    for attempt in itertools.count():
        best = step
        for step in _extrapolation(problem, best):
            yield step
            best = min(best, step, key=lambda candidate: candidate.violation)
        start = Iterate.at(problem.design, problem.y, best.iterate.matrix)
        turn = _proximal_gradient(problem, start, problem.penalty)
        for step in itertools.islice(turn, PATIENCE * 2**attempt):
            yield step


def _proximal_gradient(problem: _Problem, start: Iterate, penalty: float) -> Iterator[_Step]:
    """Yield the steps of FISTA with restarts, while `penalty` falls to the problem's own.

    The step's size follows the curvature that it meets, which is far below the worst case.
    """
    current = ahead = start
    size = 1 / _curvature(start.descent, problem.rounded.forward(start.descent))
    momentum = 1.0
    while True:
        if penalty > problem.penalty:
            penalty = max(problem.penalty, min(penalty, CONTINUATION * ahead.gradient_norm))
        matrix, norm = shrink(ahead.matrix + size * ahead.descent, size * penalty, problem.tol)
        new, move = ahead.moved_to(matrix, problem.rounded), matrix - ahead.matrix
        curvature = _curvature(move, new.residual - ahead.residual)
        if size * curvature > 4 / 3:  # beyond this, momentum makes a quadratic diverge
            size = 0.9 / curvature
            continue
        violation = length(new.descent - ahead.descent + move / size)
        yield _Step(new, norm, size, violation if penalty == problem.penalty else math.inf)

        size = min(1.15 * size, 1 / curvature)
        if np.vdot(move, matrix - current.matrix) < 0:  # restart: the momentum points uphill
            momentum = 1.0
        previous, momentum = momentum, (1 + math.sqrt(1 + 4 * momentum**2)) / 2
        current, ahead = new, new.beyond(current, (previous - 1) / momentum)


def _extrapolation(problem: _Problem, start: _Step) -> Iterator[_Step]:
    """Yield the steps of Anderson's method, for as long as it makes progress.

    The minimiser is shrink(B) at a fixed point of B ↦ shrink(B) + size·descent(shrink(B)). The
    next B is the affine combination of the map's last outputs whose errors cancel best.
    """
    iterate, size = start.iterate, 2 * start.size  # it tolerates longer steps than FISTA does
    point = iterate.matrix + size * iterate.descent
    outputs, errors = np.zeros((2, MEMORY, point.size))
    gram = np.zeros((MEMORY, MEMORY))
    refresh_below, goal, deadline = REFRESH * start.violation, start.violation / 2, PATIENCE
    violation = start.violation
    for count in itertools.count(1):
        matrix, norm = shrink(point, size * problem.penalty, problem.tol)
        if violation < refresh_below:
            iterate = Iterate.at(problem.design, problem.y, matrix)
            refresh_below = REFRESH * violation
        else:
            iterate = iterate.moved_to(matrix, problem.rounded)
        slot, used = (count - 1) % MEMORY, min(count, MEMORY)
        outputs[slot] = (matrix + size * iterate.descent).ravel()
        errors[slot] = outputs[slot] - point.ravel()
        violation = length(errors[slot]) / size
        yield _Step(iterate, norm, start.size, violation)

        if violation < goal:
            goal, deadline = violation / 2, count + PATIENCE
        if count == deadline or not 0 < violation < 100 * start.violation:
            return
        gram[slot] = gram[:, slot] = errors @ errors[slot]
        point = (_mixture(gram[:used, :used]) @ outputs[:used]).reshape(point.shape)


def _mixture(gram: Array) -> Array:
    """Return the weights, with sum 1, of the shortest combination of vectors with this Gram matrix.

    A small ridge keeps the weights moderate when the vectors are nearly dependent.
    """
    weights = np.linalg.solve(gram + 1e-8 * np.diag(gram.diagonal()), np.ones(len(gram)))
    return weights / weights.sum()


def _curvature(move: Array, image: Array) -> float:
    """Return the second derivative of the loss along `move`, kept above zero."""
    tiny = np.finfo(float).tiny
    return float(2 * (image @ image) / len(image) / (np.vdot(move, move) + tiny) + tiny)
