"""The studentised wild bootstrap, which draws the error where the noise's law is unknown.

A draw is z = H⁻¹Jᵀ(ε ∘ ẽ), with jackknife residuals ẽ and one standard normal ε for each group
(Wu, Ann. Statist. 14(4), 1986). Let μ(e) be the jackknife's estimate of the mean loss from
residuals e. The draw has residuals of its own, e* = (I − P)(ε ∘ ẽ), and is multiplied by
√(μ(e)/μ(e*)). That removes the jackknife's excess, and allows for the error in μ.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..checks import Array
from ..designs.leverage import Groups
from ..model.linearisation import Factorised, Linearisation
from .errors import normals
from .noise import Angles, Noise

#: A residual whose leverage is nearer to 1 than this is rounding, and says nothing of the noise.
SATURATED = 1e-6
#: With more groups than this, the studentising factor varies by a few percent between draws,
#: which moves no quantile. Its mean then serves for all.
MANY_GROUPS = 2000
#: That mean is taken over this many rows in all, and over three draws at least.
FACTOR_ROWS = 100_000
#: The random combinations that stand in for all the angles in μ, where those are more.
SKETCHED_ANGLES = 48
#: The numbers in one batch of draws: few enough for the cache if J is held, or else for memory.
CACHE_BATCH, MEMORY_BATCH = 200_000, 20_000_000


def _batches(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def _inverse_power(leverages: Array, power: float) -> Array:
    return (leverages < 1 - SATURATED) * np.maximum(1 - leverages, SATURATED) ** -power


class Resampled(Noise):
    """Noise that is independent between groups, and of any size and dependence within them."""

    def __init__(self, local: Linearisation, seed: int, groups: Groups, factor: float = 1) -> None:
        """`factor` scales every error, for dependence that reaches beyond the groups."""
        super().__init__(local, seed)
        self._factor = factor
        self.groups, self.hat = groups, local.hat(groups)
        self._spare = max(len(local.root) - local.parameters, 1)

    def _restored(self, power: float) -> Array:
        """Return (I − P_gg)^−power e. What the model fits exactly is given the usual noise."""
        residual = self.local.residual
        usual = np.full(len(residual), np.sqrt(residual @ residual / self._spare))
        hidden = self.hat.apply(lambda h: 1.0 * (h >= 1 - SATURATED), usual)
        return self.hat.apply(lambda h: _inverse_power(h, power), residual) + hidden

    @cached_property
    def _unbiased(self) -> Array:
        """The residuals of HC2, or CR2 for groups, whose squares are unbiased for even noise."""
        return self._factor * self._restored(0.5)

    @cached_property
    def jackknifed(self) -> Array:
        """The residuals of HC3, or CR3: those of each group if it were left out of the fit."""
        return self._restored(1.0)

    def null_residuals(self, count: int) -> Array:
        rng = np.random.default_rng(self.seed)
        signs = 1 - 2 * rng.integers(2, size=(count, self.groups.count), dtype=np.int8)
        return self.local.residuals(signs.take(self.groups.labels, axis=1) * self._unbiased)

    def _degrees(self, influences: Array) -> Array:
        """Satterthwaite's degrees of freedom for even noise, as in Bell and McCaffrey (2002)."""
        shares = self.groups.sums(influences.astype(float) ** 2)
        shares = shares / np.maximum(shares.sum(axis=0), 1e-300)
        groups = 1 / np.maximum(np.sum(shares**2, axis=0), 1 / len(shares))
        return np.clip(groups - 1, 1, self._spare)

    def variance(self, influence: Array) -> tuple[float, float]:
        squares = self.groups.sums(influence * self._unbiased) ** 2
        shares = squares / (squares.sum() or 1.0)
        # Uneven noise leaves fewer: this is twice the sum's square over a bound on its variance.
        degrees = min(self._degrees(influence), 2 / (shares @ shares or 1.0))
        return float(squares.sum()), float(degrees)

    def entry_degrees(self, angles: Angles) -> Array | float:
        if isinstance(self.local, Factorised):
            return self._degrees(self.local.jacobian @ angles(self.solve(np.eye(self.local.size))))
        # A normal regressor's fourth moment leaves a third of the rows that bear on an entry.
        return self.local.derivative.rows_of_entries(self.groups) / 3

    def noise(self, multipliers: Array) -> Array:
        """Return ε ∘ ẽ for each row of multipliers."""
        return (multipliers.T.take(self.groups.labels, axis=0) * self.jackknifed[:, None]).T

    def _solved(self, multipliers: Array, scores: Array | None, curved: bool) -> Array:
        """Return H⁻¹Jᵀ(ε ∘ ẽ), in whichever order of the products is the cheapest."""
        if scores is None:
            parts = _batches(len(multipliers), 1 + MEMORY_BATCH // len(self.local.root))
            sums = np.vstack(
                [self.local.transpose(self.noise(multipliers[part])) for part in parts]
            )
        elif len(multipliers) > len(scores):
            return (multipliers @ self.solve(scores, curved).astype(np.float32)).astype(float)
        else:
            sums = (multipliers @ scores).astype(float)
        return self.solve(sums, curved)

    def errors(self, count: int, angles: Angles) -> Array:
        if self.groups.count > MANY_GROUPS:
            return self._factor * self._mean_studentiser() * self._many(count, angles)
        scores = self.local.scores(self.jackknifed, self.groups)
        mu = _AngleLoss(self, angles) if isinstance(self.local, Factorised) else _FitLoss(self)
        multipliers = normals(count, self.groups.count)
        own = mu.of_draws(multipliers, self._solved(multipliers, scores, curved=False))
        z = self._solved(multipliers, scores, curved=True)
        return self._factor * z * np.sqrt(mu.observed / np.where(own, own, np.inf))[:, None]

    def _mean_studentiser(self) -> float:
        """Return √(μ(e)/μ(e*)), with μ(e*) averaged over a few draws."""
        groups, mu = self.groups.count, _FitLoss(self)
        multipliers = normals(max(FACTOR_ROWS // len(self.local.root), 3), groups)
        own = mu.of_draws(multipliers, self._solved(multipliers, None, curved=False)).sum()
        # The same multipliers without the fit are a control variate, whose mean is μ(ẽ).
        unfitted = mu.of_draws(np.vstack([multipliers, np.ones(groups, np.float32)]), None)
        mean = own / (unfitted[:-1].sum() or 1.0) * unfitted[-1]
        return float(np.sqrt(mu.observed / mean)) if mean else 0.0

    def _many(self, count: int, angles: Angles) -> Array:
        """Draw z for so many groups that their multipliers are not worth keeping."""
        scores = self.local.scores(self.jackknifed, self.groups)
        if scores is not None and count > self.local.size:
            return self.gaussian(count, (scores.T @ scores).astype(float), angles)
        rng, groups = np.random.default_rng(count), self.groups.count
        errors = []
        for part in _batches(count, 1 + MEMORY_BATCH // groups):
            multipliers = rng.standard_normal((groups, part.stop - part.start), np.float32).T
            errors.append(self._solved(multipliers, scores, curved=True))
        return np.vstack(errors)


class _FitLoss:
    """μ as the loss in the fitted values, Σ ẽ_gᵀ P_gg ẽ_g, which needs only the leverages."""

    def __init__(self, noise: Resampled) -> None:
        self._noise = noise
        self.observed = float(self._of(noise.local.residual))

    def _of(self, residuals: Array) -> Array:
        scaled = self._noise.hat.apply(lambda h: np.sqrt(h) * _inverse_power(h, 1), residuals)
        return np.vecdot(scaled, scaled)

    def of_draws(self, multipliers: Array, z: Array | None) -> Array:
        """Return μ(ε ∘ ẽ − J z) for each draw."""
        noise, losses = self._noise, np.empty(len(multipliers))
        for part in _batches(len(multipliers), 1 + CACHE_BATCH // len(noise.local.root)):
            fitted = 0 if z is None else noise.local.apply(z[part])
            losses[part] = self._of(noise.noise(multipliers[part]) - fitted)
        return losses


class _AngleLoss:
    """μ as the loss in the angles, Σ ‖D_gᵀ e_g‖², where J is held.

    D is each row's influence on the angles, times (I − P_gg)⁻¹. Only D_g D_gᵀ matters, so each
    group is reduced once to a triangular factor of it, and the draws never see the other rows.
    """

    def __init__(self, noise: Resampled, angles: Angles) -> None:
        local, groups = noise.local, noise.groups
        assert isinstance(local, Factorised)
        forms = angles(np.eye(local.size)).T
        if len(forms) > SKETCHED_ANGLES:
            forms = normals(SKETCHED_ANGLES, len(forms)) @ forms
        influence = local.apply(noise.solve(forms / (np.abs(forms).max() or 1.0)))
        influence /= np.abs(influence).max() or 1.0
        D = noise.hat.apply(lambda h: _inverse_power(h, 1), influence).T
        residuals = np.column_stack([local.residual, noise.jackknifed])
        if groups.are_single:
            labels, lengths = groups.labels, np.linalg.norm(D, axis=1)
            residuals = groups.sums(lengths[:, None] * residuals)
            jacobian = local.scores(lengths, groups)
        else:
            table = np.hstack([residuals, local.jacobian], dtype=np.float32)
            blocks = [np.asarray(np.linalg.qr(D[g].mT, "r")) @ table[g] for g in groups.members]
            owners = (groups.labels[g[:, : b.shape[1]]] for g, b in zip(groups.members, blocks))
            labels = np.concatenate([owner.ravel() for owner in owners])
            reduced = np.vstack([block.reshape(-1, block.shape[-1]) for block in blocks])
            residuals, jacobian = np.hsplit(reduced[np.argsort(labels)], [2])
        self.observed = float(np.sum(residuals[:, 0].astype(float) ** 2))
        self._jackknifed = residuals[:, 1].astype(np.float32)
        self._jacobian, self._repeats = jacobian.astype(np.float32, copy=False), np.bincount(labels)

    def of_draws(self, multipliers: Array, z: Array | None) -> Array:
        """Return μ(ε ∘ ẽ − J z) for each draw."""
        losses, rows = np.empty(len(multipliers)), len(self._jackknifed)
        for part in _batches(len(multipliers), 32 + CACHE_BATCH // rows):
            own = multipliers[part]
            own = own.repeat(self._repeats, axis=1) if rows > own.shape[1] else own
            own = own * self._jackknifed
            if z is not None:
                own -= z[part].astype(np.float32) @ self._jacobian.T
            losses[part] = np.vecdot(own, own)
        return losses
