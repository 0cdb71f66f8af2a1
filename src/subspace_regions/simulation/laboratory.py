"""What the book's laboratory computes in the browser. This module needs numpy alone.

The page's script only draws. A chart is a list of series, each with a `label`, a `kind` (line,
dashed, dotted, band, bars, ranges, points, crosses or ticks), a `role` that decides its colour,
and lists `x` and `y`. For bands and ranges, each y is a pair of bounds.
"""

import csv
import io
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, theory
from ..checks import Array
from .streams import Row, run_replication
from .trace_regression import TraceRegression

#: The largest sizes that a browser finishes. They admit the paper's Figures 2 and 3.
MAX_SIDE, MAX_N, MAX_REPLICATIONS = 100, 20_000, 5000
#: The most points on a curve, the bins of the histogram, and the intervals on show.
POINTS, BINS, INTERVALS = 200, 24, 40
#: The first replications get no band, which would be too wide for the rest of the chart.
EARLY = 9
#: The recovery threshold averages this many noise matrices, and tries this many thresholds. That
#: is enough for the rough figure that the page gives.
NOISE_DRAWS, THRESHOLDS = 20, 100

View = dict[str, Any]


def recovery_threshold(m1: int, m2: int, rank: int) -> float:
    """Return the n at which the nuclear norm starts to recover a matrix from noise-free data.

    It is the least error of soft thresholding under unit noise, as in chapter 2.
    """
    rng = np.random.default_rng(0)
    noise = np.linalg.svdvals(rng.standard_normal((NOISE_DRAWS, m1 - rank, m2 - rank)))
    t = np.linspace(0, noise.max(), THRESHOLDS)
    survives = (np.maximum(noise[..., None] - t, 0) ** 2).sum(axis=1).mean(axis=0)
    return float(np.min(rank * (m1 + m2 - rank) + rank * t**2 + survives))


def _number(text: str) -> Any:
    """Read a number as it was typed. Other text is passed on, for the checks to refuse by name."""
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        value = float(text)
        return int(value) if value.is_integer() and abs(value) < 1e15 else value  # 2e3 is a size
    return text


def _size(name: str, text: str, low: int, high: int) -> int:
    size = checks.integer(name, _number(text), low)
    if size > high:
        raise ValueError(f"{name} must be at most {high} in a browser, not {size}; use sr.simulate")
    return size


class Laboratory:
    """A run of `simulate` that grows on request, from the texts in the page's form.

    It refuses what chapter 7 would refuse, so that its papermill command runs.
    """

    def __init__(self, form: Mapping[str, str]) -> None:
        m1, m2 = (_size(name, form[name], 3, MAX_SIDE) for name in ("m1", "m2"))
        texts = form["singular_values"].replace(",", " ").split()
        rank = checks.integer("the number of singular_values", len(texts), 1, min(m1, m2) - 1)
        values = [checks.positive("singular_values", _number(text)) for text in texts]
        self.settings: dict[str, Any] = {
            "m1": m1,
            "m2": m2,
            "singular_values": sorted(values, reverse=True),
            "sigma": checks.positive("sigma", _number(form["sigma"])),
            "n": _size("n", form["n"], rank * (m1 + m2 - rank) + 1, MAX_N),
            "level": checks.level(_number(form["level"])),
        }
        self.experiment = TraceRegression(**self.settings, details=True)
        self.replications = _size("replications", form["replications"], 20, MAX_REPLICATIONS)
        self.seed = checks.integer("seed", _number(form["seed"]), 0)
        self.threshold = recovery_threshold(m1, m2, rank)
        self.rows: list[Row] = []

    def advance(self, seconds: float) -> None:
        """Run replications for this long, and at least one unless the run is complete."""
        end = time.monotonic() + seconds
        for index in range(len(self.rows), self.replications):
            self.rows.append(run_replication(self.experiment, self.seed, index))
            if time.monotonic() >= end:
                break

    def table(self, count: int | None = None) -> str:
        """Return, as CSV, the first `count` rows of `simulate` with ``details=True``."""
        names = dict.fromkeys(name for row in self.rows for name in row if name != "error")
        text = io.StringIO()
        writer = csv.DictWriter(text, [*names, "error"])
        writer.writeheader()
        writer.writerows(self.rows[:count])
        return text.getvalue()

    def report(self, count: int | None = None) -> str:
        """Return, as JSON, all that the page shows of the first `count` replications."""
        rows = self.rows[:count]
        trouble = [row.get("error", row["status"]) for row in rows if row["status"] != "ok"]
        report = {
            "done": len(self.rows),
            "total": self.replications,
            "position": self._position(),
            "trouble": f"{len(trouble)} went wrong. The first: {trouble[0]}." if trouble else "",
            "command": self._command(),
            "views": {},
        }
        if len(rows) > len(trouble):
            views = {"bias": _bias, "loss": _loss, "shape": _shape, "coverage": _coverage}
            report["views"] = {name: view(rows, self.experiment) for name, view in views.items()}
        return json.dumps(report)

    def _position(self) -> str:
        s = self.experiment
        edge = s.sigma * (s.m1**0.5 + s.m2**0.5) / s.n**0.5
        return (
            f"The weakest singular value is {s.singular_values[-1] / edge:.3g} times the noise "
            f"edge ({edge:.3g}), and n is {s.n / self.threshold:.3g} times the recovery threshold "
            f"(about {self.threshold:.0f})."
        )

    def _command(self) -> str:
        settings = self.settings | {"replications": self.replications, "seed": self.seed}
        settings["singular_values"] = f'"{settings["singular_values"]}"'
        options = " ".join(f"-p {name} {value}" for name, value in settings.items())
        return f"papermill notebooks/07-coverage.ipynb out.ipynb {options}"


def _column(rows: list[Row], name: str) -> Array:
    return np.array([row.get(name, np.nan) for row in rows], float)


def _series(label: str, kind: str, role: str, x: ArrayLike, y: ArrayLike) -> View:
    """Keep the finite points, and thin them to about `POINTS`, of which the last is one."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    kept = np.flatnonzero(np.isfinite(y) if y.ndim == 1 else np.isfinite(y).all(axis=1))
    step = 1 + len(kept) // POINTS
    kept = kept[::-step][::-1]
    return {
        "label": label,
        "kind": kind,
        "role": role,
        "x": x[kept].tolist(),
        "y": y[kept].tolist(),
    }


def _level_line(label: str, kind: str, value: float, count: int) -> View:
    return _series(label, kind, "theory", [0, count], [value, value])


def _running(label: str, role: str, values: Array) -> tuple[list[View], str]:
    """Return the running mean in a band of two standard errors, and its last value as text."""
    x = np.flatnonzero(np.isfinite(values)) + 1
    counts = np.arange(1, len(x) + 1)
    first = values[x[0] - 1]
    offsets = values[x - 1] - first  # so that the variance suffers no cancellation
    shift = offsets.cumsum() / counts
    variance = np.maximum((offsets**2).cumsum() / counts - shift**2, 0)
    mean = first + shift
    error = 2 * np.sqrt(variance / np.maximum(counts - 1, 1))
    band = _series("", "band", role, x[EARLY:], np.c_[mean - error, mean + error][EARLY:])
    return [_series(label, "line", role, x, mean), band], _with_error(mean[-1], error[-1])


def _with_error(value: float, error: float) -> str:
    """Write a value to the second digit of its error. One replication has no error."""
    if not 0 < error < np.inf:
        return f"{value:.3g}"
    decimals = max(1 - int(np.floor(np.log10(error))), 0)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}".replace("-", "−")


def _bias(rows: list[Row], s: TraceRegression) -> View:
    truth = s.singular_values[-1]
    before, was = _running("before", "second", _column(rows, "pilot_component") - truth)
    after, now = _running("after", "first", _column(rows, "component") - truth)
    return {
        "charts": [[*before, *after, _level_line("no bias", "dashed", 0, len(rows))]],
        "summary": f"The bias is {was} before the correction, and {now} after it.",
    }


def _loss(rows: list[Row], s: TraceRegression) -> View:
    formula = theory.expected_loss(s.m1, s.m2, s.singular_values, s.sigma, s.n)
    inflated = formula * (1 + np.nanmean(_column(rows, "pilot_error")) / s.sigma / s.sigma)
    series, mean = _running("mean loss", "first", _column(rows, "loss"))
    series.append(_level_line("Theorem 7", "dashed", formula, len(rows)))
    series.append(_level_line("with the first stage's error", "dotted", inflated, len(rows)))
    return {
        "charts": [series],
        "summary": f"The mean loss is {mean}. Theorem 7 gives {formula:.3g}, or {inflated:.3g} "
        "with the first stage's error.",
    }


def _shape(rows: list[Row], _: TraceRegression) -> View:
    normal, statistics = NormalDist(), _column(rows, "statistic")
    values = statistics[np.isfinite(statistics)]
    undefined = len(rows) - len(values)
    note = f" T̂ is undefined in {undefined} of {len(rows)} replications." if undefined else ""
    if len(values) < 2:
        return {"charts": [[]], "summary": note}
    edges = np.linspace(np.floor(min(-4, values.min())), np.ceil(max(4, values.max())), BINS + 1)
    centres, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    chances = np.diff([normal.cdf(edge) for edge in edges])
    errors = 2 * np.sqrt(chances * (1 - chances) / len(values))
    allowed = np.c_[np.maximum(chances - errors, 0), chances + errors] / width
    grid = np.linspace(-4, 4, 81)
    series = [
        _series("normal law", "dashed", "theory", grid, [normal.pdf(t) for t in grid]),
        _series("", "band", "theory", centres, allowed),
        _series("T̂", "bars", "first", centres, np.histogram(values, edges, density=True)[0]),
    ]
    mean, deviation = values.mean(), values.std(ddof=1)
    skewness = np.mean((values - mean) ** 3) / (deviation or 1) ** 3
    summary = (
        f"T̂ has mean {_with_error(mean, 2 * deviation / len(values) ** 0.5)}, standard "
        f"deviation {deviation:.2f} and skewness {skewness:.2f}. The normal law has 0, 1 and 0."
    )
    return {"charts": [series], "summary": summary + note}


def _coverage(rows: list[Row], s: TraceRegression) -> View:
    counts = np.arange(1, len(rows) + 1)
    shell, ball = (np.cumsum(_column(rows, c) == 1) / counts for c in ("covered_paper", "covered"))
    error = 2 * np.sqrt(s.level * (1 - s.level) / counts)
    allowed = (s.level + np.c_[-error, error]).clip(0, 1)
    rates = [
        _series("shell", "line", "first", counts, shell),
        _series("ball", "line", "second", counts, ball),
        _level_line("level", "dashed", s.level, len(rows)),
        _series("", "band", "theory", counts[EARLY:], allowed[EARLY:]),
    ]
    summary = (
        f"The paper's shell covers {shell[-1]:.3f} and the ball {ball[-1]:.3f}. "
        f"A region that keeps its level would give {s.level:g} ± {error[-1]:.3f}."
    )
    if whole := np.sum(_column(rows, "whole_space") == 1):
        summary += f" In {whole} of {len(rows)} the ball is the whole space, and is not drawn."
    return {"charts": [_intervals(rows[-INTERVALS:], s.level), rates], "summary": summary}


def _intervals(rows: list[Row], level: float) -> list[View]:
    x, hit = _column(rows, "replication") + 1, _column(rows, "covered_paper") == 1
    loss, upper, statistic = (_column(rows, name) for name in ("loss", "bound_paper", "statistic"))
    # The shell is centre ± z·scale, and the loss is centre + statistic·scale.
    z = NormalDist().inv_cdf((1 + level) / 2)
    lower = np.maximum(upper - 2 * z * (upper - loss) / (z - statistic), 0)
    bounded = _column(rows, "whole_space") == 0
    return [
        _series("covered", "points", "theory", x[hit], loss[hit]),
        _series("missed", "crosses", "miss", x[~hit], loss[~hit]),
        _series("shell", "ranges", "first", x, np.c_[lower, upper]),
        _series("ball's bound", "ticks", "second", x[bounded], _column(rows, "bound")[bounded]),
    ]
