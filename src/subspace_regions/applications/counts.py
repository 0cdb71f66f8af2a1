"""Pauli-basis counts: the expectations that they estimate, and how to draw them."""

from functools import cache, reduce
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Array
from ..designs.pauli import LETTERS, PauliDesign
from .count_tables import MAX_QUBITS, Counts
from .tomogram import GROSS_ERROR, IMAGINED_COUNTS, Misfit, Tomogram

#: A Bloch vector is grossly too long only if it stays so after this many standard errors.
BLOCH_ERRORS = 2.0
#: The bits seem reversed if the other order divides χ², less its degrees of freedom, by this.
REVERSAL_GAIN = 4
#: The settings whose scores are held at once, to save memory. It divides every 3^q from 4 qubits.
SETTINGS_AT_ONCE = 81
#: The most missing settings that a message lists.
MOST_LISTED = 12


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
