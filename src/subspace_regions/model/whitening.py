"""A change of variables M = left W right* in which the design's sides are uncorrelated.

It keeps the rank, and least squares is the same in either set of variables. But starts, damped
steps and rank tests all treat directions alike, which is right only for a whitened design.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..checks import Array
from ..cholesky import cholesky, inverse
from ..designs import DenseDesign, StoredDesign
from ..designs.dense import probes
from ..designs.entries import EntryDesign
from ..designs.rank_one import OperatorDesign
from ..designs.responses import ResponseDesign
from ..geometry import operator_norm, times
from .linearisation import SINGULAR
from .manifold import Manifold, Point
from .problem import ROUNDING

#: If both sides' scales spread wider than this, one huge entry may be behind both.
WIDE_SPREAD = 10
#: Past this many numbers in the X_i, the refit gains more from single precision than it costs.
LARGEST_UNROUNDED = 5_000_000
#: Whitening magnifies the rounding of X, as where entries vary little about a large mean. Up to
#: this factor, single precision leaves four digits, which move no estimate or bound visibly.
MOST_MAGNIFIED = 1000


class DegenerateSideError(Exception):
    """Some rows or columns of the matrices are empty or dependent: (side, indices, fault)."""


@dataclass(frozen=True, eq=False)
class Whitening:
    """The two matrices in M = left W right*, dense or sparse."""

    left: Any
    right: Any

    def original(self, point: Point, manifold: Manifold) -> Point:
        """Return the M that a point stands for, with its own singular vectors."""
        factors = Point(self.left @ point.U, point.values, self.right @ point.V)
        return manifold.refactor(factors, point.rank) if point.rank else point

    def whitened(self, point: Point) -> Point:
        """Return the W that stands for an M, in factors that are not orthonormal."""
        U, V = np.linalg.solve(self.left, point.U), np.linalg.solve(self.right, point.V)
        return Point(U, point.values, V)

    def original_halves(
        self, B: Array, C: Array, point: Point, original: Point
    ) -> tuple[Array, Array]:
        """Rewrite tangent vectors at a point as tangent vectors at its `original`."""
        on_left = original.U.conj().T @ (self.left @ point.U)
        on_right = original.V.conj().T @ (self.right @ point.V)
        return on_right.conj() @ times(B, self.left.T), on_left.conj() @ times(C, self.right.T)


class Whitened(NamedTuple):
    """The design that measures W, the change of variables, and the size of each X_i.

    `rounded` is the same design in single precision, where that is safe and saves time.
    """

    design: StoredDesign
    whitening: Whitening
    sizes: Array
    rounded: StoredDesign | None = None


def unchanged(design: StoredDesign) -> Whitened:
    """Take a design as whitened already."""
    count, m1, m2 = design.shape
    identities = _diagonal(np.ones(m1)), _diagonal(np.ones(m2))
    return Whitened(design, Whitening(*identities), np.ones(count))


def _diagonal(entries: Array) -> Any:
    """Return a diagonal matrix. Small ones are dense, which spares the overhead of sparse ones."""
    return np.diag(entries) if len(entries) <= 100 else sparse.diags_array(entries)


def _second_moment(rows: Array) -> Array:
    """Return the mean of x x* over the rows x, as a real symmetric product: half the work."""
    parts = rows.view(float)
    moment = parts.T @ parts / len(rows)
    if not np.iscomplexobj(rows):
        return moment
    return moment[::2, ::2] + moment[1::2, 1::2] + 1j * (moment[1::2, ::2] - moment[::2, 1::2])


def _side(table: Array, covariates: Array | None, side: str) -> tuple[Array, Array]:
    """Return the matrix that whitens a sketch (N, k, m), and each measurement's size in it.

    What the `covariates` explain is taken out first. The sketch is overwritten.
    """
    unit = np.abs(table[:: 1 + len(table) // 1000]).max() or 1.0
    table, explained = np.ascontiguousarray(table), np.zeros(table.shape[-1])
    table *= 1 / unit
    if covariates is not None:
        coefficients = np.tensordot(covariates.T, table, 1) / len(table)
        table -= np.tensordot(covariates, coefficients, 1)
        explained = np.abs(coefficients).max(axis=(0, 1), initial=0)
    flat = table.reshape(-1, table.shape[-1])
    moment = _second_moment(flat)
    scales = np.sqrt(np.diag(moment).real)
    if (dead := np.flatnonzero(scales <= ROUNDING * explained)).size:
        if explained[dead[0]]:
            raise DegenerateSideError(side, dead, "it is constant, or follows the covariates")
        raise DegenerateSideError(side, dead, "it is never observed")
    correlations = moment / np.outer(scales, scales)
    factor = cholesky(correlations)
    if factor is None or np.diag(factor).real.min() ** 2 < SINGULAR:
        tied = np.flatnonzero(np.abs(np.linalg.eigh(correlations)[1][:, 0]) > 1e-3)
        raise DegenerateSideError(side, tied, "they are linearly dependent")
    flat *= 1 / scales
    squares = np.vecdot(flat, flat).real / len(scales)
    return inverse(factor) / (scales * unit)[:, None], squares.reshape(len(table), -1).mean(axis=1)


def _spread(whitener: Array) -> float:
    lengths = np.abs(whitener).max(axis=1)
    return lengths.max() / lengths.min()


def _by_moments(design: Any, hermitian: bool, covariates: Array | None) -> Whitened:
    tables = design.sketch()
    if hermitian:
        table = tables[0] if design.is_hermitian else np.concatenate(tables, axis=1)
        left, squares = _side(table, covariates, "row and column")
        right = left
    else:
        left, squares = _side(tables[0].copy(), covariates, "row")  # the two may be one array
        right, others = _side(tables[1], covariates, "column")
        if min(_spread(left), _spread(right)) > WIDE_SPREAD:
            # That entry would be scaled down by its row and again by its column: take turns.
            tables = design.transformed(left, np.eye(len(right))).sketch()
            right, others = _side(tables[1], covariates, "column")
        squares = squares + others
    return _normalised(design, left, right, np.sqrt(squares), covariates)


def _normalised(
    design: Any, left: Any, right: Any, sizes: Array, covariates: Array | None = None
) -> Whitened:
    """Scale the maps so that ⟨X_i, W⟩ has a mean square near 1 when W has norm 1."""
    count, m1, m2 = design.shape
    U, V = probes(m1, 4), probes(m2, 4)
    image = design.forward_factors(left @ U, right @ V)
    if covariates is not None:
        image -= covariates @ (image @ covariates) / count
    spread = linalg.norm(image - image.mean()) / count**0.5 or 1.0  # this norm cannot overflow
    factor = ((4 * m1 * m2) ** 0.5 / spread) ** 0.5  # U V* has a squared norm near 4 m1 m2
    is_shared, left = right is left, left * factor
    right = left if is_shared else right * factor
    return Whitened(design.transformed(left, right), Whitening(left, right), sizes)


def _dense(design: DenseDesign, hermitian: bool, covariates: Array) -> Whitened:
    """Whiten a large design in single precision, and again in double if that proves too coarse."""
    if math.prod(design.shape) > LARGEST_UNROUNDED:
        with suppress(DegenerateSideError):
            single = _by_moments(design.single_precision(), hermitian, covariates)
            sides = single.whitening.left, single.whitening.right
            if design.entry_size * math.prod(map(operator_norm, sides)) <= MOST_MAGNIFIED:
                return single._replace(design=design.transformed(*sides), rounded=single.design)
    return _by_moments(design, hermitian, covariates)


def whiten(design: StoredDesign, hermitian: bool, covariates: Array) -> Whitened:
    """Whiten a design, given the covariates. Raise `DegenerateSideError` if that fails."""
    count, m1, m2 = design.shape
    if isinstance(design, EntryDesign):
        if obstacle := design.obstacle(1):
            raise DegenerateSideError(*obstacle[:2], "it is never observed")
        left, right = (_diagonal(np.sqrt(count / counts)) for counts in design.counts())
        scaled = design.transformed(left, right)
        return Whitened(scaled, Whitening(left, right), scaled.sizes)
    if isinstance(design, ResponseDesign):
        left, squares = _side(design.X[:, None].copy(), None, "row")
        left, right = left * m2**0.5, _diagonal(np.ones(m2))
        sizes = np.sqrt(squares).repeat(m2)
        return Whitened(design.transformed(left, right), Whitening(left, right), sizes)
    if isinstance(design, OperatorDesign):
        identity = _diagonal(np.ones(m1))
        return _normalised(design, identity, identity, np.ones(count))
    if isinstance(design, DenseDesign):
        return _dense(design, hermitian, covariates)
    # The mean of a rank-one design is not the product of its factors' means, so it stays in.
    whitened = _by_moments(design, hermitian, None)
    if math.prod(design.shape) > LARGEST_UNROUNDED:
        return whitened._replace(rounded=whitened.design.single_precision())
    return whitened
