"""The claims that the book rests on its stored studies."""

import numpy as np
import pytest

import subspace_regions as sr
from subspace_regions import theory
from subspace_regions.simulation.studies import Study


@pytest.fixture
def study(root):
    return lambda name: sr.load_study(root / "book" / "studies" / f"{name}.yml")


def test_results_match_their_settings_and_are_small(root):
    folder = root / "book" / "studies"
    for path in folder.glob("*.yml"):
        settings, table = Study.read(path), sr.load_study(path)
        assert table.attrs["study"] == vars(settings)
        assert len(table) == settings.replications * len(settings.cells)
    assert sum(path.stat().st_size for path in folder.glob("*.npz")) < 5e6


@pytest.mark.parametrize(
    "name", ["figure-1", "any-design", "hard-cases", "tomography", "phase-retrieval"]
)
def test_todays_code_reproduces_a_stored_replication(root, study, name):
    settings = Study.read(root / "book" / "studies" / f"{name}.yml")
    cell, stored = settings.cells[-1], study(name).query("replication == 0").iloc[-1]
    rng = np.random.default_rng(np.random.SeedSequence(settings.stream(cell), spawn_key=(0,)))
    row = settings.build(cell, None)(rng)
    shared = [column for column in ("loss", "bound", "covered") if column in stored]
    assert [row[c] for c in shared] == pytest.approx([stored[c] for c in shared], rel=0.01)


def test_the_papers_figures(study):
    for n, cell in study("figures-2-3").query("n >= 2000").groupby("n"):
        formula = theory.expected_loss(100, 100, [16, 8, 4, 2], cell.sigma2_hat.mean() ** 0.5, n)
        assert cell.loss.mean() == pytest.approx(formula, rel=0.02)
        assert 0.94 <= cell.covered_paper.mean() <= 0.96


def test_the_default_penalty_is_near_the_best_fixed_one(study):
    best = study("penalty").groupby(["n", "penalty"]).pilot_error.mean().groupby("n").min()
    ratios = (study("figures-2-3").groupby("n").pilot_error.mean() / best).dropna()
    assert len(ratios) == 4 and ratios.between(1 / 1.3, 1.3).all()


def test_the_ball_as_the_signal_fades(study):
    cells = study("fading-signal").groupby(["sigma", "method"])[["covered", "whole_space"]].mean()
    assert cells.covered.loc[:1].between(0.935, 0.97).all()
    assert cells.covered.min() >= 0.93 and cells.whole_space.loc[12].min() > 0.9


def test_the_refit_on_any_design(study, assert_rate):
    table = study("any-design")
    strong = table[table.sigma < 1].groupby("cell")
    for _, cell in strong:
        assert_rate(cell.covered, 0.93, 0.98)
        assert_rate(cell.pvalue >= 0.2, 0.78, 0.85)
        assert_rate(cell.pvalue >= 0.01, 0.985, 0.997)
    assert table.groupby("cell").covered.mean().min() >= 0.93
    assert (strong.bound.median() / strong.loss.quantile(0.95)).max() <= 1.25


def test_the_refit_on_hard_cases(study):
    assert study("hard-cases").groupby("cell").covered.mean().between(0.93, 0.98).all()


def test_the_refit_at_the_papers_size(study, assert_rate):
    refit, paper = study("refit-at-full-size").groupby("n"), study("figures-2-3").groupby("n")
    gain = paper.bound_paper.median() / refit.bound.median()
    assert gain[2800] >= 3 and gain[1600] >= 50
    assert_rate(study("refit-at-full-size").covered, 0.95)


def test_the_rank_on_any_design(study, assert_rate):
    for _, cell in study("rank").groupby("cell"):
        assert_rate(
            cell["rank"] == np.sum(np.array(cell.singular_values.iloc[0]) > 1e-6), 0.95, 0.995
        )


@pytest.mark.parametrize("name", ["tomography", "phase-retrieval", "deconvolution"])
def test_the_applications(study, name):
    assert study(name).groupby("cell").covered.mean().between(0.93, 0.98).all()
