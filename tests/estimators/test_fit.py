import json

import numpy as np
import pandas as pd
import pytest

import subspace_regions as sr

METHODS = ["refit", "debias", "crossfit"]


@pytest.fixture
def data():
    return sr.make_data(6, 5, [4, 2], 0.5, 200, seed=2)[:2]


def spoiled(array, value):
    array = array.copy()
    array.flat[3] = value
    return array


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"X": spoiled(X, np.nan)}, r"X.*NaN at index \[0, 0, 3\]"),
        (lambda X, y: {"y": spoiled(y, np.inf)}, "y.*infinite"),
        (lambda X, y: {"y": np.ma.masked_greater(y, 0)}, "y has masked"),
        (lambda X, y: {"y": y[1:]}, "y has 199 values"),
        (lambda X, y: {"y": np.c_[y, y]}, "y must be a vector"),
        (lambda X, y: {"y": y + 1j}, "y must be real"),
        (lambda X, y: {"y": y.astype(str)}, "y must hold numbers"),
        (lambda X, y: {"X": X[:, 0]}, "3 dimension"),
        (lambda X, y: {"X": X * 1j}, "complex"),
        (lambda X, y: {"X": X[:10], "y": y[:10]}, "too few measurements"),
        (lambda X, y: {"X": np.broadcast_to(0.0, (10**6, 99, 99))}, "the limit is"),
        (lambda X, y: {"rank": 6}, "rank must be between 1 and 5"),
        (lambda X, y: {"rank": 1.5}, "rank must be a whole number"),
        (lambda X, y: {"structure": "hermitian"}, "square"),
        (lambda X, y: {"method": "best"}, "method must be one of"),
        (lambda X, y: {"penalty": -1}, "penalty"),
    ],
)
def test_bad_input_names_its_cause(data, method, change, message):
    arguments = {"X": data[0], "y": data[1], "rank": 2, "method": method} | change(*data)
    with pytest.raises((ValueError, TypeError), match=message):
        sr.fit(**arguments)


@pytest.mark.parametrize("level", [0, 1, 95, np.nan, "0.95"])
def test_a_bad_level_is_refused(data, level):
    with pytest.raises((ValueError, TypeError), match="level"):
        sr.fit(*data).region(level)


@pytest.mark.parametrize("method", METHODS)
def test_inputs_are_never_written_to(data, method):
    for array in data:
        array.flags.writeable = False
    assert sr.fit(*data, method=method).rank == 2


def test_every_container_gives_the_same_fit(rng, tmp_path):
    X = rng.integers(2, size=(200, 6, 5))
    y = 9 * X[:, 0, 0] + rng.integers(3, size=200)
    np.save(tmp_path / "X.npy", X.astype(float))
    mapped, expected = np.load(tmp_path / "X.npy", mmap_mode="r"), sr.fit(1.0 * X, 1.0 * y)
    designs = [X, X.astype(bool), X.astype("uint8"), X.astype("f4"), np.asfortranarray(X), mapped]
    responses = [y.tolist(), y[:, None], pd.Series(y, index=y), pd.DataFrame(y), y.astype("uint8")]
    for pair in [(x, y) for x in [*designs, X.tolist()]] + [(X, column) for column in responses]:
        assert sr.fit(*pair).region().upper == pytest.approx(expected.region().upper)


@pytest.mark.parametrize("method", METHODS)
def test_the_summary_reads_as_text_html_and_json(data, method):
    fit = sr.fit(*data, method=method)
    summary = fit.summary(0.9)
    for form in (str(summary), summary._repr_html_()):
        assert "90% region" in form and f"{fit.region(0.9).upper:.3g}" in form
    assert json.loads(json.dumps(summary.data, allow_nan=False))["rank"] == 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", ["noise", "zero"])
def test_no_signal_gives_rank_zero_and_no_nan(data, rng, method, value):
    fit = sr.fit(data[0], rng.normal(size=200) * (value == "noise"), method=method)
    assert fit.rank == 0 and fit.region().is_whole_space
    assert fit.region().contains(np.eye(6, 2), np.eye(5, 2))
    assert "No component" in fit.summary() and "nan" not in fit.summary()


@pytest.mark.parametrize("method", METHODS)
def test_a_rank_too_low_is_reported_and_one_too_high_rules_nothing_out(data, method):
    with pytest.warns(sr.LackOfFitWarning):
        assert "Lack of fit" in sr.fit(*data, 1, method).summary()
    assert sr.fit(*data, 4, method).region().is_whole_space


@pytest.mark.parametrize("method", METHODS)
def test_predictions_are_near_the_signal(method):
    X, y, truth = sr.make_data(6, 5, [4, 2], 0.1, 500)
    predictions = sr.fit(X[:400], y[:400], 2, method).predict(X[400:])
    np.testing.assert_allclose(predictions, np.tensordot(X[400:], truth.M), atol=0.2)


@pytest.mark.filterwarnings("ignore::subspace_regions.LackOfFitWarning")
@pytest.mark.parametrize(
    ("method", "design", "noise"),
    [
        ("debias", "gaussian", "gaussian"),
        ("crossfit", "gaussian", "gaussian"),
        ("refit", "correlated", "heavy_tailed"),
        ("refit", "rank_one", "signal_dependent"),
    ],
)
def test_intervals_cover(method, design, noise, assert_rate):
    def experiment(rng):
        X, y, truth = sr.make_data(7, 5, [4, 2], 0.5, 240, design, noise, rng)
        A = rng.normal(size=(7, 5))
        low, high = sr.fit(X, y, 2, method, check_design=False).interval(A, 0.9)
        return {"covered": low <= np.vdot(A, truth.M) <= high}

    assert_rate(sr.replicate(experiment, 800).covered, 0.9)
