"""Read a notebook's parameters as papermill passes them, and stop at an impossible one."""

import ast
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from .. import checks, theory
from ..applications.count_tables import MAX_QUBITS
from ..files.writing import check_destination
from ..model.families import FAMILIES
from ..model.manifold import Manifold
from ..plots import use_style
from ..simulation.applications import Tomography
from .display import Table, table


def _literal(name: str, value: Any) -> Any:
    """Undo papermill's habit of passing lists, "false" and "1e-3" as text."""
    if isinstance(value, list | tuple):
        return [_literal(name, entry) for entry in value]
    if not isinstance(value, str):
        return value
    words = {"true": True, "false": False, "none": None, "null": None}
    try:
        return words[value.lower()] if value.lower() in words else ast.literal_eval(value.strip())
    except (ValueError, SyntaxError):
        raise ValueError(f"{name} must be a number, a list, true or false, not {value!r}") from None


def _whole(name: str, value: Any, low: int, high: int | None = None) -> int:
    whole = isinstance(value, float) and value.is_integer()
    return checks.integer(name, int(value) if whole else value, low, high)


def _sizes(name: str, values: Any) -> list[float]:
    sizes = [checks.positive(name, value) for value in np.atleast_1d(values).tolist()]
    checks.integer(f"the length of {name}", len(sizes), 1)
    return sorted(sizes, reverse=True)


def _share(name: str, value: Any) -> float:
    if value != 0 and checks.positive(name, value) >= 1:
        raise ValueError(f"{name} must be a share from 0 to below 1, not {value}")
    return float(value)


def _amplitudes(name: str, values: Any) -> Any:
    checks.numbers(f"{name}, a list of amplitudes,", values, 1, allow_complex=True)
    return values


def _file(name: str, value: Any) -> str:
    if not Path(value).is_file():
        raise FileNotFoundError(f"{name}: there is no file {value} (seen from {Path.cwd()})")
    return str(value)


def _destination(_: str, value: Any) -> str:
    """Return a name that is not taken. Stopping instead would cost the last run's report."""
    path = free = Path(value)
    check_destination(path, overwrite=True)
    number = 1
    while free.exists():
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return str(free)


def _columns(name: str, value: Any) -> Any:
    """Read the names of a file's columns. Papermill passes "[age, sex]" as text."""
    if not (isinstance(value, str) and value.startswith("[")):
        return value
    try:
        return yaml.load(value, yaml.BaseLoader)  # this loader leaves every item as text
    except yaml.YAMLError:
        raise ValueError(f"{name} must be a name or a list like [a, b], not {value!r}") from None


#: The whole-number parameters, each with the least value at which its chapters run.
_LEAST = {"m": 3, "m1": 3, "m2": 3, "rank": 1, "n": 4, "N": 4, "shots": 1, "side": 4, "seed": 0}
_LEAST |= {"replications": 20, "group_size": 2, "n_jobs": -1, "sample_axis": -3}
#: The check of each parameter that is read as a Python literal first.
_NUMERIC: dict[str, Callable[[str, Any], Any]] = {
    **{name: partial(_whole, low=low) for name, low in _LEAST.items()},
    "qubits": partial(_whole, low=2, high=MAX_QUBITS),
    "sigma": checks.positive,
    "level": lambda _, value: checks.level(value),
    "background": _share,
    "correlation": _share,
    "singular_values": _sizes,
    "weights": _sizes,
    "shape": lambda _, value: value,
    "target": _amplitudes,
    "file_shots": partial(_whole, low=1),
    **dict.fromkeys(("reverse_bits", "is_complex", "intercept"), checks.flag),
}
#: The check of each parameter that stays text. One that is in neither table is any text.
_TEXT: dict[str, Callable[[str, Any], Any]] = {
    "out": _destination,
    "data_file": _file,
    "counts_file": _file,
    "noise": partial(checks.choice, options=("gaussian", "poisson")),
    "family": partial(checks.choice, options=FAMILIES),
}


def _checked(name: str, value: Any, optional: bool) -> Any:
    value = _literal(name, value) if name in _NUMERIC else value
    if value is None and optional:
        return None
    check = _NUMERIC.get(name) or _TEXT.get(name)
    return check(name, value) if check else str(value)


def _injected(namespace: dict[str, Any]) -> list[str]:
    """Return the names that papermill has set, which it does in a cell of its own."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    return re.findall(r"^(\w+) = ", "\n".join(cells), re.MULTILINE)


def _reconcile(values: dict[str, Any], injected: list[str]) -> None:
    """Check the parameters against each other, and fill in `rank` and `singular_values`."""
    if "n_jobs" in values:
        checks.n_jobs(values["n_jobs"], _LEAST["n_jobs"])
    if "weights" in values:
        Tomography(values["qubits"], values["weights"], values["shots"])  # checks them together
    if "singular_values" not in values:
        return
    sizes = values["singular_values"] or theory.paper_spectrum(values["rank"]).tolist()
    if "rank" in injected and values["rank"] != len(sizes):
        raise ValueError(f"rank is {values['rank']}, but there are {len(sizes)} singular_values")
    m1, m2, rank = values["m1"], values["m2"], len(sizes)
    if rank >= min(m1, m2):
        raise ValueError(f"rank must be below min(m1, m2) = {min(m1, m2)}, not {rank}")
    if values.get("n", np.inf) <= (p := Manifold(m1, m2).dimension(rank)):
        raise ValueError(f"n must exceed the matrix's {p} parameters, but it is {values['n']}")
    values.update(rank=rank, singular_values=sizes)


def begin(namespace: dict[str, Any], names: str, optional: str = "", columns: str = "") -> Table:
    """Check the named parameters in a notebook's ``globals()``, convert them there, and show them.

    Those in `optional` may be None. If `singular_values` is None it becomes the paper's
    2^r, …, 2; otherwise it sets `rank`. Those in `columns` name columns of a data file, or are
    None. The book's plotting style is switched on.
    """
    plain, injected = [*names.split(), *optional.split()], _injected(namespace)
    known = [*plain, *columns.split()]
    if unknown := [name for name in injected if name not in known]:
        raise ValueError(f"this chapter has no parameter {unknown[0]!r}; use {', '.join(known)}")
    may_be_none = [*optional.split(), "singular_values"]
    values = {name: _checked(name, namespace[name], name in may_be_none) for name in plain}
    _reconcile(values, injected)
    values |= {name: _columns(name, namespace[name]) for name in columns.split()}
    namespace.update(values)
    use_style()
    shown = ", ".join(f"{name} = {value!r}" for name, value in values.items())
    return table([{"Parameters in effect": shown}])
