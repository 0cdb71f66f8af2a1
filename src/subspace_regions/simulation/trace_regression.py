"""One replication of trace regression, and `simulate`, which repeats it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, paper, theory
from ..checks import Array
from ..designs import Design, LazyGaussianDesign
from ..designs.lazy import ROOM
from ..estimators.split import fit_halves
from ..geometry import operator_norm, side_distance2
from ..model.manifold import Manifold
from ..results import METHODS, Fit
from .data import NOISES, Truth, draw_design, draw_noise, draw_truth, require_drawable
from .streams import Row

if TYPE_CHECKING:
    import pandas as pd

#: A lazy design keeps two vectors for each product, and a first stage takes about this many.
LAZY_VECTORS = 50


def _loss(U1: Array, V1: Array, U2: Array, V2: Array) -> float:
    return side_distance2(U1, U2) + side_distance2(V1, V2)


def coverage_row(fit: Fit, U: Array, V: Array, level: float) -> Row:
    """Compare a fit and its ball with the true subspaces, given by orthonormal columns."""
    ball, loss = fit.region(level), _loss(fit.U, fit.V, U, V)
    comparable = fit.rank in (0, U.shape[1])
    return {
        "status": "ok" if fit.converged else "not converged",
        "loss": loss,
        "bound": ball.upper,
        "whole_space": ball.is_whole_space,
        "covered": comparable and (loss <= ball.upper or ball.is_whole_space),
        "pvalue": fit.uncertainty.law().tail(loss) if comparable else 0.0,
    }


def paper_row(fit: Fit, U: Array, V: Array, level: float) -> Row:
    """Compare Corollary 17's region with the true subspaces. An undefined region is a miss."""
    if fit.method == "debias":
        with suppress(paper.UndefinedRegionError):
            (centre, scale), loss = fit.paper_moments(), _loss(fit.U, fit.V, U, V)
            lower, upper = paper.shell(centre, scale, level)
            return {
                "statistic": (loss - centre) / scale,
                "bound_paper": upper,
                "covered_paper": fit.rank == U.shape[1] and lower <= loss <= upper,
            }
    return {"statistic": np.nan, "bound_paper": np.nan, "covered_paper": False}


@dataclass(frozen=True)
class TraceRegression:
    """The settings of `simulate`. Calling it with a generator runs one replication."""

    m1: int
    m2: int
    singular_values: Sequence[float] | Array
    sigma: float
    n: int
    method: str = "debias"
    penalty: float | None = None
    level: float = 0.95
    design: str = "gaussian"
    noise: str = "gaussian"
    engine: str = "auto"
    select_rank: bool = False
    details: bool = False
    rank: int | None = None

    def __post_init__(self) -> None:
        rank = len(theory.spectrum(self.singular_values, self.m1, self.m2))
        if self.rank is not None:
            rank = checks.integer("rank", self.rank, 1, rank)
        checks.positive("sigma", self.sigma)
        checks.integer("n", self.n, Manifold(self.m1, self.m2).dimension(rank) // 2 + 2)
        checks.level(self.level)
        checks.choice("method", self.method, METHODS)
        checks.choice("noise", self.noise, NOISES)
        checks.choice("engine", self.engine, ("auto", "fast", "plain"))
        checks.flag("select_rank", self.select_rank)
        if self.engine == "fast" and not self._can_be_lazy:
            raise ValueError("engine='fast' needs design='gaussian' and 'debias' or 'crossfit'")
        if checks.flag("details", self.details) and self.method != "debias":
            raise ValueError("details=True needs method='debias'")
        if self.details and self.rank is not None:
            raise ValueError("details=True needs all the components; leave rank out")
        if self.penalty is not None:
            checks.positive("penalty", self.penalty)
            checks.choice("with a penalty, method", self.method, ("debias", "crossfit"))
        if self.engine == "plain" or not self._can_be_lazy:
            require_drawable(self.design, 2 * self.n, self.m1, self.m2)
        else:
            checks.within_limit("a lazy design", LAZY_VECTORS * (self.n + self.m1 * self.m2))
        checks.within_limit("the complete singular vectors", max(self.m1, self.m2) ** 2)

    @property
    def _can_be_lazy(self) -> bool:
        return self.design == "gaussian" and self.method != "refit"

    def _measure(self, design: Design, M: Array, rng: np.random.Generator) -> tuple[Design, Array]:
        signal = design.forward(M)
        return design, signal + draw_noise(self.noise, signal, self.sigma, rng)

    def _half(self, rng: np.random.Generator, room: int) -> Design:
        if self._can_be_lazy and self.engine != "plain":
            return LazyGaussianDesign(self.n, self.m1, self.m2, rng, room)
        return draw_design(self.design, self.n, self.m1, self.m2, rng)

    def __call__(self, rng: np.random.Generator) -> Row:
        truth = draw_truth(self.m1, self.m2, self.singular_values, rng)
        rank = self.rank or len(truth.singular_values)
        U, V = truth.U[:, :rank], truth.V[:, :rank]
        given = None if self.select_rank else rank
        if self.method == "refit":
            # Imported here, so that the paper's methods run on numpy alone.
            from ..estimators.refit import refit
            from ..estimators.setting import Sample

            design = draw_design(self.design, 2 * self.n, self.m1, self.m2, rng)
            _, y = self._measure(design, truth.M, rng)
            sample = Sample(design, y, Manifold(self.m1, self.m2), intercept=None)
            fit = refit(sample, given, 0)
        else:
            rooms = ROOM, ROOM if self.method == "crossfit" else 2  # debiasing needs few queries
            first, second = (self._measure(self._half(rng, room), truth.M, rng) for room in rooms)
            fit = fit_halves(first, second, self.method, given, self.penalty, joint_only=True)

        row = coverage_row(fit, U, V, self.level)
        row |= paper_row(fit, U, V, self.level)
        row |= {"rank": fit.rank, "sigma2_hat": fit.sigma**2, "pilot_error": np.nan}
        row["noise_edge"] = fit.noise_edges[-1] if fit.rank else np.nan
        estimates = np.r_[fit.singular_values, np.full(rank, np.nan)]
        row |= {f"singular_value_{k + 1}": estimates[k] for k in range(rank)}
        if fit.pilot is not None:
            row["pilot_error"] = np.sum((truth.M - fit.pilot) ** 2)
            if self.details:
                row |= _details(truth, fit.matrix, fit.pilot, *second)
        return row


def _details(truth: Truth, estimate: Array, pilot: Array, design: Design, y: Array) -> Row:
    """Split the error as in (3.3), and measure the estimators that the paper sets aside."""
    M, U, values, V = truth
    Z1 = design.adjoint(y - design.forward(M)) / len(y)
    Z2 = estimate - M - Z1
    first, second = (theory.linear_term(U, values, V, Z) for Z in (Z1, Z2))
    row = {
        "z1_norm": float(operator_norm(Z1)),
        "z2_norm": float(operator_norm(Z2)),
        "z_norm": float(operator_norm(Z1 + Z2)),
        "linear": 2 * np.sum((first + second) ** 2),
        "linear_1": np.sum(first**2),
        "linear_2": np.sum(second**2),
        "linear_cross": np.sum(first * second),
        "pilot_component": U[:, -1] @ pilot @ V[:, -1],
        "component": U[:, -1] @ estimate @ V[:, -1],
    }
    naive = paper.debias(0 * M, (design, y)).matrix
    for name, matrix in (("pilot_loss", pilot), ("naive_loss", naive)):
        point = Manifold(*M.shape).decompose(matrix, len(values))
        row[name] = _loss(point.U, point.V, U, V)
    return row


def simulate(
    m1: int,
    m2: int,
    singular_values: ArrayLike,
    sigma: float,
    n: int,
    replications: int,
    method: str = "debias",
    penalty: float | None = None,
    level: float = 0.95,
    seed: int = 0,
    n_jobs: int = 1,
    *,
    design: str = "gaussian",
    noise: str = "gaussian",
    engine: str = "auto",
    select_rank: bool = False,
    details: bool = False,
    rank: int | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """Repeat the whole experiment, with a new matrix and N = 2n new measurements each time.

    `design` and `noise` are as in `make_data`. The "fast" engine reveals a Gaussian design lazily,
    which is exact in law, and the "plain" one draws it; "auto" is fast wherever that applies.
    `select_rank` hides the rank from the fit. A `rank` below the number of singular values fits,
    and is judged against, the leading components alone. Streams and failures are as in `replicate`.

    Each row holds `status`, `loss` (dist²), `rank`, `singular_value_1`, …, `sigma2_hat`, the last
    component's `noise_edge`, and the ball's `bound`, `whole_space`, `covered` and `pvalue`. For
    "debias" it also holds `pilot_error` (‖Δ‖²), `statistic` (T̂), and Corollary 17's `bound_paper`
    and `covered_paper`. Where that region is undefined, T̂ is NaN and it counts as a miss.

    `details` adds `z1_norm`, `z2_norm` and `z_norm` (operator norms in (3.3)), `linear`
    (‖L_N(E)‖², which is twice `linear_1` + `linear_2` + 2 `linear_cross`, the terms of Lemmas 19
    to 21), the losses `pilot_loss` of the first stage and `naive_loss` of Remark 1, and the
    weakest true component's size before and after (3.2), `pilot_component` and `component`.

    Returns:
        A pandas DataFrame with a row for each replication.

    Raises:
        ValueError: If a setting is impossible, or needs an array of over 500 million numbers.

    >>> import subspace_regions as sr
    >>> sr.simulate(12, 10, [4, 2], sigma=0.5, n=300, replications=3).status.tolist()
    ['ok', 'ok', 'ok']
    """
    from .engine import replicate

    values = theory.spectrum(singular_values, m1, m2)
    experiment = TraceRegression(
        m1,
        m2,
        values,
        sigma,
        n,
        method,
        penalty,
        level,
        design,
        noise,
        engine,
        select_rank,
        details,
        rank,
    )
    return replicate(experiment, replications, seed, n_jobs, progress)
