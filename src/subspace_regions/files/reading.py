"""Read a design and its responses from a .npz, .mat or CSV file, or counts from JSON."""

import json
import zipfile
import zlib
from collections.abc import Collection, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..checks import Array


def load(
    path: str | Path,
    *,
    x_name: str = "X",
    y_name: str = "y",
    sample_axis: int | None = None,
    shape: Sequence[int] | None = None,
    order: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
) -> tuple[Array, Array]:
    """Return (X, y), with X of shape (N, m1, m2). Where a file is ambiguous, ask for an option.

    Args:
        path: A ``.npz`` or ``.mat`` file that holds two arrays, or a ``.csv``, ``.tsv`` or
            ``.txt`` table with a header and one row for each measurement.
        x_name: The array that holds the design.
        y_name: The array or column that holds the responses.
        sample_axis: The axis of X that counts measurements. It is needed only if several
            axes are as long as y.
        shape: (m1, m2), if the matrices are flattened and no column names such as ``X_2_5``
            give their positions.
        order: How they were flattened: by "rows" (numpy) or by "columns" (MATLAB, R).
        delimiter: A table's field separator, if it is not a comma, semicolon or tab.
        decimal: A table's decimal mark, "." or ",", if its numbers could be read both ways.

    An array of more than 500 million numbers, or a table of more than 1 GB, is refused before
    it is read. Pickled objects are never loaded.
    """
    path = Path(path)
    kind = checks.choice(
        "the file's ending", path.suffix.lower(), (".npz", ".mat", ".csv", ".tsv", ".txt")
    )
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    if kind in (".npz", ".mat"):
        X, y = (_read_npz if kind == ".npz" else _read_mat)(path, (x_name, y_name))
    else:
        from .tables import read_table

        X, y = read_table(path, y_name, delimiter, decimal)
        sample_axis = sample_axis or 0
    if y.size != max(y.shape, default=0):
        raise ValueError(f"{y_name} must be a vector, but its shape is {y.shape}")
    X = _matrices(_samples_first(X, y.size, sample_axis), shape, order)
    return checks.numbers(x_name, X, 3, allow_complex=True), checks.response(y.ravel(), len(X))


def load_counts(path: str | Path) -> dict[str, dict[str, int]]:
    """Return the counts for `fit_counts` from a JSON file such as ``{"XZ": {"01": 12}}``."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if twice := checks.repeated(key for key, _ in pairs):
            raise ValueError(f"the key {twice[0]!r} appears twice; add its counts together")
        return dict(pairs)

    try:
        return json.loads(Path(path).read_bytes(), object_pairs_hook=without_repeats)
    except ValueError as error:
        raise ValueError(f"{Path(path).name} is not usable JSON: {error}") from None


def _require(names: Sequence[str], found: Collection[str], path: Path) -> None:
    for name, option in zip(names, ("x_name", "y_name")):
        if name not in found:
            raise ValueError(
                f"{path.name} has no array {name!r}; it holds {', '.join(found) or 'nothing'}. "
                f"Choose one with {option}."
            )


def _read_npz(path: Path, names: Sequence[str]) -> list[Array]:
    npy = np.lib.format
    try:
        with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
            _require(names, arrays.files, path)
            for name in names:
                with archive.open(f"{name}.npy") as member:
                    old = npy.read_magic(member) == (1, 0)
                    read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                    shape, _, dtype = read(member)
                checks.within_limit(name, prod(shape))
                if dtype.kind not in "biufc":
                    raise TypeError(f"{name} must hold numbers, not text or pickled objects")
            return [arrays[name] for name in names]
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path.name} is damaged, or is not a .npz file: {error}") from None


def _read_mat(path: Path, names: Sequence[str]) -> list[Array]:
    from scipy import io, sparse

    try:
        listing = {name: (shape, kind) for name, shape, kind in io.whosmat(path)}
    except NotImplementedError:
        raise ValueError(f"{path.name} is in MATLAB's -v7.3 format; save it with -v7") from None
    except (io.matlab.MatReadError, ValueError, IndexError, OSError, zlib.error) as error:
        raise ValueError(f"{path.name} is damaged, or is not a MATLAB file: {error}") from None
    _require(names, listing, path)
    for name in names:
        shape, kind = listing[name]
        checks.within_limit(name, prod(shape))
        if kind in ("cell", "struct", "char", "object", "opaque", "function"):
            raise TypeError(f"{name} is a MATLAB {kind}; save a numeric array, as from cat(3, …)")
    try:
        arrays = io.loadmat(path, variable_names=names)
    except (OSError, zlib.error) as error:
        raise ValueError(f"{path.name} is damaged or cut short: {error}") from None
    return [a.toarray() if sparse.issparse(a) else a for a in map(arrays.get, names)]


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
    if shape is None or np.shape(shape) != (2,):
        raise ValueError(
            f"each measurement is a flat list of {X.shape[1]} numbers. Give the matrices' shape, "
            "as two numbers, and their order ('rows' from numpy, 'columns' from MATLAB or R)."
        )
    m1, m2 = (checks.integer("shape", m, 1) for m in shape)
    if m1 * m2 != X.shape[1]:
        raise ValueError(f"shape {m1} × {m2} needs {m1 * m2} numbers a row, not {X.shape[1]}")
    if order is None:
        raise ValueError(
            "the file does not say how its matrices were flattened. Give the order: 'rows' "
            "(numpy) or 'columns' (MATLAB, R)."
        )
    by_rows = checks.choice("order", order, ("rows", "columns")) == "rows"
    return X.reshape(-1, m1, m2) if by_rows else X.reshape(-1, m2, m1).mT
