"""Pauli-basis counts: reading them, drawing them, and the expectations that they estimate."""

from collections import Counter
from collections.abc import Mapping
from functools import cache, reduce
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs.pauli import LETTERS, PauliDesign

MAX_QUBITS = 7
Counts = Mapping[str, Mapping[str, Any]]


@cache
def _signs(qubits: int) -> Array:
    """Return, for each subset of the qubits and each outcome, the product of their ±1 results."""
    return reduce(np.kron, [np.array([[1.0, 1.0], [1.0, -1.0]])] * qubits)


def _paulis(settings: list[str]) -> Array:
    """Return, for each setting and each subset of the qubits, the Pauli matrix that it measures."""
    digits = np.array([[LETTERS.index(letter) for letter in setting] for setting in settings])
    places = np.arange(digits.shape[1])[::-1]
    subsets = np.arange(2 ** len(places))[:, None] >> places & 1
    return (digits * 4**places) @ subsets.T


def _outcome(key: Any, qubits: int, setting: str) -> str:
    if not isinstance(key, str):
        raise TypeError(f"counts[{setting!r}] needs outcomes as strings of bits, not {key!r}")
    bits = f"{int(key, 16):0{qubits}b}" if key.startswith("0x") else "".join(key.split())
    if len(bits) != qubits or bits.strip("01"):
        raise ValueError(f"counts[{setting!r}] has the outcome {key!r}, which is not {qubits} bits")
    return bits


def _table(counts: Counts, reverse_bits: bool) -> dict[str, Array]:
    """Check the counts, and add up those that differ only in case or spaces."""
    if not isinstance(counts, Mapping) or not all(isinstance(v, Mapping) for v in counts.values()):
        raise TypeError("counts must map settings to counts, as in {'XZ': {'01': 12, ...}, ...}")
    if not counts:
        raise ValueError("counts is empty")
    names = ["".join(str(setting).upper().split()) for setting in counts]
    qubits = Counter(map(len, names)).most_common(1)[0][0]
    checks.integer("the number of qubits in counts", qubits, 1, MAX_QUBITS)
    table: dict[str, Array] = {}
    index: dict[Any, int] = {}
    for name, (setting, outcomes) in zip(names, counts.items()):
        if len(name) != qubits or name.strip("XYZ"):
            raise ValueError(f"the setting {setting!r} must be {qubits} letters from X, Y and Z")
        row = table.setdefault(name, np.zeros(2**qubits))
        for key, count in outcomes.items():
            if key not in index:
                index[key] = int(_outcome(key, qubits, setting)[:: -1 if reverse_bits else 1], 2)
            value = float(count) if isinstance(count, int | Real) else np.nan
            if not (0 <= value < np.inf and abs(value - round(value)) < 1e-6):
                raise ValueError(
                    f"counts[{setting!r}][{key!r}] must be a whole number of shots, not {count!r}"
                )
            row[index[key]] += round(value)
        if not any(outcomes.values()):
            raise ValueError(
                f"the counts of setting {setting!r} total zero; leave that setting out"
            )
    return table


class Tomogram:
    """Counts, as estimates of the expectations of the Pauli matrices other than the identity.

    Attributes:
        settings: The distinct settings, in upper case.
        shots: The number of shots of each.
        measured: For each Pauli matrix, whether some setting measures it.
        expectations: For each measured one, its mean over all the shots that measure it.
    """

    def __init__(self, counts: Counts, reverse_bits: bool) -> None:
        table = _table(counts, reverse_bits)
        self.settings = sorted(table)
        self.qubits = len(self.settings[0])
        self._counts = np.array([table[setting] for setting in self.settings])
        self.shots = self._counts.sum(axis=1, keepdims=True)
        self._paulis, size = _paulis(self.settings), 4**self.qubits
        totals = np.bincount(self._paulis.ravel(), self.shots.repeat(2**self.qubits), size)
        sums = np.bincount(self._paulis.ravel(), (self._counts @ _signs(self.qubits)).ravel(), size)
        self.measured = (totals > 0) & (np.arange(size) > 0)
        self.totals = totals[self.measured]
        self.expectations = sums[self.measured] / self.totals

    def covariance(self, weights: Array) -> Array:
        """Return the covariance of ``expectations @ weights``: multinomial within each setting."""
        per_shot = np.zeros((len(self.measured), weights.shape[1]))
        per_shot[self.measured] = weights / self.totals[:, None]
        # One imagined shot, spread over all outcomes, keeps an unseen outcome possible.
        chances = (self._counts + 2.0**-self.qubits) / (self.shots + 1)
        shots = self.shots / (1 - self.shots / (self.shots + 1) ** 2)
        total = np.zeros((weights.shape[1],) * 2)
        for start in range(0, len(chances), 81):
            part = slice(start, start + 81)
            scores = _signs(self.qubits) @ per_shot[self._paulis[part]]
            scores -= chances[part, None] @ scores
            scores *= np.sqrt(chances[part] * shots[part])[..., None]
            rows = scores.reshape(chances[part].size, -1)
            total += rows.T @ rows
        return total


def draw_counts(rho: ArrayLike, shots: int, seed: int | np.random.Generator = 0) -> Counts:
    """Measure a density matrix in all 3^q settings, and return counts for `fit_counts`."""
    rho = checks.numbers("rho", rho, 2, allow_complex=True)
    qubits = checks.integer("the number of qubits", len(rho).bit_length() - 1, 1, MAX_QUBITS)
    if rho.shape != (2**qubits,) * 2 or not np.allclose(rho, rho.conj().T):
        raise ValueError(f"rho must be Hermitian, with 2^q rows; its shape is {rho.shape}")
    if abs(np.trace(rho) - 1) > 1e-6 or np.linalg.eigvalsh(rho)[0] < -1e-6:
        raise ValueError("rho must have trace 1 and no negative eigenvalue")
    settings = ["".join(letters) for letters in product("XYZ", repeat=qubits)]
    chances = PauliDesign(qubits).forward(rho)[_paulis(settings)] @ _signs(qubits)
    chances = np.maximum(chances, 0)
    table = np.random.default_rng(seed).multinomial(
        checks.integer("shots", shots, 1), chances / chances.sum(axis=1, keepdims=True)
    )
    outcomes = ["".join(bits) for bits in product("01", repeat=qubits)]
    return {
        setting: {outcome: count for outcome, count in zip(outcomes, row) if count}
        for setting, row in zip(settings, table.tolist())
    }
