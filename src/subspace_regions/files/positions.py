"""Read an entry's row and column from its name, such as ``X_2_5`` or ``ch3_t-100``."""

import re
from collections import defaultdict

import numpy as np

from ..checks import Array

#: Each column's name, with its match.
Entries = dict[str, re.Match[str]]

_PATTERNS = [
    re.compile(
        rf"(?P<row_prefix>\D*?)(?P<row_sign>[-+]?)(?P<row>{number})"
        rf"(?P<column_prefix>\D+?)(?P<column_sign>[-+]?)(?P<column>{number})(?P<suffix>\D*)"
    )
    # "ch1_t0.5" holds two decimal numbers, and "X1.2" two whole ones.
    for number in (r"\d+(?:\.\d+)?(?!\.?\d)", r"\d+")
]
_WORDS = ("row_prefix", "column_prefix", "suffix")


def entry_names(names: list[str]) -> Entries:
    """Return the largest family of names that differ only in their two numbers."""
    families: dict[tuple[str, ...], Entries] = defaultdict(dict)
    for name in names:
        plain = name.replace("\u2212", "-").lower()
        if match := _PATTERNS[0].fullmatch(plain) or _PATTERNS[1].fullmatch(plain):
            families[match.group(*_WORDS)][name] = match
    return max(families.values(), key=len, default={})


def _coordinates(matches: list[re.Match[str]], side: str) -> Array:
    """Return the number of each name's "row" or "column", with its sign."""
    sizes = np.array([float(match[side]) for match in matches])
    hyphens = np.array([match[f"{side}_sign"] == "-" for match in matches])
    # A hyphen after a letter in every name may just be a joint, as in "sub-1_run-2". It is a
    # sign if the file counts down, as in "t-100, t-50", and that keeps the file's order too.
    if hyphens.all() and matches[0][f"{side}_prefix"][-1:].isalpha():
        on_both_sides = all(match["row_sign"] == match["column_sign"] for match in matches)
        if sizes[0] <= sizes[-1] or on_both_sides:
            hyphens[:] = False
    numbers = np.where(hyphens, -sizes, sizes)
    return numbers.astype(int) if np.all(numbers % 1 == 0) else numbers


def arrange(entries: Entries) -> tuple[list[str], Array, Array]:
    """Return the names in the matrix's order, row by row, and its rows' and columns' numbers."""
    matches = list(entries.values())
    rows, i = np.unique(_coordinates(matches, "row"), return_inverse=True)
    columns, j = np.unique(_coordinates(matches, "column"), return_inverse=True)
    position = i * len(columns) + j
    if not len(set(position)) == len(entries) == len(rows) * len(columns):
        times = np.bincount(position, minlength=len(rows) * len(columns))
        wrong = np.argmax(times != 1)
        raise ValueError(
            f"the column names span {len(rows)} rows and {len(columns)} columns of a matrix, but "
            f"do not name each entry exactly once: row {rows[wrong // len(columns)]}, column "
            f"{columns[wrong % len(columns)]} is named {times[wrong]} times"
        )
    names = list(entries)
    return [names[k] for k in np.argsort(position)], rows, columns
