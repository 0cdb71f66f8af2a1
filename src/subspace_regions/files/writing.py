"""Write results so that neither a kill nor a slip of the name loses anything."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..results import Fit, loading_ends

#: New arrays may join a format. Its number changes only if an old one changes its meaning.
FORMAT_VERSION = 1
#: A larger estimate of low rank is saved as its factors alone. This many numbers take 32 MB.
MAX_MATRIX_ENTRIES = 4_000_000


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Write a whole .npz file or none."""
    draft = path.with_name(f"{path.name}.draft")
    with draft.open("wb") as file:
        np.savez_compressed(file, **arrays)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def check_destination(path: Path, overwrite: bool) -> None:
    """Raise unless `save` could write here."""
    if path.suffix != ".npz":
        raise ValueError(f"results are saved as .npz, so {path.name} needs that ending")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; choose another name, or ask to overwrite it")


def save(path: str | Path, fit: Fit, level: float = 0.95, overwrite: bool = False) -> None:
    """Save a fit as a .npz file, which `numpy.load` opens.

    It holds the estimate, the region, intervals for the singular values, the loadings and the
    coefficients, the labels, and the summary. The page on data files lists the arrays.

    Raises:
        FileExistsError: If the file exists, and `overwrite` is not set.
        FileNotFoundError: If its folder does not exist.
        ValueError: If its name does not end in ``.npz``.

    >>> import subspace_regions as sr
    >>> import pathlib, tempfile, numpy
    >>> path = pathlib.Path(tempfile.mkdtemp(), "result.npz")
    >>> X, y, truth = sr.make_data(8, 6, [4, 2], sigma=0.5, N=300)
    >>> sr.save(path, sr.fit(X, y, rank=2))
    >>> numpy.load(path)["U_intervals"].shape
    (8, 2, 2)
    """
    check_destination(Path(path), checks.flag("overwrite", overwrite))
    region, summary = fit.region(level), fit.summary(level).data
    arrays = {
        "U": fit.U,
        "V": fit.V,
        "singular_values": fit.singular_values,
        "intercept": fit.intercept,
        "coefficients": fit.coefficients,
        "level": region.level,
        "upper": region.upper,
        "max_angle": region.max_angle,
        "value_intervals": fit.value_intervals(level),
        "coefficient_intervals": fit.coefficient_intervals(level),
        "covariate_names": np.array(fit.covariate_names, str),
        "row_labels": summary.get("row_labels", np.arange(len(fit.U))),
        "column_labels": summary.get("column_labels", np.arange(len(fit.V))),
        "summary": json.dumps(summary),
        "format_version": FORMAT_VERSION,
    }
    if fit.method != "refit" or len(fit.U) * len(fit.V) <= MAX_MATRIX_ENTRIES:
        arrays["matrix"] = fit.matrix
    for name, simultaneous in (("intervals", False), ("simultaneous_intervals", True)):
        ends = loading_ends(fit, level, simultaneous)  # one side only, if V is U
        arrays[f"U_{name}"], arrays[f"V_{name}"] = ends[0].T, ends[-1].T
    write_arrays(Path(path), arrays)
