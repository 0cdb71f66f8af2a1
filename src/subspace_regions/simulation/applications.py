"""One replication of each application, for `replicate` and for stored studies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..applications.count_tables import MAX_QUBITS
from ..applications.counts import draw_counts
from ..applications.deconvolution import convolution_design
from ..applications.phase_retrieval import fit_intensities
from ..applications.tomography import fit_counts
from ..checks import Array
from ..designs import DenseDesign, RankOneDesign
from ..estimators.refit import refit
from ..estimators.setting import Sample
from ..estimators.split import fit_halves
from ..geometry import orthonormal
from ..model.manifold import Manifold
from .streams import Row, ignoring_lack_of_fit
from .trace_regression import coverage_row, paper_row


def gaussian(shape: tuple[int, ...], is_complex: bool, rng: np.random.Generator) -> Array:
    """Draw independent real or complex normal numbers of variance 1."""
    real = rng.standard_normal(shape)
    return (real + 1j * rng.standard_normal(shape)) / np.sqrt(2) if is_complex else real


def draw_state(
    qubits: int, weights: Sequence[float], background: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Mix random states with a random full-rank background; return ρ and its leading states."""
    size = 2 ** checks.integer("qubits", qubits, 1, MAX_QUBITS)
    states = orthonormal("states", gaussian((size, len(weights)), True, rng))
    mixed = gaussian((size, size), True, rng)
    rho = (1 - background) * (states * weights) @ states.conj().T / np.sum(weights)
    rho += background * mixed @ mixed.conj().T / np.linalg.norm(mixed) ** 2
    return rho, np.linalg.eigh(rho)[1][:, ::-1][:, : len(weights)]


def _with_paper(
    design: DenseDesign | RankOneDesign, y: Array, a: Array, b: Array, level: float
) -> Row:
    """Apply the paper's method, although the design is not the one that it needs."""
    even, odd = [(design.rows(half), y[half]) for half in (slice(0, None, 2), slice(1, None, 2))]
    row = paper_row(fit_halves(even, odd, "debias", 1, joint_only=True), a, b, level)
    return {name: row[name] for name in ("bound_paper", "covered_paper")}


@dataclass(frozen=True)
class Tomography:
    """A random state from `draw_state`, measured in every setting."""

    qubits: int
    weights: Sequence[float]
    shots: int
    background: float = 0.03
    level: float = 0.95

    def __post_init__(self) -> None:
        checks.integer("qubits", self.qubits, 1, MAX_QUBITS)
        checks.integer("the number of weights", len(self.weights), 1, 2**self.qubits - 1)
        checks.integer("shots", self.shots, 1)

    def __call__(self, rng: np.random.Generator) -> Row:
        rho, states = draw_state(self.qubits, self.weights, self.background, rng)
        with ignoring_lack_of_fit():
            fit = fit_counts(draw_counts(rho, self.shots, rng), len(self.weights))
        lower, upper = fit.fidelity_interval(states[:, 0], self.level)
        covered = lower <= min(np.vdot(states[:, 0], rho @ states[:, 0]).real, 1) <= upper
        return coverage_row(fit, states, states, self.level) | {"covered_fidelity": covered}


@dataclass(frozen=True)
class PhaseRetrieval:
    """Gaussian vectors and a unit signal. Poisson noise has 1/σ² photons at unit intensity."""

    m: int
    N: int
    sigma: float
    is_complex: bool = False
    noise: str = "gaussian"
    level: float = 0.95

    def __post_init__(self) -> None:
        m = checks.integer("m", self.m, 2)
        unknowns = 2 * m if checks.flag("is_complex", self.is_complex) else m
        checks.integer("N", self.N, unknowns + 2)
        checks.positive("sigma", self.sigma)
        checks.choice("noise", self.noise, ("gaussian", "poisson"))

    def __call__(self, rng: np.random.Generator) -> Row:
        signal = orthonormal("signal", gaussian((self.m,), self.is_complex, rng))
        vectors = gaussian((self.N, self.m), self.is_complex, rng)
        y = np.abs(vectors @ signal[:, 0]) ** 2
        if self.noise == "poisson":
            y = self.sigma**2 * rng.poisson(y / self.sigma**2)
        else:
            y += self.sigma * rng.standard_normal(self.N)
        with ignoring_lack_of_fit():
            row = coverage_row(fit_intensities(vectors, y), signal, signal, self.level)
        if self.is_complex:
            return row
        return row | _with_paper(RankOneDesign(vectors), y, signal, signal, self.level)


@dataclass(frozen=True)
class Deconvolution:
    """Unit signals, seen through Gaussian factors ("bilinear") or a "circular" convolution.

    In the convolution, the first signal is a filter of m1 taps and the second lies in a random
    subspace of dimension m2.
    """

    m1: int
    m2: int
    N: int
    sigma: float
    kind: str = "bilinear"
    level: float = 0.95

    def __post_init__(self) -> None:
        m1, m2 = checks.integer("m1", self.m1, 1), checks.integer("m2", self.m2, 1)
        checks.integer("N", self.N, m1 + m2)
        checks.positive("sigma", self.sigma)
        checks.choice("kind", self.kind, ("bilinear", "circular"))

    def __call__(self, rng: np.random.Generator) -> Row:
        a, b = (orthonormal("signal", rng.standard_normal(m)) for m in (self.m1, self.m2))
        left, right = (rng.standard_normal((self.N, m)) for m in (self.m1, self.m2))
        design: DenseDesign | RankOneDesign = RankOneDesign(left, right)
        if self.kind == "circular":
            design = DenseDesign(convolution_design(np.eye(self.N, self.m1), right))
        y = design.forward(a @ b.T) + self.sigma * rng.standard_normal(self.N)
        fit = refit(Sample(design, y, Manifold(self.m1, self.m2)), 1, 0)
        return coverage_row(fit, a, b, self.level) | _with_paper(design, y, a, b, self.level)
