"""The command line: ``subspace-regions fit FILE`` and ``subspace-regions study NAME.yml``."""

import argparse
import io
import json
import sys
import warnings
from collections.abc import Collection
from inspect import signature
from pathlib import Path
from typing import Any

from . import __version__, checks
from .files.reading import load
from .files.writing import check_destination, save
from .model.families import FAMILIES
from .results import METHODS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="subspace-regions", description="Confidence regions for singular subspaces."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True)
    _add_fit_options(commands.add_parser("fit", help="analyse a data file"))
    _add_study_options(commands.add_parser("study", help="run or resume studies"))
    return parser


def _add_fit_options(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=_fit)
    add = command.add_argument
    add("file", type=Path, help="a .npz, .mat, .xlsx, .csv, .tsv, .txt or .dat file")
    add("--level", type=float, default=0.95, help="the confidence level (default: 0.95)")
    add("--json", action="store_true", help="print the summary as JSON")
    add("--out", type=Path, help="save the estimate and its intervals to this .npz file")
    add("--overwrite", action="store_true", help="let --out replace an existing file")

    add = command.add_argument_group("the model").add_argument
    add("--rank", type=int, help="the rank of M (default: chosen from the data)")
    add("--family", choices=FAMILIES, help="the kind of response (default: gaussian)")
    add("--method", choices=METHODS, help="the estimator (default: refit)")
    add("--structure", choices=("general", "hermitian"), help="that of M (default: general)")
    either = argparse.BooleanOptionalAction
    add("--intercept", action=either, help="fit a constant (default: unless M could hold it)")
    add("--seed", type=int, help="seeds the fit's random draws (default: 0)")

    add = command.add_argument_group("what the columns or arrays mean").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}
    add("--x-name", metavar="NAME", help="the array that holds the design (default: X)")
    add("--y-name", metavar="NAME", action="append", help="the response; repeat it for several")
    add("--entries", nargs=3, metavar=("ROW", "COLUMN", "VALUE"), help="observed entries of M")
    add("--covariates", **several, help="further regressors, by name or by a pattern like 'pc*'")
    add("--groups", metavar="NAME", help="labels that dependent rows share")
    add("--weights", metavar="NAME", help="precision weights; zero drops a row")
    add("--ignore", **several, help="columns to leave out")

    add = command.add_argument_group("if the file is ambiguous").add_argument
    add("--sample-axis", type=int, help="the axis of X that counts measurements, from 0")
    add("--shape", type=int, nargs=2, metavar=("M1", "M2"), help="the size of flattened matrices")
    add("--order", choices=("rows", "columns"), help="how they were flattened (MATLAB: columns)")
    add("--delimiter", help="the field separator: one character, or 'tab'")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, '.' or ','")
    add("--sheet", help="the sheet of a workbook")


def _add_study_options(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=_study)
    add = command.add_argument
    add("files", type=Path, nargs="+", metavar="NAME.yml")
    add("--n-jobs", type=int, default=-1, help="the number of processes (default: all cores)")
    add("--overwrite", action="store_true", help="run again, and replace the stored results")
    add("--data", type=Path, help="a local copy of the data that the study would fetch")


def _given(args: argparse.Namespace, names: Collection[str]) -> dict[str, Any]:
    """Return those of the named options that were typed. The others keep the library's default."""
    return {key: value for key, value in vars(args).items() if key in names and value is not None}


def _fit(args: argparse.Namespace) -> None:
    checks.level(args.level)
    if args.out:
        if args.out.exists() and args.out.samefile(args.file):
            raise ValueError("--out names the data file itself; choose another name")
        check_destination(args.out, args.overwrite)
    data = load(args.file, **_given(args, signature(load).parameters))
    model = _given(args, ("rank", "family", "method", "structure", "intercept", "seed"))
    with warnings.catch_warnings(action="ignore"):  # the summary's notes say the same
        result = data.fit(**model)
    summary = result.summary(args.level)
    if args.out:
        save(args.out, result, args.level, args.overwrite)
    print(json.dumps(summary.data, indent=2) if args.json else summary)


def _study(args: argparse.Namespace) -> None:
    from .simulation.studies import run_study

    for file in args.files:
        table = run_study(file, args.n_jobs, args.overwrite, args.data)
        counts = ", ".join(f"{count} {name}" for name, count in table.status.value_counts().items())
        print(f"{file.with_suffix('.npz')}: {counts}; {table.attrs['seconds']} s")


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows cannot encode "≤" otherwise
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = lambda text, *_: print(f"warning: {text}", file=sys.stderr)
            args.run(args)
    except (ValueError, TypeError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
