"""Decide what the rows and columns of a table mean."""

import re
from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from ..checks import Array
from .cells import NoTableError, is_data, read_text, read_workbook
from .columns import Columns, matching, some
from .data import Data, Request, covariate_table, from_entries
from .positions import Entries, arrange, entry_names

#: Without a header, an end column is the response if its size is this many times above or below
#: that of every inner column. Columns of one design differ by less.
RESPONSE_CONTRAST = 1.5


def read_table(
    path: Path, request: Request, delimiter: str | None, decimal: str | None, sheet: str | None
) -> Data:
    """Return a table's data. X stays flat unless the names give each entry's row and column."""
    is_header = partial(_is_header, request)
    try:
        if path.suffix.lower() == ".xlsx":
            cells = read_workbook(path, is_header, sheet, decimal)
        else:
            cells = read_text(path, is_header, delimiter, decimal)
        if cells.names is None and request.shape is None:
            raise NoTableError("it starts with numbers. For a table without one, give shape")
    except NoTableError as error:
        needed = ", ".join(map(repr, request.entries or request.y_names))
        raise ValueError(
            f"{path.name} needs a header that names {needed}, but {error}. "
            "Otherwise add a header, or give y_name, entries or delimiter."
        ) from None
    return _interpret(Columns(cells), request)


def _is_header(request: Request, cells: list[str]) -> bool:
    # Without a header `y_name` is a column's number, which the first row may hold by chance.
    if request.shape is not None and is_data(cells):
        return False
    return bool(_entry_columns(cells, request) or _responses(cells, request.y_names))


def _responses(names: list[str], wanted: list[str]) -> list[str]:
    found = [name for each in wanted for name in matching(names, each)]
    if not found and wanted == ["y"]:
        return [name for name in names if re.fullmatch(r"y[_. ]?\d+", name, re.I)]
    return found


def _entry_columns(names: list[str], request: Request) -> list[str]:
    """Return the columns that hold (row, column, value), or none if it is another layout."""
    if request.entries:
        found = [matching(names, wanted) for wanted in request.entries]
    elif _responses(names, request.y_names):
        return []
    else:
        column = matching(names, "column") or matching(names, "col")
        found = [matching(names, "row"), column, matching(names, "value")]
    return [matches[0] for matches in found] if all(found) else []


def _interpret(table: Columns, request: Request) -> Data:
    """Give the options their columns. The design is made of those that are left."""
    names = list(table.index)
    triple = [table.single("entries", each) for each in request.entries]
    triple = table.take("entries", triple or _entry_columns(names, request))
    if triple:
        responses = triple[2:]
    elif request.y_names == ["y"]:
        responses = table.take("y_name", _responses(names, ["y"]))
    else:
        responses = table.take("y_name", request.y_names)
    table.take("ignore", request.ignore)
    weights = [table.single("weights", request.weights)] if request.weights else []
    table.take("weights", weights)
    covariates = table.take("covariates", request.covariates)
    groups = table.single("groups", request.groups) if request.groups else None
    if groups:  # they may be a covariate too, or the rows or columns of the entries
        table.free.pop(groups, None)
    responses = responses or table.take("y_name", [_unnamed_response(table)])

    if triple:
        data = _observed_entries(table, *triple)
    elif len(responses) > 1:
        data = _several_responses(table, responses)
    elif entries := _matrix_entries(table):
        data = _named_matrices(table, entries, responses[0])
    else:
        data = _flat_matrices(table, request, responses[0])
    data.covariates = covariate_table(
        {c: table.labels(c) if table.is_text(c) else table.numbers([c])[:, 0] for c in covariates}
    )
    data.groups = table.labels(groups) if groups else None
    data.weights = table.numbers(weights)[:, 0] if weights else None
    data.notes = table.notes
    return data


def _observed_entries(table: Columns, row: str, column: str, value: str) -> Data:
    _leave_out_the_rest(table)
    table.refuse_totals([value])
    values = table.numbers([value])[:, 0]
    return from_entries(table.keys(row), table.keys(column), values)


def _several_responses(table: Columns, responses: list[str]) -> Data:
    _leave_out_text(table)
    _leave_out_counters(table)
    design = list(table.free)
    return Data(*_measured(table, design, responses), "responses", (design, responses))


def _named_matrices(table: Columns, entries: Entries, response: str) -> Data:
    for name in entries:
        del table.free[name]
    _leave_out_the_rest(table)
    design, rows, columns = arrange(entries)
    X, y = _measured(table, design, [response])
    for side, numbers in (("row", rows), ("column", columns)):
        if absent := _gaps(numbers):
            note = f"The matrix has no {some(side, absent)}; the others keep their numbers."
            table.notes.append(note)
    X = X.reshape(-1, len(rows), len(columns))
    return Data(X, y[:, 0], "matrices", (rows.tolist(), columns.tolist()))


def _flat_matrices(table: Columns, request: Request, response: str) -> Data:
    _leave_out_text(table)
    if request.shape is not None and len(table.free) > prod(request.shape):
        _leave_out_counters(table)
    X, y = _measured(table, list(table.free), [response])
    return Data(X, y[:, 0])


def _measured(table: Columns, design: list[str], responses: list[str]) -> tuple[Array, Array]:
    if not design:
        raise ValueError(f"the table has no column of numbers besides {responses[0]!r}")
    table.refuse_totals(design + responses)
    y = table.numbers(responses)
    return table.numbers(design), y


def _matrix_entries(table: Columns) -> Entries:
    """Return the columns named like a matrix's entries, unless they are few among the numbers."""
    entries = entry_names(list(table.free))
    others = [name for name in table.free if name not in entries and not table.is_text(name)]
    return entries if len(entries) > len(others) else {}


def _leave_out_text(table: Columns) -> None:
    advice = " If rows that share a label are dependent, name its column in groups."
    table.leave_out([name for name in table.free if table.is_text(name)], "text column", advice)


def _leave_out_counters(table: Columns) -> None:
    table.leave_out([name for name in table.free if table.is_counter(name)], "row-numbering column")


def _leave_out_the_rest(table: Columns) -> None:
    """Leave out text and row numbers. Any other column that is still free is an error."""
    _leave_out_text(table)
    _leave_out_counters(table)
    if unexplained := list(table.free):
        raise ValueError(
            f"column {unexplained[0]!r} is neither the response nor an entry. Name it in "
            "covariates to adjust for it, in groups if it marks dependent rows, in weights, or in "
            "ignore."
        )


def _gaps(numbers: Array) -> list[int]:
    """Return the numbers that are absent from what is mostly a count, such as 1, 3, 4."""
    if numbers.dtype.kind != "i" or np.ptp(numbers) >= 2 * len(numbers) - 1:
        return []
    return np.setdiff1d(np.arange(numbers[0], numbers[-1]), numbers).tolist()


def _unnamed_response(table: Columns) -> str:
    """Without a header, return the first column or the last, whichever is unlike the others."""
    names = list(table.free)
    if len(names) >= 4:
        sizes = np.linalg.norm(table.numbers(names), axis=0)
        low, high = sizes[1:-1].min() / RESPONSE_CONTRAST, sizes[1:-1].max() * RESPONSE_CONTRAST
        unlike = [names[end] for end in (0, -1) if not low <= sizes[end] <= high]
        if len(unlike) == 1:
            table.notes.append(
                f"The table has no header. Column {unlike[0]} is taken as the response, since its "
                "size is unlike the others'; y_name takes another column's number."
            )
            return unlike[0]
    raise ValueError(
        "the table has no header, and its numbers do not show which column is the response. "
        f"Give that column's number as y_name, such as '1' or '{len(table.index)}'."
    )
