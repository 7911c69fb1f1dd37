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
    n, dtype = X.shape[0], result_dtype(X)
    if 0 in X.shape:
        return np.zeros(n, dtype)
    norms = np.empty(n, dtype)
    if isinstance(X, np.ndarray):

        def work(rows: tuple[int, int]) -> None:
            part = slice(*rows)
            _kernels.norms.dense_row_norms(X[part].astype(dtype, copy=False), squared, norms[part])

    else:
        X = X.tocsr()
        starts = X.indptr

        def work(rows: tuple[int, int]) -> None:
            _kernels.norms.sparse_row_norms(
                X.data, starts[rows[0] : rows[1] + 1], squared, norms[slice(*rows)]
            )

    threads.run(work, threads.split(n, X.size + 10 * n))
    return norms
