from itertools import product

import numpy as np
import pytest
from scipy import linalg, stats

import subspace_regions as sr
from subspace_regions import theory


@pytest.fixture
def truth():
    return sr.make_data(7, 5, [3, 3, 1], 1, 1, seed=1)[2]


def test_dilation_has_the_singular_values_with_both_signs(truth):
    values = np.linalg.eigvalsh(theory.dilation(truth.M))
    np.testing.assert_allclose(values, [-3, -3, -1, *[0] * 6, 1, 3, 3], atol=1e-12)


def test_projector_holds_both_subspaces(truth):
    expected = linalg.block_diag(truth.U @ truth.U.T, truth.V @ truth.V.T)
    np.testing.assert_allclose(theory.projector(truth.M, 3), expected, atol=1e-12)


def test_series_matches_the_sum_as_printed(truth, rng):
    Z = rng.normal(size=(7, 5))
    E, C = theory.dilation(Z), np.linalg.pinv(theory.dilation(truth.M))
    factors = [np.eye(12) - theory.projector(truth.M, 3)]
    factors += [np.linalg.matrix_power(C, s) for s in range(1, 5)]
    for k, term in enumerate(theory.series_terms(truth.M, Z, 3, 4), 1):
        total = 0
        for powers in product(range(k + 1), repeat=k + 1):
            if sum(powers) == k:
                chain = [matrix for s in powers for matrix in (E, factors[s])][1:]
                total += (-1) ** (1 + np.count_nonzero(powers)) * np.linalg.multi_dot(chain)
        np.testing.assert_allclose(term, total, atol=1e-9)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_series_leaves_a_remainder_of_the_next_order(truth, rng, order):
    Z = rng.normal(size=(7, 5))

    def remainder(t):
        change = theory.projector(truth.M + t * Z, 3) - theory.projector(truth.M, 3)
        return np.linalg.norm(change - sum(theory.series_terms(truth.M, t * Z, 3, order)))

    assert np.log2(remainder(0.01) / remainder(0.005)) == pytest.approx(order + 1, abs=0.1)


def test_lemma_19_and_the_moments_match_drawn_matrices(truth, rng):
    n, sigma, values = 4000, 0.7, truth.singular_values
    noise = sigma * np.sqrt(rng.chisquare(n, (4000, 1, 1))) / n * rng.normal(size=(4000, 7, 5))
    drawn = np.array([np.sum(theory.linear_term(truth.U, values, truth.V, Z) ** 2) for Z in noise])
    setting = (7, 5, values, sigma, n)
    assert stats.ks_2samp(drawn, theory.lemma19_draws(*setting, size=50_000)).pvalue > 1e-3
    assert stats.ttest_1samp(2 * drawn, theory.expected_loss(*setting)).pvalue > 1e-3
    squares = (2 * drawn - theory.expected_loss(*setting)) ** 2
    assert stats.ttest_1samp(squares, theory.loss_deviation(*setting) ** 2).pvalue > 1e-3
