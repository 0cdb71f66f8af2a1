import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import subspace_regions as sr
from subspace_regions.cli import main


@pytest.fixture
def file(tmp_path):
    X, y, _ = sr.make_data(6, 5, [4, 2], 0.5, 200)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    return str(tmp_path / "data.npz")


def test_fit_prints_and_saves_what_the_library_gives(file, tmp_path, capsys):
    fit = sr.fit(*sr.load(file))
    assert main(["fit", file]) == 0
    assert capsys.readouterr().out.strip() == fit.summary()
    assert main(["fit", file, "--json", "--level", "0.9", "--out", str(tmp_path / "out.npz")]) == 0
    assert json.loads(capsys.readouterr().out) == fit.summary(0.9).data
    with np.load(tmp_path / "out.npz") as saved:
        np.testing.assert_array_equal(saved["U"], fit.U)
        assert saved["upper"] == fit.region(0.9).upper and saved["format_version"] == 1


@pytest.mark.parametrize(("flag", "intercept"), [("--intercept", True), ("--no-intercept", False)])
def test_the_intercept_can_be_insisted_on_or_left_out(flag, intercept, file, capsys):
    data = sr.load(file)
    assert len(data) == 2 and main(["fit", file, flag]) == 0
    fit = sr.fit(data[0], data[1], intercept=intercept)
    assert capsys.readouterr().out.strip() == fit.summary() and bool(fit.intercept) == intercept


def run(capsys, table, path, *options):
    """Fit a table from the command line, and return the saved arrays and the printed text."""
    table.to_csv(path / "a.csv", index=False)
    assert main(["fit", str(path / "a.csv"), "--out", str(path / "out.npz"), *options]) == 0
    with np.load(path / "out.npz") as saved:
        return dict(saved), capsys.readouterr()


def assert_saved(saved, fit):
    np.testing.assert_allclose(saved["matrix"], fit.matrix, atol=1e-6)
    assert saved["upper"] == pytest.approx(fit.region().upper, rel=1e-4)


def test_the_options_of_the_model_and_the_files_own_numbers(tmp_path, capsys, rng):
    X, age, site = rng.normal(size=(400, 3, 2)), rng.normal(size=400), np.arange(400) % 40
    y, weights = rng.poisson(np.exp(0.6 * X[:, 0, 0] + 0.3 * age)), rng.uniform(1, 2, 400)
    names = [f"X_{i}_{j}" for i in (1, 3, 4) for j in (-10, 0)]
    table = pd.DataFrame(X.reshape(400, 6), columns=names)
    table = table.assign(spikes=y, age=age, site=site, w=weights, batch=7, remark="fine")
    options = "--y-name spikes --covariates age --groups site --weights w --ignore batch"
    saved, printed = run(capsys, table, tmp_path, *options.split(), "--family", "poisson")
    assert_saved(
        saved, sr.fit(X, y, covariates=age, groups=site, weights=weights, family="poisson")
    )
    assert saved["row_labels"].tolist() == [1, 3, 4] and saved["column_labels"].tolist() == [-10, 0]
    assert "warning: Left out the text column 'remark'" in printed.err and "no row 2" in printed.err
    assert "age" in printed.out
    assert "\nRows of M      1, 3, 4\nColumns of M   -10, 0\n" in printed.out
    assert main(["fit", str(tmp_path / "a.csv"), *options.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["row_labels"] == [1, 3, 4]


def test_a_table_of_entries_is_completed(tmp_path, capsys, rng):
    rows, columns = np.nonzero(rng.random((20, 15)) < 0.7)
    values = rng.normal(size=20)[rows] * rng.normal(size=15)[columns] + rng.normal(
        0, 0.1, len(rows)
    )
    table = pd.DataFrame({"user": [f"u{i:02}" for i in rows], "item": columns + 1, "stars": values})
    saved, _ = run(capsys, table, tmp_path, "--entries", "user", "item", "stars")
    assert_saved(saved, sr.fit_entries((rows, columns, values)))
    assert saved["row_labels"][0] == "u00" and saved["column_labels"][0] == 1


def test_a_table_of_several_responses_is_a_reduced_rank_regression(tmp_path, capsys, rng):
    X = rng.normal(size=(80, 3))
    Y = np.outer(X[:, 0], [1, 2]) + rng.normal(size=(80, 2))
    table = pd.DataFrame(np.c_[X, Y], columns=list("abcpq"))
    saved, _ = run(capsys, table, tmp_path, "--y-name", "p", "--y-name", "q", "--method", "refit")
    assert_saved(saved, sr.fit_multivariate(X, Y))
    assert saved["column_labels"].tolist() == ["p", "q"]
    assert main(["fit", str(tmp_path / "a.csv"), "--y-name", "[pq]*", "--method", "debias"]) == 2
    assert "fit_multivariate, which has no option method" in capsys.readouterr().err


def test_the_summary_passes_through_a_pipe_of_any_encoding(file):
    code = f"from subspace_regions.cli import main; main(['fit', {file!r}])"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "≤" in subprocess.check_output([sys.executable, "-c", code], env=environment).decode()


def test_no_file_is_lost(file, tmp_path, capsys):
    (other := tmp_path / "other.npz").write_text("precious")
    assert main(["fit", file, "--out", str(other)]) == 2
    assert main(["fit", file, "--out", file, "--overwrite"]) == 2
    assert other.read_text() == "precious" and len(sr.load(file).y) == 200
    assert capsys.readouterr().err.count("error: ") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.npz"], "no file"),
        (["fit", "a.docx"], "ending"),
        (["study", "a.yml"], "a.yml"),
    ],
)
def test_errors_are_one_line(arguments, message, capsys):
    assert main(arguments) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1


def test_study_reports_its_replications(tmp_path, capsys):
    settings = "{m1: 5, m2: 4, singular_values: [3], n: 50, sigma: 1}"
    (tmp_path / "a.yml").write_text(f"replications: 3\nseed: 0\nsettings: {settings}")
    assert main(["study", str(tmp_path / "a.yml"), "--n-jobs", "1"]) == 0
    assert "3 ok" in capsys.readouterr().out
