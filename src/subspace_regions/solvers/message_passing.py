"""The default first stage on a Gaussian design: (3.1) with a penalty that needs no σ."""

from functools import lru_cache

import numpy as np

from ..checks import Array
from ..designs import Design
from .nuclear import descend
from .problem import Iterate, Solution, shrink

#: The relative duality gap of a first stage. The gap is a loose bound: the objective's error is
#: near its square, and far below the statistical error.
PILOT_TOL = 3e-3


@lru_cache
def threshold_factor(n: int, m1: int, m2: int) -> float:
    """Return t such that the default penalty is 2·t·‖residual‖/n.

    An m1 × m2 standard Gaussian matrix has singular values up to √m1 + √m2. The factor is
    √max + 0.4·√min, inside that range, and is raised when thresholding pure noise would spend
    more than 0.4·n degrees of freedom, so that the fit does not interpolate.
    """
    small, large = sorted((m1, m2))
    low, high = np.sqrt(large) - np.sqrt(small), np.sqrt(large) + np.sqrt(small)
    s = np.linspace(low, high, 402)[1:-1]
    density = np.sqrt((high**2 - s**2) * (s**2 - low**2)) / s  # Marchenko–Pastur
    # By Stein's lemma the degrees of freedom are the mean of ⟨shrink(G), G⟩.
    spent = np.maximum(s - s[:, None], 0) @ (s * density) * small / density.sum()
    affordable = np.interp(0.4 * n, spent[::-1], s[::-1])
    return float(max(np.sqrt(large) + 0.4 * np.sqrt(small), affordable))


def solve_scale_free(design: Design, y: Array) -> Solution:
    """Solve (3.1) at the penalty 2·t·‖residual‖/n, by approximate message passing.

    The iteration thresholds the debiased estimate (3.2) and reuses the same rows. Adding back a
    share of the previous residual (the Onsager term) cancels the dependence that reuse creates.
    Its fixed points solve (3.1). If it does not settle, as on tiny or non-Gaussian designs, the
    general solver finishes at the penalty of the best iterate.
    """
    n = len(y)
    factor = 2 * threshold_factor(*design.shape) / n
    current = Iterate.at(design, y, np.zeros(design.shape[1:]))
    fast = design.single_precision()
    message, field = current.residual, current.descent / 2
    # Noise-free data drive the residual to zero, and the penalty needs a floor.
    best = ceiling = float(np.linalg.norm(y))
    floor = 1e-6 * ceiling
    for iteration in range(1, 301):
        threshold = factor * max(float(np.linalg.norm(message)), floor) / 2
        matrix, norm, values = shrink(current.matrix + field, threshold, PILOT_TOL)
        move = matrix - current.matrix
        image = fast.forward(move)
        descent = current.descent - fast.adjoint(2 / n * image)
        current = Iterate(matrix, current.residual - image, descent)
        size = float(np.linalg.norm(current.residual))
        if not size < 3 * ceiling or size < 10 * floor:
            break
        best = min(best, size)
        onsager = min(_divergence(values, threshold, max(design.shape[1:])) / n, 0.98)
        # Convergence slows as the Onsager share nears 1, and a small move then means less.
        if np.linalg.norm(move) <= max(0.4 * (1 - onsager) ** 2, 0.02) * threshold:
            solution = current.certified(y, factor * size, norm, iteration, PILOT_TOL)
            if solution.converged and fast is not design:
                current = Iterate.at(design, y, matrix)
                solution = current.certified(y, factor * size, norm, iteration, PILOT_TOL)
            if solution.converged:
                return solution
        message = current.residual + onsager * message
        field = current.descent / 2 + onsager * field
    return descend(design, y, factor * max(min(best, size), floor), PILOT_TOL, 5000)


def _divergence(values: Array, threshold: float, long_side: int) -> float:
    """Return the trace of the Jacobian of `shrink`, from the singular values."""
    kept, dropped = values[values > threshold], values[values <= threshold]
    among_kept = np.sum(1 - threshold / (kept[:, None] + kept)) + np.sum(threshold / (2 * kept))
    across = np.sum((kept * (kept - threshold))[:, None] / (kept[:, None] ** 2 - dropped**2))
    return float(among_kept + 2 * across + (long_side - len(values)) * np.sum(1 - threshold / kept))
