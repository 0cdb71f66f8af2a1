"""The fast solver of (3.1), for any design."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs import Design
from ..geometry import operator_norm
from .problem import Iterate, Solution, real_problem, shrink


def solve_nuclear(
    X: ArrayLike | Design,
    y: ArrayLike,
    penalty: float,
    tol: float = 1e-7,
    max_iterations: int = 20_000,
) -> Solution:
    """Minimise (1/n) Σ (y_i − ⟨X_i, A⟩)² + penalty·‖A‖⋆, which is (3.1).

    The method is accelerated proximal gradient with restarts. Its step follows the curvature
    that it meets, its penalty falls gradually to the target so that iterates keep a low rank, and
    its increments are computed in single precision. It stops when the relative duality gap, in
    double precision, is at most `tol`, and otherwise warns with `ConvergenceWarning`.

    >>> X = np.random.default_rng(0).normal(size=(60, 4, 3))
    >>> solve_nuclear(X, X[:, 0, 0], penalty=0.1).converged
    True
    """
    design, y = real_problem(X, y)
    return descend(
        design,
        y,
        checks.positive("penalty", penalty),
        checks.positive("tol", tol),
        checks.integer("max_iterations", max_iterations, 1),
    ).reported("solve_nuclear")


def descend(design: Design, y: Array, penalty: float, tol: float, max_iterations: int) -> Solution:
    """Run the iteration of `solve_nuclear` on checked input, without its warning."""
    current = ahead = Iterate.at(design, y, np.zeros(design.shape[1:]))
    working = float(operator_norm(current.descent))
    if working <= penalty:
        return current.certified(y, penalty, 0, 0, tol)
    fast = design.single_precision()
    step = 1 / _curvature(current.descent, fast.forward(current.descent))
    momentum, check_below, refresh_below = 1.0, np.inf, 1e-3 * working

    for iteration in range(1, max_iterations + 1):
        if working > penalty:
            working = max(penalty, min(working, 0.65 * float(operator_norm(ahead.descent))))
        new, norm, step = _proximal_step(fast, ahead, working, step, tol)
        move = new.matrix - ahead.matrix
        # The distance from the gradient to the penalty's subdifferential: zero at the minimum.
        violation = float(np.linalg.norm(new.descent - ahead.descent + move / step))
        step = min(1.15 * step, 1 / _curvature(move, new.residual - ahead.residual))

        overdue = iteration % 100 == 0
        if working == penalty and (violation <= check_below or overdue):
            solution = new.certified(y, penalty, norm, iteration, tol)
            if solution.converged or violation <= refresh_below or overdue:
                # Shed the rounding that the increments have gathered, and certify exactly.
                exact = Iterate.at(design, y, new.matrix)
                current = _moved(current, exact, new, 1)
                new, refresh_below = exact, 1e-2 * violation
                solution = new.certified(y, penalty, norm, iteration, tol)
            if solution.converged:
                return solution
            # The gap falls in step with the violation, which tells when to look again.
            check_below = violation * max(min(0.8, 2 * tol / solution.duality_gap), 0.03)

        if np.vdot(move, new.matrix - current.matrix) < 0:
            momentum = 1.0
        previous, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        current, ahead = new, _moved(new, new, current, (previous - 1) / momentum)
    return Iterate.at(design, y, current.matrix).certified(y, penalty, norm, iteration, tol)


def _curvature(move: Array, image: Array) -> float:
    """Return the second derivative of the loss along `move`, kept above zero."""
    tiny = np.finfo(float).tiny
    return float(2 * (image @ image) / len(image) / (np.vdot(move, move) + tiny) + tiny)


def _proximal_step(
    design: Design, start: Iterate, penalty: float, step: float, tol: float
) -> tuple[Iterate, float, float]:
    """Step from `start`, shortening the step until it suits the curvature along it."""
    while True:
        matrix, norm, _ = shrink(start.matrix + step * start.descent, step * penalty, tol)
        move = matrix - start.matrix
        image = design.forward(move)
        curvature = _curvature(move, image)
        if step * curvature <= 1.3:
            descent = start.descent - design.adjoint(2 / len(image) * image)
            return Iterate(matrix, start.residual - image, descent), norm, step
        step = 0.9 / curvature


def _moved(base: Iterate, head: Iterate, tail: Iterate, weight: float) -> Iterate:
    """Return base + weight·(head − tail). The loss is quadratic, so this needs no product."""
    return Iterate(
        base.matrix + weight * (head.matrix - tail.matrix),
        base.residual + weight * (head.residual - tail.residual),
        base.descent + weight * (head.descent - tail.descent),
    )
