"""The report on a fit, as text, HTML and plain data."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .result import Fit

Table = Sequence[tuple[str, ...]]


class Summary(str):
    """A report. It is its own text, and `data` holds its figures as plain Python values."""

    data: dict[str, Any]
    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def _notes(fit: "Fit", is_whole_space: bool) -> list[str]:
    notes = []
    if fit.rank == 0:
        notes.append("No component stands out from the noise, so there is no subspace to report.")
    elif is_whole_space and fit.converged:
        notes.append(
            f"The region is the whole space: these data do not pin down component {fit.rank}. "
            "More measurements would help" + (", or a lower rank." if fit.rank > 1 else ".")
        )
    if fit.lack_of_fit:
        notes.append(
            f"Lack of fit: the data show more than {fit.rank} component(s), so the region may "
            "miss. Raise the rank."
        )
    if not fit.converged:
        notes.append("The solver did not converge.")
    return notes


def summarise(fit: "Fit", level: float) -> Summary:
    region = fit.region(level)
    m1, m2 = fit.matrix.shape
    notes = _notes(fit, region.is_whole_space)
    bound = f"dist² ≤ {region.upper:.3g}, every angle ≤ {np.degrees(region.max_angle):.3g}°"
    tables: list[Table] = [
        [
            ("Method", f"{fit.method} ({fit.structure})"),
            ("Data", f"{fit.measurements} measurements; the matrix is {m1} × {m2}"),
            ("Rank", str(fit.rank)),
            ("Noise level", f"{fit.sigma:.3g}"),
            *([("Intercept", f"{fit.intercept:.3g}")] if fit.intercept else []),
            (f"{100 * level:g}% region", "the whole space" if region.is_whole_space else bound),
        ],
        [("Component", "Eigenvalue" if region.hermitian else "Singular value", "Noise edge")]
        + [
            (str(k + 1), f"{value:.4g}", f"{edge:.3g}")
            for k, (value, edge) in enumerate(zip(fit.values, fit.noise_edges))
        ],
        [("Rank tested", "Leftover / noise", "p-value", "Verdict")]
        + [
            (
                str(test.rank),
                f"{test.ratio:.2f}",
                "< 0.001" if test.pvalue < 1e-3 else f"{test.pvalue:.3f}",
                "more is needed" if test.rejects else "enough",
            )
            for test in fit.rank_tests
        ],
    ]
    tables = [table for table in tables if len(table) > 1]
    summary = Summary("\n\n".join([*map(_text, tables), *notes]))
    summary.html = "".join(
        [_html(table, has_header=index > 0) for index, table in enumerate(tables)]
        + [f"<p>{escape(note)}</p>" for note in notes]
    )
    summary.data = {
        "method": fit.method,
        "structure": fit.structure,
        "shape": [m1, m2],
        "measurements": fit.measurements,
        "rank": fit.rank,
        "singular_values": fit.singular_values.tolist(),
        "noise_edges": fit.noise_edges.tolist(),
        "sigma": fit.sigma,
        "intercept": fit.intercept,
        "region": {
            name: getattr(region, name)
            for name in ("level", "lower", "upper", "max_angle", "is_whole_space")
        },
        "rank_tests": [dict(vars(test)) for test in fit.rank_tests],
        "lack_of_fit": fit.lack_of_fit,
        "converged": fit.converged,
        "notes": notes,
    }
    return summary


def _text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def _html(table: Table, has_header: bool) -> str:
    def cell(text: str, row: int, column: int) -> str:
        tag = "th" if (row if has_header else column) == 0 else "td"
        return f'<{tag} style="text-align:left">{escape(text)}</{tag}>'

    rows = ("".join(cell(text, i, j) for j, text in enumerate(row)) for i, row in enumerate(table))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="dataframe" style="margin-bottom:1em"><tbody>{body}</tbody></table>'
