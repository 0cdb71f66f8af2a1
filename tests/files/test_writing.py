import json

import numpy as np
import pandas as pd
import pytest

import subspace_regions as sr
from subspace_regions.files import writing

X, Y, _ = sr.make_data(4, 3, [3, 1.5], 0.5, 200)


@pytest.fixture
def saved(tmp_path):
    def save(fit, *arguments):
        sr.save(tmp_path / "a.npz", fit, *arguments)
        with np.load(tmp_path / "a.npz") as arrays:
            return dict(arrays)

    return save


def test_a_result_of_version_0_1_opens_whole_and_a_new_one_holds_all_that_it_does(root, saved):
    with np.load(root / "tests" / "files" / "format-1" / "result.npz") as arrays:
        old = dict(arrays)
    new = saved(sr.fit(*sr.make_data(4, 3, [3], 0.5, 60)[:2]))
    assert len(old) == 9 and old["format_version"] == new["format_version"] == 1
    for name, array in old.items():
        assert (new[name].shape, new[name].dtype.kind) == (array.shape, array.dtype.kind)
    np.testing.assert_allclose(new["matrix"], old["matrix"], atol=1e-3)
    assert json.loads(str(old["summary"])).keys() <= json.loads(str(new["summary"])).keys()


def test_the_intervals_are_those_of_the_fit(saved, rng):
    dates = pd.date_range("2020-01-01", periods=3)
    covariates = pd.DataFrame({"age": rng.normal(size=200)})
    fit = sr.fit(X, Y, 2, covariates=covariates, labels=([1, 3, 4, 5], dates))
    arrays = saved(fit, 0.9)
    np.testing.assert_array_equal(arrays["value_intervals"], fit.value_intervals(0.9))
    np.testing.assert_array_equal(arrays["coefficient_intervals"], fit.coefficient_intervals(0.9))
    for kind, simultaneous in [("intervals", False), ("simultaneous_intervals", True)]:
        for name, side in [("U", "left"), ("V", "right")]:
            table = fit.loadings(0.9, simultaneous).query(f"side == '{side}' and component == 1")
            np.testing.assert_array_equal(arrays[f"{name}_{kind}"][:, 1], table[["lower", "upper"]])
    assert arrays["covariate_names"].tolist() == ["age"]
    assert arrays["row_labels"].tolist() == [1, 3, 4, 5]
    assert arrays["column_labels"][0].startswith("2020-01-01")


def test_numpy_numbers_as_labels_stay_numbers(saved):
    arrays = saved(sr.fit(X, Y, 2, labels=(list(np.arange(1, 5)), None)))
    assert arrays["row_labels"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda rng: sr.fit(X, rng.normal(size=200)), (3, 0, 2)),
        (lambda rng: sr.fit(X, Y, 2, "debias"), (3, 2, 2)),
        (lambda rng: sr.fit_counts(sr.draw_counts(np.diag([1.0, 0]), 200, rng), 1), (2, 1, 2)),
    ],
    ids=["rank 0", "debias", "state"],
)
def test_every_kind_of_fit_is_saved(saved, rng, make, shape):
    arrays = saved(make(rng))
    assert arrays["V_intervals"].shape == shape
    assert arrays["V_intervals"].dtype == arrays["V"].dtype


def test_a_large_matrix_is_saved_as_its_factors(saved, monkeypatch):
    monkeypatch.setattr(writing, "MAX_MATRIX_ENTRIES", 11)
    assert "matrix" not in saved(sr.fit(X, Y, 2))
