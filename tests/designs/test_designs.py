import numpy as np
import pytest
from scipy import stats

import subspace_regions as sr
from subspace_regions.designs import DenseDesign, LazyGaussianDesign, RankOneDesign
from subspace_regions.designs.gaussian_check import require_gaussian
from subspace_regions.designs.pauli import PauliDesign
from subspace_regions.simulation.applications import gaussian

KINDS = {
    "dense": lambda rng: DenseDesign(gaussian((9, 4, 3), False, rng)),
    "dense complex": lambda rng: DenseDesign(gaussian((9, 4, 4), True, rng)),
    "rank one": lambda rng: RankOneDesign(rng.normal(size=(9, 4)), rng.normal(size=(9, 3))),
    "rank one complex": lambda rng: RankOneDesign(*gaussian((2, 9, 4), True, rng)),
    "pauli": lambda rng: PauliDesign(2),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_map_agrees_with_the_explicit_matrices(kind, rng):
    design = KINDS[kind](rng)
    X, (count, m1, m2) = design.toarray(), design.shape
    U, V = (gaussian((m, 2), design.is_complex, rng) for m in (m1, m2))
    A, weights = U @ V.conj().T, rng.normal(size=count)
    values, G = np.einsum("ijk,jk->i", X.conj(), A).real, np.tensordot(weights, X, 1)
    for found, expected in [
        (design.forward(A), values),
        (design.forward_factors(U, V), values),
        (design.rows(slice(2, 5)).forward(A), values[2:5]),
        (design.adjoint(weights), G),
        (design.derivative(U, V, weights).toarray(), np.hstack([X @ V, X.conj().mT @ U]).mT),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_lazy_design_is_one_matrix_with_standard_normal_entries(rng):
    design = LazyGaussianDesign(60, 8, 5, rng)
    matrix = rng.normal(size=(8, 5))
    for _ in range(10):  # adaptive queries, as a solver makes them
        matrix = design.adjoint(np.tanh(design.forward(matrix)))
    by_columns = np.array([design.forward(e.reshape(8, 5)) for e in np.eye(40)]).T
    by_rows = np.array([design.adjoint(e).ravel() for e in np.eye(60)])
    np.testing.assert_allclose(by_columns, by_rows, atol=1e-9)
    assert stats.kstest(by_rows.ravel(), "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ("correlated", "correlated"),
        ("heavy_tailed", "normal distribution|variance"),
        ("binary", "mean"),
        ("rank_one", "rank one"),
        ("single_entry", "rank one"),
    ],
)
def test_other_designs_are_refused_by_name(design, cause):
    X, y, _ = sr.make_data(8, 6, [2], 0.5, 300, design)
    with pytest.raises(ValueError, match=cause):
        sr.fit(X, y, 1, "debias")
    assert sr.fit(X, y, 1, "debias", check_design=False).rank == 1


@pytest.mark.parametrize(
    "spoil",
    [lambda X: 1.2 * X, np.sign, lambda X: np.r_[X[:150], X[:150]], lambda X: (X + X.mT) / 2**0.5],
)
def test_subtler_violations_are_refused(spoil, rng):
    with pytest.raises(ValueError, match="not an i.i.d. standard Gaussian"):
        require_gaussian(DenseDesign(spoil(rng.normal(size=(300, 6, 6)))))


def test_gaussian_designs_are_refused_less_than_once_in_ten_thousand(rng):
    refused = 0
    for _ in range(10_000):
        try:
            require_gaussian(DenseDesign(rng.normal(size=rng.integers([4, 1, 1], [40, 6, 6]))))
        except ValueError:
            refused += 1
    assert refused <= stats.poisson.ppf(0.99, 1)
