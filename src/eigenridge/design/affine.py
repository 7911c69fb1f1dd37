"""(X - mean) @ vectors + offset: the one computation behind predict and transform."""

import copy
from functools import partial
from typing import Any

import numpy as np

from ..linalg import Array
from . import passes
from .chunks import is_chunked, map_rows
from .inputs import FLOAT32, Matrix, largest_entry
from .moments import Mean
from .sparse import Compressed, SparseDesign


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
        finite = passes.multiply(passes.Operand(X, mean), vectors, out, offset, single)
    else:
        shift = np.zeros(k) if mean is None else np.einsum("i,ij", mean, vectors)
        shift = shift if offset is None else shift - offset
        if X.format == "csr":
            out = np.empty((n, k))
            sums = Compressed(X).apply(vectors, shift, image=out)[1]
        else:  # By columns, so that nothing is converted.
            pushes = np.negative(vectors, order="C", dtype=np.float64)
            out = Compressed(X.T).apply(None, np.zeros(k), targets=pushes, back=True)[0] - shift
            sums = out
        out, finite = out.astype(dtype, copy=False), bool(np.isfinite(sums).all())
    if not finite:
        largest_entry(X, "X")
    return out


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
    passes.multiply(passes.Operand(X, *(mean or ())), vectors, out, single=single)
    return out
