"""Monte Carlo estimates with their errors, and the verdicts that rest on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..simulation.studies import load_study
from .display import Table, table


@dataclass(frozen=True)
class Estimate:
    """A number with its standard error. It prints to the precision that the error allows."""

    value: float
    error: float

    def __repr__(self) -> str:
        digits = max(0, -int(np.floor(np.log10(self.error)))) if 0 < self.error < np.inf else 2
        return f"{self.value:z.{digits}f} ± {self.error:.{digits}f}"

    def near(self, target: float, slack: float = 0.0) -> bool:
        """Tell whether the target is within 3.5 standard errors, plus `slack`."""
        return bool(abs(self.value - target) <= 3.5 * self.error + slack)


def mean(values: ArrayLike) -> Estimate:
    """Return the mean of independent values, leaving out NaN.

    >>> mean([1.0, 2.0, 3.0])
    2.0 ± 0.6
    """
    series = pd.Series(np.asarray(values))
    if series.dtype == bool:  # two imagined hits and misses keep the error of 0% or 100% above zero
        share = (series.sum() + 2) / (len(series) + 4)
        return Estimate(series.mean(), np.sqrt(share * (1 - share) / len(series)))
    return Estimate(series.mean(), series.sem())


def slope(x: ArrayLike, y: ArrayLike) -> float:
    """Return the least-squares slope of log|y| against log x."""
    return float(np.polyfit(np.log(x), np.log(np.abs(y)), 1)[0])


def verdicts(*rows: tuple[str, str, Any], in_regime: Any = True) -> Table:
    """Tabulate (claim, evidence, holds). A failure outside a theorem's regime refutes nothing."""
    failure = "DISAGREES" if in_regime else "outside the regime"
    return table(
        {"Claim": claim, "Evidence": evidence, "Verdict": "agrees" if holds else failure}
        for claim, evidence, holds in rows
    )


def stored(name: str) -> pd.DataFrame | None:
    """Return a stored study of the book, or say that it is absent and return None."""
    for folder in (Path.cwd(), *Path.cwd().parents, *Path(__file__).parents):
        if (path := folder / "book" / "studies" / f"{name}.npz").exists():
            return load_study(path)
    print(f"The stored study {name} comes with the project's repository, and is skipped here.")
    return None
