"""The design of a receptive field or a distributed lag: the recent past of a stimulus."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array


class _Labelled(np.ndarray):
    """An array that tells `fit` the names of M's rows and columns. Slices do not inherit them."""

    labels: tuple[Any, Any] | None = None


def lagged(stimulus: ArrayLike, lags: int) -> Array:
    """Return the design in which row k of X_i is the stimulus k steps before response i.

    Pair it with ``y[lags - 1:]``, the responses whose whole past is known. The left singular
    vectors are then kernels in time, and the right ones patterns across the channels.

    Args:
        stimulus: A table (T, m), in order of time. A DataFrame's column names become labels.
        lags: The number of steps, from lag 0 to lag ``lags - 1``.

    Returns:
        A read-only array of shape (T − lags + 1, lags, m), which shares the stimulus's memory.

    Raises:
        ValueError: If the stimulus is not a finite table, or is shorter than `lags`.

    >>> import subspace_regions as sr
    >>> sr.lagged([[1, 10], [2, 20], [3, 30]], 2)[0]
    array([[ 2., 20.],
           [ 1., 10.]])
    """
    table = checks.numbers("stimulus", stimulus, 1 if np.ndim(stimulus) == 1 else 2)
    table = table.reshape(len(table), -1)
    lags = checks.integer("lags", lags, 1, len(table))
    windows = np.lib.stride_tricks.sliding_window_view(table, lags, axis=0).mT[:, ::-1]
    if not hasattr(stimulus, "columns"):
        return windows
    design = windows.view(_Labelled)
    design.labels = (None, stimulus.columns)
    return design
