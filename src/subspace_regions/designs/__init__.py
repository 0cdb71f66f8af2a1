"""Designs: the measurement matrices X_1, …, X_N, seen as a linear map."""

from .base import Design, StoredDesign
from .lazy import LazyGaussianDesign
from .stored import DenseDesign, RankOneDesign, as_design

__all__ = [
    "DenseDesign",
    "Design",
    "LazyGaussianDesign",
    "RankOneDesign",
    "StoredDesign",
    "as_design",
]
