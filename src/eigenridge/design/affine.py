"""(X - mean) @ vectors + offset: the one computation behind predict and transform."""

import copy
from functools import partial
from typing import Any

import numpy as np

from .._kernels.columns import rescale
from ..linalg import Array
from . import passes
from .chunks import is_chunked, map_rows
from .compressed import Compressed, padded
from .inputs import FLOAT32, Matrix, largest_entry
from .moments import Mean
from .operand import Operand
from .sparse import SparseDesign


def affine_map(
    X: Matrix,
    vectors: Array,
    dtype: np.dtype[Any],
    *,
    mean: Array | None = None,
    offset: Array | None = None,
) -> Array:
    """The result in `dtype`; `mean` and `offset` are float64. ValueError if X is not finite."""
    if type(X) is not np.ndarray and is_chunked(X):
        # A copy, so that a lazy result does not change with the model.
        local = partial(affine_map, vectors=vectors, dtype=dtype, mean=mean, offset=offset)
        return map_rows(copy.deepcopy(local), X)
    n, k = X.shape[0], vectors.shape[1]
    if k == 0:
        largest_entry(X, "X")
        return np.empty((n, 0), dtype)
    if isinstance(X, np.ndarray):
        out = np.empty((n, k), dtype)
        # A few columns are limited by memory, so float64 sums cost nothing.
        single = k > 8 and dtype == FLOAT32
        finite = passes.multiply(Operand(X, mean), vectors, out, offset, single)
    else:
        out, finite = _sparse_map(X, vectors, mean, offset)
        out = out.astype(dtype, copy=False)
    if not finite:
        largest_entry(X, "X")
    return out


def _sparse_map(
    X: Matrix, vectors: Array, mean: Array | None, offset: Array | None
) -> tuple[Array, bool]:
    """The float64 result, and whether it is finite."""
    (n, p), k = X.shape, vectors.shape[1]
    shift = np.zeros(k) if mean is None else np.einsum("i,ij", mean, vectors)
    shift = shift if offset is None else shift - offset
    if X.format == "csc":  # By columns, so that nothing is converted.
        columns = Compressed(X, transposed=True, reused=False)
        sums = columns.apply(None, np.zeros(k), targets=vectors, back=True)[0]
        out = sums if sums.flags.c_contiguous else np.empty((n, k))
        return out, bool(np.isfinite(rescale(sums, None, None, shift, out)).all())
    rows, out = Compressed(X, reused=False), np.empty((n, k))
    if k == 1 or (X.nnz < p and p > 5000):  # Interleaving the vectors would not be repaid.
        image, sums = out if k == 1 else np.empty((n, 1)), np.empty(k)
        for j, vector in enumerate(vectors.T):
            vector = np.ascontiguousarray(vector, np.float64)
            sums[j] = rows.apply(vector, shift[j : j + 1], image=image)[1][0]
            out[:, j : j + 1] = image
    else:
        sums = rows.apply(padded(vectors), shift, image=out)[1]
    return out, bool(np.isfinite(sums).all())


def centred_product(
    X: Matrix,
    vectors: Array,
    mean: Mean | None = None,
    deviations: Array | float = np.inf,
    single: bool = False,
) -> Array:
    """(X - mean) @ vectors in float64, for finite rows about `deviations` from the mean."""
    if not isinstance(X, np.ndarray):
        assert mean is not None
        return SparseDesign(X, in_range=True).about(mean, deviations).matmat(vectors)
    out = np.empty((len(X), vectors.shape[1]))
    passes.multiply(Operand(X, *(mean or ())), vectors, out, single=single)
    return out
