import numpy as np
import pytest
from scipy import linalg

import subspace_regions as sr


@pytest.mark.parametrize("seed", range(10))
def test_distance_is_twice_the_squared_sines_for_any_bases(seed):
    rng = np.random.default_rng(seed)
    r = rng.integers(1, 4)
    U1, U2 = rng.normal(size=(2, 7, r)) + 1j * (seed % 2) * rng.normal(size=(2, 7, r))
    V1, V2 = rng.normal(size=(2, 5, r))
    angles = np.r_[linalg.subspace_angles(U1, U2), linalg.subspace_angles(V1, V2)]
    mixed = U1 @ rng.normal(size=(r, r))
    assert sr.projection_distance2(mixed, V1, U2, V2) == pytest.approx(2 * sum(np.sin(angles) ** 2))


def test_tiny_angles_do_not_cancel():
    assert sr.projection_distance2([1, 0], [1], [1, 1e-10], [1]) == pytest.approx(2e-20, 1e-6, 0)


def test_dependent_columns_are_refused():
    with pytest.raises(ValueError, match="U1 is not a basis"):
        sr.projection_distance2(np.ones((3, 2)), [1], np.eye(3, 2), [1])
