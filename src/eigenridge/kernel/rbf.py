"""The Gaussian kernel, computed so that an offset in the data costs no digits."""

import numpy as np
from scipy.spatial.distance import cdist

from .._kernels.factor import complete_gram
from ..design import passes
from ..design.affine import affine_map
from ..design.inputs import FLOAT64, Matrix
from ..design.norms import row_norms
from ..linalg import EPS, Array

# The expansion |a|² + |b|² - 2 a·b may put an error of this many rounding units in an entry.
LARGEST_ERROR = 2e3


class GaussianKernel:
    """exp(-gamma |a - b|²) for rows a of A and b of B, a block at a time."""

    def __init__(self, A: Matrix, B: Matrix, gamma: float) -> None:
        self._A, self._B, self._gamma = A, B, gamma
        self._centre = None
        if isinstance(A, np.ndarray) and isinstance(B, np.ndarray):
            self._centre = B[:: len(B) // 32 + 1].mean(axis=0, dtype=np.float64)
        self._a = self._exponents(A)
        self._b = self._a if A is B else self._exponents(B)

    def __call__(self, rows: slice, columns: slice) -> Array:
        A, B, a, b = self._A[rows], self._B[columns], self._a[rows, None], self._b[columns]
        exponents = self._products(A, B, same=self._A is self._B and rows == columns)
        with np.errstate(over="ignore", invalid="ignore"):
            exponents *= 2 * self._gamma
            exponents -= a
            exponents -= b
            if not a.max() + b.max() <= LARGEST_ERROR:
                # Rows far from the centre matter only where they are near each other.
                sizes = a + b
                sure = (
                    exponents + 64 * EPS * sizes + np.log((a.max() + b.max()) / LARGEST_ERROR) < 0
                )
                self._by_differences(A, B, ~sure, exponents)
        return np.exp(exponents, out=exponents)

    def _exponents(self, X: Matrix) -> Array:
        if self._centre is None:
            return self._gamma * row_norms(X.astype(np.float64, copy=False), squared=True)
        operand, height = passes.Operand(X, self._centre), (1 << 16) // X.shape[1] + 1
        panels = (operand.rows(slice(top, top + height)) for top in range(0, len(X), height))
        norms = [row_norms(passes.materialise(P, np.empty(P.shape)), squared=True) for P in panels]
        return self._gamma * np.concatenate(norms)

    def _products(self, A: Matrix, B: Matrix, same: bool) -> Array:
        if self._centre is None and not isinstance(A, np.ndarray) and A.shape[1] <= 4096:
            return affine_map(A, _dense(B.T), FLOAT64)  # SciPy's product holds the GIL.
        if self._centre is None:
            return _dense(A.astype(np.float64, copy=False) @ B.T.astype(np.float64, copy=False))
        left, right = (passes.Operand(X, self._centre).T for X in (B, A))
        found = passes.products(left, None if same else right, gram=same)
        if found.gram is not None:
            complete_gram(found.gram, None, None, None)
        return found.gram if found.cross is None else found.cross  # type: ignore[return-value]

    def _by_differences(self, A: Matrix, B: Matrix, wanted: Array, exponents: Array) -> None:
        rows, columns = np.nonzero(wanted)
        few = len(rows) <= 4 * max(wanted.shape)
        distances = np.zeros(len(rows) if few else wanted.shape)
        for first in range(0, A.shape[1] if len(rows) else 0, 256):
            left, right = (_dense(X[:, first : first + 256]).astype(np.float64) for X in (A, B))
            if few:
                distances += row_norms(left[rows] - right[columns], squared=True)
            else:
                distances += cdist(left, right, "sqeuclidean")
        exponents[wanted] = -self._gamma * (distances if few else distances[wanted])


def _dense(X: Matrix) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()
