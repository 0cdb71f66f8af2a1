"""The default estimator: the best fit of a fixed rank to all the data, for any design.

It is not in the paper. Every application builds a `Sample`, and calls `refit`.
"""

from functools import partial

import numpy as np
from tqdm import tqdm

from ..checks import NotIdentifiedError
from ..inference.uncertainty import Uncertainty
from ..model.manifold import Point
from ..model.whitening import DegenerateSideError
from ..results import Fit
from .candidate import Candidate
from .identification import at_fault, obstacle, require_room
from .sandwich import Sandwich
from .selection import at_rank, best_rank, intercept_is_collinear, intercept_is_needed
from .setting import Sample, Setting

#: A fit shows its progress once it has lasted this many seconds.
PATIENCE = 5


def refit(sample: Sample, rank: int | None, seed: int) -> Fit:
    """Fit checked data, at the given rank or at one chosen from them."""
    return described(*estimate(sample, rank, seed))


def estimate(sample: Sample, rank: int | None, seed: int) -> tuple[Candidate, list[str]]:
    """Return the best fit of the given or chosen rank, and notes on the choices made."""
    require_room(sample, rank or 1)
    with tqdm(delay=PATIENCE, leave=False, unit=" steps") as bar:

        def progress(current: int) -> None:
            bar.set_description_str(f"fitting rank {current}", refresh=False)
            bar.update()

        try:
            setting = Setting.of(sample, seed, progress)
        except DegenerateSideError as error:
            raise NotIdentifiedError(
                f"the subspaces are not identified in {at_fault(sample, *error.args)}. Drop what "
                "is redundant, or add measurements in which it varies by itself."
            ) from None
        candidate, notes = _solved(setting, rank)
        if sample.intercept is not None or not intercept_is_collinear(candidate):
            return candidate, notes
        bare, bare_notes = _solved(setting.without_intercept(), rank)
        if intercept_is_needed(candidate, bare):
            return candidate, notes
    note = (
        "No intercept was fitted: on this design a constant cannot be told from a change in M, "
        "so M holds it. To insist, pass intercept=True or --intercept."
    )
    return bare, [note, *bare_notes]


def _solved(setting: Setting, rank: int | None) -> tuple[Candidate, list[str]]:
    if rank is None:
        candidate, stop = best_rank(setting)
        return candidate, [f"A higher rank was not fitted, because {stop}"] if stop else []
    candidate = at_rank(setting, rank)
    if error := obstacle(candidate):
        raise error
    return candidate, []


def _supported(candidate: Candidate) -> int:
    """Return the highest rank, up to this fit's, whose last component stands out from noise."""
    while candidate.rank and not candidate.support.rejects:
        candidate = candidate.lower
    return candidate.rank


def _uncertainty(candidate: Candidate, sandwich: Sandwich, shown: Point) -> Uncertainty:
    setting, errors = candidate.setting, sandwich.errors()
    return Uncertainty(
        shown,
        errors,
        _supported(candidate),
        tuple((setting.in_units(setting.original(rival)), p) for rival, p in candidate.rivals()),
        detailed=partial(sandwich.detailed, errors),
        value_degrees=sandwich.value_degrees,
    )


def described(candidate: Candidate, notes: list[str]) -> Fit:
    """Return a fit in the user's variables and units, with its uncertainty."""
    setting, state, local = candidate.setting, candidate.state, candidate.local
    sample, unit, converged = setting.sample, setting.unit, candidate.minima.best.converged
    point = setting.original(state.point)
    # If the next component is noise, the Hessian holds it exactly. If it is signal, the design's
    # own randomness blurs the gap to it.
    gap = candidate.gap if point.rank and candidate.leftover.rejects else None
    sandwich = Sandwich(candidate.noise, setting.whitening, point, unit, gap)
    shown, is_regular = setting.in_units(point), local.is_determined and converged
    uncertainty = Uncertainty(shown)
    if point.rank and is_regular:
        uncertainty = _uncertainty(candidate, sandwich, shown)

    tests = [candidate.support, candidate.leftover] if point.rank else [candidate.leftover]
    if candidate.blocks is not None:
        notes = [
            *notes,
            "Neighbouring rows are dependent. The region, intervals and tests allow for that, with "
            f"{candidate.blocks[-1] + 1} blocks of rows as groups.",
        ]
    fitted = unit * sample.family.mean(state.eta)
    weight = 1.0 if sample.weights is None else sample.weights.mean()
    variance = np.sum((state.score / state.root) ** 2) / max(len(fitted) - local.parameters, 1)
    first, coefficients, forms = int(sample.has_intercept), unit * state.coefficients, None
    if setting.to_coefficients is not None:
        coefficients = setting.to_coefficients @ coefficients
        forms = setting.to_coefficients[first:]
    return Fit(
        method="refit",
        structure="hermitian" if sample.manifold.hermitian else "general",
        family=sample.family.name,
        U=shown.U,
        V=shown.V,
        values=shown.values,
        intercept=float(coefficients[0]) if first else 0.0,
        coefficients=coefficients[first:],
        covariate_names=sample.covariate_names,
        sigma=unit * float(np.sqrt(weight * variance)),
        noise_edges=uncertainty.noise_edges(),
        rank_tests=tuple(tests),
        fitted=fitted,
        residuals=sample.y - fitted,
        measurements=len(fitted),
        groups=sample.groups if candidate.blocks is None else candidate.blocks,
        labels=sample.labels,
        notes=tuple(notes),
        converged=converged,
        uncertainty=uncertainty,
        standard_error=sandwich if is_regular else None,
        coefficient_forms=forms,
    )
