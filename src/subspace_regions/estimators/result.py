"""What every estimator returns."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import checks
from ..checks import Array
from ..designs import Design, as_design
from ..geometry import phases
from ..regions import paper
from ..regions.ball import LossLaw
from ..regions.region import Region
from ..solvers.structures import Point
from .rank import RankTest
from .summary import Summary, summarise


class Interval(NamedTuple):
    """A confidence interval."""

    lower: float
    upper: float


class LinearForms(Protocol):
    """An estimator's knowledge of ⟨A, M⟩."""

    def __call__(self, A: Array) -> tuple[float, float, float]:
        """Return the estimate, its variance, and the degrees of freedom of that variance."""


def with_fixed_phase(point: Point) -> Point:
    """Make the largest entry of each left vector real and positive."""
    turn = phases(point.U)
    return Point(point.U * turn, point.values, point.V * turn)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """Estimated singular subspaces, with their uncertainty.

    Attributes:
        method: The estimator's name.
        structure: "general" or "hermitian".
        U: The left singular vectors, m1 × r. Each column's largest entry is real and positive.
        V: The right singular vectors, m2 × r. It equals U if the structure is Hermitian.
        values: The singular values or, if the structure is Hermitian, the signed eigenvalues.
        matrix: The estimate of M. For "debias" and "crossfit" it is unbiased and of full rank.
        intercept: The constant added to every prediction.
        sigma: The estimated noise level. For "debias" it is the root of (5.1), which includes
            the first stage's error.
        noise_edges: For each component, the singular value that noise alone would give.
        rank_tests: The evidence on the rank.
        fitted: The predictions for the measurements that `sigma` was estimated from.
        residuals: Those measurements less their predictions.
        measurements: The number of measurements, N.
        pilot: The first stage's matrix, for "debias".
        converged: Whether every solver reached its tolerance.
    """

    method: str
    structure: str
    U: Array
    V: Array
    values: Array
    matrix: Array
    intercept: float = 0.0
    sigma: float
    noise_edges: Array
    rank_tests: tuple[RankTest, ...]
    fitted: Array
    residuals: Array
    measurements: int
    pilot: Array | None = None
    converged: bool = True
    law: LossLaw = field(default_factory=LossLaw)
    linear_forms: LinearForms | None

    @property
    def rank(self) -> int:
        """The number of components."""
        return len(self.values)

    @property
    def singular_values(self) -> Array:
        """The r leading singular values, largest first."""
        return np.abs(self.values)

    @property
    def lack_of_fit(self) -> bool:
        """Whether the data show a further component, with a p-value below 0.001."""
        return any(test.rank == self.rank and test.pvalue < 1e-3 for test in self.rank_tests)

    def region(self, level: float = 0.95, kind: str = "ball") -> Region:
        """Return a confidence region for the pair of singular subspaces.

        `kind="ball"` is the calibrated ball around the estimate. It is the whole space when a
        component cannot be told from noise. `kind="paper"` is the shell of Corollary 17.
        """
        level = checks.level(level)
        centre = (self.U, self.V, self.structure == "hermitian", level)
        if checks.choice("kind", kind, ("ball", "paper")) == "paper":
            return Region(*centre, *paper.shell(*self.paper_moments(), level))
        sizes = (len(self.U), len(self.V))
        diameter = 2.0 * sum(min(self.rank, m - self.rank) if self.rank else m for m in sizes)
        upper = self.law.quantile(level)
        return Region(*centre, 0.0, min(upper, diameter), upper >= diameter)

    def paper_moments(self) -> tuple[float, float]:
        """Return the centre and scale in the paper's statistic T̂ = (dist² − centre) / scale."""
        if self.method != "debias":
            raise ValueError(f"kind='paper' needs method='debias', not {self.method!r}")
        m_star = len(self.U) + len(self.V) - 2 * self.rank
        return paper.centre_and_scale(self.values, self.sigma**2, m_star, len(self.residuals))

    def pvalue(self, U: ArrayLike, V: ArrayLike | None = None) -> float:
        """Test that U and V span the true subspaces. The ball holds them iff p ≥ 1 − level."""
        return self.law.tail(self.region().distance2(U, V))

    def interval(self, A: ArrayLike, level: float = 0.95) -> Interval:
        """Return a confidence interval for ⟨A, M⟩. For an entry of M, let A hold a single 1.

        A refit's interval rests on its subspaces, and is unbounded if they are not identified.
        """
        A = checks.numbers("A", A, 2, allow_complex=np.iscomplexobj(self.matrix))
        if A.shape != self.matrix.shape:
            raise ValueError(f"A must have M's shape {self.matrix.shape}, not {A.shape}")
        level = checks.level(level)
        if self.linear_forms is None:
            return Interval(-np.inf, np.inf)
        estimate, variance, degrees = self.linear_forms(A)
        half_width = special.stdtrit(degrees, (1 + level) / 2) * np.sqrt(variance)
        return Interval(float(estimate - half_width), float(estimate + half_width))

    def predict(self, X: ArrayLike | Design) -> Array:
        """Return the predictions of the rank-r estimate for a new design."""
        design = as_design(X)
        if design.shape[1:] != self.matrix.shape:
            raise ValueError(
                f"X holds matrices of shape {design.shape[1:]}, not {self.matrix.shape}"
            )
        return self.intercept + design.forward(Point(self.U, self.values, self.V).matrix)

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report that prints as text, and shows as tables in Jupyter."""
        return summarise(self, level)

    def __repr__(self) -> str:
        return f"Fit(method={self.method!r}, shape={self.matrix.shape}, rank={self.rank})"
