import matplotlib.pyplot as plt
import numpy as np
import pytest

import subspace_regions as sr
from subspace_regions import plots

X, Y, TRUTH = sr.make_data(6, 5, [3], 1, 200)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("method", ["refit", "debias"])
def test_plots_show_the_fits_own_numbers(method):
    fit = sr.fit(X, Y, method=method)
    assert plots.spectrum(fit).axes[0].lines[0].get_ydata() == pytest.approx(fit.singular_values)
    assert plots.residuals(fit).axes[0].lines[0].get_ydata() == pytest.approx(fit.residuals)
    bars = plots.loadings(fit).axes[1].patches
    assert [bar.get_height() for bar in bars] == pytest.approx(fit.V[:, 0])
    cap = plots.rank_one_region(fit, truth=TRUTH.U).axes[0].patches[0]
    assert cap.get_xy()[:, 0].max() == pytest.approx(np.sin(fit.region().max_angle))


def test_names_stay_text():
    figure = plots.loadings(sr.fit(X, Y), rows=[r"$\nonsense$", *"bcdef"])
    figure.canvas.draw()
    assert figure.axes[0].get_xticklabels()[0].get_text() == r"$\nonsense$"


def test_the_sphere_needs_rank_one():
    with pytest.raises(ValueError, match="rank 1, not 2"):
        plots.rank_one_region(sr.fit(X, Y, 2))


def test_the_truth_on_the_sphere_is_one_vector_of_the_sides_length():
    with pytest.raises(ValueError, match="truth must be one vector of 5 entries"):
        plots.rank_one_region(sr.fit(X, Y, 1), side="V", truth=TRUTH.U)
    column = sr.fit(X @ TRUTH.V, Y, 1)
    assert plots.rank_one_region(column, side="V", truth=[1]).axes[0].lines[-1].get_xdata() == 0
