import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from subspace_regions import cholesky
from subspace_regions.simulation.applications import gaussian


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("size", [3, 40])
def test_the_factor_its_inverse_and_its_product_match_numpy(size, is_complex, rng):
    rows = gaussian((60, size), is_complex, rng)
    matrix = rows.conj().T @ rows
    factor = cholesky.cholesky(matrix, 2.0)
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrix + 2 * np.eye(size)).conj().T)
    np.testing.assert_allclose(cholesky.inverse(factor) @ factor, np.eye(size), atol=1e-12)
    np.testing.assert_allclose(cholesky.times_upper(rows.real, factor), rows.real @ factor)
    assert cholesky.cholesky(matrix, -1e9) is None


def test_scipy_runs_on_one_thread_and_leaves_the_users_setting(monkeypatch, rng):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, solve = [], cholesky.lapack.dpotrs
    monkeypatch.setattr(cholesky.lapack, "dpotrs", lambda *a: seen.append(threads()) or solve(*a))
    with threadpool_limits(2):
        before, rows = threads(), rng.normal(size=(100, 20))
        np.testing.assert_allclose(cholesky.solved(2 * np.eye(20), rows), rows / 4)
        assert seen == [{1}] and threads() == before
