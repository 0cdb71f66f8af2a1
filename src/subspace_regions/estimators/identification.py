"""Saying why the data cannot identify the subspaces."""

from dataclasses import replace

import numpy as np

from .. import checks
from ..checks import Array, NotIdentifiedError
from ..designs.dense import DenseDesign, probes
from ..model.problem import Problem
from ..model.search import generic
from .candidate import Candidate
from .setting import Sample

#: The most parameters where J is held, as its Gram matrix is then factorised.
MAX_PARAMETERS = 10_000
#: At a finite maximum of the likelihood, Newton's next step moves no η_i noticeably. Where the
#: likelihood only rises towards infinity, each step moves some η_i by 1.
SEPARATING_STEP = 0.5
#: The most rows, columns or pixels that a message lists.
MOST_NAMED = 12


class AmbiguousError(NotIdentifiedError):
    """Different matrices of one rank make the same predictions. Applications say why."""


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= MOST_NAMED else [*names[:MOST_NAMED], "…"])


def at_fault(sample: Sample, side: str, indices: Array, fault: str) -> str:
    """Name the rows or columns of M that have a fault, by their labels if there are any."""
    if sample.labels:
        labels = sample.labels[1] if side == "column" else sample.labels[0]
        names = _listed([repr(labels[i]) for i in indices])
    else:
        names = _listed([str(i) for i in indices]) + " (counting from 0)"
    return f"{side}{'s' if len(indices) > 1 else ''} {names} of M: {fault}"


def has_room(sample: Sample, rank: int) -> bool:
    """Tell whether the rows outnumber the parameters. Refuse a rank that is too large to hold."""
    count, m1, m2 = sample.design.shape
    # Known noise needs no residual to measure it.
    if rank > min(m1, m2) or count + bool(sample.family.noise) <= sample.parameters(rank):
        return False
    if sample.design.holds_derivative:
        if (p := sample.manifold.dimension(rank)) > MAX_PARAMETERS:
            raise ValueError(f"rank {rank} has {p:,} parameters; the limit is {MAX_PARAMETERS:,}")
        checks.within_limit(f"the linear model of rank {rank}", count * p)
    return True


def require_room(sample: Sample, rank: int) -> None:
    """Refuse a rank that has too many parameters."""
    if not has_room(sample, rank):
        advice = "Add measurements, or lower the rank." if rank > 1 else "Add measurements."
        raise NotIdentifiedError(
            f"too few measurements: there are {len(sample.y)}, but rank {rank} has "
            f"{sample.parameters(rank)} parameters and needs more than that; twice as many give a "
            f"calibrated region. {advice}"
        )


def _is_determined(problem: Problem, rank: int) -> bool:
    state = generic(problem, rank, np.random.default_rng(0))
    return state.factorised(state.linearise()).is_determined


def _is_symmetric(sample: Sample) -> bool:
    _, m1, m2 = sample.design.shape
    if m1 != m2 or m1 == 1 or sample.manifold.hermitian:
        return False
    U, V = np.hsplit(probes(m1, 2), 2)
    straight, transposed = sample.design.forward_factors(U, V), sample.design.forward_factors(V, U)
    return bool(np.abs(straight - transposed).max() <= 1e-6 * np.abs(straight).max())


def _constant_pixels(sample: Sample) -> str:
    if not isinstance(sample.design, DenseDesign):
        return ""
    X = sample.design.toarray()
    names = sample.labels or (range(X.shape[1]), range(X.shape[2]))
    pixels = [repr((names[0][i], names[1][j])) for i, j in np.argwhere(np.all(X[0] == X, axis=0))]
    return f"; the pixels {_listed(pixels)} are constant" if pixels else ""


def _undetermined(sample: Sample, problem: Problem, rank: int) -> str | None:
    """Return the likeliest cause, if the design fails even at a generic matrix of this rank."""
    if _is_determined(problem, rank):
        return None
    constant = _constant_pixels(sample)
    if not sample.manifold.hermitian and (thin := sample.design.obstacle(rank)):
        return f"{at_fault(sample, *thin)}{constant}. Measure more of it, or drop it"
    bare = replace(problem, covariates=np.zeros((len(problem.y), 0)))
    if problem.covariates.shape[1] and _is_determined(bare, rank):
        if sample.covariates is not None:
            return "some combination of its entries cannot be told from the covariates"
        return (
            "some combination of its entries, such as a constant pixel, never varies and cannot "
            "be told from the intercept. Use intercept=False, or make it vary"
        )
    return (
        f"its measurements span too few directions for {problem.manifold.dimension(rank)} "
        f"parameters{constant}. Add different measurements (repeats do not help)"
    )


def _is_separated(candidate: Candidate) -> bool:
    state = candidate.state
    if state.problem.family.is_linear:
        return False
    local = state.linearise()
    explained = local.residual - local.residuals(local.residual[None])[0]
    return bool(np.abs(explained / local.root).max() > SEPARATING_STEP or state.is_exact)


def obstacle(candidate: Candidate) -> NotIdentifiedError | None:
    """Return the reason why this fit's rank is not identified, as an error, or None if it is.

    A fit of rank 0 is examined at rank 1, since a blind design would also find nothing.
    """
    sample, problem = candidate.setting.sample, candidate.setting.problem
    rank, cause = max(candidate.rank, 1), None
    if _is_separated(candidate):
        what = "classes are separated"
        if problem.family.name == "poisson":
            what = "zero counts are separated from the others"
        return NotIdentifiedError(
            f"the {what}: a fit of rank {candidate.rank} predicts some responses perfectly, so the "
            "likelihood has no maximum and the estimate grows without bound. Add rows, drop the "
            "covariate or entry that separates them, or use family='gaussian'."
        )
    if candidate.rank == 0 or not candidate.local.is_determined:
        cause = _undetermined(sample, problem, rank)
    if not cause and candidate.tie is not None and candidate.support.rejects:
        cause = "two distant matrices fit the data equally well. Add different measurements"
    if cause and _is_symmetric(sample):
        cause = "its matrices are symmetric, so they cannot tell M from its transpose. "
        cause += "Use structure='hermitian'"
    if not cause:
        return None
    return AmbiguousError(f"the design cannot identify subspaces of rank {rank}: {cause}.")
