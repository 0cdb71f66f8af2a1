"""Read named arrays from the files of numpy and MATLAB."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from .. import checks
from ..checks import Array
from .damage import decoding
from .data import Data, Request, covariate_table, from_entries


class Variable(NamedTuple):
    """An array that is not read until its size has been checked.

    `kind` is "numbers", "text", or else a description of what cannot be read.
    """

    size: int
    kind: str
    read: Callable[[], Any]


Variables = dict[str, Variable]


def _is_vector(array: Array) -> bool:
    """MATLAB has only rows and columns."""
    return array.size == max(array.shape, default=0)


class _File(NamedTuple):
    """An open file. Its methods take the option that names an array, for their errors."""

    path: Path
    variables: Variables

    def _find(self, option: str, wanted: str) -> str:
        """Return the variable of that name, or the only one so named in a struct or other case."""
        if wanted in self.variables:
            return wanted
        ending = f".{wanted}"
        alike = [name for name in self.variables if f".{name}".lower().endswith(ending.lower())]
        found = [name for name in alike if f".{name}".endswith(ending)] or alike
        if len(found) == 1:
            return found[0]
        fault = f"several arrays {wanted!r}" if found else f"no array {wanted!r}"
        held = ", ".join(found or self.variables) or "nothing"
        raise ValueError(
            f"{self.path.name} has {fault}; it holds {held}. Choose one with {option}."
        )

    def array(self, option: str, wanted: str, allow_text: bool = False) -> Array:
        name = self._find(option, wanted)
        size, kind, read = self.variables[name]
        checks.within_limit(name, size)
        if kind != "numbers" and not (allow_text and kind == "text"):
            raise TypeError(f"{name} must hold numbers, not {kind}")
        with decoding(self.path, "readable"):
            return np.asarray(read())

    def vector(self, option: str, wanted: str, count: int | None = None) -> Array:
        array = self.array(option, wanted, allow_text=True)
        if not _is_vector(array) or count not in (None, array.size):
            length = "" if count is None else f" of {count} values"
            raise ValueError(f"{wanted} must be a vector{length}, but its shape is {array.shape}")
        if array.dtype.kind == "f":
            checks.numbers(wanted, array.ravel(), 1)
        return array.ravel()


def read_arrays(path: Path, request: Request) -> Data:
    """Return the data in a .npz or .mat file, with X as it is stored."""
    with (_npz if path.suffix.lower() == ".npz" else _mat)(path) as variables:
        file = _File(path, variables)
        data = _entries(file, *request.entries) if request.entries else _regression(file, request)
        count = len(data.y)
        data.covariates = covariate_table(_covariates(file, request.covariates, count))
        data.groups = file.vector("groups", request.groups, count) if request.groups else None
        data.weights = file.vector("weights", request.weights, count) if request.weights else None
    return data


def _entries(file: _File, rows: str, columns: str, values: str) -> Data:
    y = file.vector("entries", values)
    row, column = (file.vector("entries", name, len(y)) for name in (rows, columns))
    return from_entries(row, column, y)


def _regression(file: _File, request: Request) -> Data:
    X = file.array("x_name", request.x_name)
    ys = [file.array("y_name", name) for name in request.y_names]
    y = ys[0] if len(ys) == 1 else np.column_stack([each.ravel() for each in ys])
    if _is_vector(y):
        return Data(X, y.ravel())
    if X.ndim == y.ndim == 2 and len(X) == len(y) and request.shape is None:
        return Data(X, y, "responses")
    raise ValueError(
        f"{request.y_names[0]} must be a vector, or have a row for each row of a "
        f"matrix {request.x_name}, but their shapes are {y.shape} and {X.shape}"
    )


def _covariates(file: _File, names: list[str], count: int) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for name in names:
        array = file.array("covariates", name, allow_text=True)
        if array.ndim == 2 and len(array) == count and array.shape[1] > 1:
            columns |= {f"{name}_{k}": column for k, column in enumerate(array.T, 1)}
        else:
            columns[name] = file.vector("covariates", name, count)
    return columns


@contextmanager
def _npz(path: Path) -> Iterator[Variables]:
    npy, variables = np.lib.format, {}
    with decoding(path, "a .npz file"):
        archive = ZipFile(path)

    def read(member: str) -> Array:
        with archive.open(member) as file:
            return npy.read_array(file, allow_pickle=False)

    with archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with decoding(path, "a .npz file"), archive.open(member) as file:
                old = npy.read_magic(file) == (1, 0)
                header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                shape, _, dtype = header(file)
            kind = "text" if dtype.kind in "US" else "records or pickled objects"
            kind = "numbers" if dtype.kind in "biufc" else kind
            variable = Variable(prod(shape), kind, partial(read, member))
            variables[member.removesuffix(".npy")] = variable
        yield variables


@contextmanager
def _mat(path: Path) -> Iterator[Variables]:
    from scipy import io

    with decoding(path, "a MATLAB file"), path.open("rb") as file:
        is_hdf5 = io.matlab.matfile_version(file)[0] == 2
    if is_hdf5:
        import h5py

        with decoding(path, "a MATLAB file"):
            root = h5py.File(path)
        with root:
            with decoding(path, "a MATLAB file"):
                variables = dict(_hdf5_variables(root, ""))
            yield variables
        return
    # `whosmat` gives sizes without reading, but fails on objects such as strings. The format
    # itself then limits a variable to 2 GB.
    listing = []
    with decoding(path, "a MATLAB file"), suppress(TypeError):
        listing = io.whosmat(path)
    for name, shape, kind in listing:
        checks.within_limit(name, 0 if kind == "sparse" else prod(shape))
    # scipy calls every object "None", and warns of the repeated name.
    with decoding(path, "a MATLAB file"), warnings.catch_warnings(action="ignore"):
        content = io.loadmat(path)
    yield dict(_mat_variables({k: v for k, v in content.items() if not k.startswith("__")}, ""))


_UNREADABLE = "a MATLAB {}; save a numeric array, as from cat(3, …), table2array or findgroups"


def _mat_variables(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Variable]]:
    """Yield the arrays of a -v7 file. Field X of the struct s is named "s.X"."""
    for field, value in fields.items():
        name, size = prefix + field, prod(np.shape(value))
        if sparse.issparse(value):
            yield name, Variable(size, "numbers", value.toarray)
        elif type(value) is not np.ndarray:
            if field != "None":
                yield name, Variable(size, _UNREADABLE.format("object"), list)
        elif value.dtype.names and size == 1:
            yield from _mat_variables(dict(zip(value.dtype.names, value.item())), f"{name}.")
        elif value.dtype.kind in "biufcU":
            yield name, Variable(size, "text" if value.dtype.kind == "U" else "numbers", value.view)
        elif value.dtype == object and all(_is_word(cell) for cell in value.flat):
            yield name, Variable(size, "text", partial(np.concatenate, list(value.flat)))
        else:
            yield name, Variable(size, _UNREADABLE.format("cell or struct array"), list)


def _is_word(cell: Any) -> bool:
    return np.shape(cell) == (1,) and cell.dtype.kind == "U"


def _hdf5_variables(group: Any, prefix: str) -> Iterator[tuple[str, Variable]]:
    """Yield the arrays of a -v7.3 file, which is HDF5 with each array's axes reversed."""
    for field, node in group.items():
        if field.startswith("#"):
            continue
        name, kind = prefix + field, np.bytes_(node.attrs.get("MATLAB_class", "")).decode()
        if kind == "struct" and hasattr(node, "items"):
            yield from _hdf5_variables(node, f"{name}.")
        elif "MATLAB_sparse" in node.attrs:
            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            yield name, Variable(prod(shape), "numbers", partial(_hdf5_sparse, node, shape))
        elif "MATLAB_empty" in node.attrs:
            yield name, Variable(0, "an empty array", list)
        elif kind in ("double", "single", "logical") or kind.startswith(("int", "uint")):
            yield name, Variable(node.size, "numbers", partial(_hdf5_dense, node))
        else:
            yield name, Variable(0, _UNREADABLE.format(kind or "object"), list)


def _hdf5_dense(node: Any) -> Array:
    array = node[()].T
    return array["real"] + 1j * array["imag"] if array.dtype.names else array


def _hdf5_sparse(node: Any, shape: tuple[int, int]) -> Array:
    matrix = sparse.csc_array((_hdf5_dense(node["data"]), node["ir"][()], node["jc"][()]), shape)
    matrix.check_format()
    return matrix.toarray()
