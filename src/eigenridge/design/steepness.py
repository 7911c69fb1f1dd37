"""A look at a few rows, to foresee how an iteration on dense data will fare."""

import numpy as np

from ..linalg import Array, column_norms, largest_eigenpairs, product, ratio
from .base import Design
from .dense import DenseDesign


def is_steep(tall: Design, count: int, equal_columns: bool = False) -> bool:
    """Whether the leading `count` singular values stand out even in 64 rows.

    Lanczos is then quick to find them, and conjugate gradients slow to get past them.
    """
    if count > 24 or not isinstance(tall, DenseDesign):
        return False
    rows = tall.rows(slice(None, None, tall.shape[0] // 64))
    rows = _normalised((_normalised(rows) if equal_columns else rows).T)
    values = largest_eigenpairs(product(rows.T, rows), 32)[0]
    return bool(values[count - 1] > 3 * values[-1])


def _normalised(columns: Array) -> Array:
    columns *= ratio(np.ones(columns.shape[1]), column_norms(columns))
    return columns
