"""Phase retrieval: a signal's direction from the intensities of its linear measurements."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import NotIdentifiedError
from ..designs.rank_one import LARGEST_EXPLICIT, OperatorDesign, RankOneDesign
from ..estimators.candidate import Candidate
from ..estimators.identification import AmbiguousError, has_room
from ..estimators.options import reported
from ..estimators.refit import described, estimate
from ..estimators.setting import Sample
from ..geometry import times
from ..inference.errors import Errors
from ..inference.uncertainty import Uncertainty
from ..model.manifold import Manifold, Point
from ..results import Fit

#: The most modes that are fitted to mixed light. Any others are left in the noise.
MOST_MODES = 4
#: A short signal's operator is written out if it has at most this many entries, which is faster.
SMALL_OPERATOR = 1_000_000
AMBIGUITY = (
    "these vectors leave an ambiguity: different signals, or a signal and the background, give the "
    "same intensities. Fourier magnitudes, for one, cannot tell a signal from its twin, which is "
    "reversed and conjugated. Add vectors, such as those of a random mask."
)


def _design(vectors: Any) -> RankOneDesign:
    if hasattr(vectors, "matvec"):
        count, size = vectors.shape
        if 2 * size > LARGEST_EXPLICIT or count * size > SMALL_OPERATOR:
            _check_adjoint(vectors)
            return OperatorDesign(vectors)
        vectors = vectors @ np.eye(size)
    return RankOneDesign(checks.numbers("vectors", vectors, 2, allow_complex=True).conj())


def _check_adjoint(operator: Any) -> None:
    """Check that ⟨v, A*A v⟩ = ‖A v‖² for a random v."""
    probe = np.random.default_rng(0).standard_normal(operator.shape[1])
    image = checks.numbers("vectors @ x", operator.matvec(probe), 1, allow_complex=True)
    if np.iscomplexobj(image) and operator.dtype.kind != "c":
        raise TypeError("vectors gives complex values, so it needs dtype=complex")
    try:
        back = operator.rmatvec(image)
    except NotImplementedError:
        raise TypeError("vectors needs its adjoint: give the LinearOperator an rmatvec") from None
    if not np.isclose(np.vdot(probe, back), np.vdot(image, image), rtol=1e-4, atol=0):
        raise ValueError(
            "the rmatvec of vectors is not the adjoint of its matvec. The adjoint of a mask is its "
            "conjugate, and that of numpy's fft is ifft if both have norm='ortho'."
        )


def fit_intensities(vectors: Any, intensities: ArrayLike, seed: int = 0) -> Fit:
    """Recover x from ``intensities = abs(vectors @ x) ** 2 + background + noise``.

    The noise may be Gaussian, Poisson or anything else with mean zero, and the constant background
    is fitted. If the light is a mixture of modes, the fit warns and estimates the leading one.

    Args:
        vectors: An array (N, m), or a scipy ``LinearOperator`` of that shape with its adjoint.
            A large operator is only applied, and never stored. If `vectors` is real, x is taken
            to be real.
        intensities: The N measurements.
        seed: Seeds the rank tests and restarts.

    Returns:
        A `Fit`. The direction of x is ``fit.U[:, 0]``, with its largest entry real and positive,
        and ‖x‖² is ``fit.values[0]``. ``fit.region().max_angle`` bounds the angle to x, whatever
        its phase.

    Raises:
        NotIdentifiedError: If different signals would give the same intensities.

    >>> import numpy as np
    >>> import subspace_regions as sr
    >>> vectors = np.random.default_rng(0).normal(size=(40, 2))
    >>> sr.fit_intensities(vectors, (vectors @ [-3, -4]) ** 2).U[:, 0].round(3)
    array([0.6, 0.8])
    """
    design = _design(vectors)
    y, size = checks.response(intensities, len(design), "intensities"), design.shape[1]
    manifold = Manifold(size, size, design.is_complex, hermitian=True, positive=True)
    try:
        sample = Sample(design, y, manifold, intercept=True)
        candidate, notes = estimate(sample, 1, checks.integer("seed", seed, 0))
    except AmbiguousError:
        raise NotIdentifiedError(AMBIGUITY) from None
    result = described(candidate, notes)
    if _has_distant_twin(result, design):
        raise NotIdentifiedError(AMBIGUITY)
    return reported(_leading_mode(result, candidate) if result.lack_of_fit else result)


def _has_distant_twin(result: Fit, design: RankOneDesign) -> bool:
    """Try the two classical twins, which the restarts could miss: x conjugated, or reversed too."""
    own = design.forward_factors(result.U, result.U)
    for twin in (result.U.conj(), result.U[::-1].conj()):
        is_tied = np.abs(design.forward_factors(twin, twin) - own).max() <= 1e-6 * own.max()
        if is_tied and not result.region().contains(twin):
            return True
    return False


def _leading_mode(result: Fit, candidate: Candidate) -> Fit:
    """Fit the further modes too, and return the leading one. A fit of one alone is biased."""
    sample, modes = candidate.setting.sample, result
    while modes.lack_of_fit and modes.rank < MOST_MODES and has_room(sample, modes.rank + 1):
        candidate = candidate.higher()
        modes = described(candidate, [])
    point = modes.uncertainty.point.leading(1)
    uncertainty = Uncertainty(point)
    if modes.rank > 1 and (errors := modes.uncertainty.errors):
        turn = errors.turns[0][:, :1] + times(errors.rotations[0][:, :1], modes.U.T)
        errors = Errors(errors.values[:1], errors.core[:, :1, :1], (turn, turn))
        second = Point(modes.U[:, 1:2], point.values, modes.U[:, 1:2])
        rivals = [(rival.leading(1), pvalue) for rival, pvalue in modes.uncertainty.rivals]
        rivals.append((second, modes.pvalue(second.U, component=0)))
        uncertainty = Uncertainty(point, errors, min(modes.uncertainty.supported, 1), tuple(rivals))

    misfit = "the intensities hold more than one mode, and the region is for the leading one."
    if not sample.manifold.is_complex:
        misfit = (
            "the intensities hold a second mode, or x is complex, which real vectors cannot tell "
            "apart. The region allows for both. A complex x needs complex vectors."
        )
        if uncertainty.errors:
            # Real vectors see Re(x x*) = λ₁u₁u₁ᵀ + λ₂u₂u₂ᵀ, and sin²(u₁, x) = λ₂/(λ₁ + λ₂).
            (least, _), (_, most) = modes.value_intervals()[:2]
            uncertainty = replace(uncertainty, slack=most / (least + most))
    return replace(
        modes,
        U=point.U,
        V=point.V,
        values=point.values,
        noise_edges=modes.noise_edges[:1],
        rank_tests=result.rank_tests,
        misfit=misfit,
        uncertainty=uncertainty,
        standard_error=None,
    )
