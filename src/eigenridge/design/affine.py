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
from .inputs import FLOAT32, FLOAT64, Matrix, largest_entry
from .moments import Mean
from .operand import Operand
from .sampling import spread_positions
from .sparse import SparseDesign


def affine_map(
    X: Matrix,
    vectors: Array,
    dtype: np.dtype[Any],
    *,
    mean: Array | None = None,
    offset: Array | None = None,
    of_scores: bool = False,
) -> Array:
    """The result in `dtype`; `mean` and `offset` are float64. ValueError if X is not finite.

    A map `of_scores` back to features has no large terms that cancel.
    """
    if type(X) is not np.ndarray and is_chunked(X):
        # A copy, so that a lazy result does not change with the model.
        local = partial(affine_map, vectors=vectors, dtype=dtype, mean=mean, offset=offset)
        return map_rows(copy.deepcopy(local), X)
    n, k = X.shape[0], vectors.shape[1]
    if k == 0:
        largest_entry(X, "X")
        return np.empty((n, 0), dtype)
    out = np.empty((n, k), dtype)
    if isinstance(X, np.ndarray):
        single = dtype == FLOAT32 and k > 4
        if single and mean is None and not of_scores:
            single = n >= 32 and X.size * k > 200_000  # Otherwise float64 costs less than a look.
            mean, offset = _without_levels(X, vectors, offset) if single else (None, offset)
        finite = passes.multiply(Operand(X, mean), vectors, out, offset, single)
    else:
        finite = _sparse_map(X, vectors, mean, offset, out)
    if not finite:
        largest_entry(X, "X")
    return out


def _without_levels(
    X: Array, vectors: Array, offset: Array | None
) -> tuple[Array | None, Array | None]:
    """A mean and offset for the same map, which keep large levels out of float32 sums."""
    sample = np.ascontiguousarray(X[spread_positions(len(X), 6)])
    high = np.maximum.reduce(sample)
    with np.errstate(all="ignore"):  # The product reports what is not finite.
        far = (high - np.minimum.reduce(sample) < abs(high) / 8).nonzero()[0]
        if not len(far):
            return None, offset
        mean = np.zeros(X.shape[1])
        mean[far] = high[far]
        level = np.einsum("i,ij", mean[far], vectors[far])
    return mean, level if offset is None else level + offset


def _sparse_map(
    X: Matrix, vectors: Array, mean: Array | None, offset: Array | None, out: Array
) -> bool:
    """Write the result to `out`, and tell whether it is finite."""
    p, k = vectors.shape
    shift = np.zeros(k) if mean is None else np.einsum("i,ij", mean, vectors)
    shift = shift if offset is None else shift - offset
    if X.format == "csc":  # By columns, so that nothing is converted.
        columns = Compressed(X, transposed=True, reused=False)
        image = columns.apply(None, np.zeros(k), targets=vectors, back=True)[0]
        whole = out if out.dtype == FLOAT64 else np.empty(out.shape)
        sums = rescale(image, None, None, shift, whole)
        if whole is not out:
            out[:] = whole
        return bool(np.isfinite(sums).all())
    rows, sums = Compressed(X, reused=False), np.empty(k)
    # A few vectors at a time stay in cache, but interleaving them is repaid only by enough entries.
    width = min(k, 1 if rows.nnz < p > 5000 else 8 if p * k > 500_000 else k)
    for part in (slice(first, first + width) for first in range(0, k, width)):
        image = out if width == k and out.dtype == FLOAT64 else np.empty(out[:, part].shape)
        sums[part] = rows.apply(padded(vectors[:, part]), shift[part], image=image)[1]
        if image is not out:
            out[:, part] = image
    return bool(np.isfinite(sums).all())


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
