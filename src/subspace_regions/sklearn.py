"""A scikit-learn regressor. It needs the extra ``subspace-regions[sklearn]``."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from . import checks
from .checks import Array
from .estimators.fit import fit


class TraceRegressor(RegressorMixin, BaseEstimator):
    """`subspace_regions.fit` as an estimator, for cross-validation and grid search.

    X has shape (N, m1, m2) or, if `shape` is (m1, m2), one matrix flattened by rows in each
    row, as pipelines need. After fitting, `result_` is the `Fit`, with its region.
    """

    def __init__(
        self,
        rank: int | None = None,
        method: str = "refit",
        structure: str = "general",
        intercept: bool | None = None,
        shape: tuple[int, int] | None = None,
        seed: int = 0,
    ) -> None:
        self.rank, self.method, self.structure = rank, method, structure
        self.intercept, self.shape, self.seed = intercept, shape, seed

    def _matrices(self, X: ArrayLike) -> Any:
        if self.shape is None:
            return X
        flat = checks.numbers("X, flattened,", X, 2, allow_complex=True)
        if flat.shape[1] != self.shape[0] * self.shape[1]:
            raise ValueError(f"X has {flat.shape[1]} columns, which do not fill shape {self.shape}")
        return flat.reshape(-1, *self.shape)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model, and return it."""
        settings = (self.rank, self.method, self.structure, self.seed)
        self.result_ = fit(self._matrices(X), y, *settings, intercept=self.intercept)
        self.coef_, self.intercept_ = self.result_.matrix, self.result_.intercept
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the predictions of the rank-r estimate."""
        check_is_fitted(self)
        return self.result_.predict(self._matrices(X))
