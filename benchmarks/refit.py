"""The refit with its region, beside two point estimates from the same data."""

import numpy as np
from common import duration, peak_bytes, report, seconds
from peers import Race
from tensorly.regression import CPRegressor

import subspace_regions as sr


def rows():
    X, y, truth = sr.make_data(100, 100, [16, 8, 4, 2], 0.1, 5600, seed=103)
    penalty = 0.1 * np.sqrt(400 / 5600)
    baseline = Race(X, y, penalty).pyproximal()

    def row(name, time, matrix, memory=""):
        return {
            "Method": name,
            "Time": duration(time),
            "Share of pyproximal's": f"{time / baseline:.2f}",
            "‖error‖²": f"{np.sum((matrix - truth.M) ** 2):.2g}",
            "Peak / design": memory,
        }

    yield row("pyproximal, no region", baseline, sr.solve_nuclear(X, y, penalty).matrix)
    model = CPRegressor(4, reg_W=1e-3, random_state=0, verbose=0)
    time = seconds(lambda: model.fit(X, y), 1)
    yield row("tensorly's `CPRegressor`, no region", time, model.weight_tensor_)
    for name, rank in [("`fit` and `region`, rank 4", 4), ("the same, rank unknown", None)]:

        def ours(rank=rank):
            return sr.fit(X, y, rank).region()

        memory = f"{1 + peak_bytes(ours) / X.nbytes:.2f}"
        yield row(name, seconds(ours), sr.fit(X, y, rank).matrix, memory)


if __name__ == "__main__":
    report("refit", rows(), ["pyproximal", "tensorly"])
