"""Confidence regions for the singular subspaces of a low-rank matrix in trace regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import theory
from .applications.counts import draw_counts
from .applications.deconvolution import fit_bilinear, fit_convolution
from .applications.phase_retrieval import fit_intensities
from .applications.tomography import StateFit, fit_counts
from .checks import ConvergenceWarning
from .designs import RankOneDesign
from .designs.families import make_data
from .estimators.fit import LackOfFitWarning, fit
from .estimators.identification import NotIdentifiedError
from .estimators.result import Fit
from .files.reading import load, load_counts
from .files.writing import save
from .geometry import projection_distance2
from .regions.region import Region
from .solvers.nuclear import solve_nuclear
from .solvers.reference import solve_admm, solve_cvxpy

if TYPE_CHECKING:
    from .simulation.engine import ReplicationWarning, replicate
    from .simulation.studies import load_study, run_study
    from .simulation.trace_regression import simulate

__version__ = "0.1.0"

# These need pandas or matplotlib, and load on first use.
_DEFERRED = {
    "ReplicationWarning": "simulation.engine",
    "load_study": "simulation.studies",
    "replicate": "simulation.engine",
    "run_study": "simulation.studies",
    "simulate": "simulation.trace_regression",
}

__all__ = [
    "ConvergenceWarning",
    "Fit",
    "LackOfFitWarning",
    "NotIdentifiedError",
    "RankOneDesign",
    "Region",
    "ReplicationWarning",
    "StateFit",
    "draw_counts",
    "fit",
    "fit_bilinear",
    "fit_convolution",
    "fit_counts",
    "fit_intensities",
    "load",
    "load_counts",
    "load_study",
    "make_data",
    "projection_distance2",
    "replicate",
    "run_study",
    "save",
    "simulate",
    "solve_admm",
    "solve_cvxpy",
    "solve_nuclear",
    "theory",
]


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module(".plots", __name__)
    if name in _DEFERRED:
        return getattr(import_module(f".{_DEFERRED[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
