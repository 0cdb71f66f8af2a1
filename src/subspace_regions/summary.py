"""The report on a fit, as text, HTML and plain data."""

import re
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .results import Fit

Table = list[tuple[str, ...]]

#: The most labels of one side that are printed. `Summary.data` holds them all.
SHOWN_LABELS = 12


class Summary(str):
    """A report. It is its own text, and `data` holds its figures as plain Python values."""

    data: dict[str, Any]
    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def _notes(fit: "Fit", level: float, is_whole_space: bool) -> list[str]:
    notes = []
    if fit.rank == 0:
        notes.append("No component stands out from the noise, so there is no subspace to report.")
    elif fit.rank == max(fit.shape):
        notes.append(
            "M has full rank, so its subspaces are the whole space whatever the data. Read the "
            "components' own angles, or give a lower rank for the span of the leading ones."
        )
    elif is_whole_space and fit.converged:
        cause = f"component {fit.uncertainty.supported + 1} cannot be told from noise"
        if fit.uncertainty.supported == fit.rank:
            cause = "distant subspaces fit nearly as well, such as those of the next component"
        also = ", or another rank" if fit.rank > 1 else ""
        notes.append(f"The region is the whole space: {cause}. More measurements would help{also}.")
    if tied := [str(k + 1) for k in range(fit.rank) if fit.uncertainty.is_tied(k, level)]:
        notes.append(
            f"The values of components {', '.join(tied)} cannot be told from a neighbour's, so the "
            "single vectors are not determined, though their span may be."
        )
    if fit.lack_of_fit:
        notes.append(f"Lack of fit: {misfit(fit)}")
    if not fit.converged:
        notes.append("The solver did not converge.")
    return [*notes, *fit.notes]


def misfit(fit: "Fit") -> str:
    """Say what a fit that lacks something lacks."""
    return fit.misfit or (
        f"the data show more than {fit.rank} component(s). The region is for the best fit of "
        f"rank {fit.rank}; a higher rank would show the rest."
    )


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if np.isfinite(value) else None


def _components(fit: "Fit", level: float) -> list[dict[str, Any]]:
    return [
        {
            "value": float(fit.values[k]),
            "lower": float(lower),
            "upper": _finite(upper),
            "left_angle": fit.region(level, side="left", component=k).max_angle,
            "right_angle": fit.region(level, side="right", component=k).max_angle,
        }
        for k, (lower, upper) in enumerate(fit.value_intervals(level))
    ]


def _coefficients(fit: "Fit", level: float) -> list[dict[str, Any]]:
    if fit.coefficients.ndim > 1:  # one for each response would swamp the report
        return []
    rows = zip(fit.covariate_names, fit.coefficients.tolist(), fit.coefficient_intervals(level))
    return [
        {"name": name, "estimate": estimate, "lower": _finite(lower), "upper": _finite(upper)}
        for name, estimate, (lower, upper) in rows
    ]


def _plain(labels: list[Any]) -> list[Any]:
    """Return labels that JSON and `numpy.load` can hold: all numbers, or else all text."""
    if all(isinstance(label, int | float | np.integer | np.floating) for label in labels):
        return np.array(labels).tolist()
    return list(map(str, labels))


def _figures(fit: "Fit", level: float) -> dict[str, Any]:
    region = fit.region(level)
    data = {
        "method": fit.method,
        "structure": fit.structure,
        "family": fit.family,
        "shape": list(fit.shape),
        "measurements": fit.measurements,
        "groups": None if fit.groups is None else int(fit.groups.max()) + 1,
        "rank": fit.rank,
        "singular_values": fit.singular_values.tolist(),
        "noise_edges": fit.noise_edges.tolist(),
        "components": _components(fit, level),
        "sigma": fit.sigma,
        "intercept": np.asarray(fit.intercept).tolist(),
        "coefficients": _coefficients(fit, level),
        "region": {
            name: getattr(region, name)
            for name in ("level", "lower", "upper", "max_angle", "is_whole_space")
        },
        "rank_tests": [dict(vars(test)) for test in fit.rank_tests],
        "lack_of_fit": fit.lack_of_fit,
        "converged": fit.converged,
        "notes": _notes(fit, level, region.is_whole_space),
    }
    if fit.labels:
        data["row_labels"], data["column_labels"] = map(_plain, fit.labels)
    return data


def _span(row: dict[str, Any]) -> str:
    return "unbounded" if row["upper"] is None else f"{row['lower']:.4g} to {row['upper']:.4g}"


def _at_most(angle: float) -> str:
    return f"≤ {np.degrees(angle):.3g}°"


def _listed(labels: list[Any]) -> str:
    if len(labels) > SHOWN_LABELS:
        labels = [*labels[: SHOWN_LABELS - 2], "…", labels[-1]]
    return ", ".join(map(str, labels))


def _overview(fit: "Fit", data: dict[str, Any], percent: str) -> Table:
    table: Table = [("Method", f"{fit.method} ({fit.structure})")]
    if fit.family != "gaussian":
        table.append(("Family", fit.family))
    m1, m2 = fit.shape
    grouped = f" in {data['groups']} groups" if data["groups"] else ""
    table.append(("Data", f"{fit.measurements} measurements{grouped}; the matrix is {m1} × {m2}"))
    if fit.labels:
        table.append(("Rows of M", _listed(data["row_labels"])))
        table.append(("Columns of M", _listed(data["column_labels"])))
    table.append(("Rank", str(fit.rank)))
    table.append(("Noise level", f"{fit.sigma:.3g}"))
    if np.ndim(fit.intercept) == 0 and fit.intercept:
        table.append(("Intercept", f"{fit.intercept:.3g}"))
    region = data["region"]
    bound = f"dist² ≤ {region['upper']:.3g}, every angle {_at_most(region['max_angle'])}"
    table.append((f"{percent} region", "the whole space" if region["is_whole_space"] else bound))
    return table


def _component_table(fit: "Fit", data: dict[str, Any], percent: str) -> Table:
    if fit.structure == "hermitian":
        value, interval, angles = "Eigenvalue", f"Size, at {percent}", {"left_angle": "Angle"}
    else:
        value, interval = "Singular value", f"{percent} interval"
        angles = {"left_angle": "Left angle", "right_angle": "Right angle"}
    table: Table = [("Component", value, interval, "Noise edge", *angles.values())]
    for k, row in enumerate(data["components"]):
        edge, bounds = f"{fit.noise_edges[k]:.3g}", [_at_most(row[key]) for key in angles]
        table.append((str(k + 1), f"{row['value']:.4g}", _span(row), edge, *bounds))
    return table


def _coefficient_table(data: dict[str, Any], percent: str) -> Table:
    rows = [(row["name"], f"{row['estimate']:.4g}", _span(row)) for row in data["coefficients"]]
    return [("Covariate", "Coefficient", f"{percent} interval"), *rows]


def _rank_table(fit: "Fit") -> Table:
    table: Table = [("Rank tested", "Leftover / noise", "p-value", "Verdict")]
    for test in fit.rank_tests:
        ratio = f"{test.ratio:.2f}" if test.ratio < 1000 else "> 1000"
        pvalue = "< 0.001" if test.pvalue < 0.001 else f"{test.pvalue:.3f}"
        verdict = "more is needed" if test.rejects else "enough"
        table.append((str(test.rank), ratio, pvalue, verdict))
    return table


def summarise(fit: "Fit", level: float) -> Summary:
    """Return the report. A table with nothing below its header is left out."""
    data = _figures(fit, level)
    percent = f"{100 * data['region']['level']:g}%"
    overview = _overview(fit, data, percent)
    tables = [
        _component_table(fit, data, percent),
        _coefficient_table(data, percent),
        _rank_table(fit),
    ]
    tables = [table for table in tables if len(table) > 1]
    summary = Summary("\n\n".join([_text(overview), *map(_text, tables), *data["notes"]]))
    summary.html = _html(overview, has_header=False)
    summary.html += "".join(_html(table, has_header=True) for table in tables)
    summary.html += "".join(f"<p>{_escaped(note)}</p>" for note in data["notes"])
    summary.data = data
    return summary


def _text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def _escaped(text: str) -> str:
    """Escape markup. MathJax does not read a delimiter that is alone in its element."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", escape(text))


def _html(table: Table, has_header: bool) -> str:
    def cell(text: str, row: int, column: int) -> str:
        tag = "th" if (row if has_header else column) == 0 else "td"
        return f'<{tag} style="text-align:left">{_escaped(text)}</{tag}>'

    rows = ("".join(cell(text, i, j) for j, text in enumerate(row)) for i, row in enumerate(table))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="dataframe" style="margin-bottom:1em"><tbody>{body}</tbody></table>'
