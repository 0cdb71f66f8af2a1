"""A table's cells as named columns of measurements, without its remarks and empty lines."""

import re
import unicodedata
from fnmatch import fnmatchcase

import numpy as np

from .. import checks
from ..checks import Array
from .cells import Cells

#: How R, MATLAB, pandas and spreadsheets write a missing value, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", ".")
#: Those of them that cannot be a label. A treatment may well be called "none".
MISSING_LABELS = ("", "na", "#n/a", "nan")
_SUMMARY = re.compile(r"(grand |sub-?)?totals?|sum|mean|average|avg|median|sd|st\.? ?dev|std", re.I)
#: Rows of totals, means and the like are sought at the top, and among this many at the bottom.
CLOSING_ROWS = 5
#: A row is a total if `TOTAL_SHARE` of its cells are within `TOTAL_TOLERANCE`, in ratio, of their
#: columns' sums. That allows for rounding, and no measurement comes so near by chance.
TOTAL_SHARE, TOTAL_TOLERANCE = 0.75, 0.02


def matching(names: list[str], wanted: str) -> list[str]:
    """Return the column of that name, in this case or another, or all that fit it as a pattern."""
    if wanted in names:
        return [wanted]
    same = [name for name in names if name.lower() == wanted.lower()]
    return same or [name for name in names if "*" in wanted and fnmatchcase(name, wanted)]


class Columns:
    """Named columns of measurements.

    Attributes:
        rows: The rows of `cells` that are measurements.
        values: Their cells as numbers, or NaN.
        counts: How many finite numbers each column holds.
        index: Each name's column.
        free: The names that have not been given a meaning, as an ordered set.
        notes: A sentence on each thing that was left out or inferred.
    """

    def __init__(self, cells: Cells) -> None:
        self.cells, self.values = cells, cells.numbers()
        self.notes: list[str] = []
        if cells.title:
            self.notes.append(f"Left out {some('line', cells.title)} above the table.")
        self.rows = self._measurements()
        if len(self.rows) == 0:
            raise ValueError("the table has no rows of numbers")
        if len(self.rows) < len(self.values):
            self.values = self.values[self.rows]
        self.counts = np.isfinite(self.values).sum(axis=0)
        self.index = self._name_columns()
        self.free = dict.fromkeys(self.index)

    def _measurements(self) -> Array:
        """Return the rows that are not empty lines, comments, units or a footnote."""
        has_number = ~np.isnan(self.values).all(axis=1)
        last = np.flatnonzero(has_number).max(initial=-1)
        keep = np.array(has_number)
        empty, remarks = [], []
        for row in np.flatnonzero(~has_number).tolist():
            cells = [text for cell in self.cells.text.row(row) if (text := (cell or "").strip())]
            if not cells:
                empty.append(self.cells.first_line + row)
                continue
            is_comment = cells[0] == "#" or cells[0].startswith(("# ", "##"))
            is_footnote = row > last and len(cells) <= self.cells.width / 2
            is_units = row == 0 and len(cells) > self.cells.width / 2
            is_missing = any(cell.lower() in MISSING for cell in cells)
            if is_comment or ((is_footnote or is_units) and not is_missing):
                remarks.append(" ".join(cells))
            else:
                keep[row] = True
        if empty:
            self.notes.append(f"Left out the empty {some('line', empty)}.")
        if remarks:
            self.notes.append(f"Left out {some('line', remarks)}, without a number.")
        return np.flatnonzero(keep)

    def _text(self, j: int) -> Array:
        return self.cells.column(j).gather(self.rows).to_numpy()

    def _is_empty(self, j: int) -> bool:
        return self.counts[j] == 0 and not self._text(j).astype(bool).any()

    def _name_columns(self) -> dict[str, int]:
        """Return each column's place. Row labels and nameless columns of text are left out."""
        width = self.cells.width
        if self.cells.names is None:
            return {str(j + 1): j for j in range(width) if not self._is_empty(j)}
        names = list(self.cells.names)
        # R's write.table gives the row names no place in the header.
        if len(names) == width - 1 and not self._is_empty(width - 1) and self._labels_rows(0):
            names.insert(0, "")
        names += [""] * (width - len(names))
        if twice := checks.repeated(filter(None, names)):
            raise ValueError(f"two columns are named {twice[0]!r}")
        for j in range(1, width):
            if not names[j] and self.counts[j]:
                raise ValueError(f"column {j + 1} holds values, but has no name in the header")
            if not names[j] and not self._is_empty(j):
                self.notes.append(f"Left out column {j + 1}, which has no name and holds text.")
        return {name: j for j, name in enumerate(names) if name}

    def _labels_rows(self, j: int) -> bool:
        is_fraction = np.nan_to_num(self.values[:, j]) % 1 != 0
        return not is_fraction.any() and len(set(self._text(j))) == len(self.rows)

    def _find(self, option: str, wanted: str) -> list[str]:
        if names := matching(list(self.index), wanted):
            return names
        columns = some("column", list(self.index), 12)
        raise ValueError(f"{option} names {wanted!r}, but the table has the {columns}")

    def single(self, option: str, wanted: str) -> str:
        """Return the column for an option that takes only one."""
        names = self._find(option, wanted)
        if len(names) > 1:
            columns = some("column", names)
            raise ValueError(f"{option} needs one column, but {wanted!r} fits the {columns}")
        return names[0]

    def take(self, option: str, wanted: list[str]) -> list[str]:
        """Return the columns that an option names, which are then no longer free."""
        taken = []
        for each in wanted:
            names = self._find(option, each)
            # A pattern takes only what is free, but a name must not have two meanings.
            if len(names) == 1 and names[0] not in self.free:
                raise ValueError(f"{option} names {each!r}, but that column already has a meaning")
            for name in names:
                if name in self.free:
                    del self.free[name]
                    taken.append(name)
        return taken

    def is_text(self, name: str) -> bool:
        """Return whether a column holds more words than numbers, or nothing at all."""
        count = self.counts[self.index[name]]
        if count == 0 or count > len(self.rows) / 2:
            return count == 0
        missing = sum(cell.lower() in MISSING for cell in self._text(self.index[name]))
        return count < len(self.rows) - missing - count

    def is_counter(self, name: str) -> bool:
        """Return whether a column just numbers the rows, from 0 or 1."""
        column = self.values[:, self.index[name]]
        return column[0] in (0, 1) and len(column) > 2 and bool(np.all(np.diff(column) == 1))

    def _where(self, name: str, row: int) -> str:
        line = self.cells.first_line + self.rows[row]
        return f"line {line}: column {name!r}, data row {row + 1},"

    def numbers(self, names: list[str]) -> Array:
        """Return columns that must hold a number in every row."""
        places = [self.index[name] for name in names]
        for name, j in zip(names, places):
            if self.counts[j] < len(self.rows):
                row = int(np.isfinite(self.values[:, j]).argmin())
                cell = self._text(j)[row]
                found = f"holds {cell!r}" if cell else "is empty"
                fault = f"{self._where(name, row)} {found}; it needs a number"
                if re.fullmatch(r"[-+]?\d+[.,][\d.,]+", cell):
                    fault += " (see the option decimal)"
                raise ValueError(fault)
        return self.values.take(places, axis=1)

    def labels(self, name: str) -> Array:
        """Return a column of names, which no row may lack."""
        cells = self.cells.column(self.index[name]).gather(self.rows).str.normalize().to_numpy()
        spellings: dict[str, list[str]] = {}
        for label in dict.fromkeys(cells):
            plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            spellings.setdefault(plain, []).append(label)
            if label.lower() in MISSING_LABELS or "\ufffd" in label:
                fault = "is not UTF-8; save it as CSV UTF-8" if "\ufffd" in label else "is missing"
                raise ValueError(f"{self._where(name, int(np.argmax(cells == label)))} {fault}")
        if alike := next((each for each in spellings.values() if len(each) > 1), None):
            self.notes.append(
                f"Column {name!r} has the {some('label', alike)}, which are kept apart."
            )
        return cells.astype(str)

    def keys(self, name: str) -> Array:
        """Return a column as numbers if doubles hold them all exactly, and otherwise as names."""
        column = self.values[:, self.index[name]]
        return column if np.all(np.abs(column) < 2**53) else self.labels(name)

    def refuse_totals(self, measured: list[str]) -> None:
        """Raise if a row sums up the others, by its label or by its numbers."""
        count = len(self.rows)
        ends = {0, *range(max(count - CLOSING_ROWS, 0), count)}
        for j in np.flatnonzero(self.counts < count).tolist():
            cells = self._text(j)
            for row in sorted(ends):
                if _SUMMARY.fullmatch(cells[row].rstrip(":")) and np.sum(cells == cells[row]) == 1:
                    self._refuse(row, f"is labelled {cells[row]!r}")
        places = [self.index[name] for name in measured]
        last, sums = self.values[-1, places], self.values[:-1].sum(axis=0)[places]
        near = np.isclose(last, sums, rtol=TOTAL_TOLERANCE, atol=0)[sums != 0]
        if count > 3 and len(near) > 2 and near.mean() >= TOTAL_SHARE:
            self._refuse(count - 1, "holds the totals of the rows above")

    def _refuse(self, row: int, cause: str) -> None:
        line = self.cells.first_line + self.rows[row]
        raise ValueError(f"line {line} (data row {row + 1}) {cause}, not a measurement; remove it")

    def leave_out(self, names: list[str], kind: str, advice: str = "") -> None:
        """Set free columns aside, with a note."""
        if names:
            self.notes.append(f"Left out the {some(kind, names)}.{advice}")
            for name in names:
                del self.free[name]


def some(noun: str, items: list, most: int = 4) -> str:
    """Return "line 3", or "lines 3, 5, 8, 9 and 2 more"."""
    shown = ", ".join(repr(item[:40] if isinstance(item, str) else item) for item in items[:most])
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return f"{noun}{'s' if len(items) > 1 else ''} {shown}{more}"
