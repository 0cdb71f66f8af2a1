"""Stored studies: a YAML grid of settings in, one compact table out, resumable throughout."""

import hashlib
import json
import re
import shutil
import time
from dataclasses import dataclass, fields
from importlib import import_module, metadata
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from .. import checks
from ..files.writing import write_arrays
from .engine import Batch, Experiment, combined, run_batches, spans

FORMAT_VERSION = 1
BATCH_SIZE = 50

#: For each kind of study, the class whose fields are its settings.
EXPERIMENTS = {
    "trace_regression": "trace_regression.TraceRegression",
    "tomography": "applications.Tomography",
    "phase_retrieval": "applications.PhaseRetrieval",
    "deconvolution": "applications.Deconvolution",
    "ion_tomograms": "ions.IonTomogram",
}


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 1e-3 as text, and lets a repeated key hide the first."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        if twice := checks.repeated(str(key.value) for key, _ in node.value):
            raise ValueError(f"the key {twice[0]!r} appears twice")
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


@dataclass(frozen=True)
class Study:
    """A study file. A cell is `settings`, one entry of `cases`, and one point of `grid`."""

    experiment: str
    replications: int
    seed: int
    cells: list[dict[str, Any]]
    columns: list[str] | None

    @classmethod
    def read(cls, path: Path) -> "Study":
        try:
            given = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
        except yaml.YAMLError as error:
            raise ValueError(f"{path.name} is not valid YAML: {error}") from None
        if not isinstance(given, dict):
            raise ValueError(f"{path.name} must map keys to values")
        kinds = {"experiment": str, "replications": int, "seed": int, "description": str}
        kinds |= {"settings": dict, "cases": list, "grid": dict, "columns": list}
        for key, value in given.items():
            if key not in kinds:
                raise ValueError(f"unknown key {key!r} in {path.name}; use {', '.join(kinds)}")
            if not isinstance(value, kinds[key]):
                raise ValueError(f"{key} must be of type {kinds[key].__name__}, not {value!r}")
        settings, grid = given.get("settings", {}), given.get("grid", {})
        cases = given.get("cases") or [{}]
        if not all(isinstance(values, list) and values for values in grid.values()):
            raise ValueError("each key of grid needs a list of values")
        for case in cases:
            if not isinstance(case, dict):
                raise ValueError(f"each entry of cases must map settings to values, not {case!r}")
            if twice := grid.keys() & (settings.keys() | case.keys()):
                raise ValueError(f"{min(twice)!r} is in grid, and cannot be fixed as well")
        return cls(
            checks.choice("experiment", given.get("experiment", "trace_regression"), EXPERIMENTS),
            checks.integer("replications", given.get("replications"), 1),
            checks.integer("seed", given.get("seed"), 0),
            [settings | c | dict(zip(grid, v)) for c in cases for v in product(*grid.values())],
            given.get("columns"),
        )

    def build(self, cell: dict[str, Any], data: Path | None) -> Experiment:
        module, name = EXPERIMENTS[self.experiment].split(".")
        kind = getattr(import_module(f".{module}", __package__), name)
        known = [field.name for field in fields(kind)]
        if unknown := [key for key in cell if key not in known]:
            raise ValueError(f"unknown setting {unknown[0]!r}; use {', '.join(known)}")
        if data is not None and "data" not in known:
            raise ValueError(f"the {self.experiment} experiment reads no data file")
        return kind(**cell, **({"data": data} if data else {}))

    def stream(self, cell: dict[str, Any]) -> tuple[int, int]:
        """Key a cell's randomness by its settings, so that its neighbours do not affect it."""
        return self.seed, int(_digest(cell), 16)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _write(path: Path, table: pd.DataFrame, about: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {"__about__": json.dumps({"format_version": FORMAT_VERSION, **about})}
    for name, column in table.items():
        kind = {"f": np.float32, "O": str}.get(column.dtype.kind)
        arrays[str(name)] = np.asarray(column.tolist(), kind)
    write_arrays(path, arrays)


def _read(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    with np.load(path) as arrays:
        about = json.loads(str(arrays["__about__"])) if "__about__" in arrays else {}
        if about.get("format_version") != FORMAT_VERSION:
            found = about.get("format_version")
            raise ValueError(f"{path} is not a study of format {FORMAT_VERSION}; it has {found}")
        return pd.DataFrame({name: arrays[name] for name in arrays if name != "__about__"}), about


def load_study(path: str | Path) -> pd.DataFrame:
    """Return a stored study: a row for each replication, with its cell's number and settings.

    `path` is the study's ``.yml`` or ``.npz`` file. The table's ``attrs`` hold the seed, the
    settings, the versions of the software and the time taken.
    """
    table, about = _read(Path(path).with_suffix(".npz"))
    cells = pd.DataFrame(about["study"]["cells"]).map(
        lambda value: tuple(value) if isinstance(value, list) else value
    )
    table = table.astype(dict.fromkeys(table.select_dtypes("float32"), float))
    table = table.join(cells, on="cell")
    table.attrs = about
    return table


def run_study(
    path: str | Path,
    n_jobs: int = -1,
    overwrite: bool = False,
    data: str | Path | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run ``NAME.yml``, store ``NAME.npz`` beside it, and return the table of `load_study`.

    Finished batches wait in ``NAME.partial``, so a study that is killed resumes where it stopped.
    A finished study is not run again. Results from other settings are an error unless `overwrite`
    is set, and they are replaced only when the new ones are complete. `data` is a local copy of
    the file that a study of measured data would otherwise fetch.
    """
    path = Path(path)
    study = Study.read(path)
    result, waiting = path.with_suffix(".npz"), path.with_suffix(".partial")
    experiments = [study.build(cell, Path(data) if data else None) for cell in study.cells]
    versions = {name: metadata.version(name) for name in ("subspace-regions", "numpy", "scipy")}
    folder = waiting / _digest([vars(study) | {"replications": None}, versions])
    if not overwrite:
        if result.exists() and _read(result)[1]["study"] == vars(study) and not folder.exists():
            return load_study(result)
        stale = [part for part in waiting.glob("*/*.npz") if part.parent != folder]
        if not folder.exists() and (stale or result.exists()):
            raise FileExistsError(
                f"{(waiting if stale else result).name} holds results from other settings or "
                f"versions than {path.name}. Rename the study, or pass --overwrite."
            )

    folder.mkdir(parents=True, exist_ok=True)
    parts: dict[Path, tuple[int, Batch]] = {
        folder / f"{number}-{span.start}-{span.stop}.npz": (
            number,
            (experiment, study.stream(cell), span),
        )
        for number, (cell, experiment) in enumerate(zip(study.cells, experiments))
        for span in spans(study.replications, BATCH_SIZE)
    }
    # All cells advance together, so the progress bar's forecast is a fair one.
    left = sorted((p for p in parts if not p.exists()), key=lambda p: parts[p][1][2].start)
    clock = time.perf_counter()
    for index, table in run_batches([parts[part][1] for part in left], n_jobs, progress):
        if study.columns and (table.status != "failed").any():
            if unknown := [name for name in study.columns if name not in table]:
                raise ValueError(f"unknown column {unknown[0]!r}; use {', '.join(table)}")
            table = table.filter(["replication", "status", "error", *study.columns])
        previous, clock = clock, time.perf_counter()
        table = combined([table]).assign(cell=parts[left[index]][0])
        _write(left[index], table, {"seconds": clock - previous})

    tables, notes = zip(*map(_read, parts))
    seconds = round(sum(note["seconds"] for note in notes), 1)
    _write(
        result, combined(tables), {"study": vars(study), "versions": versions, "seconds": seconds}
    )
    shutil.rmtree(waiting)
    return load_study(result)
