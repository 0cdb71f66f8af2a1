"""Two short, slow solvers of (3.1), to read and to check the fast one against."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..designs import Design
from .problem import Iterate, Solution, real_problem, shrink


def solve_admm(
    X: ArrayLike | Design,
    y: ArrayLike,
    penalty: float,
    tol: float = 1e-7,
    max_iterations: int = 5000,
) -> Solution:
    """Solve (3.1) by the alternating direction method of multipliers, as the paper does.

    One copy of the matrix fits the data by ridge regression, another is thresholded, and a
    running sum of their differences pulls them together with a stiffness ρ. The arguments are
    those of `solve_nuclear`.

    Returns:
        A `Solution`, with the same certificate as that of `solve_nuclear`.

    Raises:
        ValueError: As `solve_nuclear` does, or if an n × n matrix would not fit in memory.
        TypeError: If X or y is complex, or is not made of numbers.

    Examples:
        >>> import subspace_regions as sr
        >>> X, y, truth = sr.make_data(8, 6, [4, 2], sigma=0.5, N=60)
        >>> sr.solve_admm(X, y, penalty=0.5).converged
        True
    """
    design, y = real_problem(X, y)
    penalty, tol = checks.positive("penalty", penalty), checks.positive("tol", tol)
    n = len(y)
    checks.within_limit("the Gram matrix of ADMM", n * n)
    spectrum, basis = np.linalg.eigh([design.forward(design.adjoint(row)) for row in np.eye(n)])
    rho = 0.5 * spectrum.sum() / np.prod(design.shape) or 1.0
    low_rank = multiplier = np.zeros(design.shape[1:])
    for iteration in range(1, checks.integer("max_iterations", max_iterations, 1) + 1):
        centre = low_rank - multiplier
        weights = basis @ (basis.T @ (y - design.forward(centre)) / (spectrum + n * rho / 2))
        ridge = centre + design.adjoint(weights)
        low_rank, norm = shrink(ridge + multiplier, penalty / rho)
        multiplier = multiplier + ridge - low_rank
        solution = Iterate.at(design, y, low_rank).certified(y, penalty, norm, iteration, tol)
        if solution.converged:
            break
    return solution.reported("solve_admm")


def solve_cvxpy(X: ArrayLike | Design, y: ArrayLike, penalty: float, tol: float = 1e-7) -> Solution:
    """Solve (3.1) as a semidefinite program, with cvxpy and SCS.

    The arguments are those of `solve_nuclear`.

    Returns:
        A `Solution`, with the same certificate as that of `solve_nuclear`.

    Raises:
        ValueError: As `solve_nuclear` does, or if the dense form of X would not fit in memory.
        TypeError: If X or y is complex, or is not made of numbers.
        RuntimeError: If SCS finds no solution.

    Examples:
        >>> import subspace_regions as sr
        >>> X, y, truth = sr.make_data(8, 6, [4, 2], sigma=0.5, N=60)
        >>> sr.solve_cvxpy(X, y, penalty=0.5).converged
        True
    """
    import cvxpy as cp

    design, y = real_problem(X, y)
    penalty, tol = checks.positive("penalty", penalty), checks.positive("tol", tol)
    checks.within_limit("the dense form of X", int(np.prod(design.shape)))
    flat = np.array([design.adjoint(np.eye(1, len(y), i)[0]).ravel() for i in range(len(y))])
    A = cp.Variable(design.shape[1:])
    loss = cp.sum_squares(y - flat @ cp.vec(A, order="C")) / len(y)
    problem = cp.Problem(cp.Minimize(loss + penalty * cp.normNuc(A)))
    problem.solve(solver=cp.SCS, eps=tol / 1000)
    if A.value is None:
        raise RuntimeError(f"solve_cvxpy found no solution: SCS reports {problem.status}")
    norm, iterations = float(np.linalg.norm(A.value, "nuc")), problem.solver_stats.num_iters or 0
    iterate = Iterate.at(design, y, np.asarray(A.value))
    return iterate.certified(y, penalty, norm, iterations, tol).reported("solve_cvxpy")
