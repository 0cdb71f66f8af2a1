from functools import reduce
from itertools import product

import numpy as np
import pytest

import subspace_regions as sr
from subspace_regions.simulation import ions
from subspace_regions.simulation.applications import Tomography, draw_state

# Rows are the eigenvectors of the outcomes 0 and 1.
BASES = {"X": np.array([[1, 1], [1, -1]]) / 2**0.5, "Y": np.array([[1, 1j], [1, -1j]]) / 2**0.5}
BASES["Z"] = np.eye(2)


def born_counts(rho, shots, rng):
    """Measure by Born's rule, with no code of the package. `shots` is called for each setting."""
    qubits, counts = len(rho).bit_length() - 1, {}
    for setting in product("XYZ", repeat=qubits):
        basis = reduce(np.kron, [BASES[letter] for letter in setting])
        chances = np.diag(basis.conj() @ rho @ basis.T).real.clip(0)
        drawn = enumerate(rng.multinomial(shots(), chances / chances.sum()))
        counts["".join(setting)] = {f"{k:0{qubits}b}": int(c) for k, c in drawn if c}
    return counts


@pytest.fixture
def state(rng):
    return draw_state(3, [1], 0.03, rng)


@pytest.fixture
def counts(state, rng):
    return born_counts(state[0], lambda: 2000, rng)


def test_bit_order_and_the_sign_of_y_on_an_asymmetric_complex_state(state, counts):
    fit = sr.fit_counts(counts)
    overlap = abs(np.vdot(fit.U, state[1])) ** 2
    assert fit.rank == 1 and overlap > 0.998 and 0.998 < fit.fidelity_bound() < 1
    assert abs(np.vdot(fit.U.conj(), state[1])) ** 2 < 0.9
    assert np.angle(fit.U.flat[abs(fit.U).argmax()]) == pytest.approx(0, abs=1e-12)
    np.testing.assert_allclose(fit.matrix, state[0], atol=0.02)


def test_drawn_counts_follow_borns_rule(state, rng):
    drawn, expected = sr.draw_counts(state[0], 10**8), born_counts(state[0], lambda: 10**8, rng)
    for setting, row in expected.items():
        assert drawn[setting] == pytest.approx(row, abs=5 * 10**4)


def test_spellings_of_the_same_counts_agree(counts):
    def respelt(setting, outcome):
        return {setting(s): {outcome(o): c for o, c in row.items()} for s, row in counts.items()}

    expected = sr.fit_counts(counts)
    for fit in [
        sr.fit_counts(respelt(str.lower, " ".join)),
        sr.fit_counts(respelt(str, lambda o: hex(int(o, 2)))),
        sr.fit_counts(respelt(str, lambda o: o[::-1]), reverse_bits=True),
        sr.fit_counts(dict(reversed(counts.items()))),
    ]:
        np.testing.assert_allclose(fit.U, expected.U)
        assert fit.region().upper == pytest.approx(expected.region().upper)


def test_unequal_shots_and_a_background_are_covered(assert_rate):
    def experiment(rng):
        rho, states = draw_state(2, [1], 0.06, rng)
        fit = sr.fit_counts(born_counts(rho, lambda: rng.choice([100, 5000]), rng))
        low, high = fit.fidelity_interval([1, 1j, 0, 0], 0.9)
        true = np.vdot([1, 1j, 0, 0], rho @ [1, 1j, 0, 0]).real / 2
        return {"ball": fit.region(0.9).contains(states), "fidelity": low <= true <= high}

    runs = sr.replicate(experiment, 800)
    assert_rate(runs.ball, 0.9)
    assert_rate(runs.fidelity, 0.9)


def test_two_states_are_covered_and_counted(rng, assert_rate):
    assert_rate(sr.replicate(Tomography(3, [0.7, 0.3], 1000, level=0.9), 500).covered, 0.9)
    assert sr.fit_counts(sr.draw_counts(draw_state(3, [0.7, 0.3], 0.03, rng)[0], 1000)).rank == 2


def test_a_basis_state_with_unseen_outcomes_has_a_finite_region(rng):
    region = sr.fit_counts(born_counts(np.diag([0.0, 1, 0, 0]), lambda: 300, rng)).region(0.999)
    assert 0 < region.upper < 0.1 and region.contains([0, 1, 0, 0])


def test_most_settings_are_enough(state, counts):
    fit = sr.fit_counts(dict(list(counts.items())[::2]))
    assert fit.rank == 1 and fit.region(0.999).contains(state[1]) and fit.region().upper < 0.05


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c | {"XXX": {"000": 0}}, "'XXX' total zero"),
        (lambda c: c | {"XXX": {"00": 5}}, "not 3 bits"),
        (lambda c: c | {"XX": {"00": 5}}, "'XX' must be 3 letters"),
        (lambda c: c | {"XXX": {"000": -1}}, "whole number"),
        (lambda c: c | {"XXX": {"000": 0.25}}, "whole number"),
        (lambda c: {s: row for s, row in c.items() if "Y" not in s}, "never measured in Y"),
        (lambda c: {"Z" * 8: {"0" * 8: 1}}, "between 1 and 7"),
        (lambda c: {}, "empty"),
    ],
)
def test_bad_counts_name_their_fault(counts, change, message):
    with pytest.raises(ValueError, match=message):
        sr.fit_counts(change(counts))


def test_the_measured_ion_states_match_their_authors(root):
    folder = root.parent / "shared" / "data" / "ion_3qubit"
    if not folder.exists():
        pytest.skip("the ion data are not distributed with the project")
    authors = np.load(folder / "counts.npz")
    tomograms, overlaps = ions.read_tomograms(folder / "three_qubit_tomograms.h5"), []
    for name, matrices in zip(("ions_024", "ions_531"), authors["rho_mle_authors"]):
        for state, rho in zip(authors["states"], matrices):
            ours = sr.fit_counts(tomograms[name][state]).U[:, 0]
            overlaps.append(abs(np.vdot(ours, np.linalg.eigh(rho)[1][:, -1])) ** 2)
    assert len(overlaps) == 20 and min(overlaps) >= 0.995


def test_another_file_is_not_taken_for_the_ion_data(tmp_path):
    (tmp_path / "ions.h5").write_bytes(b"something else")
    with pytest.raises(ValueError, match="hash differs"):
        ions.read_tomograms(tmp_path / "ions.h5")
