"""The study of 20 measured three-qubit tomograms.

The data are published by RobStarek under the MIT licence, in the repository
github.com/RobStarek/gme-activation-experiment. They are fetched, never redistributed.
"""

import hashlib
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from .. import checks
from ..applications.count_tables import Counts
from ..applications.counts import draw_counts
from ..applications.tomography import fit_counts
from ..checks import Array
from .streams import Row

URL = (
    "https://raw.githubusercontent.com/RobStarek/gme-activation-experiment/"
    "ea95ef907b3370a8473a686661597a466f29b92e/ion-experiment/data/three_qubit_tomograms.h5"
)
SHA256 = "e551e57f94a291e392bd97accb14ba9b5f753c159a04e0026afa17212120dfae"
#: The file holds probabilities, each from this many shots in a setting.
SHOTS = 200


@cache
def read_tomograms(source: Path | str = URL) -> dict[str, dict[str, Counts]]:
    """Return the counts of each state of each set of ions, from a local path or an address."""
    import h5py

    try:
        with source.open("rb") if isinstance(source, Path) else urlopen(source, timeout=60) as file:
            content = file.read()
    except OSError as error:
        raise OSError(f"cannot read {source} ({error}); give a local copy with --data") from None
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError(f"{source} is not the published file: its SHA-256 hash differs")
    outcomes = [f"{outcome:03b}" for outcome in range(8)]
    with h5py.File(io.BytesIO(content)) as sets:
        return {
            ions: {
                state: {
                    setting: dict(zip(outcomes, row))
                    for setting, row in zip(table.attrs["tomo_order"], rows)
                }
                for state, rows in zip(table.attrs["state_order"], np.rint(SHOTS * table[:]))
            }
            for ions, table in sets.items()
        }


def nearest_state(matrix: Array) -> Array:
    """Return the density matrix nearest to a Hermitian matrix, in the Frobenius norm."""
    values, vectors = np.linalg.eigh(matrix)
    shift = np.max((np.cumsum(values[::-1]) - 1) / np.arange(1, len(values) + 1))
    return vectors * np.maximum(values - shift, 0) @ vectors.conj().T


@dataclass
class IonTomogram:
    """Fit one measured tomogram, then check the ball on counts redrawn from the fitted state."""

    ions: str
    state: str
    data: Path | str = URL

    def __post_init__(self) -> None:
        tomograms = read_tomograms(self.data)
        states = tomograms[checks.choice("ions", self.ions, tomograms)]
        self._fit = fit_counts(states[checks.choice("state", self.state, states)])

    def __call__(self, rng: np.random.Generator) -> Row:
        fit, region = self._fit, self._fit.region()
        redrawn = fit_counts(draw_counts(nearest_state(fit.matrix), SHOTS, rng), fit.rank)
        return {
            "rank": fit.rank,
            "weight": fit.values[0],
            "bound": region.upper,
            "max_angle": region.max_angle,
            "fidelity_bound": fit.fidelity_bound(),
            "covered": redrawn.region().contains(fit.U),
        }
