"""What the book's notebooks share: their parameters, their evidence and their displays."""

from .display import errorbar, slider, table
from .evidence import Estimate, mean, slope, stored, verdicts
from .parameters import begin

__all__ = [
    "Estimate",
    "begin",
    "errorbar",
    "mean",
    "slider",
    "slope",
    "stored",
    "table",
    "verdicts",
]
