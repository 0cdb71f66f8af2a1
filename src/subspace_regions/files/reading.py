"""Read measurements from a file of arrays or a table, or counts from JSON."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..checks import Array
from .arrays import read_arrays
from .data import Data, Request

ARRAYS = (".npz", ".mat")
TABLES = (".csv", ".tsv", ".txt", ".dat", ".xlsx")
Names = str | Sequence[str] | None


def load(
    path: str | Path,
    *,
    x_name: str = "X",
    y_name: str | Sequence[str] = "y",
    entries: Sequence[str] | None = None,
    covariates: Names = None,
    groups: str | None = None,
    weights: str | None = None,
    ignore: Names = None,
    sample_axis: int | None = None,
    shape: Sequence[int] | None = None,
    order: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Data:
    """Read a data file. Where it is ambiguous, ask for an option. Warn of what is left out.

    Args:
        path: A ``.npz`` or ``.mat`` file of arrays, or a ``.csv``, ``.tsv``, ``.txt``, ``.dat``
            or ``.xlsx`` table with one row for each measurement.
        x_name: The array that holds the design.
        y_name: The array or column that holds the responses. Several columns, as a list or a
            pattern such as "gene*", are several responses.
        entries: The three columns or arrays that hold observed entries' rows, columns and values.
        covariates: The columns or arrays to adjust for.
        groups: The column or array whose equal values mark dependent measurements.
        weights: The column or array of precision weights.
        ignore: Columns to leave out.
        sample_axis: The axis of X that counts measurements. It is needed only if several
            axes are as long as y.
        shape: (m1, m2), if the matrices are flattened and no column names such as ``X_2_5``
            give their positions.
        order: How they were flattened: by "rows" (numpy) or by "columns" (MATLAB, R).
        delimiter: A table's field separator, if it is not a comma, semicolon, tab, bar or space.
        decimal: A table's decimal mark, "." or ",", if its numbers could be read both ways.
        sheet: A workbook's sheet, if several hold data.

    Returns:
        The `Data`, which unpacks as ``X, y``, and whose ``fit()`` passes on the labels, the
        covariates, the groups and the weights.

    Raises:
        FileNotFoundError: If there is no such file.
        ValueError: If the file is damaged or ambiguous, lacks a value, or holds an array of more
            than 500 million numbers or a table of more than 1 GB.
        TypeError: If an array does not hold numbers. Pickled objects are never loaded.

    >>> import subspace_regions as sr
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "data.csv")
    >>> _ = path.write_text("y,age,ch1_t-50,ch1_t0,ch2_t-50,ch2_t0\\n1.5,61,0.3,-1.1,0.8,0.1")
    >>> X, y = data = sr.load(path, covariates="age")
    >>> X.shape, data.labels, data.covariates.age.tolist()
    ((1, 2, 2), ([1, 2], [-50, 0]), [61.0])
    """
    path = Path(path)
    kind = checks.choice("the file's ending", path.suffix.lower(), ARRAYS + TABLES)
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    if shape is not None:
        if np.shape(shape) != (2,):
            raise ValueError(f"shape must be two numbers, not {shape!r}")
        shape = [checks.integer("shape", m, 1) for m in shape]
    request = Request(
        x_name=x_name,
        y_names=_names("y_name", y_name) or ["y"],
        entries=_names("entries", entries, 3),
        covariates=_names("covariates", covariates),
        groups=None if groups is None else _names("groups", groups, 1)[0],
        weights=None if weights is None else _names("weights", weights, 1)[0],
        ignore=_names("ignore", ignore),
        shape=shape,
    )
    if kind in ARRAYS:
        data = read_arrays(path, request)
    else:
        from .tables import read_table  # polars is slow to import

        data = read_table(path, request, delimiter, decimal, sheet)
        sample_axis = 0
    if data.layout == "matrices":
        X = _matrices(_samples_first(data.X, len(data.y), sample_axis), shape, order)
        data.X = checks.numbers(x_name, X, 3, allow_complex=True)
    elif data.layout == "responses":
        data.X = checks.numbers(x_name, data.X, 2)
    data.y = checks.numbers(request.y_names[0], data.y, data.y.ndim)
    if len(data.y) != len(data.X):
        raise ValueError(f"y has {len(data.y)} values, but X has {len(data.X)} along sample_axis")
    for note in data.notes:
        warnings.warn(note, stacklevel=2)
    return data


def _names(option: str, value: Any, count: int | None = None) -> list[str]:
    """Return the names in an option. A column of a table without a header has a number."""
    if value is None:
        return []
    names = [value] if isinstance(value, str | int) else list(value)
    if not all(isinstance(name, str | int) for name in names):
        raise TypeError(f"{option} must give names of columns or arrays in the file, not values")
    if count not in (None, len(names)):
        raise ValueError(f"{option} must give {count} name(s), not {len(names)}")
    return list(map(str, names))


def load_counts(path: str | Path) -> dict[str, dict[str, int]]:
    """Return the counts for `fit_counts` from a JSON file such as ``{"XZ": {"01": 12}}``.

    Returns:
        For each setting, the count of each outcome.

    Raises:
        ValueError: If the file is not JSON, or repeats a key.

    >>> import subspace_regions as sr
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "counts.json")
    >>> _ = path.write_text('{"Z": {"0": 48, "1": 52}}')
    >>> sr.load_counts(path)
    {'Z': {'0': 48, '1': 52}}
    """

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if twice := checks.repeated(key for key, _ in pairs):
            raise ValueError(f"the key {twice[0]!r} appears twice; add its counts together")
        return dict(pairs)

    try:
        return json.loads(Path(path).read_bytes(), object_pairs_hook=without_repeats)
    except ValueError as error:
        raise ValueError(f"{Path(path).name} is not usable JSON: {error}") from None


def _samples_first(X: Array, count: int, axis: int | None) -> Array:
    if X.ndim not in (2, 3):
        raise ValueError(f"X must have 3 axes, or 2 if it is flattened, but its shape is {X.shape}")
    if axis is None:
        matches = [axis for axis, length in enumerate(X.shape) if length == count]
        if not matches:
            raise ValueError(f"no axis of X, of shape {X.shape}, matches the {count} values of y")
        if len(matches) > 1:
            raise ValueError(
                f"axes {matches} of X, of shape {X.shape}, all match the {count} values of y. "
                "Say which counts measurements with sample_axis (MATLAB users: usually -1)."
            )
        axis = matches[0]
    return np.moveaxis(X, checks.integer("sample_axis", axis, -X.ndim, X.ndim - 1), 0)


def _matrices(X: Array, shape: Sequence[int] | None, order: str | None) -> Array:
    if X.ndim == 3:
        if shape is not None and tuple(shape) != X.shape[1:]:
            raise ValueError(f"shape is {tuple(shape)}, but the file's matrices are {X.shape[1:]}")
        return X
    if shape is None:
        raise ValueError(
            f"each measurement is a flat list of {X.shape[1]} numbers. Give the matrices' shape, "
            "as two numbers, and their order ('rows' from numpy, 'columns' from MATLAB or R)."
        )
    m1, m2 = shape
    if m1 * m2 != X.shape[1]:
        advice = ". Name a table's other columns in covariates, groups, weights or ignore."
        raise ValueError(
            f"shape {m1} × {m2} needs {m1 * m2} numbers a row, not {X.shape[1]}"
            + (advice if X.shape[1] > m1 * m2 else "")
        )
    if order is None:
        raise ValueError(
            "the file does not say how its matrices were flattened. Give the order: 'rows' "
            "(numpy) or 'columns' (MATLAB, R)."
        )
    by_rows = checks.choice("order", order, ("rows", "columns")) == "rows"
    return X.reshape(-1, m1, m2) if by_rows else X.reshape(-1, m2, m1).mT
