"""Reduced-rank regression: several responses that share a few combinations of the predictors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import checks
from ..checks import Array, NotIdentifiedError
from ..designs.responses import ResponseDesign
from ..estimators.options import FEWEST_GROUPS, RowOptions, checked_labels, checked_rank, reported
from ..estimators.refit import refit
from ..estimators.setting import Sample, orthogonal_covariates
from ..model.manifold import Manifold
from ..model.problem import ROUNDING
from ..results import Fit, student


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultivariateFit(Fit):
    """A `Fit` of Y = X M + noise.

    `intercept` has an item, and `coefficients` a column, for each response. `fitted` and
    `residuals` have the shape of Y, and `measurements` and `groups` count its rows.
    """

    regression: Array

    def predict(self, X: Any, covariates: ArrayLike | None = None) -> Array:
        """Return the predicted responses for new rows of predictors."""
        table = checks.matched("X", X, self.labels[0] if self.labels else range(len(self.U)))
        return self._offset(covariates, len(table)) + table @ (self.U * self.values) @ self.V.T

    def coefficient_intervals(self, level: float = 0.95) -> Array:
        """Return confidence intervals for the coefficients, one for each covariate and response.

        Returns:
            An array of shape (k, responses, 2), with the lower and upper ends.
        """
        level = checks.level(level)
        intervals = np.full((*self.coefficients.shape, 2), [-np.inf, np.inf])
        if self.standard_error is not None and self.coefficient_forms is not None:
            for k, j in np.ndindex(self.coefficients.shape):
                response = np.eye(1, len(self.V), j)
                A = np.outer(-self.regression[k], response)
                form = np.kron(self.coefficient_forms[k], response[0])
                error, degrees = self.standard_error(A, form)
                intervals[k, j] = student(self.coefficients.item(k, j), error, degrees, level)
        return intervals


def fit_multivariate(
    X: ArrayLike,
    Y: ArrayLike,
    rank: int | None = None,
    seed: int = 0,
    *,
    intercept: bool = True,
    covariates: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    labels: tuple[Any, Any] | None = None,
) -> MultivariateFit:
    """Estimate the singular subspaces of M in Y = X M + noise.

    The responses of one row may depend on each other in any way. They all count equally in the
    loss, so put them in comparable units. The options are those of `fit`, with one item for each
    row; every response gets its own intercept and its own coefficients of the covariates.

    Args:
        X: The predictors, (n, m1). A DataFrame's column names label the rows of M.
        Y: The responses, (n, m2). A DataFrame's column names label the columns of M.
        rank: The rank of the fit, or None to choose it from the data.
        seed: Seeds the rank tests.

    Returns:
        A `Fit`. Its `U` combines predictors, and its `V` combines responses.

    Raises:
        NotIdentifiedError: If there are too few rows, or some predictors are dependent.

    >>> import numpy as np
    >>> import subspace_regions as sr
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 3))
    >>> sr.fit_multivariate(X, X @ np.ones((3, 5)) + rng.normal(size=(100, 5))).rank
    1
    """
    names = getattr(X, "columns", None), getattr(Y, "columns", None)
    X = checks.numbers("X", X, 2)
    Y = checks.columns("Y", Y, len(X))[0]
    options = RowOptions.checked(len(X), covariates, groups, weights)
    X, Y, first = X[options.kept], Y[options.kept], int(checks.flag("intercept", intercept))
    (count, m1), m2 = X.shape, Y.shape[1]
    if count < (needed := max(m1 + first + len(options.covariate_names) + 2, FEWEST_GROUPS)):
        raise NotIdentifiedError(
            f"too few rows: there are {count}, but {m1} predictors need at least {needed}, and "
            "twice as many give a calibrated region. Add rows, or drop predictors."
        )

    # Weights and covariates are the same for every response, so they act on the rows of X and Y.
    root = np.ones((count, 1)) if options.weights is None else np.sqrt(options.weights)[:, None]
    basis, back = orthogonal_covariates(root, first, options.covariates, options.covariate_names)
    weighted = root * X
    shared = basis.T @ weighted / count
    rest = weighted - basis @ shared
    rest[:, np.abs(rest).max(axis=0) <= ROUNDING * np.abs(weighted).max(axis=0)] = 0
    sample = Sample(
        ResponseDesign(rest, m2, basis / count**0.5),
        (root * Y).ravel(),
        Manifold(m1, m2),
        covariates=sparse.csr_array(sparse.kron(basis, m2**0.5 * sparse.eye_array(m2))),
        groups=None if options.groups is None else options.groups.repeat(m2),
        width=m2,
        labels=checked_labels(names if labels is None else labels, (m1, m2)),
    )
    result = refit(sample, checked_rank(rank, (m1, m2)), checks.integer("seed", seed, 0))
    forms, regression = m2**0.5 * back, back @ shared
    coefficients = forms @ result.coefficients.reshape(-1, m2)
    coefficients -= regression @ (result.U * result.values) @ result.V.T
    residuals = result.residuals.reshape(Y.shape) / root
    changes = {
        "intercept": coefficients[0] if first else np.zeros(m2),
        "coefficients": coefficients[first:],
        "covariate_names": options.covariate_names,
        "coefficient_forms": forms[first:],
        "regression": regression[first:],
        "fitted": Y - residuals,
        "residuals": residuals,
        "measurements": count,
        "groups": None if result.groups is None else result.groups[::m2],
    }
    return reported(MultivariateFit(**vars(result) | changes))
