"""What any tomographic experiment comes down to, and the tomogram of arbitrary projectors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from .. import checks
from ..checks import Array
from ..designs import DenseDesign, StoredDesign

#: Counts that are imagined in each setting, spread over its outcomes, when a variance is worked
#: out. They keep an unseen outcome possible. Four is Agresti and Coull's (1998) choice for 95%.
IMAGINED_COUNTS = 4.0
#: Counts are said to contradict each other when their χ² has a p-value below this.
CONTRADICTION_LEVEL = 0.002
#: A contradiction is gross if it takes errors of this size in probabilities or expectations, and
#: `GROSS_RATIO` times the variance of shot noise, to explain. No wider region would mend those.
GROSS_ERROR, GROSS_RATIO = 0.1, 5.0
#: A direction of ρ that the projectors see at under this share of the best is not measured. Kets
#: typed to a few digits would otherwise seem to measure directions that they miss.
LEAST_SEEN = 1e-4
#: Rounds of weighted least squares. The first has equal weights, and the second is efficient.
REWEIGHTINGS = 3


@dataclass(frozen=True)
class Misfit:
    """A χ² statistic for the disagreement between measurements that overlap.

    Attributes:
        repeats: How many of its terms are in effect copies of each other.
        shots: The usual number of counts in one setting.
    """

    statistic: float
    degrees: float
    repeats: float
    shots: float

    def __str__(self) -> str:
        ratio = self.statistic / self.degrees
        return f"they contradict each other beyond shot noise (χ²/df = {ratio:.3g})"

    @property
    def is_significant(self) -> bool:
        pvalue = special.chdtrc(self.degrees / self.repeats, self.statistic / self.repeats)
        return bool(self.degrees >= 0.5 and pvalue < CONTRADICTION_LEVEL)

    @property
    def is_gross(self) -> bool:
        least = max(GROSS_RATIO, GROSS_ERROR**2 * self.shots)
        return self.is_significant and self.statistic > least * self.degrees

    @property
    def dispersion(self) -> float:
        """An upper 95% limit on the factor by which the variances exceed shot noise."""
        return self.statistic / self.repeats / special.chdtri(self.degrees / self.repeats, 0.95)


class Tomogram(ABC):
    """Unbiased estimates y of ⟨X_i, ρ⟩, for orthogonal X_i of norm d, with their known noise.

    On such a design, least squares at rank r keeps the leading eigenvectors of an unbiased
    estimate of ρ, whatever else ρ holds.

    Attributes:
        total: The number of counts.
        dispersion: The factor by which the variances are taken to exceed shot noise.
    """

    design: StoredDesign
    y: Array
    total: int
    dispersion: float = 1.0

    @property
    def is_complete(self) -> bool:
        count, size, _ = self.design.shape
        return count == size**2

    @abstractmethod
    def covariance(self, weights: Array) -> Array:
        """Return the covariance of ``weights @ y``."""

    def standard_error(self, weights: Array) -> float:
        """Return the standard error of ``weights @ y``, for one vector of weights."""
        return self.covariance(weights[None]).item() ** 0.5

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Draw the noise in y."""

    @abstractmethod
    def contradiction(self) -> Misfit:
        """Measure how far the counts are from those of any Hermitian matrix."""

    def gross_fault(self, misfit: Misfit) -> str:
        """Return evidence, if there is any, of a fault that no wider region would mend."""
        return str(misfit) if misfit.is_gross else ""

    @abstractmethod
    def likely_causes(self) -> str:
        """Say what may be wrong, if no state gives these counts."""

    @abstractmethod
    def missing(self) -> str:
        """Say what an incomplete tomogram lacks."""


class ProjectorCounts(Tomogram):
    """Poisson counts of mean ⟨ket|ρ|ket⟩ times an unknown total."""

    def __init__(self, kets: Array, counts: Array) -> None:
        count, size = kets.shape
        checks.within_limit("the projectors, with their working copies,", 8 * count * size**2)
        kets = kets.astype(complex) / np.abs(kets).max()
        # H ↦ Re H + Im H maps the Hermitian matrices onto the real ones, and keeps lengths.
        projectors = kets[:, :, None] * kets[:, None, :].conj()
        flat = (projectors.real + projectors.imag).reshape(count, -1)
        left, lengths, basis = np.linalg.svd(flat, full_matrices=False)
        kept = lengths > LEAST_SEEN * lengths[0]
        left, lengths, basis = left[:, kept], lengths[kept], basis[kept].reshape(-1, size, size)

        # Poisson's maximum likelihood is least squares with the fitted means as variances.
        variances = np.full(count, counts.mean())
        for _ in range(REWEIGHTINGS):
            weighted = left.T / variances
            gram = weighted @ left
            fitted = left @ np.linalg.solve(gram, weighted @ counts)
            variances = np.maximum(fitted, 0) + IMAGINED_COUNTS / size
        inverse = np.linalg.solve(gram, weighted) / lengths[:, None]
        self.design = DenseDesign(size / 2 * (basis + basis.mT + 1j * (basis - basis.mT)))
        coordinates, identity = inverse @ counts, self.design.forward(np.eye(size)) / size
        trace = size * (identity @ coordinates) / (identity @ identity)
        trace = trace if trace > 0 else np.linalg.norm(coordinates)
        self.y, self.total = size * coordinates / trace, round(counts.sum())
        self._root = size * inverse * np.sqrt(variances) / trace
        statistic = np.sum((counts - fitted) ** 2 / (variances + IMAGINED_COUNTS / 2))
        self._misfit = Misfit(float(statistic), count - len(basis), 1.0, size * counts.mean())

    def covariance(self, weights: Array) -> Array:
        scores = weights @ self._root
        return self.dispersion * scores @ scores.T

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        noise = self.dispersion**0.5 * rng.standard_normal((count, self._root.shape[1]))
        return noise @ self._root.T

    def contradiction(self) -> Misfit:
        return self._misfit

    def likely_causes(self) -> str:
        return (
            "The source may have drifted, or the kets may be mislabelled. If detectors differ in "
            "efficiency or exposure, scale each ket by the square root of its own."
        )

    def missing(self) -> str:
        count, size, _ = self.design.shape
        return f"{size**2 - count} of the {size**2} directions of ρ are missing from the projectors"
