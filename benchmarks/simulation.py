"""One replication of the paper's experiment, beside a drawn design solved with pyproximal."""

from common import duration, report, seconds, threaded
from peers import Race

import subspace_regions as sr
from subspace_regions.designs import DenseDesign
from subspace_regions.solvers.message_passing import solve_scale_free

SPECTRUM = [16, 8, 4, 2]


def drawn(m, n):
    """Time the drawing of both halves, and pyproximal on the first at our default penalty."""
    drawing = seconds(lambda: sr.make_data(m, m, SPECTRUM, 0.1, 2 * n), 1)
    X, y, _ = sr.make_data(m, m, SPECTRUM, 0.1, n, seed=102)
    return drawing + Race(X, y, solve_scale_free(DenseDesign(X), y).penalty).pyproximal()


def row(m):
    n, is_small = 28 * m, m <= 100
    count = 4000 // m if is_small else 4
    ours = seconds(lambda: sr.simulate(m, m, SPECTRUM, 0.1, n, count, progress=False)) / count
    peer = drawn(m, n) if is_small else None
    with threaded():  # the simulator keeps each replication on one thread
        peer_threaded = drawn(m, n) if is_small else None
    return {
        "Problem": f"{m} × {m}, n = {n}",
        "`simulate`": duration(ours),
        "Drawn, with pyproximal": duration(peer) if peer else "not run",
        "Speed-up": f"**{peer / ours:.0f}×**" if peer else "",
        "On default threads": f"{peer_threaded / ours:.0f}×" if peer else "",
    }


if __name__ == "__main__":
    report("simulation", map(row, (25, 50, 100, 200, 400)), ["pyproximal"])
