"""The centred, weighted, scaled data matrix that every solver works on, and its summaries."""

from .base import Design, OutOfRange
from .dense import DenseDesign
from .moments import Mean, Moments
from .samples import Samples
from .sparse import SparseDesign
from .storage import make_design
from .summary import Summary

__all__ = [
    "DenseDesign",
    "Design",
    "Mean",
    "Moments",
    "OutOfRange",
    "Samples",
    "SparseDesign",
    "Summary",
    "make_design",
]
