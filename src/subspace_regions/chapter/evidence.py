"""Monte Carlo estimates with their errors, and the verdicts that rest on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from .display import Table, table

#: Chance rejects a true claim once in 2,000 runs (3.5 normal standard errors), so that a book of
#: a hundred claims seldom shows a false alarm.
FALSE_ALARM = 1 / 2000
#: Exact results are shown to this many decimals, since rounding errors differ between machines.
DECIMALS = 8

Range = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """A number with its standard error. It prints to the precision that the error allows."""

    value: float
    error: float
    count: float = np.inf  # the replications behind it
    is_share: bool = False

    def __repr__(self) -> str:
        if self.error == 0:
            return f"{round(self.value, DECIMALS):z.3g}"
        digits = max(0, -int(np.floor(np.log10(self.error)))) if self.error < np.inf else 2
        return f"{self.value:z.{digits}f} ± {self.error:.{digits}f}"

    def plausible(self) -> Range:
        """Return the values not rejected: by the exact binomial test for a share, else by t."""
        if self.is_share:
            test = stats.binomtest(round(self.value * self.count), int(self.count))
            low, high = test.proportion_ci(1 - FALSE_ALARM)
            return low, high
        margin = stats.t.isf(FALSE_ALARM / 2, self.count - 1) * self.error
        return self.value - margin, self.value + margin

    def near(self, target: float | Range, slack: float = 0.0) -> bool:
        """Tell whether a plausible value lies within `slack` of a number or a range."""
        low, high = self.plausible()
        return bool(low - slack <= np.max(target) and np.min(target) <= high + slack)


def mean(values: ArrayLike) -> Estimate:
    """Return the mean of independent values, leaving out NaN. Booleans give a share.

    >>> mean([1.0, 2.0, 3.0])
    2.0 ± 0.6
    """
    series = pd.Series(np.asarray(values)).dropna().infer_objects()
    count = len(series)
    if series.dtype == bool:  # two imagined hits and misses keep the error of 0% or 100% above zero
        share = (series.sum() + 2) / (count + 4)
        return Estimate(series.mean(), np.sqrt(share * (1 - share) / count), count, is_share=True)
    return Estimate(series.mean(), series.sem(), count)


def ratio(top: ArrayLike, bottom: ArrayLike) -> Estimate:
    """Return mean(top) / mean(bottom) for values paired by replication, by the delta method."""
    above, below = np.asarray(top, float), np.asarray(bottom, float)
    value = above.mean() / below.mean()
    return mean(value + (above - value * below) / below.mean())


def deviation(values: ArrayLike) -> Estimate:
    """Return the standard deviation of independent values, leaving out NaN."""
    series = pd.Series(np.asarray(values, float)).dropna()
    # The delta method, with at least a normal law's kurtosis: small samples underestimate it.
    relative_error = np.sqrt((2 + max(series.kurt(), 0)) / (4 * (len(series) - 1)))
    return Estimate(series.std(), series.std() * relative_error, len(series))


def slope(x: ArrayLike, y: ArrayLike) -> float:
    """Return the least-squares slope of log|y| against log x."""
    return float(np.polyfit(np.log(x), np.log(np.abs(y)), 1)[0])


def exponent(x: ArrayLike, estimates: Sequence[Estimate]) -> Estimate:
    """Return the `slope` of independent estimates against x, with its standard error."""
    values, errors = np.array([(e.value, e.error) for e in estimates]).T
    centred = np.log(x) - np.log(x).mean()
    error = np.linalg.norm(centred * errors / values) / (centred @ centred)
    return Estimate(slope(x, values), float(error), min(e.count for e in estimates))


def _estimate(found: Estimate | float) -> Estimate:
    return found if isinstance(found, Estimate) else Estimate(float(found), 0)


def _prediction(target: float | Range) -> str:
    low, high = np.min(target), np.max(target)
    if low == high:
        return f"{low:z.3g}"
    if np.isinf(low):
        return f"at most {high:z.3g}"
    return f"at least {low:z.3g}" if np.isinf(high) else f"{low:z.3g} to {high:z.3g}"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A prediction, its measurement, and a wrong rival that the same experiment should reject.

    The rival is either another prediction for the same measurement (`rival_expects`), or another
    method or formula whose measurement should miss the same prediction (`rival_found`).
    A prediction is a number or a range (low, high). `allowance` is the size of the terms that the
    claim neglects, and is granted to both sides. `regime` tells whether its assumptions hold.
    """

    text: str
    found: Estimate | float
    expected: float | Range
    rival: str
    rival_expects: float | Range | None = None
    rival_found: Estimate | float | None = None
    allowance: float = 0.0
    regime: bool | np.bool_ = True

    def __post_init__(self) -> None:
        if (self.rival_expects is None) == (self.rival_found is None):
            raise ValueError(f"{self.text}: give exactly one of rival_expects and rival_found")

    @property
    def verdict(self) -> str:
        """One of "agrees", "inconclusive", "DISAGREES" and "outside the regime"."""
        if not _estimate(self.found).near(self.expected, self.allowance):
            return "DISAGREES" if self.regime else "outside the regime"
        found = _estimate(self.found if self.rival_found is None else self.rival_found)
        expected = self.expected if self.rival_expects is None else self.rival_expects
        undefined = np.isnan([found.value, found.error, np.max(expected)]).any()
        return "inconclusive" if undefined or found.near(expected, self.allowance) else "agrees"

    def row(self) -> dict[str, str]:
        """Return the claim's row in the table of verdicts."""
        allowed = f" (within {self.allowance:.2g})" if self.allowance else ""
        if self.rival_expects is not None:
            rival = f"predicts {_prediction(self.rival_expects)}"
        elif self.rival_found is not None:
            rival = f"gives {_estimate(self.rival_found)}"
        return {
            "Claim": self.text,
            "Evidence": f"{_estimate(self.found)}, expected {_prediction(self.expected)}{allowed}",
            "Wrong rival": f"{self.rival}: {rival}",
            "Verdict": self.verdict,
        }


def verdicts(*claims: Claim) -> Table:
    """Tabulate claims with their evidence, their rivals and their verdicts."""
    return table(claim.row() for claim in claims)
