"""Least squares at a fixed rank on all the data, for any design. This is not in the paper."""

import numpy as np

from .. import checks
from ..checks import Array
from ..designs import StoredDesign
from ..regions.ball import LossLaw
from ..solvers.fixed_rank import Problem, State
from ..solvers.search import climb, descend, grow, restarted, truncated
from ..solvers.structures import Structure
from .identification import NotIdentifiedError, require_identified, whitened
from .rank import RankTest, residual_test
from .result import Fit, with_fixed_phase
from .sandwich import Sandwich, unwhitened

#: The most parameters of a refit, whose steps each solve a linear system of that size.
MAX_PARAMETERS = 10_000


def _spare_rows(count: int, structure: Structure, rank: int, intercept: bool) -> int:
    """Return the residual degrees of freedom, after refusing a problem that is too large."""
    p = structure.dimension(rank)
    if count > p + intercept:
        if p > MAX_PARAMETERS:
            raise ValueError(f"rank {rank} has {p:,} parameters; the limit is {MAX_PARAMETERS:,}")
        checks.within_limit(f"the linear model of rank {rank}", count * p)
    return count - p - intercept


def _selected_fit(problem: Problem, rng: np.random.Generator) -> tuple[State, list[RankTest]]:
    """Add components until the residuals look like noise, or the rows run out."""
    state = problem.origin()
    tests = [residual_test(problem, state, rng)]
    while tests[-1].rejects:
        if _spare_rows(len(problem.y), problem.structure, len(tests), problem.intercept) < 1:
            break
        previous, state = state, restarted(descend(grow(state)), rng)
        # A spare component lets a fit out of a local minimum, and is then no longer needed.
        if previous.point.rank and (lower := truncated(state)).loss < 0.99 * previous.loss:
            state, tests = descend(lower), tests[:-1]
        tests.append(residual_test(problem, state, rng))
    return state, tests


def refit(
    design: StoredDesign,
    y: Array,
    rank: int | None,
    structure: Structure,
    intercept: bool,
    seed: int,
    test_fit: bool = True,
) -> Fit:
    """Fit checked data. `test_fit=False` skips the lack-of-fit test of a given rank."""
    if (spare := _spare_rows(len(y), structure, rank or 1, intercept)) < 1:
        raise NotIdentifiedError(
            f"too few measurements: X has {len(y)} rows, but rank {rank or 1} has "
            f"{len(y) - spare} parameters and needs more rows than that; about "
            f"{4 * (len(y) - spare)} give a calibrated region. Add rows, or lower the rank."
        )
    problem, rng = whitened(design, y, structure, intercept), np.random.default_rng(seed)
    if rank is None:
        state, tests = _selected_fit(problem, rng)
    else:
        state, tests = restarted(descend(climb(problem, rank)), rng), []

    final = unwhitened(state)
    point, count = final.point, len(y)
    determined = final.inverse_gram is not None
    if not determined or point.rank == 0:
        require_identified(problem, max(point.rank, 1))
    spare = _spare_rows(count, structure, point.rank, intercept)
    sandwich = Sandwich.at(final)
    noise = sandwich.noise()
    sizes = np.abs(point.values)
    law = noise.loss_law(sizes) if determined and state.converged else LossLaw()
    if rank is not None and (np.any(sizes < 2 * noise.edges) or state.is_exact):
        # A component this close to the edge must earn its place against the next lower rank.
        tests.append(residual_test(problem, descend(truncated(state)), rng))
        law = law if tests[0].rejects else LossLaw()
    if rank is not None and test_fit:
        tests.append(residual_test(problem, final, rng))

    shown = with_fixed_phase(point)
    return Fit(
        method="refit",
        structure="hermitian" if structure.hermitian else "general",
        U=shown.U,
        V=shown.V,
        values=point.values,
        matrix=point.matrix,
        intercept=float(np.mean(y - final.fitted)) if intercept else 0.0,
        sigma=float(np.sqrt(final.loss / spare)),
        noise_edges=noise.edges,
        rank_tests=tuple(tests),
        fitted=y - final.residual,
        residuals=final.residual.copy(),
        measurements=count,
        converged=state.converged,
        law=law,
        linear_forms=sandwich if law.mean < np.inf else None,
    )
