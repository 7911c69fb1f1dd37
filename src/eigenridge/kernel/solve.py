"""Solving (K + alpha I) dual = y in one n x n array.

The array's upper triangle holds K. Its lower triangle has room for a float32 Cholesky factor,
which takes half the time of a float64 one and, with refinement against K, loses nothing.
"""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg.blas import dsyr2

from .._kernels.factor import complete_gram, factor_below, solve_below
from ..design import DenseDesign
from ..linalg import (
    EPS,
    Array,
    blas_for,
    cholesky,
    column_norms,
    largest_eigenpairs,
    product,
    require_memory,
    symmetric_product,
)
from ..warn import warn_user
from .blocks import KernelMatrix

# With more distinct alphas than this, one eigendecomposition beats a factorisation for each.
MOST_FACTORISATIONS = 24


def fit_kernel_ridge(
    kernel: KernelMatrix, y: Array, alphas: Array, weights: Array | None, fit_intercept: bool
) -> tuple[Array, Array]:
    """The dual coefficients, one column per target, and the intercepts."""
    n = kernel.shape[0]
    remedy = "Fit a sample of the rows, or Ridge on approximate features such as Nystroem's."
    require_memory(n * n, f"The kernel matrix of {n} rows", remedy)
    targets = DenseDesign(y, weights, centre=fit_intercept, name="y", in_range=True)
    root = np.ones(n) if weights is None else np.sqrt(weights)
    unit = (root / np.sqrt(targets.total_weight))[:, None]
    right_sides, matrix, pull = targets.rows(), np.empty((n, n)), np.zeros((n, 1))

    def build() -> Array:
        """The weighted kernel, centred in feature space if there is an intercept."""
        kernel.fill_upper(matrix, targets.root_weights)
        if fit_intercept:
            pull[:] = symmetric_product(matrix.T, unit)
            half = pull - unit * (np.sum(pull * unit) / 2)
            dsyr2(-1, half[:, 0], unit[:, 0], a=matrix.T, lower=1, overwrite_a=1)
        return matrix

    dual, left = right_sides, np.ones(len(alphas), bool)
    distinct = sorted(set(alphas.tolist()))
    for alpha in distinct if len(distinct) <= MOST_FACTORISATIONS else ():
        chosen: Any = alphas == alpha if len(distinct) > 1 else slice(None)
        if (solved := _by_cholesky(build(), alpha, right_sides[:, chosen])) is not None:
            dual[:, chosen], left[chosen] = solved, False
    if left.any():
        require_memory(4 * n * n, f"The eigenvectors of the kernel matrix of {n} rows", remedy)
        dual[:, left] = _by_eigenvectors(build(), alphas[left], right_sides[:, left], pull)
    intercept = np.zeros(len(alphas))
    if fit_intercept:
        dual -= unit * np.sum(unit * dual, axis=0)
        intercept = targets.mean.high - np.sum(pull * dual, axis=0) / np.sqrt(targets.total_weight)
    return dual if weights is None else dual * root[:, None], intercept


def _by_cholesky(matrix: Array, alpha: float, y: Array) -> Array | None:
    """None if matrix + alpha I is not safely positive definite. Overwrites the matrix."""
    n = len(matrix)
    if not (matrix.diagonal() + alpha > 0).all():
        return None
    # Then the factor's errors are small beside alpha, so they cannot hide a direction.
    if n > 1200 + 50 * y.shape[1] and matrix.trace() < 1e7 * alpha:
        solved = _by_float32_factor(matrix, alpha, y)
        if solved is not None:
            return solved
    factor = cholesky(matrix, alpha, overwrite=True)
    return factor.solve(y) if factor.condition < 1e14 else None


def _by_float32_factor(matrix: Array, alpha: float, y: Array) -> Array | None:
    """None if refinement does not reach float64 accuracy. The upper triangle is left as it was."""
    diagonal = matrix.diagonal().copy()
    scale = 1 / np.sqrt(diagonal + alpha)
    with blas_for(len(matrix) ** 3 / 3):
        factored = factor_below(matrix, scale)
    corner = matrix[0, 0]  # the one entry that K and the factor both need
    dual, residual, previous = np.zeros(y.shape), y, np.inf
    for _ in range(30 if factored else 0):
        scaled = residual * scale[:, None]
        sizes = np.maximum(np.abs(scaled).max(axis=0), 1e-300)
        change = np.asfortranarray(scaled / sizes, np.float32)
        matrix[0, 0] = corner
        solve_below(matrix, change)
        matrix[0, 0] = diagonal[0]
        change = change * sizes * scale[:, None]
        dual += change
        size = (np.abs(change).max(axis=0) / np.maximum(np.abs(dual).max(axis=0), 1e-300)).max()
        rate = size / previous if previous < np.inf else 1
        if size * rate < 1e-14 or (previous < np.inf and rate > 0.2):
            return dual if size * min(rate, 1) < 1e-14 + EPS * diagonal.sum() / alpha else None
        residual, previous = y - symmetric_product(matrix.T, dual) - alpha * dual, size
    matrix[0, 0] = diagonal[0]
    return None


def eigenvalue_noise(order: int, largest: float) -> float:
    return 8 * EPS * float(np.sqrt(order)) * largest


def warn_if_lost(values: Array, alphas: Array, noise: float) -> None:
    if ((alphas > 0) & (alphas < noise)).any() and (abs(values[:, None] + alphas) <= noise).any():
        warn_user(
            f"alpha is below the kernel matrix's rounding errors ({noise:.1e}), so its smallest "
            "directions are left out. Raise alpha, or standardise X.",
            linalg.LinAlgWarning,
        )


def _by_eigenvectors(matrix: Array, alphas: Array, y: Array, pull: Array) -> Array:
    """The least-squares solution of least norm, for any symmetric matrix.

    Centring took `pull` out of the matrix, but not the rounding errors of its size.
    """
    complete_gram(matrix, None, None, None)
    values, vectors = largest_eigenpairs(matrix, len(matrix))
    shifted = values[:, None] + alphas
    noise = eigenvalue_noise(len(values), np.abs(values).max() + column_norms(pull)[0])
    warn_if_lost(values, alphas, noise)
    inverse = np.divide(1, shifted, out=np.zeros(shifted.shape), where=np.abs(shifted) > noise)
    return product(vectors, inverse * product(vectors.T, y))
