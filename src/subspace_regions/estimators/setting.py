"""A user's data, and the same data set up for the optimiser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..checks import Array
from ..designs import StoredDesign
from ..designs.dense import probes
from ..designs.leverage import Groups
from ..model.families import GAUSSIAN, Family
from ..model.manifold import Manifold, Point
from ..model.problem import Problem
from ..model.search import Search
from ..model.whitening import Whitening, unchanged, whiten

Labels = tuple[Sequence[Any], Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Sample:
    """Checked data for the refit.

    Attributes:
        intercept: Whether a constant is fitted. None fits it unless M itself can hold it.
        covariates: Further columns; if sparse, then orthogonal to X and of mean square 1.
        groups: Each row's group, from 0. None takes units as independent, unless they prove not.
        width: How many rows in turn form one unit, such as the responses of one subject.
        in_sequence: Whether the order of the units may mean something.
        labels: The names of M's rows and columns.
    """

    design: StoredDesign
    y: Array
    manifold: Manifold
    family: Family = GAUSSIAN
    intercept: bool | None = False
    covariates: Any = None
    covariate_names: tuple[str, ...] = ()
    weights: Array | None = None
    groups: Array | None = None
    width: int = 1
    in_sequence: bool = True
    labels: Labels | None = None

    @property
    def has_intercept(self) -> bool:
        return self.intercept is not False

    def parameters(self, rank: int) -> int:
        covariates = 0 if self.covariates is None else self.covariates.shape[1]
        return self.manifold.dimension(rank) + covariates + self.has_intercept


@dataclass(frozen=True, eq=False)
class Setting:
    """The problem in whitened variables and in units of `unit`, with the maps back.

    Attributes:
        unit: The size of y, for a linear model; otherwise 1.
        to_coefficients: Maps the problem's coefficients to the intercept and the user's, if any.
    """

    sample: Sample
    problem: Problem
    whitening: Whitening
    unit: float
    to_coefficients: Array | None
    seed: int

    @classmethod
    def of(cls, sample: Sample, seed: int, progress: Callable[[int], None]) -> "Setting":
        y, family, unit = sample.y, sample.family, 1.0
        covariates, to_coefficients = sample.covariates, None
        if not sparse.issparse(covariates):
            given = int(sample.has_intercept), covariates, sample.covariate_names
            covariates, to_coefficients = orthogonal_covariates(np.ones((len(y), 1)), *given)
        if family.noise:  # such a design comes orthonormal, and in the family's units
            design, whitening, sizes, rounded = unchanged(sample.design)
        else:
            whitened = whiten(sample.design, sample.manifold.hermitian, covariates)
            design, whitening, sizes, rounded = whitened
            if family.is_linear:
                unit = float(np.abs(y).max()) or 1.0
        weights = np.ones(len(y)) if sample.weights is None else sample.weights
        sizes = sizes * np.sqrt(weights)
        usual = np.median(sizes) or sizes.mean()
        balance = usual / np.maximum(sizes, usual)
        parts = (sample.manifold, family, covariates, weights / weights.mean(), balance, progress)
        problem = Problem(design, rounded or design, y / unit, *parts)
        return cls(sample, problem, whitening, unit, to_coefficients, seed)

    @property
    def width(self) -> int:
        return self.sample.width

    @property
    def in_sequence(self) -> bool:
        return self.sample.in_sequence and self.sample.groups is None

    @cached_property
    def search(self) -> Search:
        return Search(self.problem, self.whitening, self.seed)

    @cached_property
    def groups(self) -> Groups:
        """The groups, in an order that the data fix."""
        sample, (count, m1, m2) = self.sample, self.problem.design.shape
        labels = np.arange(count) // sample.width if sample.groups is None else sample.groups
        probe = Point(probes(m1, 1), np.ones(1), probes(m2, 1))
        if self.problem.is_rounded:  # the same numbers, in half the time
            image = self.problem.predict(self.whitening.whitened(probe))
        else:
            image = sample.design.forward_factors(probe.U, probe.V)
        key = self.problem.centred(image)
        return Groups.ordered(labels, key / (np.abs(key).max() or 1.0) + self.problem.y)

    def original(self, point: Point) -> Point:
        """Return the M, over `unit`, that a point of the problem stands for."""
        return self.whitening.original(point, self.sample.manifold).with_fixed_phase()

    def in_units(self, point: Point) -> Point:
        return replace(point, values=self.unit * point.values)

    def without_intercept(self) -> "Setting":
        return Setting.of(replace(self.sample, intercept=False), self.seed, self.problem.progress)


def orthogonal_covariates(
    root: Array, intercept: int, covariates: Array | None, names: Sequence[str]
) -> tuple[Array, Array]:
    """Return orthogonal columns of mean square 1 for the intercept and covariates times `root`.

    The second array maps their coefficients back to those of the given columns.
    """
    count, columns = len(root), np.ones((len(root), intercept))
    columns = root * (columns if covariates is None else np.hstack([columns, covariates]))
    sizes = np.abs(columns).max(axis=0, initial=0)
    basis, triangle = np.linalg.qr(columns / np.where(sizes, sizes, 1))
    if (repeats := np.flatnonzero(np.abs(np.diag(triangle)) < 1e-9 * count**0.5)).size:
        earlier = "the intercept and the covariates" if intercept else "the covariates"
        advice = "Drop it, or pass intercept=False" if intercept else "Drop it"
        raise ValueError(
            f"covariate {names[repeats[0] - intercept]!r} is a combination of {earlier} before it, "
            f"so its coefficient is not identified. {advice}"
        )
    return basis * count**0.5, np.linalg.inv(triangle) * count**0.5 / sizes[:, None]
