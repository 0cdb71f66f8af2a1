"""Tomography beside qiskit-experiments, and the applications at their largest sizes."""

import numpy as np
from common import duration, peak_bytes, report, seconds, threaded
from qiskit.quantum_info import Statevector
from qiskit_experiments.framework import ExperimentData
from qiskit_experiments.library.tomography import StateTomographyAnalysis

import subspace_regions as sr
from subspace_regions.simulation.applications import draw_state, gaussian

RNG = np.random.default_rng(104)


def with_qiskit(counts, target, qubits):
    """Return the fidelity from Qiskit's default fitter, with 100 bootstrap samples."""
    data = ExperimentData()
    for setting, outcomes in counts.items():
        # Qiskit counts qubits from the right.
        indices = ["ZXY".index(letter) for letter in reversed(setting)]
        metadata = {"m_idx": indices, "clbits": list(range(qubits)), "cond_clbits": None}
        data.add_data({"counts": outcomes, "shots": sum(outcomes.values()), "metadata": metadata})
    analysis = StateTomographyAnalysis()
    analysis.set_options(target=Statevector(target), target_bootstrap_samples=100)
    results = analysis.run(data).block_for_results().analysis_results(dataframe=True)
    return results.set_index("name").value["state_fidelity"]


def tomography(qubits):
    rho, states = draw_state(qubits, [1], 0.03, RNG)
    counts, target, answers = sr.draw_counts(rho, 1000, RNG), states[:, 0], {}

    def ours():
        fit = sr.fit_counts(counts)
        answers["ours"] = fit.region(), fit.fidelity_interval(target)

    time = seconds(ours, 5)
    peer = seconds(lambda: answers.update(peer=with_qiskit(counts, target, qubits)), 2)
    low, high = answers["ours"][1]
    return {
        "Qubits": qubits,
        "Ours": duration(time),
        "qiskit-experiments": duration(peer),
        "Speed-up": f"**{peer / time:.0f}×**",
        "Our fidelity": f"{(low + high) / 2:.3f} ± {(high - low) / 3.92:.3f}",
        "Qiskit's": f"{answers['peer'].n:.3f} ± {answers['peer'].s:.3f}",
    }


def large():
    def row(name, call, held=0):
        memory = (held + peak_bytes(call)) / 1e9
        times = {"Time": duration(seconds(call))}
        with threaded():
            times["On default threads"] = duration(seconds(call))
        return {"Problem": name, **times, "Peak": f"{memory:.2f} GB"}

    for qubits in (6, 7):
        counts = sr.draw_counts(draw_state(qubits, [1], 0.03, RNG)[0], 1000, RNG)
        yield row(f"{qubits} qubits, all settings", lambda c=counts: sr.fit_counts(c).region())
    m, N = 1000, 10_000
    for kind in ("real", "complex"):
        vectors = gaussian((N, m), kind == "complex", RNG)
        y = abs(vectors @ gaussian((m,), kind == "complex", RNG)) ** 2 / m + RNG.normal(0, 0.1, N)
        yield row(
            f"Phase retrieval, {kind}, m = {m}, N = {N}",
            lambda vectors=vectors, y=y: sr.fit_intensities(vectors, y).region(),
            vectors.nbytes,
        )


if __name__ == "__main__":
    report("tomography", map(tomography, (3, 4)), ["qiskit-experiments"])
    report("large", large())
