"""Reading Pauli-basis counts, as laboratories and Qiskit write them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from .. import checks
from ..checks import Array

MAX_QUBITS = 7
#: The bases that Qiskit's `m_idx` numbers.
QISKIT_BASES = "ZXY"
#: Probabilities that were rounded for print may miss a total of 1 by this much.
ROUNDED_TOTAL = 0.02
Counts = Mapping[Any, Mapping[str, Any]]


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
