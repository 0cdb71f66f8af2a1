"""From each measurement's influence on the tangent coordinates to the noise in the estimate."""

from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..designs import DenseDesign
from ..regions.ball import Noise
from ..solvers.fixed_rank import Problem, State
from ..solvers.structures import Point, Structure


def weighted_gram(rows: Array, weights: Array) -> Array:
    """Return Σ weights_i rows_i rows_iᵀ by symmetric products, which cost half as much."""
    plus, minus = (rows[w > 0] * np.sqrt(w[w > 0, None]) for w in (weights, -weights))
    return plus.T @ plus - minus.T @ minus


def block_noise(structure: Structure, rank: int, covariance: Array) -> Noise:
    """Summarise a known covariance of the tangent coordinates for the ball."""
    basis, blocks = structure.basis(rank), structure.blocks(rank).astype(float)
    variances = np.maximum(np.diag(covariance), 0)
    errors = np.sqrt(variances[basis.component == basis.position])
    return Noise(
        totals=blocks @ variances,
        overlaps=blocks @ covariance**2 @ blocks.T,
        uncertainty=np.zeros((2 * rank, 2 * rank)),
        errors=2 * errors if structure.hermitian else errors,
    )


def coordinates(A: Array, structure: Structure, point: Point) -> Array:
    """Return the derivative of ⟨A, M⟩ in the tangent coordinates at a point."""
    frames = np.eye(structure.m1), np.eye(structure.m2)
    problem = Problem(DenseDesign(A[None]), np.zeros(1), structure, False, *frames)
    return State(problem, point).jacobian[0]


def unwhitened(state: State) -> State:
    """Return the same matrix in the user's own variables, with its singular vectors."""
    problem, point = state.problem, state.point
    plain = replace(problem, left=np.eye(len(point.U)), right=np.eye(len(point.V)))
    factors = Point(problem.left @ point.U, point.values, problem.right @ point.V)
    return State(plain, problem.structure.refactor(factors, point.rank))


@dataclass(frozen=True, eq=False)
class Sandwich:
    """The covariance Σ_i variances_i pull_i pull_iᵀ of the tangent coordinates at a point.

    `plain` holds the squared residuals over 1 − leverage, and `variances` the same after a
    correction of their bias. Corrected values can be negative, so no variance that is built from
    them may fall below half of its plain version. `profile` is the relative size of each row's
    noise, as far as it can be told from the row's leverage.
    """

    structure: Structure
    point: Point
    pull: Array
    spare: Array
    plain: Array
    variances: Array
    profile: Array

    @classmethod
    def at(cls, state: State) -> "Sandwich":
        pull, leverage = state.projection
        spare, J = np.maximum(1 - leverage, 1e-6), state.jacobian
        # A row that the model fits exactly says nothing of its noise, and takes the average.
        plain = np.where(spare > 1e-6, state.residual**2 / spare, state.loss / spare.sum())
        variances, profile = plain, np.ones(len(plain))
        # Each residual holds some of the other rows' noise. That hides the noise of rows with high
        # leverage, and two steps towards the unbiased variances undo most of it. With even
        # leverages the effect cancels.
        if leverage.std() > 0.02 * spare.mean():
            own = np.vecdot(pull, J)
            for _ in range(2):
                borrowed = np.vecdot(pull @ weighted_gram(J, variances), pull)
                variances = plain + (spare > 1e-6) * (variances * own - borrowed) / spare
            # If noise rises with leverage, the rows that matter most are the least well measured.
            excess = leverage - leverage.mean()
            slope = max(excess @ variances, 0) / (excess @ excess) / (plain.mean() or 1.0)
            profile = np.maximum(1 + slope * excess * leverage, 0.1)
        return cls(state.problem.structure, state.point, pull, spare, plain, variances, profile)

    def noise(self) -> Noise:
        """Summarise the covariance for the ball, allowing for its own error."""
        rank = self.point.rank
        noise = block_noise(self.structure, rank, weighted_gram(self.pull, self.variances))
        reach = self.pull**2 @ self.structure.blocks(rank).T.astype(float)
        totals = np.maximum(noise.totals, self.plain @ reach / 2)
        # One large error raises the loss and its estimate together, so a row's own square cancels,
        # except for the share that leverage hides. What is left is that of even noise.
        own = reach * self.variances[:, None]
        even, sloped = (
            shares * totals / np.maximum(shares.sum(axis=0), np.finfo(float).tiny)
            for shares in (reach, reach * self.profile[:, None])
        )
        degrees = np.maximum(self.spare, min(0.1, self.spare.mean()))
        overlaps = noise.overlaps - (own.T * self.spare) @ own
        return replace(
            noise,
            totals=totals,
            overlaps=np.maximum(overlaps, 0) + even.T @ even,
            uncertainty=2 * (sloped.T / degrees) @ sloped,
        )

    def __call__(self, A: Array) -> tuple[float, float, float]:
        """Estimate ⟨A, M⟩ by the delta method, with Satterthwaite's degrees of freedom."""
        reach = (self.pull @ coordinates(A, self.structure, self.point)) ** 2
        variance = max(reach @ self.variances, reach @ self.plain / 2)
        shares = reach * self.plain / (reach @ self.plain or 1.0)
        degrees = 2 * self.spare.mean() / (shares @ shares or 1.0)
        return float(np.vdot(A, self.point.matrix).real), variance, max(degrees, 1)
