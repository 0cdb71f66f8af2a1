import numpy as np
import pytest
from scipy import stats

import subspace_regions as sr


@pytest.fixture
def data():
    return sr.make_data(9, 6, [4, 2], 0.5, 400, seed=1)


def test_the_method_matches_a_transcription_of_the_paper(data):
    (X, y, truth), n, r, alpha, m_star = data, 200, 2, 0.1, 9 + 6 - 4
    nuclear = sr.solve_cvxpy(X[:n], y[:n], 0.3).matrix  # (3.1)
    errors = [y[i] - np.trace(X[i].T @ nuclear) for i in range(n, 2 * n)]
    M = nuclear + sum(e * Xi for e, Xi in zip(errors, X[n:])) / n  # (3.2)
    sigma2 = sum(e**2 for e in errors) / n  # (5.1)
    left, values, right = np.linalg.svd(M)
    shrunk = values[:r] ** 2 - 2 * m_star / n * sigma2
    B, V = sum(shrunk**-1), sum(shrunk**-2)  # (5.2), (5.3)
    centre = B * sigma2 * 2 * m_star / n
    width = 8**0.5 * stats.norm.ppf(1 - alpha / 2) * V**0.5 * sigma2 * m_star**0.5 / n
    pairs = [(left[:, :r], truth.U), (right[:r].T, truth.V)]
    distance2 = sum(np.sum((P @ P.T - Q @ Q.T) ** 2) for P, Q in pairs)  # (2.3)

    fit = sr.fit(X, y, r, "debias", penalty=0.3, shuffle=False)
    shell = fit.region(1 - alpha, kind="paper")
    np.testing.assert_allclose(fit.matrix, M, atol=1e-6)
    np.testing.assert_allclose(
        [fit.sigma**2, shell.lower, shell.upper, shell.distance2(truth.U, truth.V)],
        [sigma2, centre - width, centre + width, distance2],
        rtol=1e-5,
    )
    assert shell.contains(truth.U, truth.V) == (abs(distance2 - centre) <= width)
    assert not shell.contains(fit.U, fit.V)


def test_cross_fitting_averages_the_two_directions(data):
    X, y, _ = data
    one, other = (sr.fit(X[::s], y[::s], 2, "debias", shuffle=False).matrix for s in (1, -1))
    both = sr.fit(X, y, 2, "crossfit", shuffle=False).matrix
    np.testing.assert_allclose(both, (one + other) / 2, atol=1e-8)


@pytest.mark.parametrize("method", ["debias", "crossfit"])
def test_an_odd_sample_loses_no_row(data, method):
    X, y = data[0][:61], data[1][:61]
    base = sr.fit(X, y, 2, method).matrix
    assert all(np.any(sr.fit(X, y + row, 2, method).matrix != base) for row in np.eye(61))


@pytest.mark.filterwarnings("ignore::subspace_regions.LackOfFitWarning")
def test_sorted_rows_are_shuffled_by_the_seed(data):
    X, y, truth = data
    X, y = X[np.argsort(y**2)], y[np.argsort(y**2)]
    first, again, other = (sr.fit(X, y, 2, "debias", seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first.matrix, again.matrix)
    assert not np.array_equal(first.matrix, other.matrix)
    assert first.sigma == pytest.approx(0.5, rel=0.3)


def test_a_pilot_sees_only_the_first_half(data):
    X, y, truth = data
    seen = []

    def pilot(X1, y1):
        seen.append(y1)
        return truth.M

    called, fixed = (sr.fit(X, y, 2, "debias", pilot=p, shuffle=False) for p in (pilot, truth.M))
    np.testing.assert_array_equal(seen, [y[:200]])
    np.testing.assert_array_equal(called.matrix, fixed.matrix)


@pytest.mark.parametrize("method", ["debias", "crossfit"])
def test_the_rank_is_found_with_one_percent_of_false_alarms(method, assert_rate):
    def chosen(values):
        return sr.simulate(14, 9, values, 1, 250, 600, method, select_rank=True)["rank"]

    assert_rate(chosen([4, 1.5]) == 2, 0.98, 0.995)
    assert_rate(chosen([1e-9]) == 0, 0.98, 0.995)


def test_at_weak_signal_the_shell_says_why_and_the_ball_is_everything(data, rng):
    fit = sr.fit(data[0], rng.normal(size=400), 3, "debias")
    with pytest.raises(ValueError, match=r"\(5.2\) is negative"):
        fit.region(kind="paper")
    assert fit.region().is_whole_space and fit.region().max_angle == np.pi / 2
