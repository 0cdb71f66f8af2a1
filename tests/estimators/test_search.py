"""Designs on which one descent, or one test of the rank, goes wrong."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

import subspace_regions as sr
from subspace_regions.designs import DenseDesign
from subspace_regions.estimators import refit, selection
from subspace_regions.estimators.candidate import Candidate
from subspace_regions.estimators.setting import Sample, Setting
from subspace_regions.model import search
from subspace_regions.model.manifold import Manifold
from subspace_regions.model.optimiser import descend
from subspace_regions.simulation.applications import gaussian

pytestmark = pytest.mark.filterwarnings("ignore::subspace_regions.LackOfFitWarning")


def uneven(seed, spread, shape, sigma):
    """Multiply a Gaussian design by exp(spread·z), with z of the given shape."""
    rng = np.random.default_rng(seed)
    X, _, truth = sr.make_data(10, 8, [4, 2], 1, 320, seed=rng)
    X, noise = X * np.exp(spread * rng.normal(size=shape)), sigma * rng.normal(size=320)
    return X, np.tensordot(X, truth.M) + noise, noise @ noise


def setting_of(X, y):
    return Setting.of(Sample(DenseDesign(X), y, Manifold(*X.shape[1:]), intercept=True), 0, bool)


@pytest.mark.parametrize("seed", range(8))
def test_entries_of_unequal_scale_reach_a_loss_below_the_truths(seed):
    X, y, true_loss = uneven(seed, 2, (10, 8), 0.01)
    fit = sr.fit(X, y, 2)
    assert fit.converged and fit.residuals @ fit.residuals <= true_loss


@pytest.mark.parametrize("seed", range(8))
def test_measurements_of_unequal_size_show_their_signal(seed):
    X, y, true_loss = uneven(seed, 1, (320, 1, 1), 0.01)
    fit = sr.fit(X, y)
    assert fit.rank >= 2 and fit.residuals @ fit.residuals <= true_loss
    setting = setting_of(X, y)
    assert Candidate.reached_from(search.origin(setting.problem), setting).leftover.rejects


def test_a_spare_component_lets_the_search_out_of_a_false_minimum():
    escaped = []
    for seed in range(12):
        X, y, true_loss = uneven(seed, 2, (10, 8), 1)
        setting = setting_of(X, y)
        start = search.grow(search.grow(search.origin(setting.problem)))
        stuck = Candidate.reached_from(start, setting, search.BRIEF._replace(starts=0))
        if stuck.state.loss * setting.unit**2 > true_loss:
            lower = stuck.higher(search.GLANCE).lower
            escaped.append(lower.state.loss * setting.unit**2 <= true_loss)
    assert len(escaped) >= 4 and np.mean(escaped) >= 0.75


def least_loss(setting, rank, starts):
    state = search.origin(setting.problem)
    for _ in range(rank):
        state = search.grow(state)
    effort = search.THOROUGH._replace(starts=starts)
    return Candidate.reached_from(state, setting, effort).state.loss * setting.unit**2


def test_the_unrestricted_start_alone_beats_the_truth_and_random_starts_gain_more():
    problems = [uneven(seed, 2, (10, 8), 0.01) for seed in range(6)]
    assert all(least_loss(setting_of(X, y), 2, 1) <= loss for X, y, loss in problems)
    settings = [setting_of(X, y) for X, y, _ in problems[:2]]
    assert (
        min(least_loss(own, 4, search.THOROUGH.starts) / least_loss(own, 4, 2) for own in settings)
        < 0.999
    )


def test_the_mirror_start_alone_finds_a_twin(rng):
    for vectors in rng.normal(size=(8, 400, 6)):
        sample = Sample(sr.RankOneDesign(vectors), vectors[:, 0] * vectors[:, 1], Manifold(6, 6))
        setting = Setting.of(sample, 0, bool)
        best = Candidate.reached_from(search.grow(search.origin(setting.problem)), setting).state
        one_start = search.BRIEF._replace(starts=1)
        assert Candidate.reached_from(best, setting, one_start).tie is not None


def test_a_component_of_pure_noise_supports_no_interval(rng):
    fits = [sr.fit(rng.normal(size=(200, 6, 5)), rng.normal(size=200), 1) for _ in range(20)]
    assert sum(np.isinf(fit.interval(np.ones((6, 5))).upper) for fit in fits) >= 18


def test_newtons_steps_settle_a_weak_component_quickly():
    steps = []
    for seed in range(10):
        X, y, _ = sr.make_data(10, 8, [1e-9], 1, 200, seed=seed)
        taken = []
        problem = Setting.of(Sample(DenseDesign(X), y, Manifold(10, 8)), 0, taken.append).problem
        descend(search.grow(search.origin(problem)))
        steps.append(len(taken))
    assert np.median(steps) <= 7


def test_clipping_keeps_a_few_large_intensities_from_choosing_the_start(rng):
    overlaps = []
    for _ in range(20):
        vectors, x = rng.normal(size=(240, 40)), np.eye(40)[0]
        manifold = Manifold(40, 40, hermitian=True, positive=True)
        sample = Sample(sr.RankOneDesign(vectors), (vectors @ x) ** 2, manifold, intercept=True)
        setting = Setting.of(sample, 0, bool)
        start = search.grow(search.origin(setting.problem)).point
        overlaps.append(setting.whitening.original(start, manifold).U[0, 0] ** 2)
    assert np.mean(overlaps) > 0.75


def test_a_small_exact_completion_is_found_though_no_test_at_rank_0_sees_it(rng):
    found = []
    for _ in range(12):
        u, v = rng.normal(size=8) * 2, rng.normal(size=6) * 2
        table = np.outer(u, v) + rng.normal(size=(8, 6)) / 50
        table.flat[rng.choice(48, 13, replace=False)] = np.nan
        fit = sr.fit_entries(table)
        found.append(fit.rank >= 1 and abs(fit.U[:, 0] @ u) > 0.999 * np.linalg.norm(u))
    assert all(found)


@pytest.mark.parametrize("count", [26, 34])
def test_pure_noise_gets_no_region_from_scarce_rows(count, assert_rate):
    def experiment(rng):
        fit = sr.fit(rng.normal(size=(count, 10, 8)), rng.normal(size=count), 1)
        return {"bounded": not fit.region().is_whole_space}

    assert_rate(sr.replicate(experiment, 80).bounded, 0, 0.01)


@pytest.mark.parametrize("rank", [1, None])
def test_twin_solutions_are_refused_and_near_twins_are_held(rank, rng, assert_rate):
    X, u, v = rng.normal(size=(300, 5, 5)), np.eye(5)[0], np.eye(5)[1]
    symmetric, noise = X + X.mT, rng.normal(size=300) / 10
    with pytest.raises(sr.NotIdentifiedError, match="symmetric"):
        sr.fit(symmetric, symmetric[:, 0, 1] + noise, rank)
    held = []
    for _ in range(20):  # the wrong twin fits better half of the time
        nearly = symmetric + rng.normal(size=X.shape) / 1000
        held.append(sr.fit(nearly, nearly[:, 0, 1] + noise, rank).region().contains(u, v))
    assert_rate(held, 0.95)


def test_twin_intensities_are_found_at_any_angle(rng):
    vectors = rng.normal(size=(200, 6))
    vectors = vectors @ np.linalg.qr(gaussian((6, 6), True, rng))[0]
    for x in gaussian((12, 6), True, rng):
        with pytest.raises(sr.NotIdentifiedError, match="twin"):
            sr.fit_intensities(vectors, abs(vectors @ x) ** 2 + rng.normal(size=200) / 10)


def sampled(rng, M, count=300):
    row, column = (rng.integers(m, size=count) for m in M.shape)
    design = sr.RankOneDesign(np.eye(len(M))[row], np.eye(M.shape[1])[column])
    return design, M[row, column] + rng.normal(size=count) / 2


def test_an_intercept_that_m_can_hold_is_left_out(rng, assert_rate):
    def experiment(rng):
        u, v = 10 + rng.normal(size=10) / 2, 10 + rng.normal(size=8) / 2
        fit = sr.fit(*sampled(rng, np.outer(u, v)), 1)
        is_left_out = fit.intercept == 0 and "No intercept" in fit.summary()
        return {"good": is_left_out and fit.region().contains(u, v) and fit.region().upper < 1e-3}

    assert_rate(sr.replicate(experiment, 40).good, 0.95)
    M = np.outer(rng.normal(size=10), rng.normal(size=8))
    assert sr.fit(*sampled(rng, 100 + M), 1).intercept == pytest.approx(100, abs=0.2)


def test_constant_pixels_give_the_highest_identified_rank_and_are_named():
    digits = load_digits(n_class=2)
    fit = sr.fit(digits.images, digits.target, labels=(None, list("abcdefgh")))
    assert fit.rank == 1 and "column 'a'" in fit.summary() and "(0, 'h')" in fit.summary()
    with pytest.raises(sr.NotIdentifiedError, match="column 0 .* constant"):
        sr.fit(digits.images, digits.target, 2)


def test_a_full_rank_matrix_is_not_told_to_measure_more():
    fit = sr.fit(*sr.make_data(3, 3, [4, 2, 1], 0.1, 200)[:2])
    assert fit.rank == 3 and "full rank" in fit.summary() and "More" not in fit.summary()
    assert 0 < fit.region(component=2).max_angle < 0.1


@pytest.mark.parametrize("method", ["refit", "debias"])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_extreme_units_give_the_same_bound(unit, method):
    X, y, _ = sr.make_data(6, 5, [4, 2], 0.5, 200)
    plain, scaled = sr.fit(X, y, method=method), sr.fit(X, unit * y, method=method)
    assert scaled.region().upper == pytest.approx(plain.region().upper, rel=1e-3)
    np.testing.assert_allclose(scaled.value_intervals() / unit, plain.value_intervals(), 1e-3)
    if method == "refit":
        assert sr.fit(X / unit, unit * y).region().upper == pytest.approx(
            plain.region().upper, 1e-3
        )


@pytest.mark.parametrize("sigma", [0.2, 1e-9])
@pytest.mark.parametrize("design", ["gaussian", "correlated", "rank_one", "single_entry"])
def test_a_large_fit_in_single_precision_equals_one_in_double(design, sigma, monkeypatch):
    X, y, truth = sr.make_data(45, 50, [4, 2], sigma, 2400, design)
    rounded = sr.fit(X, y)
    monkeypatch.setattr("subspace_regions.model.whitening.LARGEST_UNROUNDED", np.inf)
    exact = sr.fit(X, y)
    assert rounded.rank == 2 and rounded.region(0.999).contains(truth.U, truth.V)
    assert rounded.region().distance2(exact.U, exact.V) < 1e-4 * exact.region().upper
    assert rounded.region().upper == pytest.approx(exact.region().upper, rel=1e-3)
    np.testing.assert_allclose(rounded.fitted, rounded.predict(X), rtol=0, atol=1e-3 * sigma)


@pytest.mark.parametrize("offset", [100, 1e6, 1e9])
def test_a_large_mean_does_not_round_a_large_design_away(offset):
    X, y, _ = sr.make_data(45, 50, [4, 2], 0.2, 2400)
    plain, shifted = sr.fit(X, y, 2), sr.fit(X + offset, y, 2)
    assert shifted.region().distance2(plain.U, plain.V) < 1e-4 * plain.region().upper
    assert shifted.region().upper == pytest.approx(plain.region().upper, rel=0.02)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("offset", [1e3, 1e7])
def test_the_intercept_takes_up_any_mean_of_the_design(offset, family, rng):
    X, y, _ = sr.make_data(10, 8, [4], 0.2, 300)
    y = y if family == "gaussian" else rng.logistic(size=300) < y / 3
    plain, shifted = (sr.fit(X + mean, y, family=family) for mean in (0, offset))
    assert shifted.region().distance2(plain.U, plain.V) < 1e-4 * plain.region().upper
    assert shifted.region().upper == pytest.approx(plain.region().upper, rel=0.02)


@pytest.mark.parametrize("size", [1e3, 1e6])
def test_a_covariate_takes_up_its_share_of_the_design(size, rng):
    X, y, _ = sr.make_data(10, 8, [4, 2], 0.2, 300)
    z, pattern = rng.normal(size=300), rng.normal(size=(10, 8))
    plain, mixed = (
        sr.fit(X + s * np.multiply.outer(z, pattern), y, covariates=z) for s in (0, size)
    )
    assert mixed.region().distance2(plain.U, plain.V) < 1e-4 * plain.region().upper
    assert mixed.region().upper == pytest.approx(plain.region().upper, rel=1e-3)


def test_factors_with_a_large_mean_do_not_trap_the_intercept():
    for seed in range(10):
        rng, truth = (
            np.random.default_rng(seed),
            sr.make_data(10, 8, [4, 2], 1, 1, seed=seed + 100)[2],
        )
        design = sr.RankOneDesign(rng.normal(1000, 1, (300, 10)), rng.normal(1000, 1, (300, 8)))
        fit = sr.fit(design, design.forward(truth.M) + 0.2 * rng.normal(size=300))
        assert fit.sigma == pytest.approx(0.2, abs=0.03)


def test_a_large_design_that_is_nearly_blind_is_factorised_in_double(monkeypatch):
    rng = np.random.default_rng(1)  # not the data's seed, which would draw the true U again
    X, _, truth = sr.make_data(45, 50, [4], 0.2, 2400)
    blind = np.outer(rng.normal(size=45), truth.V) / 45**0.5
    X -= 0.9999 * np.tensordot(X, blind)[:, None, None] * blind / np.sum(blind**2)
    y = np.tensordot(X, truth.M) + 1e-6 * rng.normal(size=2400)
    rounded = sr.fit(X, y, 1)
    monkeypatch.setattr("subspace_regions.model.whitening.LARGEST_UNROUNDED", np.inf)
    assert rounded.region().upper == pytest.approx(sr.fit(X, y, 1).region().upper, rel=0.1)


def steps_of(X, y, rank):
    steps = []
    sample = Sample(DenseDesign(X), y, Manifold(*X.shape[1:]), intercept=True)
    setting = Setting.of(sample, 0, steps.append)
    found = selection.at_rank(setting, rank) if rank else selection.best_rank(setting)[0]
    return found.rank, len(steps)


@pytest.mark.parametrize("seed", range(3))
def test_the_errors_of_a_huge_component_are_not_fitted_as_further_ones(seed):
    X, y, _ = sr.make_data(40, 44, [1000, 1], 0.1, 1176, seed=seed)
    (rank, choosing), (_, given) = steps_of(X, y, None), steps_of(X, y, 2)
    assert rank == 2 and choosing <= 2 * given


def test_looking_ahead_finds_the_rank_with_hardly_more_rows_than_parameters():
    fits = [sr.fit(*sr.make_data(12, 10, [3, 2], 0.001, 56, seed=seed)[:2]) for seed in range(8)]
    assert sum(fit.rank == 2 for fit in fits) >= 7


def test_a_slow_fit_shows_its_progress(monkeypatch, capsys):
    X, y, _ = sr.make_data(6, 5, [4, 2], 0.5, 200)
    sr.fit(X, y)
    assert not capsys.readouterr().err
    monkeypatch.setattr(refit, "PATIENCE", 0)
    sr.fit(X, y)
    assert "steps" in capsys.readouterr().err
