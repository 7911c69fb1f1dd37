"""The centred, weighted, scaled data matrix that every solver works on, and its summaries."""

from typing import Any

from scipy.sparse import issparse

from ..linalg import Array
from .base import Design, OutOfRange
from .dense import DenseDesign
from .inputs import Matrix
from .moments import Moments
from .sparse import SparseDesign

__all__ = ["DenseDesign", "Design", "Moments", "OutOfRange", "SparseDesign", "make_design"]


def make_design(X: Matrix, weights: Array | None = None, **options: Any) -> Design:
    """The Design of a matrix that `inputs.as_matrix` has accepted; `options` are `Design`'s."""
    return (SparseDesign if issparse(X) else DenseDesign)(X, weights, **options)
