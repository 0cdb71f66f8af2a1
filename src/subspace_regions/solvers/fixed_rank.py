"""Least squares over matrices of a fixed rank, by damped Gauss–Newton and Newton steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..checks import Array
from ..designs import StoredDesign
from .structures import Point, Structure, completed


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise Σ (y_i − c − ⟨X_i, M⟩)², with c = 0 unless there is an intercept.

    The unknown is W in M = left W right*. Such a change of variables keeps the rank, and with
    whitening matrices it takes the design's row and column correlations out of the way.
    """

    design: StoredDesign
    y: Array
    structure: Structure
    intercept: bool
    left: Array
    right: Array

    def centred(self, values: Array) -> Array:
        return values - values.mean(axis=0) if self.intercept else values

    def adjoints(self, weights: Array) -> Array:
        """Return Σ_i weights[b, i] X_i for each b, in the variables W."""
        matrices = self.left.conj().T @ self.design.adjoints(weights) @ self.right
        return self.structure.project(matrices)

    def origin(self) -> "State":
        """Return the state at rank zero."""
        return State(self, Point(self.left[:, :0], np.zeros(0), self.right[:, :0]))


class State:
    """A point of a problem, with its residual and its linear model, each computed once."""

    def __init__(self, problem: Problem, point: Point) -> None:
        self.problem, self.point = problem, point
        self.basis = problem.structure.basis(point.rank)
        self.fitted = np.zeros(len(problem.y))
        if point.rank:
            U, V = problem.left @ point.U, problem.right @ point.V
            self._products = problem.design.products(U, V)
            weights = (U * point.values).T.conj().ravel()
            self.fitted = (self._products[0].reshape(len(problem.y), -1) @ weights).real
        self.residual = problem.centred(problem.y - self.fitted)
        self.loss = float(self.residual @ self.residual)

    @property
    def is_exact(self) -> bool:
        """Whether the residual is no more than rounding."""
        return self.loss <= 1e-26 * (self.problem.y @ self.problem.y + self.fitted @ self.fitted)

    @cached_property
    def frames(self) -> tuple[Array, Array]:
        return completed(self.point.U), completed(self.point.V)

    @cached_property
    def jacobian(self) -> Array:
        """The N × p design of the linear model on the tangent space."""
        problem, basis = self.problem, self.basis
        jacobian = np.empty((len(problem.y), len(basis.unit)))
        if self.point.rank == 0:
            return jacobian
        left, right = problem.left @ self.frames[0], problem.right @ self.frames[1]
        for start in range(0, len(jacobian), 512):
            XV, XU = (part[start : start + 512] for part in self._products)
            flat = problem.structure.in_frames(
                XV.reshape(-1, len(left)), XU.reshape(-1, len(right)), left, right
            )
            columns = basis.component * flat.shape[1] + basis.position
            chosen = flat.reshape(len(XV), -1).take(columns, axis=1)
            jacobian[start : start + 512] = (chosen * basis.unit.conj()).real
        del self._products
        if problem.intercept:
            jacobian -= jacobian.mean(axis=0)
        return jacobian

    @cached_property
    def gram(self) -> Array:
        return self.jacobian.T @ self.jacobian

    @cached_property
    def inverse_gram(self) -> Array | None:
        """(JᵀJ)⁻¹, or None if the data leave some tangent direction undetermined."""
        lengths = np.sqrt(np.diag(self.gram))
        if not np.all(lengths > 1e-12 * lengths.max(initial=0)):
            return None
        scale = np.outer(lengths, lengths)
        if not _is_positive(self.gram / scale - 1e-13 * np.eye(len(scale))):
            return None
        return np.linalg.inv(self.gram / scale) / scale

    @cached_property
    def projection(self) -> tuple[Array, Array]:
        """J(JᵀJ)⁻¹, whose row i is the pull of y_i on the coordinates, and the leverages."""
        inverse = np.linalg.pinv(self.gram) if self.inverse_gram is None else self.inverse_gram
        pull = self.jacobian @ inverse
        return pull, np.vecdot(pull, self.jacobian) + self.problem.intercept / len(pull)

    def bending(self) -> Array:
        """Return what the curvature of the rank-r set takes off JᵀJ in the Hessian."""
        basis, rank = self.basis, self.point.rank
        normal = self.problem.adjoints(self.residual[None])[0]
        normal = self.frames[0].conj().T @ normal @ self.frames[1]
        normal[:rank] = normal[:, :rank] = 0
        linked = self.problem.structure.coupling(normal)[np.ix_(basis.position, basis.position)]
        linked *= basis.component[:, None] == basis.component
        return (basis.unit.conj()[:, None] * linked * basis.unit).real / self.point.values[
            basis.component
        ]

    def moved(self, step: Array) -> "State":
        """Step along the tangent space, then truncate back to the rank."""
        structure, point, basis = self.problem.structure, self.point, self.basis
        size = structure.m1 if structure.hermitian else structure.m1 + structure.m2
        moves = np.zeros((size, point.rank), basis.unit.dtype)
        np.add.at(moves, (basis.position, basis.component), step * basis.unit)
        B, C = structure.turns(moves, *self.frames)
        tall, wide = np.c_[point.U * point.values + B, point.U], np.c_[point.V, C]
        total = Point(tall, np.ones(2 * point.rank), wide)
        return State(self.problem, structure.refactor(total, point.rank))


def _is_positive(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def grow(state: State) -> State:
    """Raise the rank by one, along the leading direction of the residual's gradient."""
    problem, point = state.problem, state.point
    # Clipping keeps a few large measurements from choosing the direction.
    limit = 2 * np.abs(state.residual).mean()
    gradient = problem.adjoints(problem.centred(np.clip(state.residual, -limit, limit))[None])[0]
    left, right = (frame[:, point.rank :] for frame in state.frames)
    top = problem.structure.decompose(left.conj().T @ gradient @ right, 1)
    direction = Point(left @ top.U, np.ones(1), right @ top.V)
    image = problem.centred(State(problem, direction).fitted)
    length = image @ state.residual / (image @ image or 1.0)
    return State(
        problem,
        Point(np.c_[point.U, direction.U], np.r_[point.values, length], np.c_[point.V, direction.V]),
    )


def descend(state: State, tol: float = 1e-3, max_steps: int = 200) -> tuple[State, bool]:
    """Return the nearest minimum, and whether it was reached.

    The search ends with a step that gains less than `tol` times the noise variance. Far from the
    minimum it takes Gauss–Newton steps, and near it Newton steps, which converge fast at weak
    signal too. A step that gains too little is damped, as in Levenberg–Marquardt.
    """
    damping, near = 1e-11, False
    for _ in range(max_steps):
        if state.is_exact:
            return state, True
        gradient = state.residual @ state.jacobian
        ridge = np.trace(state.gram) / len(gradient) * np.eye(len(gradient))
        hessian = state.gram
        if near and np.all(state.point.values):
            bending = state.bending()
            options = (state.gram - share * bending for share in (1, 0.8, 0.5))
            hessian = next((h for h in options if _is_positive(h + damping * ridge)), state.gram)
        enough = tol * state.loss / len(state.residual)
        while True:
            step = np.linalg.solve(hessian + damping * ridge, gradient)
            promised = 2 * gradient @ step - step @ hessian @ step
            trial = state.moved(step)
            gain = state.loss - trial.loss
            if promised <= enough and (damping < 1e-6 or gain <= 0):
                return (trial if gain > -enough else state), True
            if gain > 0.05 * promised:
                break
            damping = max(4 * damping, 1e-3)
        damping = max(damping / (30 if gain > 0.7 * promised else 1.5), 1e-11)
        state, near = trial, gain < 0.1 * state.loss
    return state, False
