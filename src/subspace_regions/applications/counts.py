"""Pauli-basis counts: reading them, drawing them, and the expectations that they estimate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, reduce
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs.pauli import LETTERS, PauliDesign
from .tomogram import GROSS_ERROR, IMAGINED_COUNTS, Misfit, Tomogram

MAX_QUBITS = 7
#: The bases that Qiskit's `m_idx` numbers.
QISKIT_BASES = "ZXY"
#: Probabilities that were rounded for print may miss a total of 1 by this much.
ROUNDED_TOTAL = 0.02
#: A Bloch vector is grossly too long only if it stays so after this many standard errors.
BLOCH_ERRORS = 2.0
#: The bits seem reversed if the other order divides χ², less its degrees of freedom, by this.
REVERSAL_GAIN = 4
#: The settings whose scores are held at once, to save memory. It divides every 3^q from 4 qubits.
SETTINGS_AT_ONCE = 81
#: The most missing settings that a message lists.
MOST_LISTED = 12
Counts = Mapping[Any, Mapping[str, Any]]


def _words(letters: str, qubits: int) -> list[str]:
    """Return every setting or outcome, in order."""
    return ["".join(word) for word in product(letters, repeat=qubits)]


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


def _is_m_idx(setting: Any) -> bool:
    return isinstance(setting, tuple) and all(
        isinstance(b, Integral) and 0 <= int(b) < 3 for b in setting
    )


def _name(setting: Any) -> str:
    """Return a setting as letters. Qiskit lists qubit 0 first, but puts its bit last."""
    if _is_m_idx(setting):
        return "".join(QISKIT_BASES[basis] for basis in reversed(setting))
    letters = "".join(map(str, setting)) if isinstance(setting, tuple) else str(setting)
    return "".join(letters.upper().split())


def _bits(key: str, width: int = 1) -> str:
    """Return an outcome's bits. Qiskit writes it in hexadecimal, or spaces its registers apart."""
    return f"{int(key, 16):0{width}b}" if key.startswith("0x") else "".join(key.split())


def _outcome(key: Any, qubits: int, setting: Any) -> str:
    if not isinstance(key, str):
        raise TypeError(
            f"counts[{setting!r}] needs outcomes as strings of bits, not {key!r}. For an outcome's "
            f"number k, write format(k, '0{qubits}b')."
        )
    bits = _bits(key, qubits)
    if len(bits) != qubits or bits.strip("01"):
        fault = f"counts[{setting!r}] has the outcome {key!r}, which is not {qubits} bits"
        if len(bits) > qubits:
            fault += (
                ". If the circuit has a classical register of its own, add up the counts over that "
                "register, as Qiskit's marginal_counts(counts, metadata['clbits']) does, or pass "
                "the result of StateTomography.run itself"
            )
        raise ValueError(fault)
    return bits


def _numbers(setting: Any, outcomes: Mapping[str, Any], shots: int | None) -> list[float]:
    """Return one setting's counts, from probabilities if the number of shots is given."""
    # Real alone would do, but the built-in types are far quicker to test.
    values = [float(v) if isinstance(v, int | float | Real) else np.nan for v in outcomes.values()]
    for key, value in zip(outcomes, values):
        if not 0 <= value < np.inf or (shots is None and abs(value - round(value)) > 1e-6):
            wanted = "a whole number of shots" if shots is None else "a probability"
            remedy = "; for probabilities, pass shots=" if shots is None and 0 < value < 1 else ""
            raise ValueError(
                f"counts[{setting!r}][{key!r}] must be {wanted}, not {outcomes[key]!r}{remedy}"
            )
    if not (total := sum(values)):
        raise ValueError(f"the counts of setting {setting!r} total zero; leave that setting out")
    if shots is not None and abs(total - 1) > ROUNDED_TOTAL:
        raise ValueError(
            f"with shots=, each setting needs probabilities, but those of {setting!r} total "
            f"{total:g}. For counts, leave shots out."
        )
    return values if shots is None else [value * shots / total for value in values]


def _from_qiskit(records: Sequence[Any]) -> Counts:
    """Key the records of a StateTomography run by their m_idx, and keep only its own bits."""
    counts: dict[Any, Counter[str]] = {}
    for record in records:
        metadata = record.get("metadata", {}) if isinstance(record, Mapping) else {}
        if "m_idx" not in metadata or "counts" not in record:
            raise TypeError(
                "each record needs 'counts', and 'm_idx' in its 'metadata', as from a single "
                "StateTomography run. Otherwise map settings to counts: {'XZ': {'01': 12, ...}}"
            )
        if metadata.get("p_idx") or metadata.get("cond_clbits"):
            raise ValueError("these records hold several states (p_idx or cond_clbits); pass one")
        places = sorted(metadata.get("clbits") or range(len(metadata["m_idx"])), reverse=True)
        row = counts.setdefault(tuple(metadata["m_idx"]), Counter())
        for key, count in record["counts"].items():
            number = int(_bits(key), 2)
            row["".join(str(number >> place & 1) for place in places)] += count
    return counts


def read_counts(counts: Any, reverse_bits: bool, shots: int | None) -> dict[str, Array]:
    """Check the counts, and add up those that differ only in spelling."""
    if hasattr(counts, "block_for_results"):
        counts = counts.block_for_results().data()
    if isinstance(counts, list):
        counts = _from_qiskit(counts)
    if not isinstance(counts, Mapping) or not all(isinstance(v, Mapping) for v in counts.values()):
        raise TypeError("counts must map settings to counts, as in {'XZ': {'01': 12, ...}, ...}")
    if not counts:
        raise ValueError("counts is empty")
    if reverse_bits and any(map(_is_m_idx, counts)):
        raise ValueError(
            "settings given as m_idx are read in Qiskit's order; leave reverse_bits out"
        )
    names = list(map(_name, counts))
    qubits = Counter(map(len, names)).most_common(1)[0][0]
    checks.integer("the number of qubits in counts", qubits, 1, MAX_QUBITS)
    table: dict[str, Array] = {}
    index: dict[Any, int] = {}
    for name, (setting, outcomes) in zip(names, counts.items()):
        if len(name) != qubits or name.strip("XYZ"):
            raise ValueError(
                f"the setting {setting!r} must be {qubits} letters from X, Y and Z, or a tuple of "
                "Qiskit's m_idx"
            )
        for key in outcomes.keys() - index.keys():
            bits = _outcome(key, qubits, setting)
            index[key] = int(bits[::-1] if reverse_bits else bits, 2)
        numbers = _numbers(setting, outcomes, shots)
        row = np.bincount([index[key] for key in outcomes], numbers, minlength=2**qubits)
        table[name] = table.get(name, 0) + row
    return table


class PauliCounts(Tomogram):
    """Counts, as estimates of the expectations of the Pauli matrices that some setting measures."""

    def __init__(self, table: dict[str, Array]) -> None:
        self.settings = sorted(table)
        self.qubits = len(self.settings[0])
        self._counts = np.array([table[setting] for setting in self.settings])
        self._shots = self._counts.sum(axis=1, keepdims=True)
        self._means = self._counts @ _signs(self.qubits) / self._shots
        measured, places = np.unique(_paulis(self.settings), return_inverse=True)
        self._places = places.reshape(self._counts.shape)
        self._totals = self._pooled(np.broadcast_to(self._shots, self._counts.shape))
        self._expectations = self._pooled(self._shots * self._means) / self._totals
        self._chances = self._counts + IMAGINED_COUNTS / 2**self.qubits
        self._chances /= self._shots + IMAGINED_COUNTS
        self._root = 2 ** (self.qubits / 2)
        self.design = PauliDesign(self.qubits, self._root).rows(measured)
        self.y, self.total = self._root * self._expectations, round(self._shots.sum())

    def _pooled(self, values: Array) -> Array:
        """Add up, for each Pauli matrix, the values of the settings that measure it."""
        return np.bincount(self._places.ravel(), values.ravel())

    def covariance(self, weights: Array) -> Array:
        """The counts of a setting are multinomial, and settings are independent."""
        per_shot = (weights * self._root / self._totals).T
        total = np.zeros((len(weights),) * 2)
        for start in range(0, len(self._counts), SETTINGS_AT_ONCE):
            part = slice(start, start + SETTINGS_AT_ONCE)
            scores = _signs(self.qubits) @ per_shot[self._places[part]]
            scores -= self._chances[part, None] @ scores
            scores *= np.sqrt(self._chances[part] * self._shots[part])[..., None]
            rows = scores.reshape(self._chances[part].size, -1)
            total += rows.T @ rows
        return self.dispersion * total

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((count, *self._counts.shape))
        noise *= np.sqrt(self.dispersion * self._chances * self._shots)
        noise -= self._chances * noise.sum(axis=-1, keepdims=True)
        sums = [self._pooled(table) for table in noise @ _signs(self.qubits)]
        return self._root * np.array(sums) / self._totals

    def contradiction(self) -> Misfit:
        """Settings that share a Pauli matrix must agree on its expectation."""
        pooled, totals = self._expectations[self._places], self._totals[self._places]
        # A nearly certain result has too skewed a law for χ², unless its variance is raised.
        variances = 1 - pooled**2 + IMAGINED_COUNTS / self._shots
        statistic = np.sum(self._shots * (self._means - pooled) ** 2 / variances)
        # Each repeat of a Pauli matrix adds a degree of freedom, unless its result never varied.
        degrees = np.sum((1 - self._shots / totals) * (np.abs(pooled) < 1))
        # The expectations of one setting are correlated; the squared correlations add up to this.
        repeats = np.mean(np.sum(self._means**2, axis=1))
        return Misfit(float(statistic), float(degrees), float(repeats), float(self._shots.mean()))

    def _seems_reversed(self) -> bool:
        """Tell whether a contradiction goes away when the bits are read in the other order."""
        if not (own := self.contradiction()).is_significant:
            return False
        order = np.arange(2**self.qubits).reshape((2,) * self.qubits).T.ravel()
        other = PauliCounts(dict(zip(self.settings, self._counts[:, order]))).contradiction()
        return other.statistic - other.degrees < (own.statistic - own.degrees) / REVERSAL_GAIN

    def gross_fault(self, misfit: Misfit) -> str:
        if misfit.is_gross or (misfit.is_significant and self._seems_reversed()):
            return str(misfit)
        # Single qubits are measured most often, so they show what is lost in the noise of all ρ.
        for qubit in range(self.qubits):
            weights = np.zeros(len(self.y))
            own = self._places[:, 2 ** (self.qubits - 1 - qubit)]
            weights[own] = self._expectations[own]
            length = np.linalg.norm(weights)
            if (excess := length - 1 - 2 * GROSS_ERROR) > 0:
                error = self.standard_error(weights / length) / self._root
                if excess > BLOCH_ERRORS * error:
                    return (
                        f"the Bloch vector of qubit {qubit} (counting from 0) has length "
                        f"{length:.3g}, where 1 is the most"
                    )
        return ""

    def likely_causes(self) -> str:
        if self._seems_reversed():
            return (
                "They agree far better with the bits in the other order: change reverse_bits, or "
                "reverse each setting."
            )
        zeros = "Outcomes that were never measured count as zeros; if any are, use fit_projectors. "
        drift = "The source may have drifted, or settings may be mislabelled."
        return drift if self._counts.all() else zeros + drift

    def missing(self) -> str:
        absent = sorted(set(_words("XYZ", self.qubits)) - set(self.settings))
        listed = ", ".join(absent if len(absent) <= MOST_LISTED else [*absent[:MOST_LISTED], "…"])
        text = f"{len(absent)} of the {3**self.qubits} settings are missing ({listed})"
        for qubit, letters in enumerate(zip(*self.settings)):
            if unseen := " or ".join(sorted(set("XYZ") - set(letters))):
                return f"{text}, and qubit {qubit} (counting from 0) is never measured in {unseen}"
        return text


def draw_counts(rho: ArrayLike, shots: int, seed: int | np.random.Generator = 0) -> Counts:
    """Measure a density matrix in all 3^q settings.

    Returns:
        The counts, as `fit_counts` takes them.

    Raises:
        ValueError: If `rho` is not a state of 1 to 7 qubits.

    >>> import subspace_regions as sr
    >>> sr.draw_counts([[1, 0], [0, 0]], shots=100)["Z"]
    {'0': 100}
    """
    rho = checks.numbers("rho", rho, 2, allow_complex=True)
    qubits = checks.integer("the number of qubits", len(rho).bit_length() - 1, 1, MAX_QUBITS)
    if rho.shape != (2**qubits,) * 2 or not np.allclose(rho, rho.conj().T):
        raise ValueError(f"rho must be Hermitian, with 2^q rows; its shape is {rho.shape}")
    if abs(np.trace(rho) - 1) > 1e-6 or np.linalg.eigvalsh(rho)[0] < -1e-6:
        raise ValueError("rho must have trace 1 and no negative eigenvalue")
    settings = _words("XYZ", qubits)
    chances = PauliDesign(qubits).forward(rho)[_paulis(settings)] @ _signs(qubits)
    chances = np.maximum(chances, 0)
    table = np.random.default_rng(seed).multinomial(
        checks.integer("shots", shots, 1), chances / chances.sum(axis=1, keepdims=True)
    )
    outcomes = _words("01", qubits)
    return {
        setting: {outcome: count for outcome, count in zip(outcomes, row) if count}
        for setting, row in zip(settings, table.tolist())
    }
