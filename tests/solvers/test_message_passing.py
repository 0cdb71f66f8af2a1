import numpy as np
import pytest

import subspace_regions as sr
from subspace_regions.designs import DenseDesign, LazyGaussianDesign
from subspace_regions.solvers import message_passing
from subspace_regions.solvers.message_passing import best_threshold, signal_parts, solve_scale_free
from subspace_regions.solvers.problem import Spectrum, shrink


def test_the_default_first_stage_solves_the_problem_at_its_own_penalty():
    X, y, truth = sr.make_data(20, 15, [4, 2], 0.5, 400)
    default = solve_scale_free(DenseDesign(X), y)
    exact = sr.solve_nuclear(X, y, default.penalty).matrix
    assert np.linalg.norm(default.matrix - exact) < 0.02 * np.linalg.norm(truth.M - exact)


@pytest.mark.parametrize(("shape", "values"), [((90, 60), [60, 25]), ((30, 120), [40] * 6)])
def test_the_threshold_is_the_one_that_the_truth_would_choose(shape, values, rng):
    M = sr.make_data(*shape, values, 1, 1)[2].M
    noisy = M + rng.standard_normal(shape)
    spectrum = Spectrum(noisy, 1, 1e-6)
    chosen = best_threshold(spectrum.values, signal_parts(spectrum.values, 1, *shape))
    grid = np.arange(5, 20, 0.05)
    best = grid[np.argmin([np.linalg.norm(shrink(noisy, value)[0] - M) for value in grid])]
    assert chosen == pytest.approx(best, rel=0.04)


@pytest.mark.parametrize(
    ("m1", "m2", "values", "sigma", "n"),
    [
        (24, 18, [8, 4, 2], 0.1, 250),  # near the recovery threshold
        (36, 8, [4, 2], 0.1, 200),  # long and thin
        (16, 16, [1] * 6, 0.1, 300),  # of high rank
        (14, 12, [4, 2], 4.0, 300),  # weak
    ],
)
def test_the_default_is_as_good_as_the_best_fixed_penalty(m1, m2, values, sigma, n):
    penalties = sigma * (m1**0.5 + m2**0.5) / n**0.5 * np.array([0.2, 0.4, 0.8, 1.6])
    errors = []
    for seed in range(5):
        X, y, truth = sr.make_data(m1, m2, values, sigma, n, seed=seed)
        solutions = [solve_scale_free(DenseDesign(X), y)]
        solutions += [sr.solve_nuclear(X, y, penalty, tol=1e-3) for penalty in penalties]
        errors.append([np.sum((solution.matrix - truth.M) ** 2) for solution in solutions])
    default, *fixed = np.mean(errors, axis=0)
    assert default == pytest.approx(min(fixed), rel=0.15)


@pytest.mark.parametrize("shape", [(60, 70), (70, 60)])
def test_tracking_the_leading_vectors_changes_neither_the_answer_nor_the_steps(shape, monkeypatch):
    X, y, truth = sr.make_data(*shape, [30, 6, 1], 0.05, 1500)
    tracked = solve_scale_free(DenseDesign(X), y)
    monkeypatch.setattr(message_passing, "TRACKED_SHARE", 0)
    whole = solve_scale_free(DenseDesign(X), y)
    distance = np.linalg.norm(tracked.matrix - whole.matrix)
    assert 0 < distance < 0.02 * np.linalg.norm(truth.M - whole.matrix)
    assert abs(tracked.iterations - whole.iterations) <= 2


def test_at_the_recovery_threshold_the_fit_does_not_slide_into_interpolation(monkeypatch):
    monkeypatch.setattr(message_passing, "descend", lambda *_: pytest.fail("it did not settle"))
    for seed in range(25):
        X, y, _ = sr.make_data(30, 24, [4, 2], 0.1, 170, seed=seed)
        assert solve_scale_free(DenseDesign(X), y).converged


@pytest.mark.parametrize("units", [1e-9, 1e9])
def test_units_do_not_matter(units):
    X, y, _ = sr.make_data(12, 10, [4, 2], 0.5, 200)
    plain, scaled = (solve_scale_free(DenseDesign(X), c * y) for c in (1, units))
    np.testing.assert_allclose(scaled.matrix / units, plain.matrix, atol=1e-9)


@pytest.mark.parametrize("scale", [0, 1])
def test_data_without_noise_are_recovered(scale):
    X, _, truth = sr.make_data(12, 10, [4, 2], 1, 200)
    solution = solve_scale_free(DenseDesign(X), scale * np.tensordot(X, truth.M))
    assert solution.converged
    np.testing.assert_allclose(solution.matrix, scale * truth.M, atol=1e-4)


def test_a_lazy_design_stays_one_matrix_through_a_long_solve(rng):
    design = LazyGaussianDesign(150, 16, 14, rng)
    M = sr.make_data(16, 14, [4, 2], 1, 1)[2].M
    y = design.forward(M) + 0.1 * rng.standard_normal(150)
    lazy = sr.solve_nuclear(design, y, 0.01)
    X = np.array([design.adjoint(row) for row in np.eye(150)])
    assert lazy.iterations > 64  # its store has grown twice
    np.testing.assert_allclose(lazy.matrix, sr.solve_nuclear(X, y, 0.01).matrix, atol=1e-5)
