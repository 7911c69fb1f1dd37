"""Models of a few alphas from a Cholesky factor each, which costs less than the eigenvectors."""

import numpy as np

from .._kernels.factor import restore_upper
from ..linalg import Array, cholesky, eigen_cycles
from .filters import Filters
from .route import SCORE_CONDITION


def factoring_pays(order: int, filters: Filters, n_targets: int, graded: bool = False) -> bool:
    """`graded` data, whose columns have very different units, would need an SVD instead."""
    each = order**2 * (order / 44 + 12 + n_targets / 2) + 2e5
    spectrum = eigen_cycles(order, order) * (5 if graded else 1)
    return filters.counts is None and len(filters) * each < spectrum


def solve_each(matrix: Array, right_sides: Array, alphas: Array) -> tuple[Array, float] | None:
    """Solutions of shape (order, alphas, targets), and the worst condition; None if that is bad.

    The matrix is symmetric and overwritten.
    """
    diagonal = matrix.diagonal().copy()
    solutions, worst = np.empty((len(matrix), len(alphas), right_sides.shape[1])), 0.0
    for position in np.argsort(alphas):
        if worst:
            restore_upper(matrix, diagonal)
        factor = cholesky(matrix, alphas[position], overwrite=True)
        if not factor.condition <= SCORE_CONDITION:
            return None
        solutions[:, position], worst = factor.solve(right_sides), max(worst, factor.condition)
    return solutions, worst


def solve_each_dual(
    kernel: Array, roots: Array, y: Array, centred: bool, alphas: Array
) -> tuple[Array, Array, float] | None:
    """Dual coefficients, levels and the condition, for rows whose weights have these roots.

    The kernel is overwritten. The level is what makes the coefficients add up to zero.
    """
    kernel *= roots
    kernel *= roots[:, None]
    if (found := solve_each(kernel, np.column_stack([y * roots[:, None], roots]), alphas)) is None:
        return None
    duals, sums = found[0] * roots[:, None, None], np.einsum("i,ijk", roots, found[0])
    levels = centred * sums[:, :-1] / sums[:, -1:]
    return duals[:, :, :-1] - duals[:, :, -1:] * levels, levels, found[1]
