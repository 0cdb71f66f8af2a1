import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import subspace_regions as sr
from subspace_regions.simulation.applications import gaussian


def test_the_summary_shows_the_labels():
    X, y, _ = sr.make_data(13, 2, [3], 0.5, 200)
    assert "Rows of M" not in sr.fit(X, y).summary()
    summary = sr.fit(X, y, labels=(range(1, 14), ["<b>", pd.Timestamp("2020-01-01")])).summary()
    assert "\nRows of M      1, 2, 3, 4, 5, 6, 7, 8, 9, 10, …, 13\n" in summary
    assert "&lt;b&gt;, 2020-01-01" in summary.html
    data = json.loads(json.dumps(summary.data))
    assert data["row_labels"] == list(range(1, 14)) and data["column_labels"][0] == "<b>"


def test_a_complex_form_has_one_interval_whether_dense_or_sparse(rng):
    vectors = gaussian((100, 2), True, rng)
    intensities = np.abs(vectors @ [1, 1j]) ** 2 + 0.1 * rng.normal(size=100)
    state = sr.fit_counts(sr.draw_counts([[0.5, -0.5j], [0.5j, 0.5]], 500), 1)
    A = np.array([[0, -1j], [1j, 0]])
    for fit in (sr.fit_intensities(vectors, intensities), state):
        assert fit.interval(sparse.coo_array(A)) == pytest.approx(fit.interval(A))
