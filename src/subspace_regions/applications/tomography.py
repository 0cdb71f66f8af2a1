"""Quantum state tomography: the leading states of a density matrix, from Pauli-basis counts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs.pauli import PauliDesign
from ..estimators.fit import reported
from ..estimators.identification import NotIdentifiedError
from ..estimators.result import Fit, Interval, with_fixed_phase
from ..estimators.sandwich import block_noise
from ..geometry import orthonormal, side_distance2
from ..regions.ball import LossLaw
from ..solvers.fixed_rank import Problem, State
from ..solvers.search import descend
from ..solvers.structures import Hermitian
from .counts import Counts, Tomogram

#: When the rank is chosen, a state with less weight than this is part of the background.
BACKGROUND = 0.05


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StateFit(Fit):
    """A `Fit` of a density matrix ρ.

    The columns of `U` are the leading states, and `values` are their weights. `matrix` estimates
    all of ρ, background included; it has trace 1, and noise can give it negative eigenvalues.
    """

    def fidelity_bound(self, level: float = 0.95) -> float:
        """Return the least squared overlap of a true leading state with the span of `U`."""
        return float(1 - np.sin(self.region(level).max_angle) ** 2)

    def fidelity_interval(self, target: ArrayLike, level: float = 0.95) -> Interval:
        """Return a confidence interval for ⟨ψ|ρ|ψ⟩, where ψ is the normalised vector `target`."""
        state = orthonormal("target", target)
        if state.shape != (len(self.U), 1):
            raise ValueError(f"target needs {len(self.U)} amplitudes, not shape {np.shape(target)}")
        return Interval(*np.clip(self.interval(state @ state.conj().T, level), 0, 1).tolist())


class _Model:
    """ρ as a rank-r matrix, a multiple of the identity, and a background that is left over.

    The Pauli matrices are orthogonal. With all of them measured, least squares therefore returns
    the leading eigenvectors of an unbiased estimate of ρ, whatever the background.
    """

    def __init__(self, data: Tomogram, rank: int, seed: int) -> None:
        self.data, self.paulis, self.size = data, PauliDesign(data.qubits), 2**data.qubits
        self.structure = Hermitian(self.size, is_complex=True, positive=True)
        self.missing = np.flatnonzero(~data.measured)[1:]
        design, frame = self.paulis.rows(data.measured), np.eye(self.size)
        problem = Problem(design, data.expectations, self.structure, False, frame, frame)
        inverted = design.adjoint(data.expectations) / self.size
        point = self.structure.decompose(inverted, rank)
        point = replace(point, values=point.values + point.values.sum() / (self.size - rank))
        self.rivals = [State(problem, point).settled()]
        if self.missing.size and rank:
            rng = np.random.default_rng(seed)
            starts = [point, *(problem.random_state(rank, rng).point for _ in range(12))]
            ends = [descend(State(problem, replace(p, values=point.values))) for p in starts]
            self.rivals = [end for end in ends if end.point.values.min() > 0] or ends[:1]
        point = min(self.rivals, key=lambda rival: rival.loss).point
        self.state = State(problem, point)
        self.state.converged = min(self.rivals, key=lambda rival: rival.loss).converged

        self.leftover = design.adjoint(self.state.residual) / self.size
        rest = self.state.frames[0][:, rank:]
        self.background, turn = np.linalg.eigh(rest.conj().T @ self.leftover @ rest)
        self.state.frames = (np.c_[point.U, rest @ turn],) * 2
        self.pull, leverage = self.state.projection
        self.variances = (1 - data.expectations**2) / data.totals
        excess = self.state.loss - self.variances @ (1 - leverage)
        # Unmeasured expectations of the background are taken to be like the measured ones.
        self.unseen = max(excess, 0) / max(np.sum(1 - leverage), 1)
        unmeasured = replace(problem, design=self.paulis.rows(self.missing), y=0.0 * self.missing)
        self.outside = State(unmeasured, point)
        self.outside.frames = self.state.frames

    @cached_property
    def covariance(self) -> Array:
        """The covariance of the tangent coordinates."""
        leak = self.outside.jacobian @ (self.pull.T @ self.pull)
        return self.data.covariance(self.pull) + self.unseen * leak.T @ leak

    def stands_out(self) -> bool:
        """Tell whether the weakest state is identified, and clears both background and noise."""
        if self.state.inverse_gram is None:
            return False
        noise = block_noise(self.structure, self.state.point.rank, self.covariance)
        return self.state.point.values[-1] > BACKGROUND + noise.edges[-1] + 2 * noise.errors[-1]

    def loss_law(self) -> LossLaw:
        """A state turns towards a background state by the noise over the gap between the two."""
        point, basis = self.state.point, self.state.basis
        # An eigenvalue θ of the background shows as θ + s²/θ, and below 2s is lost in the noise.
        s = np.sqrt(self.variances.mean())
        visible = self.background > 2 * s
        spikes = (
            visible * (self.background + np.sqrt(visible * (self.background**2 - 4 * s**2))) / 2
        )
        gaps = point.values[:, None] - np.r_[np.zeros(point.rank), spikes]
        if point.rank == 0 or gaps.min() <= 0 or not self.state.converged:
            return LossLaw()
        stretch = point.values[:, None] / gaps
        scales = stretch[basis.component, basis.position]
        noise = block_noise(self.structure, point.rank, self.covariance * np.outer(scales, scales))
        errors = noise.errors * stretch.max(axis=1) * np.sqrt(1 + visible.any())
        return replace(noise, errors=errors).loss_law(point.values)

    @property
    def matrix(self) -> Array:
        point = self.state.point
        return (
            point.matrix + self.leftover + np.eye(self.size) * (1 - point.values.sum()) / self.size
        )

    def __call__(self, A: Array) -> tuple[float, float, float]:
        """Estimate ⟨A, ρ⟩ from the measured expectations, and from the model for the others."""
        weights = self.paulis.forward(A) / self.size
        modelled = self.pull @ (weights[self.missing] @ self.outside.jacobian)
        variance = self.data.covariance((weights[self.data.measured] + modelled)[:, None]).item()
        variance += self.unseen * (np.sum(weights[self.missing] ** 2) + modelled @ modelled)
        return float(np.vdot(A, self.matrix).real), variance, self.data.shots.sum()


def _require_identified(model: _Model, law: LossLaw) -> None:
    best, problem = model.state, model.state.problem
    cause = ""
    for qubit, letters in enumerate(zip(*model.data.settings)):
        if absent := sorted(set("XYZ") - set(letters)):
            cause = f"qubit {qubit} (counting from 0) is never measured in {' or '.join(absent)}"
    if not cause and best.inverse_gram is None:
        cause = f"their {len(problem.y)} Pauli expectations leave some direction of it undetermined"
    margin = 10 * (np.mean(1 / model.data.totals) + model.unseen)
    for rival in model.rivals:
        far = 2 * side_distance2(best.point.U, rival.point.U) > 2 * law.quantile(0.999)
        if not cause and far and rival.loss < best.loss + margin:
            cause = "two different states fit them equally well"
    if cause:
        raise NotIdentifiedError(
            f"these {len(model.data.settings)} settings cannot identify the state: {cause}. "
            f"Add settings; all {3**model.data.qubits} always suffice."
        )


def fit_counts(
    counts: Counts, rank: int | None = None, reverse_bits: bool = False, seed: int = 0
) -> StateFit:
    """Estimate the leading states of up to 7 qubits, with a confidence region for their span.

    Args:
        counts: For each setting, the number of shots with each outcome, as in
            ``{"XYZ": {"010": 12, ...}, ...}``. The first letter, the first bit and the leftmost
            Kronecker factor are the same qubit, and bit 0 is the +1 eigenvector. Shots may
            differ between settings, and outcomes that never occurred may be left out.
        rank: The number of leading states. None keeps those whose weight exceeds the background's
            by 0.05 plus the noise.
        reverse_bits: Whether the first qubit is the last bit of each outcome, as in Qiskit.
        seed: Seeds the restarts that are needed when some settings are missing.

    >>> plus = {"X": {"0": 100}, "Y": {"0": 50, "1": 50}, "Z": {"0": 50, "1": 50}}
    >>> fit_counts(plus).U[:, 0].real.round(3)
    array([0.707, 0.707])
    """
    data = Tomogram(counts, checks.flag("reverse_bits", reverse_bits))
    size, seed = 2**data.qubits, checks.integer("seed", seed, 0)
    model = _Model(data, 1 if rank is None else checks.integer("rank", rank, 1, size - 1), seed)
    _require_identified(model, model.loss_law())
    if rank is None:
        candidate, model = model, _Model(data, 0, seed)
        while candidate.stands_out():
            model = candidate
            if model.state.point.rank == size - 1:
                break
            candidate = _Model(data, model.state.point.rank + 1, seed)
        _require_identified(model, model.loss_law())

    state, point = model.state, with_fixed_phase(model.state.point)
    weights = point.values + (1 - point.values.sum()) / size
    result = StateFit(
        method="tomography",
        structure="hermitian",
        U=point.U,
        V=point.V,
        values=weights / max(weights.sum(), 1),
        matrix=model.matrix,
        sigma=float(np.sqrt(model.variances.mean())),
        noise_edges=block_noise(model.structure, point.rank, model.covariance).edges,
        rank_tests=(),
        fitted=state.fitted,
        residuals=state.residual,
        measurements=int(data.shots.sum()),
        converged=state.converged,
        law=model.loss_law(),
        linear_forms=model,
    )
    return reported(result)
