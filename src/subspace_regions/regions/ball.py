"""The law of the loss behind the calibrated ball. It is our derivation, not the paper's."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..checks import Array

# Rounding alone moves a subspace, so even an exact fit keeps a radius.
_LEAST_MEAN = 1e-24


@dataclass(frozen=True)
class LossLaw:
    """dist² is taken to be `mean` times an F variable. An infinite mean rules nothing out."""

    mean: float = np.inf
    degrees: float = 1.0
    estimation_degrees: float = 1.0

    def quantile(self, level: float) -> float:
        return self.mean * float(special.fdtri(self.degrees, self.estimation_degrees, level))

    def tail(self, distance2: float) -> float:
        return float(special.fdtrc(self.degrees, self.estimation_degrees, distance2 / self.mean))


@dataclass(frozen=True, eq=False)
class Noise:
    """The noise in an estimate of M, as far as it turns the singular vectors.

    There are 2r blocks: the columns of U⊥*(M̂ − M)V, then those of V⊥*(M̂ − M)*U.

    Attributes:
        totals: The total variance of each block.
        overlaps: For two blocks, the squared Frobenius norm of their cross-covariance.
        uncertainty: The covariance of the estimates in `totals`.
        errors: The standard error of each singular value.
    """

    totals: Array
    overlaps: Array
    uncertainty: Array
    errors: Array

    @classmethod
    def isotropic(cls, variance: float, m1: int, m2: int, rank: int) -> "Noise":
        """Describe independent noise of one known variance in every entry."""
        totals = variance * np.repeat([m1 - rank, m2 - rank], rank)
        overlaps = np.diag(variance * totals)
        return cls(totals, overlaps, 0 * overlaps, np.full(rank, np.sqrt(variance)))

    @property
    def edges(self) -> Array:
        """For each component, the singular value that noise alone would give."""
        return np.sqrt(self.totals).reshape(2, -1).sum(axis=0)

    def _weights(self, observed: Array) -> Array:
        """Return what each unit of a block's variance adds to the mean loss.

        In the spiked model of Benaych-Georges and Nadakuditi, with a = A/λ² and b = B/λ², the
        observed value is λ̂² = λ²(1 + a)(1 + b), and the squared sines are a(1 + b)/(1 + a) on the
        left and b(1 + a)/(1 + b) on the right.
        """
        A, B = self.totals.reshape(2, -1)
        middle = (observed**2 - A - B) / 2
        square = middle + np.sqrt(np.maximum(middle**2 - A * B, 0))
        ratio = (square + B) / (square + A)
        return 2 * np.r_[ratio / square, 1 / (ratio * square)]

    def loss_law(self, singular_values: Array) -> LossLaw:
        """Match a scaled F law to the loss: a sum of chi-squares with estimated weights."""
        if len(singular_values) == 0 or np.any(singular_values - self.errors <= self.edges):
            return LossLaw()
        weights = self._weights(singular_values)
        mean = float(weights @ self.totals)
        if mean < _LEAST_MEAN:
            return LossLaw(_LEAST_MEAN, 1, 1e9)
        shifts = (self._weights(singular_values - self.errors) - weights) * self.totals
        by_component = shifts.reshape(2, -1).sum(axis=0)
        variance = weights @ self.uncertainty @ weights + by_component @ by_component
        return LossLaw(
            mean,
            mean**2 / float(weights @ self.overlaps @ weights),
            2 / max(float(variance) / mean**2, 1e-9),
        )
