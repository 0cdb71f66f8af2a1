"""Phase retrieval: a signal's direction from the intensities of its linear measurements."""

from numpy.typing import ArrayLike

from .. import checks
from ..designs import RankOneDesign
from ..estimators.fit import reported
from ..estimators.refit import refit
from ..estimators.result import Fit
from ..solvers.structures import Hermitian


def fit_intensities(vectors: ArrayLike, intensities: ArrayLike, seed: int = 0) -> Fit:
    """Recover x from ``intensities = abs(vectors @ x) ** 2 + background + noise``.

    `vectors` has shape (N, m). If it is real, x is taken to be real. The noise may be Gaussian,
    Poisson or anything else with mean zero, and the constant background is fitted.

    The direction of x is ``fit.U[:, 0]``, with its largest entry real and positive, and ‖x‖² is
    ``fit.values[0]``. ``fit.region().max_angle`` bounds the angle to x, whatever its phase.

    >>> import numpy as np
    >>> vectors = np.random.default_rng(0).normal(size=(40, 2))
    >>> fit_intensities(vectors, (vectors @ [-3, -4]) ** 2).U[:, 0].round(3)
    array([0.6, 0.8])
    """
    design = RankOneDesign(checks.numbers("vectors", vectors, 2, allow_complex=True).conj())
    y = checks.response(intensities, len(design), "intensities")
    structure = Hermitian(design.shape[1], design.is_complex, positive=True)
    seed = checks.integer("seed", seed, 0)
    return reported(refit(design, y, 1, structure, True, seed, test_fit=False))
