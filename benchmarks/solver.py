"""The default `solve_nuclear` beside pyproximal, copt and cvxpy, which may stop sooner."""

import numpy as np
from common import duration, peak_bytes, report, seconds, threaded
from peers import Race

import subspace_regions as sr

LIMIT = 30


def row(m, n, design):
    X, y, _ = sr.make_data(m, m, [16, 8, 4, 2], 0.1, n, design, seed=101)
    penalty = 0.1 * np.sqrt(4 * m / n)
    race = Race(X, y, penalty)

    def ours():
        return sr.solve_nuclear(X, y, penalty)

    if not race.is_accurate(ours().matrix):
        raise RuntimeError("solve_nuclear missed the accuracy that is asked of its peers")
    time = seconds(ours, 5)
    repeats = range(3 if m <= 50 else 1)
    peers = {"pyproximal": min(race.pyproximal() for _ in repeats)}
    peers |= {"copt": min(race.copt() for _ in repeats), "cvxpy, SCS": race.cvxpy(LIMIT)}
    with threaded():  # against pyproximal, the fastest peer
        ratio = min(race.pyproximal() for _ in repeats) / seconds(ours, 5)
    held = 0 if design == "rank_one" else 1  # dense designs in memory before the call
    memory = held + peak_bytes(ours) / (8 * n * m * m)
    return {
        "Problem": f"{m} × {m}, n = {n}, {design.replace('_', ' ')}",
        "Ours, certified": duration(time),
        **{name: duration(t) if t < np.inf else f"> {LIMIT} s" for name, t in peers.items()},
        "Speed-up": f"**{min(peers.values()) / time:.1f}×**",
        "On default threads": f"{ratio:.1f}×",
        "Peak / design": f"{memory:.2f}",
    }


if __name__ == "__main__":
    cases = [(50, 1500, design) for design in ("gaussian", "correlated", "rank_one")]
    cases.append((100, 2800, "gaussian"))
    report("solver", (row(*case) for case in cases), ["pyproximal", "copt", "cvxpy"])
