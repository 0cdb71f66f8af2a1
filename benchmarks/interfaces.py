"""Everything that a user calls, on a small problem, a large one, and ten times that."""

import json
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
from common import duration, report, seconds
from scipy import io

import subspace_regions as sr
from subspace_regions import paper, plots, theory
from subspace_regions.designs import DenseDesign
from subspace_regions.sklearn import TraceRegressor

SIZES = [(7, 11, 170), (37, 23, 1300), (83, 41, 5200)]
#: The qubits, and the side of the reference solvers' matrix, that go with each size.
QUBITS, SIDES = (1, 3, 5), (4, 8, 14)
VALUES, SIGMA = [7, 3], 0.7


def command(*arguments):
    program = Path(sys.executable).with_name("subspace-regions")
    return lambda: subprocess.run([program, *arguments], check=True, capture_output=True)


def drawn(plot, *arguments):
    def call():
        plot(*arguments)
        plt.gcf().canvas.draw()
        plt.close("all")

    return call


def fitting(X, y, truth, rng):
    (N, m1, m2), signal = X.shape, np.tensordot(X, truth.M)
    yield "`make_data`", partial(sr.make_data, m1, m2, VALUES, SIGMA, N)
    for method in ("refit", "debias", "crossfit"):
        yield f"`fit`, {method}, rank known", partial(sr.fit, X, y, 2, method)
        yield f"`fit`, {method}, rank unknown", partial(sr.fit, X, y, None, method)
    rows = {"covariates": rng.normal(size=(N, 3)), "weights": rng.uniform(1, 2, N)}
    rows["groups"] = np.arange(N) // 5
    yield "`fit`, covariates, weights and groups", partial(sr.fit, X, y, 2, **rows)
    classes, counts = (
        rng.random(N) < 1 / (1 + np.exp(-signal / 5)),
        rng.poisson(np.exp(signal / 10)),
    )
    yield "`fit`, binomial", partial(sr.fit, X, classes, 1, family="binomial")
    yield "`fit`, Poisson", partial(sr.fit, X, counts, 1, family="poisson")
    yield "`TraceRegressor`, fit and predict", lambda: TraceRegressor(2).fit(X, y).predict(X)
    yield "`solve_nuclear`", partial(sr.solve_nuclear, X, y, 0.3)


def questions(X, y, truth, folder):
    fit, other = sr.fit(X, y, 2), sr.fit(X[::2], y[::2], 2)
    yield "`region` and `contains`", lambda: fit.region().contains(truth.U, truth.V)
    yield "`region` of one vector", partial(fit.region, side="left", component=0)
    yield "`pvalue`", partial(fit.pvalue, truth.U, truth.V)
    yield "`interval`", partial(fit.interval, truth.M)
    yield "`value_intervals`", fit.value_intervals
    yield "`loadings`, simultaneous", partial(fit.loadings, simultaneous=True)
    yield "`compare`", partial(sr.compare, fit, other)
    yield "`predict`", partial(fit.predict, X)
    yield "`summary`", fit.summary
    yield "`save`", partial(sr.save, folder / "result.npz", fit, overwrite=True)
    yield "`projection_distance2`", partial(sr.projection_distance2, fit.U, fit.V, truth.U, truth.V)
    for plot in (plots.spectrum, plots.loadings, plots.residuals):
        yield f"`plots.{plot.__name__}`", drawn(plot, fit)
    adjusted = sr.fit(X, y, 1, covariates=np.vander(np.linspace(-1, 1, len(y)), 4)[:, :3])
    yield "`coefficient_intervals`", adjusted.coefficient_intervals
    yield "`plots.rank_one_region`", drawn(plots.rank_one_region, adjusted)


def formulas(X, y, truth):
    (N, m1, m2), (M, U, values, V) = X.shape, truth
    halves = [(DenseDesign(X[start::2]), y[start::2]) for start in (0, 1)]
    yield "`paper.first_stage`", partial(paper.first_stage, halves[0], None)
    yield "`paper.debias`", partial(paper.debias, M, halves[1])
    yield "`paper.cross_fit`", partial(paper.cross_fit, [M, M], *halves)
    moments = partial(paper.centre_and_scale, values, SIGMA**2, m1 + m2 - 4, N)
    yield "`paper.centre_and_scale` and `shell`", lambda: paper.shell(*moments(), 0.95)
    yield "`theory.series_terms`, order 3", lambda: list(theory.series_terms(M, X[0], 2, 3))
    yield "`theory.projector`", partial(theory.projector, M, 2)
    yield "`theory.linear_term`", partial(theory.linear_term, U, values, V, X[0])
    setting = m1, m2, values, SIGMA, N
    yield "`theory.expected_loss`", partial(theory.expected_loss, *setting)
    yield "`theory.loss_deviation`", partial(theory.loss_deviation, *setting)
    yield "`theory.lemma19_draws`, N of them", partial(theory.lemma19_draws, *setting, N)


def applications(N, truth, rng):
    (m1, m2), noise = truth.M.shape, rng.normal(0, 0.2, N)
    a, b = truth.U[:, 0], truth.V[:, 0]
    left, right, B = rng.normal(size=(N, m1)), rng.normal(size=(N, m2)), np.eye(N, m1)
    rows, columns = rng.integers(m1, size=N), rng.integers(m2, size=N)
    entries = rows, columns, truth.M[rows, columns] + noise / 5
    convolved = np.fft.irfft(np.fft.rfft(B @ a) * np.fft.rfft(right @ b), N)
    yield "`fit_entries`", partial(sr.fit_entries, entries)
    Y = left @ truth.M + rng.normal(size=(N, m2))
    yield "`fit_multivariate`", partial(sr.fit_multivariate, left, Y)
    yield "`lagged`", partial(sr.lagged, right, m1)
    yield "`fit_intensities`", partial(sr.fit_intensities, left, (left @ a) ** 2 + noise)
    yield "`fit_bilinear`", partial(sr.fit_bilinear, left, right, (left @ a) * (right @ b) + noise)
    yield "`fit_convolution`", partial(sr.fit_convolution, B, right, convolved + noise)


def states(qubits, rng, folder):
    kets = rng.normal(size=(20 * 2**qubits + 1, 2**qubits, 2)) @ [1, 1j]
    state, *kets = kets / np.linalg.norm(kets, axis=1, keepdims=True)
    rho, size = np.outer(state, state.conj()), "on {}, {} and {} qubits".format(*QUBITS)
    counts = sr.draw_counts(rho, 200, rng)
    clicks = rng.poisson(200 * 2**qubits * np.abs(np.conj(kets) @ state) ** 2)
    (folder / "counts.json").write_text(json.dumps(counts))
    yield f"`draw_counts`, {size}", partial(sr.draw_counts, rho, 200)
    yield f"`load_counts`, {size}", partial(sr.load_counts, folder / "counts.json")
    yield f"`fit_counts`, {size}", partial(sr.fit_counts, counts)
    fit = sr.fit_counts(counts)
    yield f"`fidelity_interval`, {size}", partial(fit.fidelity_interval, state)
    yield f"`fidelity_bound`, {size}", fit.fidelity_bound
    yield f"`fit_projectors`, {size}", partial(sr.fit_projectors, np.array(kets), clicks)


def references(side):
    X, y, _ = sr.make_data(side, side, VALUES, SIGMA, 20 * side)
    for solve in (sr.solve_admm, sr.solve_cvxpy):
        name = "`{}`, on squares of side {}, {} and {}".format(solve.__name__, *SIDES)
        yield name, partial(solve, X, y, 0.3)


def simulations(N, m1, m2, folder):
    settings = {"m1": m1, "m2": m2, "singular_values": VALUES, "sigma": SIGMA, "n": N // 2}
    study = folder / "study.yml"
    study.write_text(json.dumps({"replications": 100, "seed": 0, "settings": settings}))
    yield "`simulate`, 100 times", partial(sr.simulate, **settings, replications=100)
    mean = partial(sr.replicate, lambda rng: {"mean": rng.normal(size=N).mean()}, 100)
    yield "`replicate`, 100 means", mean
    yield "`run_study`, 100 times", partial(sr.run_study, study, 1, overwrite=True)
    yield "`load_study`", partial(sr.load_study, study)
    yield "The command line, a study", command("study", study, "--overwrite", "--n-jobs", "1")


def files(X, y, folder):
    N, m1, m2 = X.shape
    np.savez(folder / "data.npz", X=X, y=y)
    io.savemat(folder / "data.mat", {"X": X, "y": y})
    names = [f"X_{i}_{j}" for i in range(m1) for j in range(m2)] + ["y"]
    table = np.c_[X.reshape(N, -1), y].round(5)
    pl.DataFrame(table, names, orient="row").write_csv(folder / "data.csv")
    pd.DataFrame(table[:20], columns=names).to_excel(folder / "data.xlsx")
    for ending, name in [
        ("npz", ".npz"),
        ("mat", ".mat"),
        ("csv", "CSV"),
        ("xlsx", "20 rows of .xlsx"),
    ]:
        yield f"`load`, {name}", partial(sr.load, folder / f"data.{ending}")
    yield "The command line, .npz", command("fit", folder / "data.npz")
    yield "The command line, CSV", command("fit", folder / "data.csv")
    yield "Start and import", command("--version")


def calls(size, qubits, side, folder):
    (m1, m2, N), rng = size, np.random.default_rng(105)
    X, y, truth = sr.make_data(m1, m2, VALUES, SIGMA, N, seed=rng)
    yield from fitting(X, y, truth, rng)
    yield from questions(X, y, truth, folder)
    yield from formulas(X, y, truth)
    yield from applications(N, truth, rng)
    yield from states(qubits, rng, folder)
    yield from references(side)
    yield from simulations(N, m1, m2, folder)
    yield from files(X, y, folder)


if __name__ == "__main__":
    plt.switch_backend("agg")
    warnings.simplefilter("ignore", sr.LackOfFitWarning)  # counts and classes are fitted at rank 1
    rows = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size, qubits, side in zip(SIZES, QUBITS, SIDES):
            column = "{} × {}, N = {}".format(*size)
            for name, call in calls(size, qubits, side, folder):
                # The largest size is timed once, so that the whole table takes under two minutes.
                time = seconds(call, 1 if size == SIZES[-1] else 2)
                cell = duration(time)
                if name == "`load`, CSV":
                    cell += f" ({(folder / 'data.csv').stat().st_size / time / 1e6:.0f}\u00a0MB/s)"
                rows.setdefault(name, {"Call": name})[column] = cell
    report("interfaces", rows.values())
