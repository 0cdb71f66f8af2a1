"""Draws of the estimate's error, as angles. This is our derivation, not the paper's.

An error in the tangent space is U A V* + B V* + U C*, with B ⟂ U and C ⟂ V. B and C turn the
subspaces. A changes the singular values, and turns the vectors within the subspaces.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..checks import Array
from ..geometry import times
from ..model.manifold import Point
from .laws import stratified

SIDES = ("left", "right")


def draw_count(m1: int, m2: int) -> int:
    """Return the number of draws. It fixes a 95% bound to 1% or 2%.

    The error falls with the loss's degrees of freedom, which are m1 + m2 at least.
    """
    return max(50_000 // (m1 + m2), 16)


@lru_cache(maxsize=8)
def normals(*shape: int) -> Array:
    """Return standard normal draws, one in each row.

    They are nodes for an integral, and so do not depend on a seed: a bound is a function of the
    data. Each column is scaled to a mean square of exactly 1, which makes the mean loss steadier.
    """
    table = np.random.default_rng(shape).standard_normal(shape, np.float32)
    table /= np.sqrt(np.mean(table**2, axis=0))
    table.flags.writeable = False
    return table


@dataclass(frozen=True, eq=False)
class Errors:
    """Draws of the error around an estimate, free of units.

    Attributes:
        values: The estimate's singular values or eigenvalues, over the largest in size.
        core: Aᵀ in the same unit, with shape (draws, r, r).
        turns: (B Λ⁻¹)ᵀ and (C Λ⁻¹)ᵀ, with shapes (draws, r, m1) and (draws, r, m2).
    """

    values: Array
    core: Array
    turns: tuple[Array, Array]

    @classmethod
    def of(cls, point: Point, B: Array, C: Array) -> "Errors":
        """Split tangent vectors, given as Bᵀ and Cᵀ with no condition on them."""
        unit = np.abs(point.values).max() or 1.0
        values = np.where(point.values, point.values / unit, np.finfo(float).eps)
        B, C = B / unit, C / unit
        along_U, along_V = times(B, point.U.conj()), times(C, point.V.conj())
        turns = B - times(along_U, point.U.T), C - times(along_V, point.V.T)
        core = along_U + along_V.conj().mT
        return cls(values, core, (turns[0] / values[:, None], turns[1] / values[:, None]))

    @cached_property
    def changes(self) -> Array:
        """The error of each singular value, to first order: (draws, r)."""
        return np.diagonal(self.core, axis1=1, axis2=2).real

    @cached_property
    def tangents(self) -> Array:
        """The squared length of each turn: (2, draws, r)."""
        return np.array([np.vecdot(turn, turn).real for turn in self.turns], float)

    @cached_property
    def dilution(self) -> Array:
        """1 + S′ for the left vectors and 1 + S for the right, where S and S′ are mean tangents."""
        return 1 + self.tangents.mean(axis=1, keepdims=True)[::-1]

    @cached_property
    def sines(self) -> Array:
        """The squared sine between each vector and the true subspace: (2, draws, r).

        It is T/(1 + S′), which is exact in the limit of the spiked model.
        """
        relative = (1 + self.changes / self.values) ** 2
        return self.tangents / np.maximum(relative * self.dilution, self.tangents + 1e-300)

    @cached_property
    def rotations(self) -> Array:
        """How far vector k turns towards vector l of the same side: (2, draws, r, r).

        The symmetric part of A turns a pair by θ, where sin 2θ = 2A_kl/(λ_k − λ_l) exactly.
        """
        symmetric, skew = ((self.core + sign * self.core.conj().mT) / 2 for sign in (1, -1))
        gaps, sums = (self.values[:, None] + sign * self.values for sign in (-1, 1))
        ratio = symmetric / np.where(gaps, gaps, np.inf)
        size = np.abs(ratio)
        pair = ratio * np.sin(np.arcsin(np.minimum(2 * size, 1)) / 2) / np.where(size, size, 1)
        opposite = skew / np.where(sums, sums, np.inf) * (1 - np.eye(len(gaps)))
        return np.array([pair + opposite, pair - opposite])

    @cached_property
    def vector_sines(self) -> Array:
        """The squared sine between each vector and its own true vector: (2, draws, r)."""
        within = np.minimum(np.sum(np.abs(self.rotations) ** 2, axis=-1), 1)
        return self.sines + within - self.sines * within

    def gap_noise(self, k: int, other: int) -> Array:
        """Return the squared gap that noise alone would open between two equal values."""
        coupling = self.core[:, k, other] + self.core[:, other, k].conj()
        return (self.changes[:, k] - self.changes[:, other]) ** 2 + np.abs(coupling) ** 2


def deflation(sines: Array) -> Array:
    """Return λ/λ̂ in the spiked model, from the squared sines of the two sides."""
    left, right = np.minimum(sines, 1 - 1e-9)
    return np.sqrt((1 - left) * (1 - right)) / (1 - left * right)


def spectral_errors(full: Point, rank: int, deviation: float, excess: float, count: int) -> Errors:
    """Draw the error of a truncated matrix whose entries have independent, equal noise.

    `full` is its complete decomposition. The Hessian then needs no solver: it ties coordinate j
    of B and C through κ = λ_j/λ_k alone. The loss's mean and its relative variance are both raised
    by `excess`, which cross-fitting needs.
    """
    m1, m2, tied = len(full.U), len(full.V), full.rank - rank
    values, noise = full.values[:rank] / full.values[0], deviation / full.values[0]
    table = normals(count, rank, m1 + m2 - rank) / values[:, None]
    core, B, C = np.split(table, [rank, m1], axis=-1)
    kappa = np.minimum(full.values[rank:] / full.values[:rank, None], 1 - 1e-9)
    b, c = B[..., :tied], C[..., :tied]
    b += kappa * c  # these three lines solve the 2 × 2 systems in place, by elimination
    b /= 1 - kappa**2
    c += kappa * b

    gains = np.hstack([1 / (1 - kappa), 1 / (1 + kappa), np.ones((rank, abs(m1 - m2)))])
    factors = np.full(count, noise)
    if gains.size:
        losses = np.vecdot(table[..., rank:], table[..., rank:]).sum(axis=1)
        weights = (gains / values[:, None]) ** 2
        factors *= stratified(losses, weights, excess) * (1 + excess) ** 0.5
    table[..., rank:] *= factors[:, None, None]
    turns = times(B, full.U[:, rank:].T), times(C, full.V[:, rank:].T)
    return Errors(values, noise * core * values[:, None], turns)
