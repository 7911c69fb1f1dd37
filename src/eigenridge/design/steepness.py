"""A look at a few rows, to foresee how a solver will fare on dense data."""

import numpy as np

from ..linalg import Array, cholesky, column_norms, largest_eigenpairs, product, ratio
from .base import Design
from .dense import DenseDesign


def is_steep(tall: Design, count: int, equal_columns: bool = False) -> bool:
    """Whether the leading `count` singular values stand out even in 64 rows.

    Lanczos is then quick to find them, and conjugate gradients slow to get past them.
    """
    if count > 24 or min(tall.shape) < 64 or not isinstance(tall, DenseDesign):
        return False
    rows = tall.rows(slice(None, None, tall.shape[0] // 64))
    rows = _normalised((_normalised(rows) if equal_columns else rows).T)
    values = largest_eigenpairs(product(rows.T, rows), 32)[0]
    return bool(values[count - 1] > 3 * values[-1])


def sampled_condition(design: Design, alpha: float) -> float:
    """Roughly that of ZᵀZ + alpha I with a unit diagonal, for dense data with many rows."""
    step = max(1, design.shape[0] // (8 * design.shape[1]))
    sample = DenseDesign(design.X[::step], centre=design.centred, in_range=True)
    with np.errstate(all="ignore"):  # The pass over all rows reports what is not finite.
        return cholesky(sample.gram(single=True), alpha / step, overwrite=True).condition


def _normalised(columns: Array) -> Array:
    columns *= ratio(np.ones(columns.shape[1]), column_norms(columns))
    return columns
