"""Find the table in a text file or a workbook, and return its cells. Polars does the parsing."""

import csv
import io
import re
import statistics
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook

from .. import checks
from ..checks import Array
from .damage import decoding

#: A table of this size holds at most `checks.MAX_ENTRIES` numbers.
MAX_BYTES = 2 * checks.MAX_ENTRIES
#: The header is sought in this many lines, and the layout is judged from them.
HEAD_LINES = 100
#: The number of columns is the most cells in this many lines, from the header down.
WIDTH_LINES = 5
#: In the order in which they are tried. A comma may be a decimal mark, and a space part of a name.
DELIMITERS = "\t;,| "
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|nan|na|-?inf", re.I)
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}([,\s']\d{3})+(\.\d+)?$"
_SWAP_MARKS = bytes.maketrans(b".,", b",.")

#: Says whether a line's cells are the names of the columns that are needed.
HeaderTest = Callable[[list[str]], bool]


class NoTableError(ValueError):
    """There is neither a header nor a first line of numbers."""


@dataclass
class Cells:
    """The rows of a table, below its header.

    Attributes:
        names: The header's cells, or None if there is no header.
        width: The number of columns.
        body: The rows as text, below a line that numbers the columns.
        delimiter: What separates the cells.
        decimal: The decimal mark.
        first_line: The number of the first row's line in the file.
        title: The lines above the table.
    """

    names: list[str] | None
    width: int
    body: bytes
    delimiter: str
    decimal: str
    first_line: int
    title: list[str]

    def _parse(self, body: bytes, delimiter: str, kind: type[pl.DataType]) -> pl.DataFrame:
        try:
            # A stray quote is a warning among numbers, and then an error when `text` is read.
            with warnings.catch_warnings(action="ignore"):
                return pl.read_csv(
                    body,
                    separator=delimiter,
                    schema={str(j): kind for j in range(self.width)},
                    ignore_errors=kind is pl.Float64,
                    encoding="utf8-lossy",
                )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise ValueError(self._fault()) from None

    def _fault(self) -> str:
        lines = self.body.decode(errors="replace").split("\n")[1:]
        for number, line in enumerate(lines, self.first_line):
            if line.count('"') % 2:
                return f"line {number} has a quotation mark that is not closed"
            if len(_split(line, self.delimiter)) > self.width:
                return f"the rows are of unequal length: line {number} has too many cells"
        return "a quotation mark is out of place: quotes must enclose a whole cell"

    @cached_property
    def text(self) -> pl.DataFrame:
        """Every cell as it was written. A clean table of numbers never needs this."""
        return self._parse(self.body, self.delimiter, pl.String)

    def column(self, j: int) -> pl.Series:
        """Return one column's text, without padding. An empty cell is ""."""
        return self.text.to_series(j).fill_null("").str.strip_chars(' \t\xa0"')

    def numbers(self) -> Array:
        """Return every cell as a number, or NaN if it is not one."""
        body, delimiter = self.body, self.delimiter
        if b'"' in body and body.count(b'"') % 2:
            raise ValueError(self._fault())
        if self.decimal == ",":
            body, delimiter = body.translate(_SWAP_MARKS), delimiter.replace(",", ".")
        numbers = self._parse(body, delimiter, pl.Float64).to_numpy(order="c", writable=True)
        for j in np.flatnonzero(np.isnan(numbers).any(axis=0)):
            # Padding, a typographic minus, thousands and R's logical values are numbers too.
            cells = self.column(int(j)).str.to_lowercase().replace({"true": "1", "false": "0"})
            cells = cells.str.replace_all("\u2212", "-")
            if self.decimal == ",":
                cells = cells.str.replace_many([",", "."], [".", ","])
            joined = cells.str.replace_all(r"[,\s']", "")
            cells = joined.zip_with(cells.str.contains(_THOUSANDS), cells)
            numbers[:, j] = cells.cast(pl.Float64, strict=False).to_numpy()
        return numbers


def read_text(
    path: Path, is_header: HeaderTest, delimiter: str | None, decimal: str | None
) -> Cells:
    """Return the table in a UTF-8 file."""
    _check_size(path, path.stat().st_size)
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if b"\0" in content:
        raise ValueError(f"{path.name} is UTF-16 or binary, not plain text; save it as CSV UTF-8")
    if b"\r" in content:
        content = re.sub(rb"\r+\n?", b"\n", content)
    if delimiter is not None:
        delimiter = {r"\t": "\t", "tab": "\t", "space": " "}.get(delimiter, delimiter)
        if len(delimiter.encode()) != 1:
            raise ValueError(f"delimiter must be one ASCII character or 'tab', not {delimiter!r}")
    return _find_table(content, is_header, delimiter or DELIMITERS, decimal)


def read_workbook(
    path: Path, is_header: HeaderTest, sheet: str | None, decimal: str | None
) -> Cells:
    """Return the table on the named sheet of a .xlsx file, or on the only sheet that has one."""
    with decoding(path, "a workbook"), ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    _check_size(path, size)
    # Recent versions announce a change to merged cells, which are not used here.
    quiet = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
    with quiet, decoding(path, "a workbook"), CalamineWorkbook.from_path(path) as book:
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    tables, faults = {}, []
    for name in sheets if sheet is None else [checks.choice("sheet", sheet, sheets)]:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_as_shown, sheets[name]))
        try:
            tables[name] = _find_table(text.getvalue().encode(), is_header, ",", decimal)
        except NoTableError as error:
            faults.append(f"on sheet {name!r}, {error}")
    tables = {name: table for name, table in tables.items() if table.names} or tables
    if not tables:
        raise NoTableError("; ".join(faults))
    if len(tables) > 1:
        raise ValueError(f"sheets {', '.join(map(repr, tables))} all hold data; give sheet")
    return tables.popitem()[1]


def _as_shown(row: list) -> Iterator[object]:
    """A workbook stores the label 7 as 7.0."""
    return (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path.name} holds {size:,} bytes; the limit is {MAX_BYTES:,}. Use .npz.")


def _split(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    if '"' not in line:
        return line.split() if delimiter == " " else list(map(str.strip, line.split(delimiter)))
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return list(map(str.strip, cells))


def _usual_width(lines: list[str], delimiter: str) -> int:
    if delimiter == " ":  # padding would inflate a count of spaces, so one line is split instead
        return len(lines[len(lines) // 2].split())
    return 1 + statistics.median_high(line.count(delimiter) for line in lines)


def is_data(cells: list[str]) -> bool:
    """Tell whether a line is all numbers, and not a header that counts, as pandas's 0, 1, 2, 3."""
    if len(cells) > 3 and all(map(str.isdecimal, cells)):
        return any(int(right) != int(left) + 1 for left, right in pairwise(cells))
    return all(map(_NUMBER.fullmatch, cells))


def _find_start(lines: list[str], is_header: HeaderTest, delimiters: str) -> tuple[int, str, bool]:
    """Return the table's first line, its delimiter, and whether that line is a header.

    A title may mention the response too, but it has under half as many cells as a row.
    """
    filled = [line for line in lines if line.strip()] or [""]
    widths = {mark: _usual_width(filled, mark) for mark in delimiters}
    # Spaces delimit only where nothing else does. Below a long title, nothing may seem to.
    marks = [mark for mark in delimiters if widths[mark] > 1 and mark != " "] or delimiters
    above = ""
    for number, line in enumerate(lines):
        for mark in marks:
            cells = [cell for cell in _split(_uncommented(line), mark) if cell]
            if len(cells) < max(2, widths[mark] / 2):
                continue
            if is_header(cells):
                return number, mark, True
            if is_data(cells) and line == _uncommented(line):
                if sum(map(bool, _split(above, mark))) >= max(2, len(cells) - 1):
                    raise NoTableError(f"its header is {above[:80]!r}")
                return number, mark, False
        above = line if line.strip() else above
    raise NoTableError(f"it starts {filled[0].strip()[:60]!r}")


def _uncommented(line: str) -> str:
    """`numpy.savetxt` puts "# " before the header."""
    return line.removeprefix("# ")


def _find_table(
    content: bytes, is_header: HeaderTest, delimiters: str, decimal: str | None
) -> Cells:
    head = list(islice(io.BytesIO(content), HEAD_LINES))
    lines = [line.decode(errors="replace").rstrip("\n") for line in head]
    start, delimiter, has_header = _find_start(lines, is_header, delimiters)
    first = start + 1 if has_header else start
    names = _split(_uncommented(lines[start]), delimiter) if has_header else None
    end = len(content)
    while content[end - 1] in b"\n ":
        end -= 1
    rows = memoryview(content)[sum(map(len, head[:first])) : end]
    if delimiter == " ":
        rows = memoryview(b"\n".join(b" ".join(r.split()) for r in bytes(rows).split(b"\n")))
    # Rows may be longer than the header, by R's row names or by closing delimiters.
    top = lines[start : start + WIDTH_LINES]
    width = max(len(_split(_uncommented(line), delimiter)) for line in top)
    numbering = delimiter.join(map(str, range(width))).encode()
    body = b"".join([numbering, b"\n", rows])
    decimal = checks.choice("decimal", decimal or _decimal_mark(body, delimiter), (".", ","))
    title = [line.strip(DELIMITERS + '"') for line in lines[:start]]
    title = [line for line in title if line and not line.startswith("sep=")]
    return Cells(names, width, body, delimiter, decimal, first + 1, title)


def _decimal_mark(body: bytes, delimiter: str) -> str:
    """Return the one mark that the numbers use, unless it could be grouping thousands."""

    def some_cell_is(number: str) -> bool:
        unsigned = rf"({number})([eE][-+]?\d+)?"
        if delimiter == ",":  # between commas, a cell with a decimal comma must be quoted
            cell = f'"[-+]?{unsigned}"'
        else:
            edge = f"[{re.escape(delimiter)}\n]"
            cell = f'{edge} *"?([-+]|\u2212)?{unsigned}"? *({edge}|$)'
        return re.search(cell.encode(), body) is not None

    if delimiter == ",":
        marks = [","] if b'"' in body and some_cell_is(r"\d+,\d+") else []
    else:
        marks = [m for m in ".," if m.encode() in body and some_cell_is(rf"\d*[{m}]\d+")]
    if not marks:
        return "."
    # No group of thousands follows a lone zero or four digits, or has other than three digits.
    fraction = r"(0|\d{{4,}})?[{0}]\d+|\d+[{0}](\d\d?|\d{{4,}})|\d+[{0}]\d+(?=[eE])"
    if len(marks) == 1 and some_cell_is(fraction.format(marks[0])):
        return marks[0]
    raise ValueError(
        f"{' or '.join(map(repr, marks))} in these numbers could be a decimal mark or a separator "
        "of thousands. Give decimal='.' or decimal=','."
    )
