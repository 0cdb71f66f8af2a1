"""What a data file holds, and what was asked of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from ..applications.completion import fit_entries
from ..applications.multivariate import fit_multivariate
from ..checks import Array
from ..estimators.fit import fit

if TYPE_CHECKING:
    import pandas as pd

    from ..results import Fit

#: Every layout is fitted with these by default, whether or not its function has such an option.
IMPLIED = {"method": "refit", "structure": "general", "family": "gaussian"}


@dataclass(frozen=True)
class Request:
    """The options of `load` that say what a file's columns or arrays mean."""

    x_name: str
    y_names: list[str]
    entries: list[str]
    covariates: list[str]
    groups: str | None
    weights: str | None
    ignore: list[str]
    shape: Sequence[int] | None


@dataclass(eq=False, repr=False)
class Data:
    """The content of a data file. It also acts as the pair ``(X, y)``.

    Attributes:
        X: The design: (N, m1, m2) matrices, (N, predictors), or (N, 2) rows and columns of the
            observed entries, counted from 0.
        y: The N responses, or (N, responses).
        layout: Which of those it is: "matrices", "responses" or "entries".
        labels: The file's own names or numbers for the rows and for the columns of M, or None.
        covariates: A table of the covariates, or None.
        groups: Each measurement's group, or None.
        weights: Each measurement's weight, or None.
        notes: A sentence on each thing that the reader left out or inferred.
    """

    X: Array
    y: Array
    layout: str = "matrices"
    labels: tuple[list[Any], list[Any]] | None = None
    covariates: "pd.DataFrame | None" = None
    groups: Array | None = None
    weights: Array | None = None
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Array]:
        return iter((self.X, self.y))

    def __getitem__(self, index: Any) -> Any:
        return (self.X, self.y)[index]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        return f"Data(layout={self.layout!r}, X: {self.X.shape}, y: {self.y.shape})"

    @property
    def options(self) -> dict[str, Any]:
        """The labels, covariates, groups and weights that are present, as keywords of `fit`."""
        names = ("labels", "covariates", "groups", "weights")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def fit(self, rank: int | None = None, **settings: Any) -> "Fit":
        """Call `fit`, `fit_multivariate` or `fit_entries`, as the layout needs, with `options`.

        Returns:
            That function's `Fit`.

        Raises:
            ValueError: If that function lacks one of the options or settings.
        """
        function: Callable[..., Fit] = fit
        arguments: tuple[Any, ...] = (self.X, self.y)
        if self.layout == "responses":
            function = fit_multivariate
        elif self.layout == "entries":
            function, arguments = fit_entries, ((*self.X.T, self.y),)
        for name, value in IMPLIED.items():
            if settings.get(name) == value:
                del settings[name]
        settings = self.options | settings
        if unknown := [name for name in settings if name not in signature(function).parameters]:
            raise ValueError(
                f"a file of {self.layout} is fitted by {function.__name__}, which has no option "
                f"{unknown[0]}"
            )
        return function(*arguments, rank, **settings)


def from_entries(rows: Array, columns: Array, values: Array) -> Data:
    """Return observed entries, whose rows and columns may be any numbers or names."""
    labels, positions = [], []
    for keys in (rows, columns):
        if keys.dtype.kind == "f" and np.all(keys % 1 == 0):
            keys = keys.astype(int)
        distinct, position = np.unique(keys, return_inverse=True)
        labels.append(distinct.tolist())
        positions.append(position)
    return Data(np.column_stack(positions), values, "entries", (labels[0], labels[1]))


def covariate_table(columns: dict[str, Array]) -> "pd.DataFrame | None":
    """Return covariates as numbers. Text gives an indicator for each level but the first."""
    if not columns:
        return None
    import pandas as pd

    return pd.get_dummies(pd.DataFrame(columns), prefix_sep="=", drop_first=True).astype(float)
