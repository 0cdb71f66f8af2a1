import json

import numpy as np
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


def test_no_file_is_lost(file, tmp_path, capsys):
    (other := tmp_path / "other.npz").write_text("precious")
    assert main(["fit", file, "--out", str(other)]) == 2
    assert main(["fit", file, "--out", file, "--overwrite"]) == 2
    assert other.read_text() == "precious" and len(sr.load(file)[1]) == 200
    assert capsys.readouterr().err.count("error: ") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.npz"], "no file"),
        (["fit", "a.xlsx"], "ending"),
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
