"""Validation of arguments. Every error names the argument and the cause."""

from collections import Counter
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

#: The most numbers that one array may hold: 4 GB in double precision.
MAX_ENTRIES = 500_000_000


class ConvergenceWarning(UserWarning):
    """A solver stopped before it reached its tolerance."""


class LackOfFitWarning(UserWarning):
    """The data show more than the fitted model can explain."""


class NotIdentifiedError(ValueError):
    """No amount of precision in these measurements would determine the subspaces."""


def within_limit(name: str, entries: int) -> None:
    """Refuse an array of more than `MAX_ENTRIES` numbers, before it is allocated."""
    if entries > MAX_ENTRIES:
        raise ValueError(f"{name} would hold {entries:,} numbers; the limit is {MAX_ENTRIES:,}")


def numbers(name: str, values: ArrayLike, ndim: int, *, allow_complex: bool = False) -> Array:
    """Return finite, C-ordered doubles, without a copy where none is needed."""
    return sized(name, values, ndim, allow_complex=allow_complex)[0]


def sized(name: str, values: ArrayLike, ndim: int, *, allow_complex: bool) -> tuple[Array, float]:
    """Return those `numbers` and their root mean square, which is what shows them to be finite."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked (missing) values; drop or fill those measurements")
    try:
        array = np.asarray(values)
        within_limit(name, array.size)
        if array.dtype.kind not in "biufcO":
            raise TypeError(f"{name} must hold numbers, not {array.dtype}")
        array = np.asarray(array, complex if array.dtype.kind == "c" else float, order="C")
    except ValueError as error:
        raise ValueError(f"{name} is not a usable array of numbers: {error}") from None
    if array.dtype.kind == "c" and not allow_complex:
        raise TypeError(f"{name} must be real, but it is complex")
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), but its shape is {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if not np.isfinite(squares := np.vdot(array, array).real):
        bad = np.argwhere(~np.isfinite(array))
        if len(bad) == 0:
            raise ValueError(f"{name} is too large to square in double precision; rescale it")
        cause = "NaN" if np.isnan(array[tuple(bad[0])]) else "an infinite value"
        raise ValueError(f"{name} must be finite, but holds {cause} at index {bad[0].tolist()}")
    return array, float(np.sqrt(squares / array.size))


def response(y: ArrayLike, count: int, name: str = "y") -> Array:
    """Return one real number for each of `count` measurements. A column vector will do."""
    column = getattr(y, "ndim", None) == 2 or (
        isinstance(y, list | tuple) and len(y) > 0 and np.ndim(y[0]) == 1
    )
    vector = numbers(name, y, 2 if column else 1)
    if vector.size != len(vector):
        raise ValueError(f"{name} must be a vector or a column, but its shape is {vector.shape}")
    if len(vector) != count:
        raise ValueError(
            f"{name} has {len(vector)} values, but the design has {count} measurements "
            "along its first axis"
        )
    return vector.ravel()


def columns(name: str, values: Any, count: int) -> tuple[Array, tuple[str, ...]]:
    """Return a table with `count` rows, and its columns' names. A vector is one column."""
    names = getattr(values, "columns", [values.name] if getattr(values, "name", None) else None)
    table = numbers(name, values, 1 if np.ndim(values) == 1 else 2)
    if len(table) != count:
        raise ValueError(f"{name} has {len(table)} rows, but there are {count} measurements")
    table = table.reshape(count, -1)
    return table, tuple(map(str, range(table.shape[1]) if names is None else names))


def matched(name: str, values: Any, names: Iterable[Any]) -> Array:
    """Return a table with the columns of a fit. A DataFrame's are put in that order by name."""
    (table, given), wanted = columns(name, values, len(values)), list(map(str, names))
    if len(given) != len(wanted):
        raise ValueError(f"{name} has {len(given)} columns, but the fit had {len(wanted)}")
    numbered = tuple(map(str, range(len(given))))
    if numbered in (given, tuple(wanted)) or list(given) == wanted:
        return table
    if absent := [column for column in wanted if column not in given]:
        raise ValueError(f"{name} lacks the column {absent[0]!r}, which the fit had")
    return table[:, [given.index(column) for column in wanted]]


def integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return a whole number between `low` and `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < low or (high is not None and int(value) > high):
        allowed = f"at least {low}" if high is None else f"between {low} and {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return int(value)


def n_jobs(value: Any, low: int) -> int:
    """Return a number of processes, or a negative number from `low` up, as joblib reads it."""
    if integer("n_jobs", value, low) == 0:
        raise ValueError("n_jobs must be a number of processes, or -1 for all cores, not 0")
    return int(value)


def positive(name: str, value: Any) -> float:
    """Return a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return float(value)


def level(value: Any) -> float:
    """Return a confidence level."""
    if isinstance(value, Real) and not 0 < float(value) < 1:
        raise ValueError(f"level must lie strictly between 0 and 1, such as 0.95, not {value}")
    return positive("level", value)


def flag(name: str, value: Any) -> bool:
    """Return True or False. The string "false" would be truthy, so it is refused."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def repeated(names: Iterable[str]) -> list[str]:
    """Return the names that occur more than once, in their order."""
    return [name for name, count in Counter(names).items() if count > 1]


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return one of the named options."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value
