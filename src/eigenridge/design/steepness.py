"""A look at a few rows, to foresee how a solver will fare on dense data."""

import numpy as np

from .._kernels.factor import complete_gram
from ..linalg import Array, cholesky, largest_eigenpairs, ratio
from .base import Design
from .dense import DenseDesign
from .products import products, row_squares


def is_steep(tall: Design, count: int, equal_columns: bool = False) -> bool:
    """Whether the leading `count` singular values stand out even in 64 rows.

    Lanczos is then quick to find them, and conjugate gradients slow to get past them.
    """
    if count > 24 or min(tall.shape) < 64 or not isinstance(tall, DenseDesign):
        return False
    rows = tall.operand(slice(None, None, tall.shape[0] // 64))
    if equal_columns:
        scale = _inverse_roots(row_squares(rows.T))
        given = rows.feature_scale
        rows = rows._replace(feature_scale=scale if given is None else scale * given)
    kernel = products(rows.T, None, gram=True).gram
    assert kernel is not None
    complete_gram(kernel, None, None, _inverse_roots(kernel.diagonal()))
    values = largest_eigenpairs(kernel, 32)[0]
    return bool(values[count - 1] > 3 * values[-1])


def sampled_condition(design: Design, alpha: float) -> float:
    """Roughly that of ZᵀZ + alpha I with a unit diagonal, for dense data with many rows."""
    step = max(1, design.shape[0] // (8 * design.shape[1]))
    sample = DenseDesign(design.X[::step], centre=design.centred, in_range=True)
    with np.errstate(all="ignore"):  # The pass over all rows reports what is not finite.
        return cholesky(sample.gram(single=True), alpha / step, overwrite=True).condition


def _inverse_roots(squares: Array) -> Array:
    return ratio(np.ones(len(squares)), np.sqrt(squares))
