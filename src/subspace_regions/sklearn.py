"""A scikit-learn regressor. It needs the extra ``subspace-regions[sklearn]``."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from . import checks
from .checks import Array
from .designs import Design
from .estimators.fit import fit


class TraceRegressor(RegressorMixin, BaseEstimator):
    """`sr.fit` as an estimator, for pipelines, cross-validation and grid search.

    X has shape (N, m1, m2) or, as pipelines need, is a table with one matrix in each row,
    flattened by rows. A DataFrame must have the same columns, in the same order, at prediction.

    It passes scikit-learn's `check_estimator`, but for the comparison of weights with repeated
    rows. That check has more columns than rows, and a model that is not identified is refused.

    Args:
        rank: As in `sr.fit`, like `method`, `structure`, `intercept`, `seed` and `family`.
        shape: The (m1, m2) of a table's matrices. Without it each row is an m1 × 1 matrix, and
            the model is an ordinary regression.
        covariates: The names or positions of a table's columns that are covariates, and not
            entries of the matrix.

    Attributes:
        coef_: The estimate of M that `predict` uses, which has the fitted rank.
        covariate_coef_: The covariates' coefficients.
        intercept_: The constant.
        result_: The `Fit`, with its regions and intervals.

    >>> import subspace_regions as sr
    >>> from subspace_regions.sklearn import TraceRegressor
    >>> X, y, truth = sr.make_data(8, 6, [4, 2], sigma=0.5, N=300)
    >>> model = TraceRegressor(rank=2, shape=(8, 6)).fit(X.reshape(300, 48), y)
    >>> model.coef_.shape, model.result_.rank
    ((8, 6), 2)
    """

    def __init__(
        self,
        rank: int | None = None,
        method: str = "refit",
        structure: str = "general",
        intercept: bool | None = None,
        shape: tuple[int, int] | None = None,
        seed: int = 0,
        *,
        family: str = "gaussian",
        covariates: Sequence[int | str] | None = None,
    ) -> None:
        self.rank, self.method, self.structure = rank, method, structure
        self.intercept, self.shape, self.seed = intercept, shape, seed
        self.family, self.covariates = family, covariates

    def _covariate_columns(self) -> list[int]:
        names = list(getattr(self, "feature_names_in_", []))
        return [
            names.index(checks.choice("a covariate", column, names))
            if isinstance(column, str)
            else checks.integer("a covariate's position", column, 0, self.n_features_in_ - 1)
            for column in ([] if self.covariates is None else self.covariates)
        ]

    def _split(self, X: Any, reset: bool) -> tuple[Any, pd.DataFrame | None]:
        """Return the matrices and the covariates. `reset` records X's columns, as in a fit."""
        if not isinstance(X, Design):
            # scikit-learn's own check refuses complex numbers, which a Hermitian design may hold.
            X = validate_data(
                self,
                X,
                reset=reset,
                skip_check_array=self.structure == "hermitian",
                allow_nd=True,
                ensure_min_samples=2 if reset else 1,
            )
            X = np.asarray(X)
        if len(X.shape) != 2:
            if self.covariates is not None:
                raise ValueError("covariates are columns of a table, so X must be flattened")
            if self.shape is not None and tuple(self.shape) != X.shape[1:]:
                raise ValueError(f"X holds matrices of shape {X.shape[1:]}, not {self.shape}")
            return X, None
        columns = self._covariate_columns()
        flat = np.delete(X, columns, axis=1) if columns else X
        m1, m2 = (flat.shape[1], 1) if self.shape is None else self.shape
        if flat.shape[1] != m1 * m2:
            raise ValueError(
                f"X has {flat.shape[1]} columns of entries, which do not fill shape {self.shape}"
            )
        names = getattr(self, "feature_names_in_", np.arange(X.shape[1]))[columns]
        covariates = pd.DataFrame(X[:, columns].real, columns=names) if columns else None
        return flat.reshape(len(X), m1, m2), covariates

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, and return it.

        `sample_weight` and `groups` are the `weights` and `groups` of `sr.fit`. A whole weight
        gives the estimate of a repeated row, but it is a precision, and does not shrink the region.

        Raises:
            ValueError: If the input is faulty, or cannot determine the model.
        """
        matrices, covariates = self._split(X, reset=True)
        result = fit(
            matrices,
            column_or_1d(y, warn=True),
            self.rank,
            self.method,
            self.structure,
            self.seed,
            intercept=self.intercept,
            covariates=covariates,
            groups=groups,
            weights=sample_weight,
            family=self.family,
        )
        self.result_ = result
        self.coef_ = result.U * result.values @ result.V.conj().T
        self.intercept_, self.covariate_coef_ = result.intercept, result.coefficients
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the mean response: a probability for "binomial", and a rate for "poisson"."""
        check_is_fitted(self, "result_")
        return self.result_.predict(*self._split(X, reset=False))
