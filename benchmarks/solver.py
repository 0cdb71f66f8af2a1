"""`solve_nuclear` beside pyproximal, copt and cvxpy, to the same error of the objective."""

import warnings
from bisect import bisect_left

import numpy as np
from common import duration, peak_bytes, report, seconds
from peers import Race

import subspace_regions as sr

LIMIT = 30


def row(m, n, design):
    X, y, _ = sr.make_data(m, m, [16, 8, 4, 2], 0.1, n, design, seed=101)
    penalty = 0.1 * np.sqrt(4 * m / n)
    race = Race(X, y, penalty)

    def ours(steps):
        with warnings.catch_warnings(action="ignore"):
            return sr.solve_nuclear(X, y, penalty, max_iterations=steps).matrix

    certified = sr.solve_nuclear(X, y, penalty).iterations
    steps = bisect_left(range(certified), True, 1, key=lambda k: race.is_accurate(ours(k)))
    time = seconds(lambda: ours(steps), 5)
    repeats = range(3 if m <= 50 else 1)
    peers = {"pyproximal": min(race.pyproximal() for _ in repeats)}
    peers |= {"copt": min(race.copt() for _ in repeats), "cvxpy, SCS": race.cvxpy(LIMIT)}
    held = 0 if design == "rank_one" else 1  # dense designs in memory before the call
    memory = held + peak_bytes(lambda: ours(certified)) / (8 * n * m * m)
    return {
        "Problem": f"{m} × {m}, n = {n}, {design.replace('_', ' ')}",
        "Ours": duration(time),
        **{name: duration(t) if t < np.inf else f"> {LIMIT} s" for name, t in peers.items()},
        "Speed-up": f"**{min(peers.values()) / time:.1f}×**",
        "Ours, certified": duration(seconds(lambda: sr.solve_nuclear(X, y, penalty))),
        "Peak / design": f"{memory:.2f}",
    }


if __name__ == "__main__":
    cases = [(50, 1500, design) for design in ("gaussian", "correlated", "rank_one")]
    cases.append((100, 2800, "gaussian"))
    report("solver", (row(*case) for case in cases), ["pyproximal", "copt", "cvxpy"])
