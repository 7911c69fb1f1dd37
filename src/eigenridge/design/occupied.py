"""Sparse data without its empty columns, of which hashed features have a great many."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from ..linalg import Array
from .inputs import Matrix, as_matrix, compressed_rows


class Occupied(NamedTuple):
    X: Matrix  # shares its values with the whole matrix
    used: Array  # whether each column of the whole is in X

    def widened(self, coef: Array) -> Array:
        """Coefficients, a row for each column of X, with zeros for the other columns."""
        whole = np.zeros((len(self.used), coef.shape[1]), coef.dtype, order="F")
        whole[np.flatnonzero(self.used)] = coef
        return whole


def occupied_columns(X: Matrix) -> Occupied | None:
    """None unless dropping the empty columns is worth a copy of the indices."""
    if not issparse(X) or not 0 < X.nnz < 4 * X.shape[1] or X.shape[1] < 5000:
        return None
    (n, p), indices, starts = X.shape, X.indices[: X.nnz], X.indptr
    if X.format == "csr":
        if not (found := compressed_rows(X).without_empty_columns(p // 2)):
            return None
        used, indices = found
    else:
        used = starts[1:] > starts[:-1]
        if np.count_nonzero(used) > p // 2:
            return None
        starts = starts[np.append(np.flatnonzero(used), p)]
    shape = n, int(np.count_nonzero(used))
    return Occupied(as_matrix(type(X)((X.data[: X.nnz], indices, starts), shape)), used)
