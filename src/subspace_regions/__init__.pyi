"""The public names. Editors and type checkers read this list, and so does `__init__.py`."""

from . import paper as paper
from . import plots as plots
from . import theory as theory
from .applications.completion import fit_entries as fit_entries
from .applications.counts import draw_counts as draw_counts
from .applications.deconvolution import fit_bilinear as fit_bilinear
from .applications.deconvolution import fit_convolution as fit_convolution
from .applications.lags import lagged as lagged
from .applications.multivariate import fit_multivariate as fit_multivariate
from .applications.phase_retrieval import fit_intensities as fit_intensities
from .applications.tomography import StateFit as StateFit
from .applications.tomography import fit_counts as fit_counts
from .applications.tomography import fit_projectors as fit_projectors
from .checks import ConvergenceWarning as ConvergenceWarning
from .checks import LackOfFitWarning as LackOfFitWarning
from .checks import NotIdentifiedError as NotIdentifiedError
from .designs import RankOneDesign as RankOneDesign
from .estimators.fit import fit as fit
from .files.reading import load as load
from .files.reading import load_counts as load_counts
from .files.writing import save as save
from .geometry import projection_distance2 as projection_distance2
from .inference.region import Region as Region
from .results import Fit as Fit
from .results import compare as compare
from .simulation.data import make_data as make_data
from .simulation.engine import ReplicationWarning as ReplicationWarning
from .simulation.engine import replicate as replicate
from .simulation.studies import load_study as load_study
from .simulation.studies import run_study as run_study
from .simulation.trace_regression import simulate as simulate
from .solvers.nuclear import solve_nuclear as solve_nuclear
from .solvers.reference import solve_admm as solve_admm
from .solvers.reference import solve_cvxpy as solve_cvxpy

__version__: str
