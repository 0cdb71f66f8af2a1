"""Least squares over matrices of a fixed rank, and its local model at a point."""

from dataclasses import dataclass, replace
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

    def predict(self, point: Point) -> Array:
        """Return ⟨X_i, M⟩ for the M that a point stands for."""
        return self.design.forward_factors(self.left @ point.U * point.values, self.right @ point.V)

    def adjoint_products(self, weights: Array, U: Array, V: Array) -> tuple[Array, Array]:
        """Return G V and G* U, where G is Σ weights_i X_i in the variables W."""
        GV, GU = self.design.adjoint_factors(weights, self.left @ U, self.right @ V)
        GV, GU = self.left.conj().T @ GV, self.right.conj().T @ GU
        return ((GV + GU) / 2,) * 2 if self.structure.hermitian else (GV, GU)

    def adjoints(self, weights: Array) -> Array:
        """Return Σ_i weights[b, i] X_i for each b, in the variables W."""
        matrices = self.left.conj().T @ self.design.adjoints(weights) @ self.right
        return self.structure.project(matrices)

    def origin(self) -> "State":
        """Return the state at rank zero."""
        return State(self, Point(self.left[:, :0], np.zeros(0), self.right[:, :0]))

    def random_state(self, rank: int, rng: np.random.Generator) -> "State":
        """Return a generic point, whose predictions are about a tenth the size of y."""
        real, imaginary = rng.standard_normal((2, *self.design.shape[1:]))
        matrix = real + 1j * imaginary if self.design.is_complex else real
        state = State(self, self.structure.decompose(matrix, rank))
        scale = 0.1 * (np.std(self.y) or 1.0) / (np.std(state.fitted) or 1.0)
        return State(self, replace(state.point, values=scale * state.point.values))


class State:
    """A point of a problem, with its residual and its linear model, each computed once."""

    def __init__(self, problem: Problem, point: Point) -> None:
        self.problem, self.point = problem, point
        self.basis = problem.structure.basis(point.rank)
        self.fitted = problem.predict(point) if point.rank else np.zeros(len(problem.y))
        self.residual = problem.centred(problem.y - self.fitted)
        self.loss = float(self.residual @ self.residual)
        self.converged = point.rank == 0

    def settled(self) -> "State":
        self.converged = True
        return self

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
        U, V = left[:, : self.point.rank], right[:, : self.point.rank]
        for start in range(0, len(jacobian), 512):
            XV, XU = problem.design.rows(slice(start, start + 512)).products(U, V)
            flat = problem.structure.in_frames(
                XV.reshape(-1, len(left)), XU.reshape(-1, len(right)), left, right
            )
            columns = basis.component * flat.shape[1] + basis.position
            chosen = flat.reshape(len(XV), -1).take(columns, axis=1)
            jacobian[start : start + 512] = (chosen * basis.unit.conj()).real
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
        if not is_positive(self.gram / scale - 1e-13 * np.eye(len(scale))):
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
        """Take a step that is given in the tangent coordinates."""
        structure, point, basis = self.problem.structure, self.point, self.basis
        size = structure.m1 if structure.hermitian else structure.m1 + structure.m2
        moves = np.zeros((size, point.rank), basis.unit.dtype)
        np.add.at(moves, (basis.position, basis.component), step * basis.unit)
        return self.shifted(*structure.turns(moves, *self.frames))

    def shifted(self, B: Array, C: Array) -> "State":
        """Add the tangent matrix B V* + U C*, then truncate back to the rank."""
        structure, point = self.problem.structure, self.point
        tall, wide = np.c_[point.U * point.values + B, point.U], np.c_[point.V, C]
        total = Point(tall, np.ones(2 * point.rank), wide)
        return State(self.problem, structure.refactor(total, point.rank))


def is_positive(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
