"""The Gaussian kernel, computed so that an offset in the data costs no digits."""

import numpy as np
from scipy.spatial.distance import cdist

from ..design.inputs import Matrix
from ..design.norms import row_norms
from ..linalg import Array, product

# The expansion |a|² + |b|² - 2 a·b puts an error of this many rounding units in the exponent.
LARGEST_EXPONENT = 2e3


def rbf_block(A: Matrix, B: Matrix, gamma: float) -> Array:
    """exp(-gamma |a - b|²) for each row a of A and b of B, which are float64."""
    both_dense = isinstance(A, np.ndarray) and isinstance(B, np.ndarray)
    near_A, near_B = A, B
    if both_dense:
        centre = A.mean(axis=0)
        near_A, near_B = A - centre, B - centre
    a, b = gamma * row_norms(near_A, squared=True), gamma * row_norms(near_B, squared=True)
    # Far from every row of A, a row of B has a kernel of zero however inexact its exponent.
    if not a.max() <= LARGEST_EXPONENT:
        exponents = -gamma * _squared_distances(A, B)
    elif both_dense:
        # The norms ride along as two more columns, so one product gives the whole exponent.
        left = np.column_stack([near_A * (2 * gamma), -a, np.ones(len(a))])
        exponents = product(np.column_stack([near_B, np.ones(len(b)), -b]), left.T).T
    else:
        exponents = _dense(A @ B.T) * (2 * gamma) - a[:, None] - b
    return np.exp(exponents, out=exponents)


def _dense(X: Matrix) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _squared_distances(A: Matrix, B: Matrix) -> Array:
    """By differences, a few columns at a time."""
    distances = np.zeros((A.shape[0], B.shape[0]))
    for first in range(0, A.shape[1], 1024):
        columns = slice(first, first + 1024)
        distances += cdist(_dense(A[:, columns]), _dense(B[:, columns]), "sqeuclidean")
    return distances
