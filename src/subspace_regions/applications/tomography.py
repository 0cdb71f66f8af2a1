"""Quantum state tomography: the leading states of a density matrix, from a laboratory's counts."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array, NotIdentifiedError
from ..estimators.options import reported
from ..estimators.refit import refit
from ..estimators.sandwich import Sandwich
from ..estimators.setting import Sample
from ..geometry import orthonormal
from ..model.families import GAUSSIAN
from ..model.manifold import Manifold
from ..results import Fit, Interval
from .count_tables import read_counts
from .counts import PauliCounts
from .tomogram import GROSS_ERROR, ProjectorCounts, Tomogram
from .witnesses import Witnesses

#: When the rank is chosen, a state with less weight than this is part of the background.
BACKGROUND = 0.05


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StateFit(Fit):
    """A `Fit` of a density matrix ρ.

    The columns of `U` are the leading states, and `values` are their weights. `matrix` estimates
    all of ρ, background included; it has trace 1, and noise can give it negative eigenvalues.
    """

    witnesses: Witnesses
    trace: float
    reverse_bits: bool = False

    def _interval(self, A: Any, level: float) -> Interval:
        # The total is unknown, so ⟨A, ρ⟩ is a ratio. Its error is that of A less its own value.
        A = (A + A.conj().T) / 2
        estimate = float(np.vdot(A, self.matrix).real)
        _, error, unknown = self.witnesses.form(A - estimate * np.eye(len(A)))
        half_width = NormalDist().inv_cdf((1 + level) / 2) * error
        return Interval(*(estimate + (unknown + [-half_width, half_width]) / self.trace).tolist())

    def value_intervals(self, level: float = 0.95) -> Array:
        """Return confidence intervals for the weights of the leading states, with shape (r, 2)."""
        ends = [self.interval(np.outer(u, u.conj()), level) for u in self.U.T]
        sizes, supported = super().value_intervals(level), self.uncertainty.supported
        # A state that was fitted to the noise, or repelled by its neighbour, weighs too much.
        shifts = (sizes.mean(axis=1) - self.uncertainty.point.values) / self.trace
        intervals = np.reshape(ends, (-1, 2)) + np.sort([0 * shifts, 2 * shifts], axis=0).T
        intervals[supported:, 0] = 0
        return intervals.clip(0, 1)

    def fidelity_bound(self, level: float = 0.95) -> float:
        """Return the least squared overlap of a true leading state with the span of `U`."""
        return float(1 - np.sin(self.region(level).max_angle) ** 2)

    def fidelity_interval(self, target: ArrayLike, level: float = 0.95) -> Interval:
        """Return a confidence interval for ⟨ψ|ρ|ψ⟩, where ψ is the normalised vector `target`.

        The target must be fixed in advance. Its amplitudes are in the order of `U`; a Qiskit
        ``Statevector`` is put in that order.

        Returns:
            The pair (lower, upper).

        Raises:
            ValueError: If the target has the wrong number of amplitudes.
        """
        if hasattr(target, "qubits") or np.ndim(target) == 2 and min(np.shape(target)) > 1:
            raise ValueError(
                "target must be the amplitudes of a pure state, such as Qiskit's "
                "Statevector(circuit). For tr(Aρ) with a matrix A, use fit.interval(A)."
            )
        if self.reverse_bits and hasattr(target, "reverse_qargs"):
            target = target.reverse_qargs()
        state = orthonormal("target", target)
        if state.shape != (len(self.U), 1):
            raise ValueError(f"target needs {len(self.U)} amplitudes, not shape {np.shape(target)}")
        return Interval(*np.clip(self.interval(state @ state.conj().T, level), 0, 1).tolist())


def _unidentified(data: Tomogram, cause: str) -> NotIdentifiedError:
    return NotIdentifiedError(
        f"these counts cannot identify the leading states: {data.missing()}, so {cause}. "
        "Measure more of what is missing."
    )


def _fitted(data: Tomogram, rank: int | None, seed: int) -> StateFit:
    """Fit ρ as a matrix of low rank plus a multiple of the identity, which is a covariate."""
    design, size = data.design, data.design.shape[1]
    manifold = Manifold(size, size, is_complex=True, hermitian=True, positive=True)
    family = replace(GAUSSIAN, noise=data, negligible=BACKGROUND)
    identity = design.forward(np.eye(size))[:, None]
    sample = Sample(design, data.y, manifold, family, covariates=identity, in_sequence=False)
    try:
        fit = refit(sample, rank, seed)
    except NotIdentifiedError:
        raise _unidentified(data, "different states fit them equally well") from None
    if not isinstance(fit.standard_error, Sandwich):
        raise _unidentified(data, "some direction of the states is undetermined")

    witnesses = Witnesses(data, fit.standard_error, fit.uncertainty.errors)
    floor, uncertainty, notes = fit.coefficients[0], fit.uncertainty, []
    matrix = (
        uncertainty.point.matrix + floor * np.eye(size) + design.adjoint(fit.residuals) / size**2
    )
    trace, weights = np.trace(matrix).real, np.maximum(fit.values + floor, 0)
    if not data.is_complete:
        if fit.rank == 0 or witnesses.background >= weights[-1]:
            raise _unidentified(
                data, "a state that they do not see could outweigh those that they do"
            )
        # This is Davis and Kahan's bound, with the least gap that the background allows.
        sine = witnesses.leak() * witnesses.background / (weights[-1] - witnesses.background)
        uncertainty = replace(uncertainty, slack=sine**2)
        notes.append(
            f"The tomogram is incomplete: {data.missing()}. The region and intervals allow for "
            "every state that could fill the gap."
        )
    changes = {
        "method": "tomography",
        "values": weights / max(weights.sum(), trace),
        "full_matrix": matrix / trace,
        "coefficients": np.zeros(0),
        "coefficient_forms": None,
        "sigma": float(np.sqrt(data.dispersion * len(data.y) / size / data.total)),
        "rank_tests": (),
        "measurements": data.total,
        "notes": tuple(notes),
        "uncertainty": uncertainty,
    }
    return StateFit(**vars(fit) | changes, witnesses=witnesses, trace=trace)


def _no_state(data: Tomogram, evidence: str) -> ValueError:
    return ValueError(f"no state gives these counts: {evidence}. {data.likely_causes()}")


def _fit_state(data: Tomogram, rank: int | None, seed: int) -> StateFit:
    """Fit a tomogram, after testing that some state could have given it."""
    size, evidence = data.design.shape[1], ""
    rank = None if rank is None else checks.integer("rank", rank, 1, size - 1)
    misfit = data.contradiction()
    if fault := data.gross_fault(misfit):
        raise _no_state(data, fault)
    if misfit.is_significant:
        evidence, data.dispersion = str(misfit), misfit.dispersion
    result = _fitted(data, rank, checks.integer("seed", seed, 0))

    lowest = np.linalg.eigh(result.matrix)[1][:, :1]
    estimate, error, unknown = result.witnesses.form(lowest @ lowest.conj().T)
    # Wigner's edge: noise alone pushes an eigenvalue 2√d standard errors below zero, or a bit more.
    deficit, edge = -(estimate + unknown[1]), 2 * size**0.5 * error
    if deficit > edge + 2 * error:
        evidence = evidence or f"they imply a negative weight, {-deficit:.2g}, beyond shot noise"
        if deficit > edge + GROSS_ERROR:
            raise _no_state(data, evidence)
        data.dispersion *= (deficit / edge) ** 2
        result = _fitted(data, rank, seed)
    if not evidence:
        return result
    widening = f"The region and intervals are widened {data.dispersion**0.5:.2g} times for it."
    return replace(
        result,
        misfit=f"no state quite gives these counts: {evidence}. {widening} {data.likely_causes()}",
    )


def fit_counts(
    counts: Any,
    rank: int | None = None,
    reverse_bits: bool = False,
    seed: int = 0,
    *,
    shots: int | None = None,
) -> StateFit:
    """Estimate the leading states of up to 7 qubits, with a confidence region for their span.

    If settings are missing, the region and intervals allow for every state that fits the others.
    If the counts contradict each other modestly, the fit warns, and widens them.

    Args:
        counts: For each setting, the number of shots with each outcome, as in
            ``{"XYZ": {"010": 12, ...}, ...}``. The first letter, the first bit and the leftmost
            Kronecker factor are the same qubit, and bit 0 is the +1 eigenvector. Shots may
            differ between settings, and outcomes that never occurred may be left out. A setting
            may be a tuple of letters. Or pass what Qiskit's ``StateTomography(circuit).run(...)``
            returns, or its ``data()``, or counts keyed by ``tuple(m_idx)``. The states are then in
            Qiskit's order, so a ``Statevector`` serves as a target as it is.
        rank: The number of leading states. None keeps those whose weight exceeds the background's
            by 0.05 plus the noise.
        reverse_bits: Whether the first letter's qubit is the last bit of each outcome.
        seed: Seeds the rank tests and restarts.
        shots: The number of shots in each setting, if `counts` holds probabilities.

    Returns:
        A `StateFit`.

    Raises:
        NotIdentifiedError: If too many settings are missing.
        ValueError: If the counts are malformed, or no state could have given them.

    >>> import subspace_regions as sr
    >>> plus = {"X": {"0": 100}, "Y": {"0": 50, "1": 50}, "Z": {"0": 50, "1": 50}}
    >>> sr.fit_counts(plus).U[:, 0].real.round(3)
    array([0.707, 0.707])
    """
    shots = None if shots is None else checks.integer("shots", shots, 1)
    table = read_counts(counts, checks.flag("reverse_bits", reverse_bits), shots)
    return reported(replace(_fit_state(PauliCounts(table), rank, seed), reverse_bits=reverse_bits))


def fit_projectors(
    kets: ArrayLike, counts: ArrayLike, rank: int | None = None, seed: int = 0
) -> StateFit:
    """Estimate the leading states from Poisson counts behind any projectors, in any dimension.

    Args:
        kets: An array (N, d). Count i has a mean proportional to ⟨ket_i|ρ|ket_i⟩, with one
            unknown total. A ket's squared length is thus its exposure times its efficiency: give
            unit vectors if those are equal.
        counts: The N counts.
        rank: As in `fit_counts`.
        seed: Seeds the rank tests and restarts.

    Returns:
        A `StateFit`.

    Raises:
        NotIdentifiedError: If the projectors span too little.
        ValueError: If the counts are not whole numbers, or no state could have given them.

    >>> import numpy as np
    >>> import subspace_regions as sr
    >>> kets = np.array([[2**0.5, 0], [0, 2**0.5], [1, 1], [1, 1j]]) / 2**0.5
    >>> sr.fit_projectors(kets, [500, 500, 1000, 500]).U[:, 0].real.round(3)
    array([0.707, 0.707])
    """
    kets = checks.numbers("kets", kets, 2, allow_complex=True)
    counts = checks.response(counts, len(kets), "counts")
    checks.integer("the number of amplitudes in a ket", kets.shape[1], 2)
    if not kets.any(axis=1).all():
        raise ValueError(f"ket {kets.any(axis=1).argmin()} is zero")
    if counts.min() < 0 or np.abs(counts - counts.round()).max() > 1e-6 or not counts.any():
        raise ValueError(
            "counts must be whole numbers from 0 up, and not all 0: give them as they were "
            "recorded, and not as rates or with a background taken off"
        )
    return reported(_fit_state(ProjectorCounts(kets, counts), rank, seed))
