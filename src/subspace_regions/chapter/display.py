"""Tables, error bars and sliders that show in Jupyter, in the offline site, and in print."""

import base64
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Table:
    """Rows of text, the first of which is the header."""

    rows: list[list[str]]

    def __repr__(self) -> str:
        return "\n".join(" | ".join(row) for row in self.rows)

    def _repr_markdown_(self) -> str:
        rows = [[re.sub(r"([\\`*_<>\[\]|$&{}:~@])", r"\\\1", c) for c in row] for row in self.rows]
        rows.insert(1, [":--"] * len(rows[0]))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.3g}"
    return " ".join(str(value).split())


def table(rows: Iterable[Mapping[str, Any]]) -> Table:
    """Return a table with a row for each dict. Floats get three digits, and text stays text."""
    records = list(rows)
    return Table([list(records[0]), *([_text(v) for v in row.values()] for row in records)])


def errorbar(ax: Axes, x: ArrayLike, estimates: Sequence[Any], fmt: str, **style: Any) -> None:
    """Draw Monte Carlo estimates with bars of two standard errors."""
    values, errors = np.array([(e.value, e.error) for e in estimates]).T
    ax.errorbar(x, values, 2 * errors, fmt=fmt, **style)


@dataclass(frozen=True)
class Slider:
    """Pictures, of which a range input shows one. Print shows the middle one."""

    frames: list[str]
    labels: list[str]
    alt: str

    def __repr__(self) -> str:
        return f"Slider({', '.join(self.labels)})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        images = "".join(
            f'<img src="data:image/png;base64,{frame}" alt="{escape(f"{self.alt}, at {label}")}" '
            f'style="max-width:100%;display:{"none" if index else "block"}">'
            for index, (frame, label) in enumerate(zip(self.frames, self.labels))
        )
        show = (
            "this.closest('.slider').querySelectorAll('img').forEach((image, index) => "
            "image.style.display = index == this.value ? 'block' : 'none')"
        )
        reveal = (
            "this.closest('.slider').querySelector('div').style.display = 'flex'; "
            "this.closest('.slider').querySelector('small').hidden = true"
        )
        # Jupyter and GitHub strip handlers from a notebook that the reader has not run or
        # trusted. So the control starts hidden, and a handler puts it in the place of a hint.
        control = (
            '<div style="display:none;flex-wrap:wrap;justify-content:space-between;font-size:.9em">'
            f'<input type="range" value="0" min="0" max="{len(self.frames) - 1}" '
            f'aria-label="{escape(self.alt)}" autocomplete="off" style="width:100%;margin:.5em 0" '
            f'oninput="{show}"><span>{escape(self.labels[0])}</span>'
            f"<span>{escape(self.labels[-1])}</span></div>"
        )
        hint = "<small>Run this cell for a slider that moves the picture.</small>"
        # The pictures are written last, since one may load before what follows it is parsed.
        html = (
            '<div class="slider" '
            'style="max-width:640px;display:flex;flex-direction:column-reverse">'
            f"{hint}{control}<div>{images}</div></div>"
        )
        html = html.replace("<img ", f'<img onload="{reveal}" ', 1)
        return {"text/html": html, "image/png": self.frames[len(self.frames) // 2]}


def slider(draw: Callable[[Any], Any], values: Sequence[Any], name: str, alt: str) -> Slider:
    """Call ``draw(value)``, which makes a figure, for each value; return a slider over them."""
    frames, labels = [], [f"{name} = {_text(value)}" for value in values]
    for value, label in zip(values, labels):
        draw(value)
        plt.suptitle(label)
        picture = io.BytesIO()
        plt.savefig(picture, format="png", dpi=100)
        plt.close()
        frames.append(base64.b64encode(picture.getvalue()).decode())
    return Slider(frames, labels, alt)
