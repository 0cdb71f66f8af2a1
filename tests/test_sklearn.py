import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import subspace_regions as sr
from subspace_regions.sklearn import TraceRegressor

X, Y, _ = sr.make_data(7, 5, [4, 2], 0.5, 200, "correlated")


def test_cross_validation_on_matrices_and_in_a_pipeline():
    assert cross_val_score(TraceRegressor(), X, Y).min() > 0.95
    pipeline = make_pipeline(StandardScaler(), TraceRegressor(2, shape=(7, 5)))
    assert cross_val_score(pipeline, X.reshape(200, -1), Y).min() > 0.95


@pytest.mark.filterwarnings("ignore::subspace_regions.LackOfFitWarning")
def test_grid_search_finds_the_rank_and_the_model_pickles():
    search = GridSearchCV(TraceRegressor(), {"rank": [1, 2, 4]}).fit(X, Y)
    assert search.best_params_ == {"rank": 2}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    np.testing.assert_array_equal(copy.predict(X), search.predict(X))
