"""Whitening a design, and saying why a design cannot identify the subspaces."""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..designs import DenseDesign, StoredDesign
from ..solvers.fixed_rank import Problem, State
from ..solvers.structures import Structure


class NotIdentifiedError(ValueError):
    """No amount of precision in these measurements would determine the subspaces."""


def whitened(design: StoredDesign, y: Array, structure: Structure, intercept: bool) -> Problem:
    """Set up least squares in variables where the design's rows and columns are uncorrelated."""
    count, m1, m2 = design.shape
    # A few fixed probes, with entries of similar size, show each side's second moments.
    rng, width = np.random.default_rng(0), int(np.clip(np.ceil(60 * max(m1, m2) / count), 2, 6))
    width = 1 if count * max(m1, m2) > 4_000_000 else width
    U, V = (rng.choice([-1, 1], (m, width)) * rng.uniform(1, 1.2, (m, width)) for m in (m1, m2))
    sides = design.products(U, U if structure.hermitian else V)
    if structure.hermitian:
        left = right = _whitener(sides[0] + sides[1], intercept, "row and column")
    else:
        if m1 == m2 > 1:
            _require_asymmetric(design, U, V)
        left = _whitener(sides[0], intercept, "row")
        right = _whitener(sides[1], intercept, "column")
        if min(np.linalg.cond(left), np.linalg.cond(right)) > 10:
            # One huge entry would be scaled down by its row and again by its column.
            right = _whitener(design.products(left @ U, V)[1], intercept, "column")
            return Problem(design, y, structure, intercept, left, right)
    # Each side has divided out the units of X, and once is enough.
    units = np.sqrt(np.linalg.norm(sides[0]) / np.sqrt(sides[0].size))
    return Problem(design, y, structure, intercept, left * units, right * units)


def _require_asymmetric(design: StoredDesign, U: Array, V: Array) -> None:
    """Raise if the design cannot tell a matrix from its transpose."""
    head = design.rows(slice(8))
    for part in (head, design):  # the first few rows settle nearly every case
        straight, transposed = part.forward_factors(U, V), part.forward_factors(V, U)
        if np.linalg.norm(straight - transposed) > 1e-6 * np.linalg.norm(straight):
            return
    if straight.any():
        raise NotIdentifiedError(
            "the matrices in X are symmetric, so they cannot tell M from its transpose. "
            "Use structure='hermitian'."
        )


def _whitener(products: Array, intercept: bool, side: str) -> Array:
    size = products.shape[-1]
    before = np.linalg.norm(products.reshape(-1, size), axis=0)
    table = (products - products.mean(axis=0) if intercept else products).reshape(-1, size)
    moment = table.T @ table.conj() / len(table)
    scales = np.sqrt(np.diag(moment).real)
    if (dead := np.flatnonzero(scales * np.sqrt(len(table)) <= 1e-12 * before)).size:
        state = "constant, like the intercept" if before[dead[0]] else "never observed (always 0)"
        raise NotIdentifiedError(
            f"{side} {_listed(dead)} of the matrices in X is {state}, so the subspace is not "
            f"identified there. Drop that {side}, or add measurements in which it varies."
        )
    values, vectors = np.linalg.eigh(moment / np.outer(scales, scales))
    if values[0] < 1e-13 * values[-1]:
        tied = np.flatnonzero(np.abs(vectors[:, 0]) > 1e-3)
        raise NotIdentifiedError(
            f"{side}s {_listed(tied)} of the matrices in X are linearly dependent, so the subspace "
            "is not identified. Drop one of them, or add measurements that tell them apart."
        )
    return vectors / np.sqrt(values) / scales[:, None]


def _listed(indices: Array) -> str:
    shown = ", ".join(str(i) if np.ndim(i) == 0 else str(tuple(i)) for i in indices[:8].tolist())
    return f"{shown}{', …' * (len(indices) > 8)} (counting from 0)"


def require_identified(problem: Problem, rank: int) -> None:
    """Raise, with the likeliest cause, if the design fails at a generic matrix of this rank."""
    generic = problem.random_state(rank, np.random.default_rng(0))
    if generic.inverse_gram is not None:
        return
    design, point = problem.design, generic.point
    cause = (
        f"its measurements span too few directions for {problem.structure.dimension(rank)} "
        "parameters. Add different measurements (repeats do not help), or lower the rank"
    )
    if (
        problem.intercept
        and State(replace(problem, intercept=False), point).inverse_gram is not None
    ):
        cause = (
            "some combination of its entries, such as a constant pixel, never varies and cannot "
            "be told from the intercept. Use intercept=False, or make it vary"
        )
    elif isinstance(design, DenseDesign):
        X = design.toarray()
        varies = np.any((X[0] if problem.intercept else 0) != X, axis=0)
        varies = varies | varies.T if problem.structure.hermitian else varies
        for axis, side in enumerate(("column", "row")):
            if (thin := np.flatnonzero(varies.sum(axis=axis) < rank)).size:
                cause = (
                    f"{side} {_listed(thin)} has fewer than {rank} pixels that are observed and "
                    f"not constant. Measure more of it, drop it, or lower the rank"
                )
    raise NotIdentifiedError(f"X cannot identify subspaces of rank {rank}: {cause}.")
