"""The centred, weighted, scaled data matrix that every solver works on, and its summaries."""

from scipy.sparse import issparse

from ..linalg import Array
from .base import Design, OutOfRange
from .dense import DenseDesign
from .inputs import Matrix
from .moments import Moments
from .sparse import SparseDesign

__all__ = ["DenseDesign", "Design", "Moments", "OutOfRange", "SparseDesign", "make_design"]


def make_design(X: Matrix, weights: Array | None = None, *, centre: bool = False) -> Design:
    """The Design of a matrix that `inputs.as_matrix` has accepted."""
    return (SparseDesign if issparse(X) else DenseDesign)(X, weights, centre=centre)
