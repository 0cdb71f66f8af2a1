"""The default call with its region, beside tensorly's point estimate from the same data."""

from itertools import product

import numpy as np
from common import DEFAULT_THREADS, duration, peak_bytes, report, seconds
from tensorly.regression import CPRegressor
from threadpoolctl import threadpool_limits

import subspace_regions as sr


def side_by_side(design, threads):
    X, y, truth = sr.make_data(100, 100, [16, 8, 4, 2], 0.1, 5600, design, seed=103)
    dense = X.toarray() if design == "rank_one" else X
    peer = CPRegressor(4, reg_W=1e-3, random_state=0, verbose=0)
    with threadpool_limits(threads):
        baseline = seconds(lambda: peer.fit(dense, y))
        given, chosen = (seconds(lambda r=rank: sr.fit(X, y, r).region()) for rank in (4, None))
    fits = []
    peak = peak_bytes(lambda: fits.append(sr.fit(X, y))) + (X is dense) * dense.nbytes
    errors = (np.sum((M - truth.M) ** 2) for M in (fits[0].matrix, peer.weight_tensor_))
    return {
        "Design": design.replace("_", " "),
        "Threads": threads,
        "`CPRegressor`": duration(baseline),
        "Rank given": f"{duration(given)}, **{baseline / given:.1f}×**",
        "Rank unknown": f"{duration(chosen)}, **{baseline / chosen:.1f}×**",
        "Squared error, ours and theirs": ", ".join(f"{error:.2g}" for error in errors),
        "Peak": f"{peak / dense.nbytes:.2f}",
    }


def choosing(size, rank, count, largest=3):
    X, y, _ = sr.make_data(size, size, np.linspace(largest, 1, rank), 0.1, count, seed=105)
    fits = []
    given = seconds(lambda: sr.fit(X, y, rank), 2)
    chosen = seconds(lambda: fits.append(sr.fit(X, y)), 2)
    return {
        "Problem": f"{size} × {size}, rank {rank}, λ₁/λᵣ = {largest}, N = {count}",
        "Rank given": duration(given),
        "Rank unknown": duration(chosen),
        "Ratio": f"{chosen / given:.1f}",
        "Rank found": fits[0].rank,
    }


if __name__ == "__main__":
    cases = product(("gaussian", "correlated", "rank_one"), (1, DEFAULT_THREADS))
    report("refit", (side_by_side(*case) for case in cases), ["tensorly"])
    problems = [(12, 2, 400), (40, 8, 2400), (30, 30, 3600), (40, 2, 1200, 1000), (30, 3, 350)]
    report("rank", (choosing(*problem) for problem in problems))
