"""The model near a point: an ordinary regression of the residuals on the tangent space.

Everything acts on stacks: coordinates have shape (b, p), and values have shape (b, N). Rows are
scaled by the roots of their weights, so J here is W^½ J, and the residuals are Pearson's.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..checks import Array
from ..cholesky import cholesky, inverse, solved, times_upper
from ..designs.base import Derivative
from ..designs.held import HeldDerivative
from ..designs.leverage import Groups, Hat, RowHat, hat_of
from .manifold import Manifold, Point
from .spectral import Normal

#: A direction counts as unmeasured when the data see it this much less than the others, in
#: variance. That is a thousand times the rounding error of a Gram matrix.
SINGULAR = 1e-13
#: Conjugate gradients stop at this relative residual. A variance is then right to about 1%.
CG_TOLERANCE = 1e-2
#: They give up after this many steps, which suffice for a condition number of 10,000.
CG_STEPS = 300
#: Up to this condition number, a Gram matrix in single precision has an inverse good to 0.1%.
SINGLE_CONDITION = 1e3


@dataclass(frozen=True, eq=False)
class Linearisation:
    """J, with the covariates' columns beside it, and the Hessian H = JᵀJ − curvature.

    This class only applies J and Jᵀ, and solves by conjugate gradients. `Factorised` holds J.

    Attributes:
        derivative: J on the tangent space, before weighting.
        covariates: The columns Z, dense or sparse.
        projector: (ZᵀWZ)⁻¹ZᵀW, or None if there is no Z or it is orthogonal to the design.
        root: The square root of each row's weight.
        normal: The normal part of the gradient Σ e_i X_i, from which the curvature follows.
    """

    manifold: Manifold
    point: Point
    derivative: Derivative
    covariates: Any
    projector: Array | None
    root: Array
    residual: Array
    normal: Normal

    @cached_property
    def tangent_size(self) -> int:
        """The number of coordinates that belong to M. Those of the covariates follow them."""
        return self.manifold.coordinates(self.point.rank)

    @cached_property
    def size(self) -> int:
        return self.tangent_size + self.covariates.shape[1]

    @property
    def parameters(self) -> int:
        return self.manifold.dimension(self.point.rank) + self.covariates.shape[1]

    def _tangent_adjoint(self, values: Array) -> Array:
        return self.manifold.pack(self.derivative.adjoint(values))

    @cached_property
    def _regression(self) -> Array | None:
        """The coefficients of J on the covariates. Taking them out is like centring a design."""
        return None if self.projector is None else self._tangent_adjoint(self.projector)

    def parts(self, z: Array) -> tuple[Array, Array]:
        """Return the tangent coordinates, and the change in the covariates' coefficients."""
        tangent, rest = z[:, : self.tangent_size], z[:, self.tangent_size :]
        return tangent, rest if self._regression is None else rest - tangent @ self._regression.T

    def functional(self, tangent: Array, coefficients: Array) -> Array:
        """Return the linear forms in z that equal the given forms in its two `parts`."""
        if self._regression is not None:
            tangent = tangent - coefficients @ self._regression
        return np.hstack([tangent, coefficients], dtype=float)

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool(np.all(self.root == 1))

    def _weighted(self, values: Array) -> Array:
        return values if self._is_unweighted else self.root * values

    def apply(self, z: Array) -> Array:
        """Return J z."""
        tangent, coefficients = self.parts(z)
        values = self.derivative.forward(self.manifold.unpack(tangent))
        if coefficients.size:
            values = values + (self.covariates @ coefficients.T).T
        return self._weighted(values)

    def transpose(self, values: Array) -> Array:
        """Return Jᵀ values."""
        weighted = self._weighted(values)
        return self.functional(self._tangent_adjoint(weighted), weighted @ self.covariates)

    def scores(self, values: Array, groups: Groups) -> Array | None:
        """Return each group's share of Jᵀ values, unless that is too large to hold."""
        if (shares := self.derivative.unit_adjoints(values)) is None:
            return None
        width, rows = len(values) // len(shares), np.arange(len(values) + 1)
        others = (sparse.csr_array((values, rows[:-1], rows[::width])) @ self.covariates).toarray()
        table = np.hstack([self.manifold.pack(shares), others], dtype=shares.dtype)
        return Groups(groups.labels[::width], groups.count).sums(table)

    def gram(self, z: Array) -> Array:
        """Return JᵀJ z."""
        if self.derivative.gram is None:
            return self.transpose(self.apply(z))
        tangent, coefficients = self.parts(z)
        image = self.manifold.pack(self.derivative.gram(self.manifold.unpack(tangent)))
        return np.hstack([image, len(self.root) * coefficients])

    def curvature(self, z: Array) -> Array:
        """Return K z, where zᵀK z = 2⟨Σ e_i X_i, B⊥ Λ⁻¹ C⊥*⟩ is the manifold's second order."""
        tied = self._tied(z[:, : self.tangent_size])
        return self._padded(tied * self._inverse_values.repeat(self.manifold.coordinates(1)))

    def _tied(self, tangent: Array) -> Array:
        """Apply K without its factor Λ⁻¹. It then acts on every component alike."""
        B, C = self.manifold.halves(tangent)
        left = self.normal.times(C.reshape(-1, C.shape[-1]).T, False).T.reshape(B.shape)
        right = left
        if not self.manifold.hermitian:
            right = self.normal.times(B.reshape(-1, B.shape[-1]).T, True).T.reshape(C.shape)
        return self.manifold.packed(left, right)

    @cached_property
    def _inverse_values(self) -> Array:
        return 1 / np.where(self.point.values, self.point.values, np.inf)

    def _gauge(self, z: Array) -> Array:
        return self._padded(self.manifold.gauge(self.point, z[:, : self.tangent_size]))

    def _padded(self, tangent: Array) -> Array:
        """Return tangent coordinates, followed by zeros for the covariates."""
        return np.hstack([tangent, np.zeros((len(tangent), self.covariates.shape[1]))])

    @cached_property
    def scale(self) -> float:
        """A typical eigenvalue of JᵀJ, for a whitened design."""
        return float(self.root @ self.root)

    def _preconditioned(self, z: Array) -> Array:
        pairs = self.derivative.precondition(self.manifold.unpack(z[:, : self.tangent_size]))
        pairs = pairs * (2 if self.manifold.hermitian else 1)  # packing halves them
        return np.hstack([self.manifold.pack(pairs), z[:, self.tangent_size :]])

    def solve(
        self, rhs: Array, curved: bool, damping: float = 0.0, tolerance: float = CG_TOLERANCE
    ) -> Array | None:
        """Solve H z = rhs, or JᵀJ z = rhs if not `curved`. Return None unless that is definite."""
        z, remainder = np.zeros_like(rhs), rhs
        direction = self._preconditioned(remainder)
        size = np.vecdot(remainder, direction)
        goal = tolerance**2 * size
        for _ in range(CG_STEPS):
            if np.all(size <= goal):
                return z
            image = self.gram(direction) + self.scale * damping * direction
            if curved:
                image -= self.curvature(direction)
            bend, active = np.vecdot(direction, image), size > goal
            if np.any(bend[active] <= 0):
                return None
            length = (active * size / np.where(active, bend, 1))[:, None]
            z, remainder = z + length * direction, remainder - length * image
            descent = self._preconditioned(remainder)
            previous, size = size, np.vecdot(remainder, descent)
            direction = descent + (size / np.where(active, previous, np.inf))[:, None] * direction
        return z if damping else None

    @property
    def _least_damping(self) -> float:
        """A damping under which JᵀJ can be solved, though some direction be unmeasured."""
        return SINGULAR

    def residuals(self, values: Array) -> Array:
        """Return (I − P) values: what a regression on J leaves."""
        z = self.solve(self.transpose(values), curved=False, damping=self._least_damping)
        return values if z is None else values - self.apply(z)

    @cached_property
    def is_determined(self) -> bool:
        """Whether the data see every tangent direction, so that JᵀJ can reach a random one."""
        if self.derivative.is_degenerate:
            return False
        z = np.random.default_rng(0).standard_normal((1, self.size))
        z -= self._gauge(z) / (1 if self.manifold.hermitian else 2)
        # An unseen direction holds about 1/√p of a random vector.
        return self.solve(z, curved=False, tolerance=0.01 / self.size**0.5) is not None

    def hat(self, groups: Groups) -> Hat:
        """Return the leverages."""
        if self.point.rank == 0:  # sparse covariates alone
            return RowHat(self.covariates.power(2).sum(axis=1) / len(self.root))
        return self.derivative.hat(groups, self.parameters)

    @property
    def is_saddle(self) -> bool:
        """Whether the Hessian is known to be indefinite. Only a factorisation can tell cheaply."""
        return False

    @property
    def is_precise(self) -> bool:
        """Whether solves can be trusted in the precision that J has."""
        return True

    def factorised(self) -> "Linearisation":
        """Return the same linearisation with exact solves, if J can be written out."""
        is_held = isinstance(self.derivative, HeldDerivative)
        if not is_held or sparse.issparse(self.covariates) or isinstance(self, Factorised):
            return self
        rest = (self.covariates, self.projector, self.root, self.residual, self.normal)
        return Factorised(self.manifold, self.point, self.derivative, *rest)


class Factorised(Linearisation):
    """A linearisation that holds J and JᵀJ, and solves by Cholesky's factorisation."""

    @cached_property
    def jacobian(self) -> Array:
        """J, with shape (N, p)."""
        assert isinstance(self.derivative, HeldDerivative)
        tangent = self.manifold.pack(self.derivative.toarray())
        kind, size, count = tangent.dtype, self.tangent_size, self.covariates.shape[1]
        shift = self.functional(np.zeros((count, size)), np.eye(count)).astype(kind)
        jacobian = np.dot(self.covariates.astype(kind), shift)
        jacobian[:, :size] += tangent
        if not self._is_unweighted:
            jacobian *= self.root.astype(kind)[:, None]
        return jacobian

    def apply(self, z: Array) -> Array:
        return z.astype(self.jacobian.dtype, copy=False) @ self.jacobian.T

    def transpose(self, values: Array) -> Array:
        image = values.astype(self.jacobian.dtype, copy=False) @ self.jacobian
        return image.astype(float, copy=False)

    def scores(self, values: Array, groups: Groups) -> Array:
        columns = values.astype(self.jacobian.dtype), groups.labels, np.arange(len(values) + 1)
        return sparse.csc_array(columns, (groups.count, len(values))) @ self.jacobian

    @cached_property
    def _gram(self) -> Array:
        """JᵀJ, plus a penalty on the gauge that picks one pair for each tangent vector."""
        return self.jacobian.T @ self.jacobian + self.scale * self._gauge(np.eye(self.size))

    @cached_property
    def _hessian(self) -> Array:
        width, hessian = self.manifold.coordinates(1), self._gram.copy()
        block = self._tied(np.eye(width))
        for k, factor in enumerate(self._inverse_values):
            component = slice(k * width, (k + 1) * width)
            hessian[component, component] -= factor * block
        return hessian

    @cached_property
    def _factors(self) -> dict[tuple[bool, float], Array | None]:
        return {}

    def _factor(self, curved: bool, damping: float) -> Array | None:
        if (curved, damping) not in self._factors:
            matrix = self._hessian if curved else self._gram
            self._factors[curved, damping] = cholesky(matrix, damping * self.scale)
        return self._factors[curved, damping]

    def solve(
        self, rhs: Array, curved: bool, damping: float = 0.0, tolerance: float = 0.0
    ) -> Array | None:
        if not self.size or (factor := self._factor(curved, damping)) is None:
            return None if self.size else rhs
        return solved(factor, rhs)

    @property
    def is_saddle(self) -> bool:
        return bool(self.point.rank) and self._factor(True, SINGULAR) is None

    def has_condition(self, most: float) -> bool:
        """Tell whether JᵀJ, scaled to a unit diagonal, has no eigenvalue below 1/`most`."""
        diagonal = np.diag(self._gram)
        if not np.all(diagonal > SINGULAR**2 * diagonal.max(initial=0)):
            return False
        return cholesky(self._gram, -diagonal / most) is not None

    @cached_property
    def is_precise(self) -> bool:
        return self.jacobian.dtype == float or self.has_condition(SINGLE_CONDITION)

    @cached_property
    def is_determined(self) -> bool:
        return self.jacobian.dtype != float or self.has_condition(1 / SINGULAR)

    @property
    def _least_damping(self) -> float:
        return 0.0 if self.is_determined else SINGULAR

    def hat(self, groups: Groups) -> Hat:
        factor = self._factor(False, self._least_damping)
        if factor is None or not self.size:
            return RowHat(np.zeros(len(self.root)))
        features = times_upper(self.jacobian, inverse(factor).astype(self.jacobian.dtype))
        return hat_of(features, groups)
