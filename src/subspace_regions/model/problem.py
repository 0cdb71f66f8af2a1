"""What is minimised, and a state of the search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..checks import Array
from ..designs import StoredDesign
from ..designs.base import Derivative
from ..designs.held import HeldDerivative
from .families import Family
from .linearisation import Linearisation
from .manifold import Manifold, Point
from .spectral import Normal

#: Past this many coordinates, a few conjugate-gradient steps cost less than JᵀJ.
LARGEST_DIRECT = 150
#: A residual this small, relative to y, is rounding.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise Σ weights_i deviance(y_i, ⟨X_i, W⟩ + z_iᵀγ) over γ and W of a fixed rank.

    Attributes:
        exact: The whitened design.
        design: The same, in single precision if it is large. It steers the search and sizes the
            error, and `exact` keeps its rounding out of the residuals.
        covariates: Orthogonal columns of mean square 1, dense or sparse.
        weights: The rows' weights, with mean 1.
        balance: For each row, a factor of at most 1 that cuts an unusually large X_i down to the
            usual size. Starts and rank tests use it, so that a few rows cannot rule them.
        progress: Told the rank at every step.
    """

    exact: StoredDesign
    design: StoredDesign
    y: Array
    manifold: Manifold
    family: Family
    covariates: Any
    weights: Array
    balance: Array
    progress: Callable[[int], None]

    @property
    def is_rounded(self) -> bool:
        return self.design is not self.exact

    def unrounded(self) -> "Problem":
        return replace(self, design=self.exact)

    def predict(self, point: Point) -> Array:
        """Return ⟨X_i, W⟩."""
        if point.rank == 0:
            return np.zeros(len(self.y))
        return self.design.forward_factors(point.U * point.values, point.V)

    def centred(self, values: Array) -> Array:
        """Return values of shape (…, N), less their regression on the covariates."""
        if not self.covariates.shape[1]:
            return values
        return values - (self.covariates @ (values @ self.covariates).T).T / len(self.y)

    def parameters(self, rank: int) -> int:
        return self.manifold.dimension(rank) + self.covariates.shape[1]

    def at(self, point: Point, coefficients: Array, signal: Array | None = None) -> "State":
        """Return the state at a point. `signal` is its prediction, if that is known already."""
        signal = self.predict(point) if signal is None else signal
        eta = signal + self.covariates @ coefficients
        loss = float(self.weights @ self.family.deviance(self.y, eta))
        return State(self, point, coefficients, signal, eta, loss)


@dataclass(frozen=True, eq=False)
class State:
    """A point and coefficients, with ⟨X_i, W⟩ (`signal`), the linear predictor and the loss."""

    problem: Problem
    point: Point
    coefficients: Array
    signal: Array
    eta: Array
    loss: float

    @property
    def rank(self) -> int:
        return self.point.rank

    @property
    def variance(self) -> float:
        """The loss for each spare row."""
        return self.loss / max(len(self.eta) - self.problem.parameters(self.rank), 1)

    @property
    def is_exact(self) -> bool:
        """Whether the residual is no more than rounding."""
        size = self.problem.y @ self.problem.y + self.signal @ self.signal
        return self.loss <= ROUNDING**2 * size

    @cached_property
    def root(self) -> Array:
        """The square root of each row's weight in the Hessian."""
        return np.sqrt(self.problem.weights * self.problem.family.variance(self.eta))

    @cached_property
    def score(self) -> Array:
        """Each row's weight in the gradient Σ score_i X_i."""
        return self.problem.weights * (self.problem.y - self.problem.family.mean(self.eta))

    @cached_property
    def _projector(self) -> Array | None:
        """The map from values to their weighted regression on the covariates."""
        covariates = self.problem.covariates
        if sparse.issparse(covariates) or not (covariates.size and self.rank):
            return None  # sparse covariates come orthogonal to the design
        weighted = covariates.T * self.root**2
        return np.linalg.solve(weighted @ covariates, weighted)

    def linearise(self) -> Linearisation:
        """Return the local model, with direct solves if it is small."""
        problem, point = self.problem, self.point
        derivative: Derivative
        if self.rank:
            derivative = problem.design.derivative(point.U, point.V, self.root**2)
        else:
            shape = (len(self.eta), 0, len(point.U) + len(point.V))
            derivative = HeldDerivative(np.zeros(shape, point.U.dtype))
        score = self.score
        if self._projector is not None:  # `moved` lets the covariates take up their share of it
            score = score - score @ problem.covariates @ self._projector
        normal = Normal(problem.design, problem.manifold, point, score)
        rows = (problem.covariates, self._projector, self.root, self.score / self.root)
        local = Linearisation(problem.manifold, point, derivative, *rows, normal)
        return self.factorised(local) if local.size <= LARGEST_DIRECT else local

    def factorised(self, local: Linearisation) -> Linearisation:
        """Return the local model with exact solves, in double precision if its condition asks."""
        local = local.factorised()
        if local.is_precise:
            return local
        return replace(self, problem=self.problem.unrounded()).linearise().factorised()

    def refreshed(self) -> "State":
        """Return this state without the rounding of the steps that led to it."""
        signal = self.problem.unrounded().predict(self.point)
        return self.problem.at(self.point, self.coefficients, signal)

    def moved(self, local: Linearisation, step: Array) -> "State":
        """Take a step that is given in the coordinates of the local model.

        The covariates offset the true change in the signal, and not its linear part. The rest may
        be huge, since it holds the design's mean.
        """
        problem, (tangent, change) = self.problem, np.split(step, [local.tangent_size])
        point = problem.manifold.retraction(self.point, tangent) if self.rank else self.point
        if problem.is_rounded and self.rank:  # round the change alone, which shrinks with the steps
            signal = self.signal + problem.predict(problem.manifold.difference(point, self.point))
        else:
            signal = problem.predict(point)
        if self._projector is not None:
            change = change - self._projector @ (signal - self.signal)
        return problem.at(point, self.coefficients + change, signal)
