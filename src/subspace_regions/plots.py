"""Pictures of a fit. Each function returns its matplotlib figure."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.special import ndtri

from . import checks
from .checks import Array
from .geometry import completed, orthonormal
from .results import Fit

#: Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
#: The most names that fit along one panel's axis.
MOST_TICKS = 24


def use_style() -> None:
    """Give all later figures the book's style."""
    settings = {
        "figure.figsize": (6.4, 3.4),
        "figure.dpi": 110,
        "figure.constrained_layout.use": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "lines.markersize": 5,
        "axes.formatter.min_exponent": 4,
    }
    sns.set_theme("notebook", "ticks", COLOURS, "DejaVu Sans", font_scale=0.85, rc=settings)


def _axes(ax: Axes | None, **settings: Any) -> Axes:
    return ax or plt.subplots(layout="constrained", **settings)[1]


def spectrum(fit: Fit, ax: Axes | None = None) -> Any:
    """Draw the singular values against the size that noise alone would give them.

    Returns:
        The figure, to show or to save.

    >>> import subspace_regions as sr
    >>> X, y, truth = sr.make_data(5, 4, [3], sigma=1, N=200)
    >>> figure = sr.plots.spectrum(sr.fit(X, y))
    """
    ax = _axes(ax)
    kept = np.arange(1, fit.rank + 1)
    ax.plot(kept, fit.singular_values, "o", color=COLOURS[0], label="kept", zorder=3)
    if fit.method in ("debias", "crossfit"):
        rest = np.linalg.svdvals(fit.matrix)[fit.rank :]
        ax.plot(fit.rank + 1 + np.arange(len(rest)), rest, ".", color="0.5", label="left out")
        edge = fit.sigma * np.sqrt(fit.matrix.shape).sum() / np.sqrt(len(fit.residuals))
        ax.axhline(edge, color=COLOURS[1], ls="--", label="noise edge")
    elif fit.rank:
        ax.hlines(fit.noise_edges, kept - 0.4, kept + 0.4, COLOURS[1], "--", label="noise edge")
    else:
        ax.set_title("No component stands out from the noise")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="component", ylabel="singular value", ylim=(0, 1.08 * ax.get_ylim()[1]))
    ax.legend()
    return ax.figure


def loadings(
    fit: Fit,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    level: float = 0.95,
    simultaneous: bool = False,
) -> Any:
    """Draw the entries of each singular vector, with the intervals of `Fit.loadings`.

    `rows` and `columns` name those of M. They default to the fit's labels.

    Returns:
        The figure, to show or to save.

    Raises:
        ValueError: If the fit has rank 0, or the names do not match M's shape.

    >>> import subspace_regions as sr
    >>> X, y, truth = sr.make_data(5, 4, [3], sigma=1, N=200)
    >>> figure = sr.plots.loadings(sr.fit(X, y, rank=1), columns=["a", "b", "c", "d"])
    """
    if fit.rank == 0:
        raise ValueError("a fit of rank 0 has no loadings")
    table = fit.loadings(level, simultaneous)
    panels = table.groupby(["side", "part"] if "part" in table else ["side"], sort=False)
    figure, axes = plt.subplots(1, len(panels), sharey=True, squeeze=False, layout="constrained")
    for ax, ((side, *part), entries) in zip(axes[0], panels):
        place = ("left", "right").index(side)
        what, size = ("row", "column")[place], fit.shape[place]
        width = 0.8 / fit.rank
        for k, vector in entries.groupby("component"):
            x, colour = np.arange(size) + (k + 0.5) * width - 0.4, COLOURS[k % len(COLOURS)]
            ax.bar(x, vector.estimate, width, color=colour, lw=0, label=f"component {k + 1}")
            ax.vlines(x, vector.lower, vector.upper, color="0.15", lw=min(1, 40 / len(entries)))
        ax.axhline(0, color="0.3", lw=0.6)
        prefix = {"real": "Re ", "imag": "Im "}[part[0]] if part else ""
        ax.set(xlabel=f"{what} of M", ylabel=f"entry of {prefix}{'UV'[place]}")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        names = (rows, columns)[place]
        if names is None and fit.labels and list(fit.labels[place]) != list(range(size)):
            names = fit.labels[place]
        if names is not None:
            if len(names) != size:
                raise ValueError(f"{what}s has {len(names)} names, but M has {size} {what}s")
            every = slice(None, None, math.ceil(size / MOST_TICKS))
            texts = list(map(str, names))[every]
            ax.set_xticks(np.arange(size)[every], texts, rotation=90, parse_math=False)
    if fit.rank > 1:
        handles = axes[0, 0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside upper center", ncols=min(fit.rank, 4))
    return figure


def residuals(fit: Fit) -> Any:
    """Draw the residuals against the fitted values, and against normal quantiles.

    Returns:
        The figure, to show or to save.

    >>> import subspace_regions as sr
    >>> X, y, truth = sr.make_data(5, 4, [3], sigma=1, N=200)
    >>> figure = sr.plots.residuals(sr.fit(X, y, rank=1))
    """
    figure, (left, right) = plt.subplots(1, 2, sharey=True, layout="constrained")
    errors = fit.residuals.ravel()
    left.plot(fit.fitted.ravel(), errors, ".", color=COLOURS[0], alpha=0.5, mew=0)
    left.axhline(0, color="0.2", lw=1)
    left.set(xlabel="fitted value", ylabel="residual")
    quantiles = ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    right.plot(quantiles, np.sort(errors), ".", color=COLOURS[0], mew=0)
    right.plot(quantiles, errors.std() * quantiles, color="0.2", lw=1)
    right.set(xlabel="normal quantile")
    return figure


def _circle(polar: ArrayLike, azimuth: ArrayLike) -> Array:
    """Project points of a sphere whose pole is tilted towards the viewer; hide those behind."""
    polar, azimuth = np.broadcast_arrays(polar, azimuth)
    x, y, z = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
    up, depth = 0.5 * z + np.sqrt(0.75) * y, np.sqrt(0.75) * z - 0.5 * y
    return np.array([x, up]) / np.where(depth < 0, np.maximum(np.hypot(x, up), 1e-9), 1)


def _seen_from(pole: Array, truth: ArrayLike) -> tuple[float, float]:
    """Return the polar angle and an azimuth of a direction, with its phase matched to the pole."""
    direction = orthonormal("truth", truth)
    if direction.shape != pole.shape:
        raise ValueError(f"truth must be one vector of {len(pole)} entries, not {np.shape(truth)}")
    parts = completed(pole).conj().T @ direction[:, 0]
    parts = (parts * np.exp(-1j * np.angle(parts[0]))).real
    azimuth = np.arctan2(parts[-1], parts[1]) if len(parts) > 1 else 0.0
    return np.arccos(min(parts[0], 1)), azimuth


def rank_one_region(
    fit: Fit,
    level: float = 0.95,
    side: str = "U",
    truth: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Any:
    """Draw the directions of u (or v) that a rank-one region allows, as a cap on the sphere.

    Beyond three dimensions the picture is a slice through the estimate and `truth`, so the
    cap's angle and the angle to `truth` are both exact.

    Returns:
        The figure, to show or to save.

    Raises:
        ValueError: If the fit's rank is not 1, `side` is neither "U" nor "V", or `truth` is not a
            vector of that side's length.

    >>> import subspace_regions as sr
    >>> X, y, truth = sr.make_data(5, 4, [3], sigma=1, N=200)
    >>> figure = sr.plots.rank_one_region(sr.fit(X, y, rank=1), truth=truth.U)
    """
    if fit.rank != 1:
        raise ValueError(f"rank_one_region needs a fit of rank 1, not {fit.rank}")
    centre = fit.U if checks.choice("side", side, ("U", "V")) == "U" else fit.V
    angle = fit.region(level).max_angle
    place = None if truth is None else _seen_from(centre, truth)
    ax = _axes(ax, figsize=(5.6, 3.4))
    turn = np.linspace(0, 2 * np.pi, 241)
    for polar in np.radians(range(15, 180, 15)):
        ax.plot(*_circle(polar, turn), color="0.85", lw=0.6)
    for azimuth in np.radians(range(0, 360, 30)):
        ax.plot(*_circle(turn / 2, azimuth), color="0.85", lw=0.6)
    ax.plot(np.cos(turn), np.sin(turn), color="0.4", lw=1)
    label = f"{100 * level:g}% region, {np.degrees(angle):.1f}°"
    ax.fill(*_circle(angle, turn), fc=(COLOURS[0], 0.3), ec=COLOURS[0], label=label, zorder=3)
    ax.plot(*_circle(0, 0), "o", color=COLOURS[0], label="estimate", zorder=4)
    if place is not None:
        ax.plot(*_circle(*place), "*", color=COLOURS[1], ms=10, label="truth", zorder=5)
    ax.set(aspect="equal", xlim=(-1.03, 1.03), ylim=(-1.03, 1.03))
    ax.set_axis_off()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax.figure
