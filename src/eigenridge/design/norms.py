"""Norms of the rows of a matrix."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from .. import _kernels
from .._kernels import threads
from ..linalg import Array
from .inputs import Matrix, as_matrix, result_dtype


def row_norms(X: Any, squared: bool = False) -> Array:
    """The Euclidean norm of each row, safe from overflow and underflow.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Duplicate sparse entries are added up first.
    squared : bool, default=False
        Return the squared norms.

    Returns
    -------
    ndarray of shape (n_samples,)
        Float32 for float32 input, otherwise float64. NaN and infinity pass through.

    Examples
    --------
    >>> from eigenridge import row_norms
    >>> row_norms([[3, 4], [3e200, 4e200]])
    array([5.e+000, 5.e+200])
    """
    # Checking the indices in a pass of their own would take as long as the norms.
    if isinstance(X, (sparse.csr_array, sparse.csr_matrix)):
        with suppress(ValueError):
            return _of_compressed(X, squared)
    X = as_matrix(X, allow_empty=True)
    if not isinstance(X, np.ndarray):
        return _of_compressed(X.tocsr(), squared)
    (n, p), dtype, write = X.shape, result_dtype(X), _kernels.norms.write_norms
    norms = np.empty(n, dtype)
    if X.dtype == dtype:
        write(X, None, squared, norms, threads.team(n * (p / 2 + 4)))
    else:
        for top in range(0, n, height := 1 + (1 << 16) // (p or 1)):
            rows = slice(top, top + height)
            write(X[rows].astype(dtype), None, squared, norms[rows], (1, 1))
    return norms


def _of_compressed(X: Matrix, squared: bool) -> Array:
    """ValueError unless the CSR matrix is as `as_matrix` would leave it."""
    (n, p), values = X.shape, X.data
    norms, team = np.empty(n, values.dtype), threads.team(len(values) + 8 * n)
    if not _kernels.norms.write_norms(values, (X.indices, X.indptr, p), squared, norms, team):
        raise ValueError("X has unsorted, repeated or invalid indices.")
    return norms
