"""The Gaussian kernel, computed so that an offset in the data costs no digits."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .. import _kernels
from .._kernels.factor import complete_gram
from ..design.affine import affine_map
from ..design.compressed import Compressed
from ..design.inputs import FLOAT64, Matrix, compressed_rows, largest_entry
from ..design.norms import row_norms
from ..design.operand import Operand
from ..design.products import products, row_squares
from ..linalg import Array

# The expansion |a|² + |b|² - 2 a·b may put an error of this many rounding units in an entry.
LARGEST_ERROR = 2e3


class GaussianKernel:
    """exp(-gamma |a - b|²) for rows a of A and b of B, a block at a time."""

    def __init__(self, A: Matrix, B: Matrix, gamma: float) -> None:
        self._A, self._B, self._gamma = A, B, gamma
        self._rows = None if isinstance(A, np.ndarray) else compressed_rows(A)
        self._centre = None
        if isinstance(A, np.ndarray) and isinstance(B, np.ndarray):
            with np.errstate(invalid="ignore"):
                self._centre = B[:: len(B) // 32 + 1].mean(axis=0, dtype=np.float64)
        self._transposes: dict[int, Any] = {}
        self._a = self._exponents(A)
        self._b = self._a if A is B else self._exponents(B)

    def __call__(self, rows: slice, columns: slice) -> Array:
        block, a, b = self._products(rows, columns), self._a[rows], self._b[columns]
        if (largest := float(a.max()) + float(b.max())) <= LARGEST_ERROR:
            _kernels.exponentials.gaussian(block, 2 * self._gamma, a, b)
            return block
        # Rows far from the centre matter only where they are near each other.
        margin = float(np.log(largest / LARGEST_ERROR))
        doubtful = _kernels.exponentials.to_exponents(block, 2 * self._gamma, a, b, margin)
        if self._A is self._B and rows == columns:
            np.fill_diagonal(block, 0)
            np.fill_diagonal(doubtful, False)
        if doubtful.any():
            with np.errstate(over="ignore", invalid="ignore"):
                self._by_differences(self._A[rows], self._B[columns], doubtful, block)
        _kernels.exponentials.gaussian(block, 1, np.zeros(len(a)), np.zeros(len(b)))
        return block

    def _exponents(self, X: Matrix) -> Array:
        """ValueError if X is not finite."""
        if isinstance(X, np.ndarray):
            squares = row_squares(Operand(X, self._centre))
        else:
            squares = Compressed(X, reused=False).row_sums(None)[1]
        if not np.isfinite(squares).all():
            largest_entry(X, "X")
        return self._gamma * squares

    def _products(self, rows: slice, columns: slice) -> Array:
        A, B = self._A, self._B
        if self._rows is not None and not isinstance(B, np.ndarray):
            block = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
            self._rows.add_product(rows.start, rows.stop, self._transposed(columns), block)
            return block
        A, B, same = A[rows], B[columns], A is B and rows == columns
        if self._rows is not None:
            return affine_map(A, B.T, FLOAT64)
        if self._centre is None:
            return np.ascontiguousarray(affine_map(B, A.T, FLOAT64).T)
        left, right = (Operand(X, self._centre).T for X in (B, A))
        found = products(left, None if same else right, gram=same)
        if found.gram is not None:
            complete_gram(found.gram, None, None, None)
        return found.gram if found.cross is None else found.cross  # type: ignore[return-value]

    def _transposed(self, rows: slice) -> Any:
        """Some sparse rows of B, by columns."""
        if rows.start not in self._transposes:
            B = self._B
            part = (B if rows.stop - rows.start == B.shape[0] else B[rows]).tocsc()
            arrays = (
                part.data.astype(np.float64),
                part.indices.astype("i8"),
                part.indptr.astype("i8"),
            )
            self._transposes[rows.start] = _kernels.sparse.Rows(*arrays, *part.shape[::-1])
        return self._transposes[rows.start]

    def _by_differences(self, A: Matrix, B: Matrix, wanted: Array, exponents: Array) -> None:
        rows, columns = np.divmod(np.flatnonzero(wanted), wanted.shape[1])
        few = len(rows) <= 4 * max(wanted.shape)
        distances = np.zeros(len(rows) if few else wanted.shape)
        for first in range(0, A.shape[1], 256):
            left, right = (_dense(X[:, first : first + 256]) for X in (A, B))
            if few:
                gaps = np.subtract(left[rows], right[columns], dtype=np.float64)
                distances += row_norms(gaps, squared=True)
            else:
                distances += cdist(left.astype(np.float64), right.astype(np.float64), "sqeuclidean")
        exponents[wanted] = -self._gamma * (distances if few else distances[wanted])


def _dense(X: Matrix) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()
