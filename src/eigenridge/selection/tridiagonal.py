"""A path from the tridiagonal form of the Gram or kernel matrix, without its eigenvectors."""

import numpy as np

from .. import _kernels
from .._kernels import threads
from ..linalg import Array, eigen_cycles
from ..ridge.cholesky import centring_row, nonsingular_kernel
from .filters import Filters
from .route import degrees_of_freedom
from .routes import Prepared


def path_by_tridiagonal(prepared: Prepared, alphas: Array) -> tuple[Array, Array] | None:
    """As `Route.path`; None unless that is quick and well-conditioned."""
    design, targets, setting = prepared.design, prepared.targets, prepared.setting
    (n, p), k, order = design.shape, targets.shape[1], min(design.shape)
    few = 2 * len(alphas) * k < order and setting.penalty.free is None
    # If the check fails, another route forms the matrix again.
    if not (few and 100 < order <= 3000 and design.tall().gram_cost() < eigen_cycles(order, order)):
        return None
    scale = None
    if not setting.penalty.plain:
        design = design.scaled(scale := setting.penalty.scale(design.units()))
    if design.squares.max() > setting.most_condition * (alphas.min() + np.median(design.squares)):
        return None
    if n > p:
        moments = design.moments(targets)
        matrix, right_sides, lifted = moments.gram, moments.cross, 0.0
    else:
        matrix, right_sides = nonsingular_kernel(design), targets.rows()
        lifted = float(np.square(centring_row(design)).sum())
    team = threads.team(eigen_cycles(order, 1) / 2)
    if not (found := _kernels.eigen.solve_shifted(matrix, right_sides.T.copy(), alphas, team)):
        return None
    values, solutions = np.maximum(found[0], 0), found[1].reshape(-1, order).T
    if not values[-1] < setting.most_condition * (values[0] + alphas.min()):
        return None
    coefs = solutions if n > p else design.rmatmat(solutions)
    coefs = coefs if scale is None else coefs * scale[:, None]
    freedom = degrees_of_freedom(values, filters := Filters(alphas))
    return coefs.reshape(p, -1, k), freedom - degrees_of_freedom(np.array([lifted]), filters)
