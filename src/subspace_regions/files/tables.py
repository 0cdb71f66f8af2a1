"""Read a table of measurements as a spreadsheet saves it."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from .. import checks
from ..checks import Array

#: A table of this size holds at most `checks.MAX_ENTRIES` numbers.
MAX_BYTES = 2 * checks.MAX_ENTRIES
_POSITION = re.compile(r"(\D*)(\d+)\D+(\d+)\D*")


def read_table(
    path: Path, y_name: str, delimiter: str | None, decimal: str | None
) -> tuple[Array, Array]:
    """Return (X, y). X stays flat unless the column names give each entry's row and column."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"{path.name} has {size:,} bytes; the limit is {MAX_BYTES:,}. Use .npz.")
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\u2212", "-")
    if "\0" in text:
        raise ValueError(f"{path.name} is UTF-16 or binary, not plain text; save it as CSV UTF-8")
    header, _, body = re.sub(r'\A\s*("?sep=."?\n)?', "", text).partition("\n")
    names, delimiter = _names(header, y_name, delimiter)
    decimal = checks.choice("decimal", decimal or _decimal_mark(body, delimiter), (".", ","))
    try:
        table = pd.read_csv(
            io.StringIO(body),
            sep=delimiter,
            decimal=decimal,
            header=None,
            skipinitialspace=True,
            low_memory=False,
        ).dropna(how="all")
    except (pd.errors.EmptyDataError, pd.errors.ParserError) as error:
        raise ValueError(f"{path.name} has no rows, or rows of unequal length: {error}") from None

    used = _used_columns(table, names)
    numbers = np.column_stack([_column(table[j], names[j], decimal) for j in used])
    names = [names[j] for j in used]
    response = names.index(y_name)
    del names[response]
    return _arranged(np.delete(numbers, response, axis=1), names), numbers[:, response]


def _names(header: str, y_name: str, delimiter: str | None) -> tuple[list[str], str]:
    for mark in [delimiter] if delimiter else ",;\t":
        names = [name.strip() for name in next(csv.reader([header], delimiter=mark), [])]
        if y_name not in names:
            names = [y_name if name.lower() == y_name.lower() else name for name in names]
        if y_name in names and len(names) > 1:
            if twice := checks.repeated(filter(None, names)):
                raise ValueError(f"two columns are named {twice[0]!r}")
            return names, mark
    raise ValueError(
        f"the first line must be a header with a column {y_name!r} and the entries' columns, but "
        f"it starts {header[:60]!r}. Add a header, or give y_name or delimiter."
    )


def _decimal_mark(body: str, delimiter: str) -> str:
    """Return the one mark that the numbers use, unless it could be grouping thousands."""
    marks = [mark for mark in ".," if re.search(rf"\d[{mark}]\d", body)]
    if delimiter == "," or not marks:
        return "."
    # No group of thousands follows a lone zero or four digits, or has other than three digits.
    fraction = r"\b0[{0}]\d|\d{{4}}[{0}]\d|\d[{0}](\d\d?|\d{{4,}})(?!\d)"
    if len(marks) == 1 and re.search(fraction.format(marks[0]), body):
        return marks[0]
    raise ValueError(
        f"{' or '.join(map(repr, marks))} in these numbers could be a decimal mark or a separator "
        "of thousands. Save them without separators, and give decimal='.' or decimal=','."
    )


def _used_columns(table: pd.DataFrame, names: list[str]) -> list[int]:
    """Leave out row labels (a nameless first column) and nameless empty columns."""
    for j in table.columns[1:]:
        if (j >= len(names) or not names[j]) and table[j].notna().any():
            raise ValueError(f"column {j + 1} holds values, but has no name in the header")
    if any(names[table.shape[1] :]):
        raise ValueError(f"the header has {len(names)} columns, but the rows have {table.shape[1]}")
    return [j for j, name in enumerate(names) if name]


def _column(cells: pd.Series, name: str, decimal: str) -> Array:
    values = cells
    if cells.dtype.kind not in "biuf":
        swapped = str.maketrans(",.", ".," if decimal == "," else ",.")
        values = pd.to_numeric(cells.astype(str).str.translate(swapped), errors="coerce")
    numbers = values.to_numpy(float)
    if not np.isfinite(numbers).all():
        row = cells.index[np.isfinite(numbers).argmin()]
        found = "is empty or NaN" if pd.isna(cells[row]) else f"holds {str(cells[row])!r}"
        hint = " (see the option decimal)" * ("," in found)
        hint += ". Remove columns that are not data" * bool(np.isnan(numbers).all())
        raise ValueError(f"column {name!r}, data row {row + 1}, {found}; it needs a number{hint}")
    return numbers


def _arranged(flat: Array, names: list[str]) -> Array:
    matches = [_POSITION.fullmatch(name) for name in names]
    placed = [match for match in matches if match]
    if len(placed) <= len(names) / 2:
        return flat
    stem = Counter(match[1] for match in placed).most_common(1)[0][0]
    if others := [name for name, match in zip(names, matches) if not match or match[1] != stem]:
        raise ValueError(f"column {others[0]!r} is neither the response nor an entry; remove it")
    (rows, i), (columns, j) = (
        np.unique([int(match[side]) for match in placed], return_inverse=True) for side in (2, 3)
    )
    position = i * len(columns) + j
    if not len(set(position)) == len(names) == len(rows) * len(columns):
        raise ValueError(
            f"the column names span {len(rows)} rows and {len(columns)} columns of a matrix, but "
            "do not name each entry exactly once"
        )
    return flat[:, np.argsort(position)].reshape(-1, len(rows), len(columns))
