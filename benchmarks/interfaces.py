"""Everything that a user calls, on a small problem, a usual one, and ten times that."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import duration, report, seconds

import subspace_regions as sr

SIZES = [(7, 11, 170), (37, 23, 1300), (83, 41, 5200)]


def command(*arguments):
    program = Path(sys.executable).with_name("subspace-regions")
    return lambda: subprocess.run([program, *arguments], check=True, capture_output=True)


def calls(m1, m2, N, folder):
    values, rng = [7, 3], np.random.default_rng(105)
    X, y, truth = sr.make_data(m1, m2, values, 0.7, N, seed=rng)
    np.savez(folder / "data.npz", X=X, y=y)
    names = [f"X_{i}_{j}" for i in range(m1) for j in range(m2)]
    table = pd.DataFrame(X.reshape(N, -1).round(5), columns=names).assign(y=y)
    table.to_csv(folder / "data.csv", index=False)
    fit, B, C = sr.fit(X, y), np.eye(N, m1), rng.normal(size=(N, m2))
    convolved = np.fft.irfft(np.fft.rfft(B @ truth.U[:, 0]) * np.fft.rfft(C @ truth.V[:, 0]), N)
    vectors, noise = rng.normal(size=(N, m1)), rng.normal(0, 0.2, N)
    intensities = (vectors @ truth.U[:, 0]) ** 2 + noise
    for method in ("refit", "debias", "crossfit"):
        yield f"`fit`, {method}, rank known", lambda method=method: sr.fit(X, y, 2, method)
        yield f"`fit`, {method}, rank unknown", lambda method=method: sr.fit(X, y, None, method)
    yield "`region` and `contains`", lambda: fit.region().contains(truth.U, truth.V)
    yield "`interval`", lambda: fit.interval(truth.M)
    yield "`simulate`, 100 times", lambda: sr.simulate(m1, m2, values, 0.7, N // 2, 100)
    yield "`fit_intensities`", lambda: sr.fit_intensities(vectors, intensities)
    yield "`fit_convolution`", lambda: sr.fit_convolution(B, C, convolved + noise)
    yield "The command line, .npz", command("fit", folder / "data.npz")
    yield "The command line, CSV", command("fit", folder / "data.csv")
    yield "Start and import", command("--version")


if __name__ == "__main__":
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for m1, m2, N in SIZES:
            for name, call in calls(m1, m2, N, Path(folder)):
                row = rows.setdefault(name, {"Call": name})
                row[f"{m1} × {m2}, N = {N}"] = duration(seconds(call))
    report("interfaces", rows.values())
