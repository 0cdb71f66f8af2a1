"""The noise in a fit: sandwich variances, and draws of the error H⁻¹Jᵀ(noise)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..checks import Array
from ..model.families import KnownNoise
from ..model.linearisation import Factorised, Linearisation
from .errors import draw_count, normals
from .laws import stratified

#: Maps coordinates to the turns of the subspaces that they cause, as real rows.
Angles = Callable[[Array], Array]
#: The fewest draws behind the intervals for loadings, which fix each width to 5%.
LOADING_DRAWS = 200
#: Draws of known noise are stratified and need no studentising, so this many are enough.
KNOWN_DRAWS = 400
#: Where J is not held, every draw visits every row. More visits than this are not worth the wait.
MOST_VISITS = 10_000_000


class Noise(ABC):
    """The noise around one fit."""

    def __init__(self, local: Linearisation, seed: int) -> None:
        self.local, self.seed = local, seed

    def solve(self, rhs: Array, curved: bool = True) -> Array:
        """Return H⁻¹ rhs if `curved`, and otherwise (JᵀJ)⁻¹ rhs, which also serves at a saddle."""
        for with_curvature, damping in ((curved, 0.0), (False, 0.0), (False, 1e-6)):
            if (solution := self.local.solve(rhs, with_curvature, damping)) is not None:
                return solution
        raise np.linalg.LinAlgError("the Gram matrix is not positive")

    @abstractmethod
    def null_residuals(self, count: int) -> Array:
        """Draw residuals that noise alone would leave."""

    @abstractmethod
    def variance(self, influence: Array) -> tuple[float, float]:
        """Return the variance of ``influence @ noise``, and its degrees of freedom."""

    @abstractmethod
    def errors(self, count: int, angles: Angles) -> Array:
        """Draw errors of the coordinates."""

    def draw_count(self) -> int:
        """Return the number of draws behind a region."""
        count = draw_count(self.local.manifold.m1, self.local.manifold.m2)
        if isinstance(self.local, Factorised):
            return count
        return min(count, max(MOST_VISITS // len(self.local.root), LOADING_DRAWS))

    def form(self, functional: Array) -> tuple[float, float]:
        """Return the variance of a linear form in the coordinates, and its degrees of freedom."""
        return self.variance(self.local.apply(self.solve(functional))[0])

    def entry_degrees(self, angles: Angles) -> Array | float:
        """Return the degrees of freedom of the variance of each of the angles."""
        return np.inf

    def gaussian(self, count: int, covariance: Array, angles: Angles) -> Array:
        """Draw errors whose scores Jᵀ(noise) have the given covariance."""
        scales = np.sqrt(np.diag(covariance).clip(1e-300))
        values, vectors = np.linalg.eigh(covariance / np.outer(scales, scales))
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T * scales
        root, table = self.solve(root), normals(count, len(root))
        turns = angles(root)
        form = turns @ turns.T
        factors = stratified(np.vecdot(table @ form, table), np.linalg.eigvalsh(form))
        return table @ root * factors[:, None]


class Known(Noise):
    """Noise whose law the family gives. The residuals then hold only what the model lacks."""

    def __init__(self, local: Linearisation, seed: int, law: KnownNoise) -> None:
        super().__init__(local, seed)
        self._law = law

    def draw_count(self) -> int:
        return min(super().draw_count(), KNOWN_DRAWS)

    def null_residuals(self, count: int) -> Array:
        return self.local.residuals(self._law.draw(count, np.random.default_rng(self.seed)))

    def variance(self, influence: Array) -> tuple[float, float]:
        return self._law.covariance(influence[None]).item(), np.inf

    def errors(self, count: int, angles: Angles) -> Array:
        assert isinstance(self.local, Factorised)
        return self.gaussian(count, self._law.covariance(self.local.jacobian.T), angles)
