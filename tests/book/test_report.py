"""Chapter 10 as the report on a user's file. Its cells run here in one process, for speed."""

import contextlib
import io
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from IPython import display
from scipy import signal, special

import subspace_regions as sr

PATH = Path(__file__).parents[2] / "notebooks" / "10-your-data.ipynb"
CELLS = nbformat.read(PATH, 4).cells
APPROVAL = "Every check passes"


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Return a function that runs the chapter, and gives its variables and its `shown` text."""

    def show(item):
        if hasattr(item, "_repr_markdown_"):
            print(item._repr_markdown_())
        elif hasattr(item, "_repr_html_"):
            print(item._repr_html_())
        elif item is not None:
            print(item)

    def run(**parameters):
        names = {}
        with contextlib.redirect_stdout(io.StringIO()) as shown, plt.rc_context():
            for cell in (cell for cell in CELLS if cell.cell_type == "code"):
                *_, last = re.split(r"\n(?=chapter\.table|fit\.summary)", cell.source)
                is_shown = last != cell.source
                exec(cell.source.replace(last, f"display({last})") if is_shown else last, names)
                if "parameters" in cell.metadata.get("tags", []):
                    names |= {"replications": 20, "n_jobs": 1} | parameters
        return names | {"shown": shown.getvalue()}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(display, "display", show)
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    return run


def matrices(count, seed):
    """Return a design, and the values of a matrix of rank one on it."""
    X, _, truth = sr.make_data(4, 3, [1.0], 1, count, seed=seed)
    return X, np.tensordot(X, truth.M)


def test_a_second_run_finishes_and_keeps_the_first_result(report):
    X, y, _ = sr.make_data(5, 4, [4, 2], 0.3, 150)
    np.savez("data.npz", X=X, y=y)
    first = report(data_file="data.npz", out="fit.npz")
    saved = Path("fit.npz").read_bytes()
    second = report(data_file="data.npz", out="fit.npz", rank=1)
    assert APPROVAL in first["shown"] and APPROVAL not in second["shown"]
    assert Path("fit.npz").read_bytes() == saved and "Saved to fit-2.npz" in second["shown"]
    assert np.load("fit-2.npz")["U"].shape == (5, 1)

    everything = first["shown"] + "".join(cell.source for cell in CELLS)
    assert not re.search("serolog|antigen|antibod|covid|overwrite", everything, re.I)


def test_the_committed_report_reads_its_example():
    outputs = [output for cell in CELLS for output in cell.get("outputs", [])]
    text = "".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
    assert "The rows are not independent" in text and "we cannot say which antibodies" in text


@pytest.mark.parametrize(("memory", "blocks"), [(0.45, 20), (0.98, 10)])
@pytest.mark.parametrize("seen", [False, True])
def test_only_a_stimulus_that_the_cell_saw_is_approved(report, seen, memory, blocks):
    rng = np.random.default_rng(0)
    slow = signal.lfilter([0.2], [1, -memory], rng.standard_normal((600, 13)), axis=0)
    X, noise = slow[:, 1:].reshape(-1, 4, 3), slow[:, 0]
    np.savez("cell.npz", X=X, y=noise + seen * 10 * X[:, 0, 0])
    result = report(data_file="cell.npz", rank=1)
    assert result["fit"].groups.max() + 1 == blocks and result["predicts"] == seen
    assert (APPROVAL in result["shown"]) == (seen and blocks >= 20)


def test_copies_are_held_out_and_flipped_together(report):
    rng = np.random.default_rng(1)
    subject = rng.permutation(np.arange(24).repeat(10))
    X, y = rng.standard_normal((24, 4, 3))[subject], rng.standard_normal(24)[subject]
    np.savez("copies.npz", X=X, y=y, subject=subject)
    result = report(data_file="copies.npz", groups="subject", rank=1)
    assert not result["predicts"]
    signs = np.sign((result["new_responses"](rng) - result["means"]) * result["residuals"])
    assert set(np.bincount(subject, signs)) == {-10, 10}


def test_the_matrix_gets_no_credit_for_a_covariate(report):
    X, _ = matrices(200, seed=2)
    age, noise = np.random.default_rng(2).standard_normal((2, 200))
    np.savez("data.npz", X=X, y=5 * age + noise, age=age)
    assert not report(data_file="data.npz", covariates="age", rank=1)["predicts"]


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_rehearsed_outcomes_keep_their_mean_variance_and_groups(report, family):
    rng = np.random.default_rng(3)
    (X, eta), subject = matrices(600, seed=3), np.arange(600) // 10
    eta = eta + rng.standard_normal(60)[subject]
    is_count = family == "poisson"
    y = rng.poisson(np.exp(1 + eta / 2)) if is_count else rng.binomial(1, special.expit(2 * eta))
    np.savez("data.npz", X=X, y=y, subject=subject)
    result = report(data_file="data.npz", groups="subject", family=family, rank=1)
    assert result["predicts"]

    fit, draws = result["fit"], np.array([result["new_responses"](rng) for _ in range(200)])
    variance = fit.sigma**2 * fit.fitted if is_count else fit.fitted * (1 - fit.fitted)
    scores = (draws - fit.fitted) / np.sqrt(variance)
    assert draws.min() == 0 and (is_count or set(draws.flat) == {0, 1})
    assert scores.mean() == pytest.approx(0, abs=0.025)  # four standard errors
    assert scores.var() == pytest.approx(1, abs=0.05)
    real, rehearsed = ((v - fit.fitted).reshape(-1, 10).sum(axis=1).var() for v in (y, draws))
    assert rehearsed == pytest.approx(real, rel=0.2)  # independent rows would give a third


def test_entries_keep_their_labels_as_text_and_lose_rows_of_weight_zero(report):
    rng = np.random.default_rng(4)
    names = np.array(["<b>$a$|", *"bcdefgh"])
    row, column = rng.integers(8, size=(2, 300))
    value = np.linspace(3, 1, 8)[row] * np.linspace(1, 2, 8)[column] + rng.normal(0, 0.1, 300)
    table = {"who": names[row], "what": column, "score": value, "w": np.arange(300) % 10}
    pd.DataFrame(table).to_csv("scores.csv", index=False)
    shown = report(data_file="scores.csv", entries="[who, what, score]", weights="w")["shown"]
    assert APPROVAL in shown and "30 rows of weight zero" in shown
    assert r"\<b\>\$a\$\|" in shown and "<b>" not in shown


def test_several_responses_get_their_coefficients_and_the_readers_notes(report):
    rng = np.random.default_rng(5)
    table = pd.DataFrame(rng.standard_normal((150, 4)), columns=["p", "q", "r", "age"])
    for k in (1, 2, 3):
        table[f"gene{k}"] = k * (table.p - table.q) + 7 * table.age + rng.normal(0, 0.1, 150)
    table.assign(remark="fine").to_csv("genes.csv", index=False)
    shown = report(data_file="genes.csv", y_name="gene*", covariates="age")["shown"]
    assert APPROVAL in shown and re.search(r"\| Note \|.*remark", shown)
    assert re.search(r"\| age \| gene2 \| (6\.9|7)", shown)


def test_pure_noise_gets_a_finished_report(report):
    X, y, _ = sr.make_data(4, 3, [1e-9], 1, 100)
    np.savez("data.npz", X=X, y=y)
    shown = report(data_file="data.npz", out="fit.npz")["shown"]
    assert "no subspace to report" in shown and Path("fit.npz").exists()
