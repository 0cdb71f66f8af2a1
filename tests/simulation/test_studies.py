import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

import subspace_regions as sr

STUDY = """\
replications: 20
seed: 4
settings: {m1: 6, m2: 5, singular_values: [3], n: 60}
grid:
  sigma: [1e-1, 0.5]
"""


def written(path, text=STUDY):
    path.write_text(text)
    return path


def test_a_killed_study_resumes_to_the_same_table(tmp_path):
    text = STUDY.replace("20", "500")
    broken, whole = written(tmp_path / "broken.yml", text), written(tmp_path / "whole.yml", text)
    code = f"import subspace_regions as sr; sr.run_study({str(broken)!r}, n_jobs=1)"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while len(list(tmp_path.glob("broken.partial/*/*.npz"))) < 10 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    finished = list(tmp_path.glob("broken.partial/*/*.npz"))
    assert 10 <= len(finished) < 20 and not broken.with_suffix(".npz").exists()

    with pytest.MonkeyPatch.context() as patch:
        from subspace_regions.simulation import studies

        run, sizes = studies.run_batches, []
        patch.setattr(studies, "run_batches", lambda b, *a: sizes.append(len(b)) or run(b, *a))
        resumed = sr.run_study(broken, n_jobs=2)
    assert sizes == [20 - len(finished)]
    pd.testing.assert_frame_equal(resumed, sr.run_study(whole, n_jobs=1), check_exact=True)
    assert not broken.with_suffix(".partial").exists()


def test_a_study_records_how_it_was_made(tmp_path):
    sr.run_study(written(tmp_path / "a.yml"), 1)
    table = sr.load_study(tmp_path / "a.npz")
    assert table.groupby("sigma").size().to_dict() == {0.1: 20, 0.5: 20}
    assert table.attrs["format_version"] == 1 and table.attrs["study"]["seed"] == 4
    assert set(table.attrs["versions"]) == {"subspace-regions", "numpy", "scipy"}


def test_changed_settings_never_replace_results_silently(tmp_path):
    sr.run_study(path := written(tmp_path / "a.yml"), 1)
    before = path.with_suffix(".npz").read_bytes()
    written(path, STUDY.replace("n: 60", "n: 70"))
    with pytest.raises(FileExistsError, match="other settings"):
        sr.run_study(path, 1)
    assert path.with_suffix(".npz").read_bytes() == before
    assert set(sr.run_study(path, 1, overwrite=True).n) == {70}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "replicates: 3", "unknown key 'replicates'"),
        (STUDY.replace("sigma", "sigmas"), "unknown setting 'sigmas'"),
        (STUDY + "seed: 5", "appears twice"),
        (STUDY + "columns: [los]", "unknown column 'los'"),
        (STUDY.replace("0.5", "-1"), "sigma must be positive"),
        ("[1, 2", "not valid YAML"),
    ],
)
def test_a_bad_study_file_names_its_fault(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        sr.run_study(written(tmp_path / "a.yml", text), 1)
    written(tmp_path / "a.yml")
    assert len(sr.run_study(tmp_path / "a.yml", 1)) == 40


def test_a_workers_memory_does_not_grow():
    from subspace_regions.simulation.trace_regression import TraceRegression

    def experiment(rng):
        TraceRegression(30, 30, [3], 0.5, 500)(rng)
        return {"memory": psutil.Process().memory_info().rss}

    memory = sr.replicate(experiment, 400, n_jobs=2).memory
    assert memory[300:].max() - memory[100:200].max() < 10e6
