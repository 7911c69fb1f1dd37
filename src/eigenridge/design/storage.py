"""Which Design reads which kind of matrix."""

from typing import Any

import numpy as np

from ..linalg import Array
from .base import Design
from .dense import DenseDesign
from .inputs import Matrix
from .sparse import SparseDesign


def make_design(X: Matrix, weights: Array | None = None, **options: Any) -> Design:
    """The Design of a matrix that `inputs.as_matrix` has accepted; `options` are `Design`'s."""
    return (DenseDesign if isinstance(X, np.ndarray) else SparseDesign)(X, weights, **options)
