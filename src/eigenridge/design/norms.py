"""Norms of the rows of a matrix."""

from typing import Any

import numpy as np

from .. import _kernels
from .._kernels import threads
from ..linalg import Array
from .inputs import as_matrix, result_dtype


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
    X = as_matrix(X, allow_empty=True)
    (n, p), dtype, write = X.shape, result_dtype(X), _kernels.norms.write_norms
    norms = np.empty(n, dtype)
    if not isinstance(X, np.ndarray):
        X = X if X.format == "csr" else X.tocsr()
        write(X.data, X.indptr, squared, norms, threads.team(len(X.data) + 12 * n))
    elif X.dtype == dtype:
        write(X, None, squared, norms, threads.team(n * (p / 2 + 4)))
    else:
        for top in range(0, n, height := 1 + (1 << 16) // (p or 1)):
            rows = slice(top, top + height)
            write(X[rows].astype(dtype), None, squared, norms[rows], (1, 1))
    return norms
