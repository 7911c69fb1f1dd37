"""Right answers in float64, by NumPy and SciPy alone."""

from functools import lru_cache

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg, eigsh
from workloads.common import dense_ridge


def centred_operator(data, centre=True):
    """Z as an array, or as an operator if X is sparse and large."""
    X = data.clean
    weights = np.ones(X.shape[0]) if data.weights is None else data.weights
    roots, shares = np.sqrt(weights), centre * weights / weights.sum()
    if not sparse.issparse(X) or np.prod(X.shape) * min(X.shape) < 2e9:
        X = X.toarray() if sparse.issparse(X) else X
        X = X - shares @ X
        return (X - shares @ X) * roots[:, None], roots, shares
    mean = shares @ X
    return (
        LinearOperator(
            X.shape,
            lambda v: roots * (X @ v.ravel() - mean @ v.ravel()),
            lambda u: X.T @ (roots * u.ravel()) - mean * (roots @ u.ravel()),
            dtype=float,
        ),
        roots,
        shares,
    )


@lru_cache(2)
def ridge(data, alpha, centre=True):
    """The coefficients of the first target, or of the first class's signs."""
    Z, roots, shares = centred_operator(data, centre)
    y = data.y.reshape(len(data.y), -1)[:, 0].astype(np.float64)
    if "Classifier" in data.case.subject:
        y = np.where(data.labels == (data.case.targets == 2), 1.0, -1.0)
    y = roots * (y - shares @ y)
    if isinstance(Z, np.ndarray):
        return dense_ridge(Z, y, alpha, centre=False)
    p, diagonal = Z.shape[1], data.clean.power(2).T @ roots**2 + alpha
    normal = LinearOperator((p, p), lambda w: Z.T @ (Z @ w) + alpha * w, dtype=float)
    return cg(normal, Z.T @ y, rtol=1e-12, M=sparse.diags(1 / diagonal))[0]


@lru_cache(1)
def singular_values(data, count, centre):
    Z = centred_operator(data, centre)[0]
    Z = Z if Z.shape[0] >= Z.shape[1] else Z.T
    if not isinstance(Z, np.ndarray):
        return np.sqrt(np.sort(eigsh(Z.T @ Z, count, return_eigenvectors=False))[::-1])
    values = np.sqrt(np.abs(linalg.eigvalsh(Z.T @ Z)[::-1][:count]))
    return values if values[-1] > values[0] / 300 else linalg.svdvals(Z)[:count]
