"""Stored studies: a YAML grid of settings in, one compact table out, resumable throughout."""

import hashlib
import json
import re
import shutil
import time
import warnings
from dataclasses import MISSING, dataclass, fields
from importlib import metadata
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from filelock import FileLock, Timeout

from .. import checks
from ..files.damage import DamagedFileError, decoding
from ..files.writing import write_arrays
from .applications import Deconvolution, PhaseRetrieval, Tomography
from .engine import Batch, ReplicationWarning, check_replications, combined, run_batches, spans
from .ions import IonTomogram
from .streams import Experiment
from .trace_regression import TraceRegression

FORMAT_VERSION = 1
#: The replications stored together, and so the most that a kill costs each process.
BATCH_SIZE = 50
#: The most cells in a study. Each is checked before the first runs, and needs a file of its own.
MAX_CELLS = 100_000

#: For each kind of study, the class whose fields are its settings.
EXPERIMENTS: dict[str, Any] = {
    "trace_regression": TraceRegression,
    "tomography": Tomography,
    "phase_retrieval": PhaseRetrieval,
    "deconvolution": Deconvolution,
    "ion_tomograms": IonTomogram,
}
#: The keys of a study file, with their types.
KEYS = {
    "experiment": str,
    "replications": int,
    "seed": int,
    "description": str,
    "settings": dict,
    "cases": list,
    "grid": dict,
    "columns": list,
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
        except (yaml.YAMLError, UnicodeDecodeError) as error:
            raise ValueError(f"{path.name} is not valid YAML: {error}") from None
        if not isinstance(given, dict):
            raise ValueError(f"{path.name} must map keys to values")
        for key, value in given.items():
            if key not in KEYS:
                raise ValueError(f"unknown key {key!r} in {path.name}; use {', '.join(KEYS)}")
            if not isinstance(value, KEYS[key]):
                raise ValueError(f"{key} must be of type {KEYS[key].__name__}, not {value!r}")
        if missing := [key for key in ("replications", "seed") if key not in given]:
            raise ValueError(f"{path.name} lacks the key {missing[0]!r}")
        settings, grid = given.get("settings", {}), given.get("grid", {})
        cases = given.get("cases") or [{}]
        if not all(isinstance(values, list) and values for values in grid.values()):
            raise ValueError("each key of grid needs a list of values")
        for case in cases:
            if not isinstance(case, dict):
                raise ValueError(f"each entry of cases must map settings to values, not {case!r}")
            if twice := grid.keys() & (settings.keys() | case.keys()):
                raise ValueError(f"{min(twice)!r} is in grid, and cannot be fixed as well")
        count = len(cases) * prod(map(len, grid.values()))
        if count > MAX_CELLS:
            raise ValueError(f"{path.name} has {count:,} cells; the limit is {MAX_CELLS:,}")
        return cls(
            checks.choice("experiment", given.get("experiment", "trace_regression"), EXPERIMENTS),
            check_replications(given["replications"], count),
            checks.integer("seed", given["seed"], 0),
            [settings | c | dict(zip(grid, v)) for c in cases for v in product(*grid.values())],
            given.get("columns"),
        )

    def build(self, cell: dict[str, Any], data: Path | None) -> Experiment:
        kind = EXPERIMENTS[self.experiment]
        known = [field.name for field in fields(kind)]
        if unknown := [key for key in cell if key not in known]:
            raise ValueError(f"unknown setting {unknown[0]!r}; use {', '.join(known)}")
        required = [f.name for f in fields(kind) if f.default is f.default_factory is MISSING]
        if missing := [key for key in required if key not in cell]:
            raise ValueError(
                f"the {self.experiment} experiment needs a value for {', '.join(missing)}, "
                "in settings, cases or grid"
            )
        if data is not None and "data" not in known:
            raise ValueError(f"the {self.experiment} experiment reads no data file")
        return kind(**cell | ({"data": data} if data else {}))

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
    with decoding(path, "a stored study"), path.open("rb") as file, np.load(file) as stored:
        arrays = dict(stored)
    about = json.loads(str(arrays.pop("__about__", "{}")))
    if (found := about.get("format_version")) != FORMAT_VERSION:
        raise ValueError(f"{path} is not a study of format {FORMAT_VERSION}; it has {found}")
    if "cell" not in arrays:
        raise DamagedFileError(f"{path.name} is damaged: some of its columns are missing")
    return pd.DataFrame(arrays), about


def load_study(path: str | Path) -> pd.DataFrame:
    """Return a stored study: a row for each replication, with its cell's number and settings.

    `path` is the study's ``.yml`` or ``.npz`` file.

    Returns:
        A table whose ``attrs`` hold the seed, the settings, the versions of the software and the
        time taken.

    Raises:
        FileNotFoundError: If the study has not been run to its end.
        ValueError: If the file is damaged, or is not a study.

    >>> import subspace_regions as sr
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "small.yml")
    >>> settings = "{m1: 5, m2: 4, singular_values: [3], sigma: 1, n: 50}"
    >>> _ = path.write_text(f"{{replications: 4, seed: 7, settings: {settings}}}")
    >>> _ = sr.run_study(path, n_jobs=1)
    >>> sr.load_study(path).attrs["study"]["seed"]
    7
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

    Finished batches wait in ``NAME.partial``, so a study that is killed resumes where it stopped,
    and a damaged batch is run again. A finished study is not run again.

    Args:
        path: The study's YAML file.
        n_jobs: The number of processes, or -1 for all cores. It does not affect the results.
        overwrite: Whether stored replications may be discarded. Even so, they stay until the new
            results are complete.
        data: A local copy of the file that a study of measured data would otherwise fetch.
        progress: Whether to show a progress bar.

    Returns:
        A row for each replication, with its cell's number and settings.

    Raises:
        FileExistsError: If running would discard a stored replication, without `overwrite`.
        BlockingIOError: If another process is running this study.
        ValueError: If the file is faulty, or asks for more than 100,000 cells or 10 million
            replications.

    >>> import subspace_regions as sr
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "noise.yml")
    >>> _ = path.write_text('''
    ... replications: 4
    ... seed: 0
    ... settings: {m1: 5, m2: 4, singular_values: [3], n: 50}
    ... grid: {sigma: [0.1, 0.5]}
    ... ''')
    >>> sr.run_study(path, n_jobs=1).groupby("sigma").size().to_dict()
    {0.1: 4, 0.5: 4}
    """
    path, overwrite = Path(path), checks.flag("overwrite", overwrite)
    study = Study.read(path)
    experiments = [study.build(cell, Path(data) if data else None) for cell in study.cells]
    store = _Store(path, study)
    # Reading a finished study needs no lock, and so works in a read-only folder.
    if overwrite or not store.is_finished():
        try:
            with FileLock(path.with_name(f".{path.stem}.lock"), timeout=0):
                if not overwrite:
                    store.require_nothing_is_lost()
                _run(study, experiments, store, n_jobs, progress)
        except Timeout:
            raise BlockingIOError(f"another process is running {path.name}; wait for it") from None
    return load_study(path)


class _Store:
    """A study's files: NAME.npz, and its batches NAME.partial/DIGEST/CELL-START-STOP.npz."""

    def __init__(self, path: Path, study: Study) -> None:
        self.name, self.study = path.name, study
        self.result, self.waiting = path.with_suffix(".npz"), path.with_suffix(".partial")
        packages = ("subspace-regions", "numpy", "scipy")
        self.versions = {name: metadata.version(name) for name in packages}
        # A longer run extends a shorter one, so the two share a folder.
        self.folder = self.waiting / _digest([vars(study) | {"replications": None}, self.versions])

    def batch(self, cell: int, span: range) -> Path:
        return self.folder / f"{cell}-{span.start}-{span.stop}.npz"

    def is_finished(self) -> bool:
        try:
            return self.result.exists() and _read(self.result)[1]["study"] == vars(self.study)
        except DamagedFileError as error:
            raise DamagedFileError(f"{error}. Pass --overwrite to run the study again.") from None

    def require_nothing_is_lost(self) -> None:
        """Raise unless the new result will hold every replication that is stored now."""
        batches = list(self.waiting.glob("*/[0-9]*-*-*.npz"))
        if self.result.exists() or any(batch.parent != self.folder for batch in batches):
            holder = self.result if self.result.exists() else self.waiting
            raise FileExistsError(
                f"{holder.name} holds results from other settings or versions than {self.name}. "
                "Rename the study, or pass --overwrite."
            )
        reached = max((int(batch.stem.split("-")[-1]) for batch in batches), default=0)
        if reached > self.study.replications:
            raise FileExistsError(
                f"{self.waiting.name} has reached {reached} replications, but {self.name} asks for "
                f"{self.study.replications}. Ask for at least {reached}, or pass --overwrite."
            )


def _is_stored(batch: Path) -> bool:
    """Return whether a batch is on disk and whole. Warn of one that is damaged."""
    try:
        _read(batch)
    except FileNotFoundError:
        return False
    except ValueError:
        warnings.warn(f"{batch} is damaged, so it is run again", ReplicationWarning, stacklevel=2)
        return False
    return True


def _run(
    study: Study, experiments: list[Experiment], store: _Store, n_jobs: int, progress: bool
) -> None:
    """Run and store the missing batches, and then join them all into the result."""
    store.folder.mkdir(parents=True, exist_ok=True)
    parts = list(product(range(len(study.cells)), spans(study.replications, BATCH_SIZE)))
    left = [(cell, span) for cell, span in parts if not _is_stored(store.batch(cell, span))]
    # All cells advance together, so the progress bar's forecast is a fair one.
    left.sort(key=lambda part: part[1].start)
    batches: list[Batch] = [(experiments[c], study.stream(study.cells[c]), s) for c, s in left]
    clock = time.perf_counter()
    for position, table in run_batches(batches, n_jobs, progress):
        if study.columns and (table.status != "failed").any():
            if unknown := [name for name in study.columns if name not in table]:
                raise ValueError(f"unknown column {unknown[0]!r}; use {', '.join(table)}")
            table = table.filter(["replication", "status", "error", *study.columns])
        cell, span = left[position]
        previous, clock = clock, time.perf_counter()
        table = combined([table]).assign(cell=cell)
        _write(store.batch(cell, span), table, {"seconds": clock - previous})

    tables, notes = zip(*(_read(store.batch(cell, span)) for cell, span in parts))
    seconds = round(sum(note["seconds"] for note in notes), 1)
    about = {"study": vars(study), "versions": store.versions, "seconds": seconds}
    _write(store.result, combined(tables), about)
    shutil.rmtree(store.waiting)
