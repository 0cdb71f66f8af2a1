"""Linear forms of a density matrix, allowing for whatever an incomplete tomogram leaves open.

The fit estimates ⟨A, ρ⟩ by ⟨W, ρ⟩, where W, the witness, lies in the span of the measurements and
agrees with A on the tangent space. So W − A sees only ρ⊥, the part of ρ outside the leading states.
That part is positive, and the witness W₀ of its own trace bounds it, provided that W₀ is positive
there. This is the dual certificate of Gross, Liu, Flammia, Becker and Eisert, Phys. Rev. Lett.
105, 150401 (2010).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from ..checks import Array
from ..estimators.sandwich import Sandwich
from ..geometry import completed
from ..inference.errors import Errors
from .tomogram import Tomogram

#: The background is bounded by its estimate plus this many standard errors. Its failures then add
#: about 0.001 to those of an interval that rests on it.
BACKGROUND_ERRORS = 3.0
#: W₀ is the identity outside the leading states if all is measured. Below this it is singular.
LEAST_EIGENVALUE = 1e-9


@dataclass(frozen=True, eq=False)
class Witnesses:
    """The witnesses of one fit. `errors` are its draws, if it has any."""

    data: Tomogram
    sandwich: Sandwich
    errors: Errors | None

    @property
    def size(self) -> int:
        return self.data.design.shape[1]

    def _weights(self, A: Array) -> Array:
        """Return w such that w·y estimates ⟨A, ρ⟩. The witness is Σ w_i X_i."""
        design, noise = self.data.design, self.sandwich.noise
        weights = design.forward(A) / self.size**2
        if self.data.is_complete:
            return weights
        unseen = A - design.adjoint(weights)
        # The fit's one covariate measures the identity matrix.
        identity = design.forward(np.eye(self.size))
        per_unit = noise.local.covariates[:, 0] @ identity / (identity @ identity)
        form = self.sandwich.functional(unseen, np.array([per_unit * np.trace(unseen).real]))
        return weights + noise.local.apply(noise.solve(form, curved=False))[0]

    @cached_property
    def _outside(self) -> Array:
        U = self.sandwich.noise.local.point.U
        return completed(U)[:, U.shape[1] :]

    def _seen_outside(self, matrix: Array) -> Array:
        return self._outside.conj().T @ matrix @ self._outside

    @cached_property
    def _certificate(self) -> tuple[Array, float]:
        """W₀ on the outside of the leading states, and an upper limit on ⟨W₀, ρ⟩."""
        weights = self._weights(self._outside @ self._outside.conj().T)
        error = self.data.standard_error(weights)
        limit = max(float(weights @ self.data.y), 0) + BACKGROUND_ERRORS * error
        if self.errors is not None:  # the leading states are fitted to the noise, and take some
            limit += 2 * self.errors.sines[0].mean(axis=0) @ self.sandwich.point.values
        return self._seen_outside(self.data.design.adjoint(weights)), limit

    @cached_property
    def background(self) -> float:
        """An upper limit on the weight outside the leading states; infinite if there is none."""
        witness, limit = self._certificate
        least = np.linalg.eigvalsh(witness)[0]
        return limit / least if least > LEAST_EIGENVALUE else np.inf

    def form(self, A: Array) -> tuple[float, float, Array]:
        """Return an estimate of ⟨A, ρ⟩, its standard error, and the range of what is left open."""
        weights = self._weights(A)
        error = self.data.standard_error(weights)
        if self.data.is_complete:
            unknown = np.zeros(2)
        elif self.background == np.inf:
            unknown = np.array([-np.inf, np.inf])
        else:
            witness, limit = self._certificate
            missed = self._seen_outside(A - self.data.design.adjoint(weights))
            ratios = linalg.eigvalsh(missed, witness)
            unknown = limit * np.array([min(ratios[0], 0), max(ratios[-1], 0)])
        return float(weights @ self.data.y), error, unknown

    def leak(self) -> float:
        """Return the most that a unit of weight outside can add to ‖U⊥* ρ U‖, unseen."""
        noise = self.sandwich.noise
        local = noise.local
        B, _ = local.manifold.halves(local.parts(np.eye(local.size))[0])
        turns = np.ascontiguousarray(B @ self._outside.conj()).reshape(local.size, -1).view(float)
        # With every direction measured, this matrix is half the identity. The rest comes from ρ⊥.
        spread = self.size**2 * noise.solve(turns.T, curved=False) @ turns
        return float(np.sqrt(max(np.linalg.eigvalsh(spread)[-1] - 0.5, 0)))
