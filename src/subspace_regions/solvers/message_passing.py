"""The default first stage on a Gaussian design: (3.1), at the penalty of least estimated error.

On a Gaussian design, the solution of (3.1) behaves like the soft-thresholded singular values of
M + τG, where G is a standard Gaussian matrix. Approximate message passing forms that matrix and
knows τ, so the best threshold can be read off the spectrum, without σ and without the rank.

References:
    Donoho, Maleki and Montanari, "Message-passing algorithms for compressed sensing", 2009.
    Gavish and Donoho, "Optimal shrinkage of singular values", 2017.
"""

import math

import numpy as np

from ..checks import Array
from ..designs import Design
from .nuclear import descend
from .problem import Iterate, Solution, Spectrum, for_increments, length

#: The relative duality gap of a first stage. The gap is a loose bound: the objective's error is
#: near its square, and far below the statistical error.
PILOT_TOL = 0.02
#: The iteration has settled when the last move bounds its distance from the limit by this share of
#: its statistical error. The true distance is about a third of that bound.
SETTLED = 0.04
#: While each step multiplies τ by less than this, the error is mostly that of the start.
WARMING_UP = 0.7
#: Until then only the values above the noise edge matter. Their vectors are tracked from step to
#: step, with this many more, in which further components can emerge.
SPARE_VECTORS = 8
#: Tracking is faster than a whole decomposition for up to this share of the vectors.
TRACKED_SHARE = 0.25
#: The most degrees of freedom for each measurement. The threshold is raised to keep within this,
#: since at 1 the fit would interpolate, and its residuals would no longer show the noise.
MAX_ONSAGER = 0.98
#: Steps are shortened by this factor whenever one undoes half of the last.
DAMPING = 0.85
#: Residuals below this share of y count as zero. The penalty then needs a floor.
NOISE_FREE = 1e-6


def signal_parts(values: Array, noise: float, m1: int, m2: int) -> Array:
    """Estimate uᵀMv for each singular pair (u, v) of M + noise·G, from its singular value.

    This is Gavish and Donoho's optimal shrinker, which is zero below the noise edge.
    """
    edge, inner = noise * (math.sqrt(m1) + math.sqrt(m2)), noise * (math.sqrt(m1) - math.sqrt(m2))
    values = np.maximum(values, edge)
    return np.sqrt((1 - (edge / values) ** 2) * (values**2 - inner**2))


def best_threshold(values: Array, signal: Array) -> float:
    """Return the θ at which soft thresholding the increasing `values` has the least squared error.

    The error's derivative in θ is −2 Σ (s − θ − uᵀMv), over the values s > θ. So at the best θ,
    the shrunken values have the same sum as the parts `signal`.
    """
    return _threshold_with_total(values, np.ones(len(values)), signal.sum())


def _threshold_with_total(values: Array, weights: Array, total: float) -> float:
    """Return the least θ ≥ 0 with Σ weights·max(values − θ, 0) ≤ total, for increasing values."""
    sums, slopes = (weights * values)[::-1].cumsum(), weights[::-1].cumsum()
    return float(((sums - total) / slopes).max(initial=0))


def solve_scale_free(design: Design, y: Array) -> Solution:
    """Solve (3.1) at the penalty of least estimated error, by approximate message passing.

    The iteration thresholds the debiased estimate (3.2) and reuses the same rows. Adding back a
    share of the previous residual (the Onsager term) cancels the dependence that reuse creates.
    Its fixed points solve (3.1), with the gradient's operator norm as the penalty. If it does not
    settle, as on non-Gaussian designs, the general solver finishes, at a penalty of half the noise
    edge for the smallest residuals seen.
    """
    n, m1, m2 = design.shape
    current = Iterate.at(design, y, np.zeros((m1, m2)))
    rounded = for_increments(design)
    message, correction = y, current.descent / 2
    smallest = start = length(y)
    last_move, last_noise, is_warming_up, step = current.matrix, math.inf, True, 1.0
    leading = None
    for iteration in range(1, 301):
        if not NOISE_FREE * start < length(current.residual) < 3 * start:
            break
        noise = length(message) / n
        # The optimal shrinker forgets the start sooner than soft thresholding does.
        is_warming_up = is_warming_up and noise < WARMING_UP * last_noise
        tracked = leading if is_warming_up else None
        spectrum = Spectrum(current.matrix + correction, noise, PILOT_TOL, tracked)
        signal = signal_parts(spectrum.values, noise, m1, m2)
        # By Stein's lemma, an estimate has about ⟨estimate, G⟩/noise degrees of freedom. These are
        # their shares of n, for each unit of each singular value, kept positive despite rounding.
        costs = np.maximum(spectrum.values - signal, 1e-12 * noise) / (n * noise**2)
        if is_warming_up:
            values = signal[signal > 0]
            count = len(values) + SPARE_VECTORS
            leading = spectrum.leading(count) if count < TRACKED_SHARE * min(m1, m2) else None
        else:
            affordable = _threshold_with_total(spectrum.values, costs, MAX_ONSAGER)
            threshold = max(best_threshold(spectrum.values, signal), affordable)
            values = spectrum.above(threshold) - threshold
        onsager = min(values @ costs[len(costs) - len(values) :], MAX_ONSAGER)
        new = current.moved_to(spectrum.rebuilt(values), rounded)
        move = new.matrix - current.matrix
        smallest = min(smallest, length(new.residual))

        # Moves shrink by about √onsager each, and the statistical error is noise·√(n·onsager).
        allowed = SETTLED * noise * math.sqrt(n) * (1 - math.sqrt(onsager))
        if not is_warming_up and length(move) <= allowed:
            if rounded is not design:
                new = Iterate.at(design, y, new.matrix)
            solution = new.certified(y, new.gradient_norm, values.sum(), iteration, PILOT_TOL)
            if solution.converged:
                return solution

        if np.vdot(move, last_move) < -0.5 * np.vdot(last_move, last_move):
            step *= DAMPING
        current = new if step == 1 else current.beyond(new, -step)
        message = current.residual + onsager * message
        correction = current.descent / 2 + onsager * correction
        last_move, last_noise = move, noise
    penalty = (math.sqrt(m1) + math.sqrt(m2)) * max(smallest, NOISE_FREE * start) / n
    return descend(design, y, penalty, PILOT_TOL / 10, 5000)  # here the gap is the only test
