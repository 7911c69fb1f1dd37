"""A path from the tridiagonal form of the Gram or kernel matrix, without its eigenvectors."""

import numpy as np

from .._kernels.factor import add_square
from ..linalg import Array, eigen_cycles, solve_shifted
from ..ridge.cholesky import centring_row
from .filters import Filters
from .route import degrees_of_freedom
from .routes import LARGEST_SPARSE_ORDER, Prepared


def path_by_tridiagonal(prepared: Prepared, alphas: Array) -> tuple[Array, Array] | None:
    """As `Route.path`; None unless that is quick and well-conditioned."""
    design, targets, setting = prepared.design, prepared.targets, prepared.setting
    (n, p), k, order = design.shape, targets.shape[1], min(design.shape)
    few = 2 * len(alphas) * k < order and setting.penalty.free is None
    moments = prepared.moments if setting.penalty.plain else None
    # If the check fails, another route may form the matrix again.
    cheap = moments or design.tall().gram_cost() < eigen_cycles(order, order)
    if not (few and cheap and 100 < order <= LARGEST_SPARSE_ORDER):
        return None
    scale = None
    if not setting.penalty.plain:
        design = design.scaled(scale := setting.penalty.scale(design.units()))
    if design.squares.max() > setting.most_condition * (alphas.min() + np.median(design.squares)):
        return None
    if n > p:
        moments = moments or design.moments(targets)
        matrix, right_sides, lifted = moments.gram, moments.cross, 0.0
    else:
        matrix, right_sides, null = design.kernel(), targets.rows(), centring_row(design)
        add_square(matrix, null)
        lifted = float(np.square(null).sum())
    if not (found := solve_shifted(matrix, right_sides, alphas)):
        return None
    values, solutions = np.maximum(found[0], 0), found[1]
    if not values[-1] < setting.most_condition * (values[0] + alphas.min()):
        return None
    coefs = solutions if n > p else design.rmatmat(solutions)
    coefs = coefs if scale is None else coefs * scale[:, None]
    freedom = degrees_of_freedom(values, filters := Filters(alphas))
    return coefs.reshape(p, -1, k), freedom - degrees_of_freedom(np.array([lifted]), filters)
