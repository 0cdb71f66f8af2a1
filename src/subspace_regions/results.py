"""What every estimator returns, and the questions that it answers. It needs numpy alone."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from . import checks, paper
from .checks import Array
from .designs import Design, as_design
from .estimators.rank import RankTest
from .geometry import side_distance2
from .inference.errors import SIDES
from .inference.region import Region
from .inference.uncertainty import Uncertainty, difference_law, sides_of, student_quantile
from .model.families import FAMILIES
from .model.manifold import Point
from .summary import Summary, summarise

if TYPE_CHECKING:
    import pandas as pd

METHODS = ("refit", "debias", "crossfit")
#: A further component is reported as a lack of fit when its p-value is below this.
LACK_OF_FIT_LEVEL = 1e-3


class Interval(NamedTuple):
    """A confidence interval."""

    lower: float
    upper: float


class StandardError(Protocol):
    """An estimator's knowledge of ⟨A, M⟩ plus a linear form in the coefficients."""

    def __call__(self, A: Any, coefficients: Array | None = None) -> tuple[float, float]:
        """Return the standard error, and its degrees of freedom."""


def student(estimate: float, error: float, degrees: float, level: float) -> Interval:
    """Return the interval from Student's t."""
    half_width = student_quantile(degrees, checks.level(level)) * error
    return Interval(float(estimate - half_width), float(estimate + half_width))


def _inner(A: Any, point: Point) -> float:
    """Return ⟨A, M⟩ from M's factors."""
    return float(np.vdot(point.U * point.values, A @ point.V).real)


def _diameter(size: int, rank: int) -> float:
    """Return the largest dist² between subspaces of this rank. At rank 0, allow for any rank."""
    return 2.0 * (min(rank, size - rank) if rank else size)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """Estimated singular subspaces, with their uncertainty.

    The refit's target is the best fit of its rank to the population. If M has that rank, the
    target is M. If the entries of X are uncorrelated and equal in variance, it is M's leading part.

    Attributes:
        method: The estimator's name.
        structure: "general" or "hermitian".
        family: "gaussian", "binomial" or "poisson".
        U: The left singular vectors, m1 × r. Each column's largest entry is real and positive.
        V: The right singular vectors, m2 × r. It equals U if the structure is Hermitian.
        values: The singular values or, if the structure is Hermitian, the signed eigenvalues.
        intercept: The constant added to every prediction, before the family's link is undone.
        coefficients: One for each column of the covariates.
        covariate_names: The names of those columns.
        sigma: The estimated noise level. For "debias" it is the root of (5.1), which includes
            the first stage's error. For counts and classes it is near 1 if the family is right.
        noise_edges: For each component, the singular value that noise alone would give.
        rank_tests: The evidence on the rank.
        fitted: The predictions for the measurements that `sigma` was estimated from.
        residuals: Those measurements less their predictions.
        measurements: The number of measurements, N.
        groups: The group of each of those measurements, counted from 0, if rows were named as
            dependent or found to be; otherwise None.
        labels: The names of M's rows and of its columns, or None.
        notes: What the fit noticed or decided, in sentences. The summary shows them.
        pilot: The first stage's matrix, for "debias".
        converged: Whether every solver reached its tolerance.
        misfit: What the data contradict in an application's model, or "" if nothing.
    """

    method: str
    structure: str
    family: str = "gaussian"
    U: Array
    V: Array
    values: Array
    intercept: Any = 0.0
    coefficients: Array = field(default_factory=lambda: np.zeros(0))
    covariate_names: tuple[str, ...] = ()
    sigma: float
    noise_edges: Array
    rank_tests: tuple[RankTest, ...]
    fitted: Array
    residuals: Array
    measurements: int
    groups: Array | None = None
    labels: tuple[Any, Any] | None = None
    notes: tuple[str, ...] = ()
    pilot: Array | None = None
    converged: bool = True
    misfit: str = ""

    # The rest is what an estimator hands over for the methods below.
    uncertainty: Uncertainty
    standard_error: StandardError | None
    full_matrix: Array | None = None  # an unbiased estimate of M, if the method has one
    coefficient_forms: Array | None = None  # each coefficient, as `standard_error` takes it

    @property
    def rank(self) -> int:
        """The number of components."""
        return len(self.values)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of M."""
        return len(self.U), len(self.V)

    @property
    def _point(self) -> Point:
        return Point(self.U, self.values, self.V)

    @cached_property
    def matrix(self) -> Array:
        """The estimate of M. For "debias" and "crossfit" it is unbiased and of full rank."""
        checks.within_limit("the matrix", len(self.U) * len(self.V))
        return self._point.matrix if self.full_matrix is None else self.full_matrix

    @property
    def singular_values(self) -> Array:
        """The r leading singular values, largest first."""
        return np.abs(self.values)

    @property
    def lack_of_fit(self) -> bool:
        """Whether the data show a further component, or other misfit, at a level of 0.001."""
        own = (test for test in self.rank_tests if test.rank == self.rank)
        return bool(self.misfit) or any(test.pvalue < LACK_OF_FIT_LEVEL for test in own)

    def region(
        self,
        level: float = 0.95,
        kind: str = "ball",
        *,
        side: str = "both",
        component: int | None = None,
    ) -> Region:
        """Return a confidence region for the singular subspaces, or for single vectors.

        Args:
            level: The confidence level.
            kind: "ball" is the calibrated ball around the estimate. It is the whole space when a
                component cannot be told from noise. "paper" is the shell of Corollary 17.
            side: "both", or "left" for U alone, or "right" for V alone.
            component: One component, counted from 0, or None for their span. Its region is the
                whole space when its value cannot be told from a neighbour's.

        Returns:
            A `Region`.

        Raises:
            ValueError: If an argument is out of range, or the paper's region does not apply.

        >>> import subspace_regions as sr
        >>> X, y, truth = sr.make_data(8, 6, [4, 2], sigma=0.5, N=300)
        >>> sr.fit(X, y).region(side="left", component=0).max_angle < 0.05
        True
        """
        level = checks.level(level)
        sides = sides_of(checks.choice("side", side, ("both", *SIDES)))
        U, V, hermitian = self.U, self.V, self.structure == "hermitian"
        if component is not None:
            if self.rank == 0:
                raise ValueError("a fit of rank 0 has no component")
            component = checks.integer("component", component, 0, self.rank - 1)
            U, V = U[:, component, None], V[:, component, None]
        if checks.choice("kind", kind, ("ball", "paper")) == "paper":
            if side != "both" or component is not None:
                raise ValueError("the paper's region is for both sides and all components together")
            return Region(U, V, hermitian, level, *paper.shell(*self.paper_moments(), level))
        diameter = sum(_diameter(self.shape[place], U.shape[1]) for place in sides)
        upper = self.uncertainty.law(side, component).quantile(level)
        return Region(U, V, hermitian, level, 0.0, min(upper, diameter), upper >= diameter, side)

    def paper_moments(self) -> tuple[float, float]:
        """Standardise the loss as the paper does: T̂ = (dist² − centre) / scale.

        Returns:
            The pair (centre, scale).

        Raises:
            ValueError: If the method is not "debias".
        """
        if self.method != "debias":
            raise ValueError(f"kind='paper' needs method='debias', not {self.method!r}")
        unit = self.values.max(initial=0) or 1.0  # so that fourth powers cannot overflow
        m_star = sum(self.shape) - 2 * self.rank
        sigma2 = (self.sigma / unit) ** 2
        return paper.centre_and_scale(self.values / unit, sigma2, m_star, len(self.residuals))

    def pvalue(
        self,
        U: ArrayLike,
        V: ArrayLike | None = None,
        *,
        side: str = "both",
        component: int | None = None,
    ) -> float:
        """Test that U and V span the true subspaces. The ball holds them iff p ≥ 1 − level.

        U and V must be fixed in advance. To test another fit's estimate, use `compare`. `side` and
        `component` are those of `region`.

        Returns:
            The p-value.

        Raises:
            ValueError: If a basis is missing, is one too many, or has the wrong shape.
        """
        distance2 = self.region(side=side, component=component).distance2(U, V)
        return self.uncertainty.law(side, component).tail(distance2)

    def interval(self, A: ArrayLike, level: float = 0.95) -> Interval:
        """Return a confidence interval for ⟨A, M⟩. For an entry of M, let A hold a single 1.

        A must be fixed in advance, and may be a scipy sparse array. A refit's interval rests on
        its subspaces, and is unbounded if a component cannot be told from noise.

        Returns:
            The pair (lower, upper).

        Raises:
            ValueError: If A is not a finite matrix of M's shape.
        """
        form: Any
        is_complex = np.iscomplexobj(self.U)
        if hasattr(A, "tocsr"):
            form = A.tocsr()
            if form.nnz:
                checks.numbers("A", form.data, 1, allow_complex=is_complex)
            if self.full_matrix is not None:
                form = form.toarray()
        else:
            form = checks.numbers("A", A, 2, allow_complex=is_complex)
        if form.shape != self.shape:
            raise ValueError(f"A must have M's shape {self.shape}, not {form.shape}")
        return self._interval(form, checks.level(level))

    def _interval(self, A: Any, level: float) -> Interval:
        if self.standard_error is not None and self.full_matrix is not None:
            return student(np.vdot(A, self.full_matrix), *self.standard_error(A), level)
        # At full rank the model is linear, and nothing rests on the subspaces.
        needed = 0 if self.rank == min(self.shape) else max(self.rank, 1)
        if self.standard_error is None or self.uncertainty.supported < needed:
            return Interval(-np.inf, np.inf)
        rivals = [rival for rival, pvalue in self.uncertainty.rivals if pvalue >= 1 - level]
        estimates = [_inner(A, point) for point in (self._point, *rivals)]
        lower, upper = student(0, *self.standard_error(A), level)
        return Interval(min(estimates) + lower, max(estimates) + upper)

    def value_intervals(self, level: float = 0.95) -> Array:
        """Return confidence intervals for the singular values.

        Noise inflates a singular value, and the intervals undo that. So at weak signal an
        interval lies mostly, or wholly, below its estimate.

        Returns:
            The lower and upper ends, with shape (r, 2).

        >>> import subspace_regions as sr
        >>> X, y, truth = sr.make_data(8, 6, [4, 2], sigma=0.5, N=300)
        >>> sr.fit(X, y).value_intervals().round()
        array([[4., 4.],
               [2., 2.]])
        """
        return self.uncertainty.value_intervals(checks.level(level))

    def coefficient_intervals(self, level: float = 0.95) -> Array:
        """Return confidence intervals for the covariates' coefficients.

        Returns:
            The lower and upper ends, with shape (k, 2).
        """
        level = checks.level(level)
        intervals = np.tile([-np.inf, np.inf], (len(self.coefficients), 1))
        if self.standard_error is not None and self.coefficient_forms is not None:
            for k, form in enumerate(self.coefficient_forms):
                error, degrees = self.standard_error(None, form)
                intervals[k] = student(self.coefficients[k], error, degrees, level)
        return intervals

    def loadings(self, level: float = 0.95, simultaneous: bool = False) -> "pd.DataFrame":
        """Return each entry of each singular vector, with a confidence interval.

        The true vector's sign, or phase, is taken to agree with its estimate's. A vector that the
        data do not determine has the interval from −1 to 1 in every entry.

        Args:
            level: The confidence level.
            simultaneous: Whether the level holds for the whole table at once, or for each row.

        Returns:
            A pandas DataFrame with the columns `side`, `component`, `index` (the entry's label,
            or its number from 0), `estimate`, `lower` and `upper`. A Hermitian fit has the left
            side only. Complex entries have a row for each `part`, "real" and "imag".

        >>> import subspace_regions as sr
        >>> X, y, truth = sr.make_data(8, 6, [4, 2], sigma=0.5, N=300)
        >>> sr.fit(X, y).loadings(simultaneous=True).shape
        (28, 6)
        """
        import pandas as pd

        tables = []
        for side, (lower, upper) in enumerate(loading_ends(self, level, simultaneous)):
            names = list(self.labels[side] if self.labels else range(self.shape[side]))
            where = {
                "side": SIDES[side],
                "component": np.arange(self.rank).repeat(len(names)),
                "index": names * self.rank,
            }
            numbers = {"estimate": (self.U, self.V)[side].T, "lower": lower, "upper": upper}
            real = {name: W.real.ravel() for name, W in numbers.items()}
            if np.iscomplexobj(self.U):
                imag = {name: W.imag.ravel() for name, W in numbers.items()}
                tables.append(pd.DataFrame(where | {"part": "real"} | real))
                tables.append(pd.DataFrame(where | {"part": "imag"} | imag))
            else:
                tables.append(pd.DataFrame(where | real))
        return pd.concat(tables, ignore_index=True)

    def predict(self, X: ArrayLike | Design, covariates: ArrayLike | None = None) -> Array:
        """Predict from the rank-r estimate, for a new design.

        Returns:
            The mean response of each measurement.

        Raises:
            ValueError: If X or the covariates differ in shape from those of the fit.
        """
        design = as_design(X)
        if design.shape[1:] != self.shape:
            raise ValueError(f"X holds matrices of shape {design.shape[1:]}, not {self.shape}")
        offset = self._offset(covariates, len(design))
        return FAMILIES[self.family].mean(offset + design.forward(self._point.matrix))

    def _offset(self, covariates: Any, count: int) -> Any:
        """Return the intercept plus the covariates' term."""
        names = self.covariate_names
        if covariates is None and not names:
            return self.intercept
        if covariates is None:
            raise ValueError(f"this fit needs its covariates to predict: {', '.join(names)}")
        table = checks.matched("covariates", covariates, names)
        if len(table) != count:
            raise ValueError(f"covariates has {len(table)} rows, but X has {count}")
        return self.intercept + table @ self.coefficients

    def summary(self, level: float = 0.95) -> Summary:
        """Report on the fit, with its regions and intervals at this level.

        Returns:
            Text, which shows as tables in Jupyter. Its `data` holds the figures as a dict.
        """
        return summarise(self, level)

    def __repr__(self) -> str:
        return f"Fit(method={self.method!r}, shape={self.shape}, rank={self.rank})"


def loading_ends(fit: Fit, level: float, simultaneous: bool) -> list[Array]:
    """Return the loadings' intervals, (2, r, m): for U and, unless the fit is Hermitian, for V."""
    sides = sides_of("left" if fit.structure == "hermitian" else "both")
    level, simultaneous = checks.level(level), checks.flag("simultaneous", simultaneous)
    return fit.uncertainty.loading_intervals(level, simultaneous, sides)


def compare(fit_a: Fit, fit_b: Fit, side: str = "both") -> float:
    """Test that two fits, from independent data, estimate the same subspaces.

    The singular values may differ, and so may the vectors within the subspaces.

    Args:
        fit_a: One fit.
        fit_b: Another, of the same rank.
        side: "both", or "left" or "right" to compare that side alone.

    Returns:
        The p-value. It is 1 if either fit has a component that cannot be told from noise.

    Raises:
        ValueError: If the fits differ in rank, or in the size or the labels of a compared side.

    >>> import subspace_regions as sr
    >>> fits = [sr.fit(*sr.make_data(8, 6, [4], 0.5, 200, seed=seed)[:2]) for seed in (1, 2)]
    >>> sr.compare(*fits) < 0.001
    True
    """
    if not (isinstance(fit_a, Fit) and isinstance(fit_b, Fit)):
        raise TypeError("compare takes two fits; to test fixed subspaces, use fit.pvalue")
    if fit_a.rank != fit_b.rank or fit_a.rank == 0:
        raise ValueError(
            f"the fits have ranks {fit_a.rank} and {fit_b.rank}; fit both at one rank of at least 1"
        )
    distance2 = 0.0
    for place in sides_of(checks.choice("side", side, ("both", *SIDES))):
        what = ("rows", "columns")[place]
        if fit_a.shape[place] != fit_b.shape[place]:
            raise ValueError(f"the fits have {fit_a.shape[place]} and {fit_b.shape[place]} {what}")
        if fit_a.labels and fit_b.labels and list(fit_a.labels[place]) != list(fit_b.labels[place]):
            raise ValueError(f"the fits label their {what} differently; put them in one order")
        distance2 += side_distance2((fit_a.U, fit_a.V)[place], (fit_b.U, fit_b.V)[place])
    return difference_law(fit_a.uncertainty, fit_b.uncertainty, side).tail(distance2)
