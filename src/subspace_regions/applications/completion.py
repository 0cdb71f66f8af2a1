"""Matrix completion: the subspaces of a matrix of which some entries are seen, with noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import checks
from ..checks import Array, NotIdentifiedError
from ..designs import RankOneDesign, StoredDesign
from ..designs.entries import EntryDesign
from ..designs.rank_one import LARGEST_EXPLICIT
from ..estimators.identification import at_fault
from ..estimators.options import RowOptions, checked_family, checked_labels, checked_rank, reported
from ..estimators.refit import refit
from ..estimators.setting import Sample
from ..model.families import FAMILIES
from ..model.manifold import Manifold
from ..results import Fit

#: Up to this many numbers for each component, J is held, which makes the leverages exact.
LARGEST_HELD = 200_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EntriesFit(Fit):
    """A `Fit` from observed entries. Its `matrix` is formed only when it is asked for."""

    def predict(self, X: Any, covariates: ArrayLike | None = None) -> Array:
        """Fill in the entries at ``X = (rows, columns)``.

        Rows and columns are given by the fit's `labels` or, if it has none, by positions from 0.

        Returns:
            The mean of each entry.

        Raises:
            ValueError: If M has no such row or column.
        """
        if not isinstance(X, tuple) or len(X) != 2 or np.shape(X[0]) != np.shape(X[1]):
            raise ValueError("predict takes a pair (rows, columns) of equal length")
        row, column = (self._positions(side, np.atleast_1d(keys)) for side, keys in enumerate(X))
        signal = np.vecdot(self.U[row] * self.values, self.V[column])
        return FAMILIES[self.family].mean(self._offset(covariates, len(signal)) + signal)

    def _positions(self, side: int, keys: Array) -> Array:
        import pandas as pd

        known = pd.Index(self.labels[side]) if self.labels else pd.RangeIndex(self.shape[side])
        positions = known.get_indexer(keys)
        if positions.min(initial=0) < 0:
            raise ValueError(
                f"M has no {('row', 'column')[side]} {keys.tolist()[positions.argmin()]!r}"
            )
        return positions


def _positions(name: str, keys: Any, count: int) -> tuple[Array, int, Any]:
    """Return each entry's position on one side, that side's size, and its names if it has any."""
    keys = np.asarray(keys)
    if keys.shape != (count,):
        raise ValueError(
            f"{name} must have one item for each of {count} values, not shape {keys.shape}"
        )
    if keys.dtype.kind in "iuf":
        if not (keys.min() >= 0 and (keys.dtype.kind != "f" or np.all(keys % 1 == 0))):
            raise ValueError(f"{name} must be names, or whole numbers from 0 up")
        if keys.max() >= count:
            raise NotIdentifiedError(
                f"{name} run up to {keys.max():.0f}, so most are never observed. Numbers are "
                "positions counted from 0; pass identifiers as text."
            )
        return keys.astype(np.intp), int(keys.max()) + 1, None
    import pandas as pd

    positions, names = pd.factorize(keys, sort=True)
    if positions.min() < 0:
        raise ValueError(f"{name} has a missing value at index {positions.argmin()}")
    return positions, len(names), names


def _observed(entries: Any) -> tuple[EntryDesign, Array, tuple[Any, Any]]:
    """Return the design, the values and the labels, from any of the three layouts."""
    if isinstance(entries, tuple):
        if len(entries) != 3:
            raise ValueError("a tuple of entries must be (rows, columns, values)")
        values = checks.numbers("values", entries[2], 1)
        row, m1, rows = _positions("rows", entries[0], len(values))
        column, m2, columns = _positions("columns", entries[1], len(values))
        return EntryDesign(row, column, (m1, m2)), values, (rows, columns)
    if sparse.issparse(entries):
        stored = entries.tocoo()
        values = checks.numbers("the stored entries", stored.data, 1)
        return EntryDesign(stored.row, stored.col, stored.shape), values, (None, None)
    if hasattr(entries, "columns"):
        table, labels = entries.to_numpy(float, na_value=np.nan), (entries.index, entries.columns)
    else:
        table, labels = np.ma.filled(np.ma.asarray(entries, float), np.nan), (None, None)
    if table.ndim != 2:
        raise ValueError(f"a table of entries must have 2 dimensions, not shape {table.shape}")
    row, column = np.nonzero(~np.isnan(table))
    values = checks.numbers("the observed entries", table[row, column], 1)
    return EntryDesign(row, column, table.shape), values, labels


def _require_connected(sample: Sample, design: EntryDesign) -> None:
    """Raise unless chains of observed entries link every row and column to all the others."""
    count, m1, m2 = design.shape
    if thin := design.obstacle(1):
        raise NotIdentifiedError(
            f"the entries cannot identify {at_fault(sample, *thin[:2], 'it is never observed')}. "
            "Leave it out; if your numbers count from 1, subtract 1."
        )
    # The graph has a node for each row and each column, and an edge for each entry.
    edges = design.row, m1 + design.column
    links = sparse.coo_array((np.ones(count, bool), edges), shape=(m1 + m2, m1 + m2))
    parts, part = sparse.csgraph.connected_components(links, directed=False)
    if parts > 1:
        rows = np.flatnonzero(part[:m1] == np.bincount(part).argmin())
        raise NotIdentifiedError(
            f"the entries fall into {parts} blocks whose relative size nothing fixes; see "
            f"{at_fault(sample, 'row', rows, 'no column is shared with the other rows')}. Fit each "
            "block by itself."
        )


def fit_entries(
    entries: Any,
    rank: int | None = None,
    seed: int = 0,
    *,
    intercept: bool = False,
    covariates: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    family: str = "gaussian",
    labels: tuple[Any, Any] | None = None,
) -> EntriesFit:
    """Estimate the singular subspaces of a matrix from some of its entries, seen with noise.

    Time and memory grow with the number of entries, and not with the size of the matrix. Which
    entries are seen must not depend on their noise. The options are those of `fit`, with one item
    for each observed entry; a table's entries are taken row by row.

    Args:
        entries: A tuple (rows, columns, values), where rows and columns are names or positions
            from 0, and an entry may be seen more than once. Or a scipy sparse array, whose stored
            entries are the observed ones. Or a table with NaN where nothing is seen.
        rank: The rank of the fit, or None to choose it from the data.
        seed: Seeds the rank tests and restarts.
        intercept: Whether to fit a constant apart from M. By default M holds the whole table.

    Returns:
        A `Fit`, whose ``predict((rows, columns))`` fills in entries.

    Raises:
        NotIdentifiedError: If a row or column is seen too little, or the entries fall into blocks.

    >>> import numpy as np
    >>> import subspace_regions as sr
    >>> table = np.outer([1.0, 2, 3, 4], [1, 2, 3, 4])
    >>> table[3, 3] = np.nan
    >>> sr.fit_entries(table, rank=1).predict(([3], [3])).round(3)
    array([16.])
    """
    seen, y, names = _observed(entries)
    options = RowOptions.checked(len(y), covariates, groups, weights)
    _, m1, m2 = seen.shape
    seen = EntryDesign(seen.row[options.kept], seen.column[options.kept], (m1, m2))
    y = y[options.kept]
    design: StoredDesign = seen
    if len(y) * (m1 + m2) <= LARGEST_HELD and m1 + m2 <= LARGEST_EXPLICIT:
        design = RankOneDesign(np.eye(m1)[seen.row], np.eye(m2)[seen.column])
    sample = Sample(
        design,
        y,
        Manifold(m1, m2),
        checked_family(family, y),
        checks.flag("intercept", intercept),
        in_sequence=False,
        labels=checked_labels(names if labels is None else labels, (m1, m2)),
        **options.keywords(),
    )
    _require_connected(sample, seen)
    result = refit(sample, checked_rank(rank, (m1, m2)), checks.integer("seed", seed, 0))
    return reported(EntriesFit(**vars(result)))
