from pathlib import Path

import matplotlib
import numpy as np
import pytest
from scipy import stats

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture
def assert_rate():
    """A two-sided binomial test that the chance of a hit lies between `low` and `high`."""

    def check(hits, low, high=None):
        interval = stats.binomtest(int(np.sum(hits)), len(hits)).proportion_ci(0.999)
        assert interval.low <= (high or low) and low <= interval.high, np.mean(hits)

    return check
