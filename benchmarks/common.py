"""What the benchmarks share: one thread, a stopwatch, and a table of results."""

import os
import platform
import re
import time
import tracemalloc
from importlib.metadata import version
from pathlib import Path

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the limit reaches it)
from threadpoolctl import threadpool_limits

threadpool_limits(1)
#: What numpy uses unless it is told otherwise.
DEFAULT_THREADS = os.cpu_count()


def seconds(call, repeats=5):
    """Return the shortest time of several calls. A slow call is made only once."""
    times = []
    while len(times) < repeats and sum(times) < 4:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def threaded():
    """Return a context in which numpy has its default threads."""
    return threadpool_limits(DEFAULT_THREADS)


def peak_bytes(call):
    """Return the most memory that a call allocates at one time."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(value):
    return f"{value:.3g}\u00a0s" if value >= 0.9995 else f"{1000 * value:.3g}\u00a0ms"


def report(name, rows, peers=()):
    """Write the rows, as they come, to results/NAME.md, with the hardware and the versions."""
    lines = []
    for row in rows:
        lines = lines or [list(row), [":--"] * len(row)]
        lines.append(list(map(str, row.values())))
        print(*lines[-1], sep=" | ", flush=True)
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    software = ", ".join(f"{package} {version(package)}" for package in ("numpy", *peers))
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    processor = model[1] if model else platform.processor()
    text += f"\n{processor}, on one thread unless stated; {software}.\n"
    (Path(__file__).parent / "results" / f"{name}.md").write_text(text, encoding="utf-8")
