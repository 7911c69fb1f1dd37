"""The ridge coefficients for a whole grid of alphas."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..design import Samples
from ..design.inputs import as_columns, as_matrix, as_targets, as_weights, column_names
from ..design.parameters import check_flag, check_number
from ..linalg import Array, require_memory
from ..ridge.penalty import Penalty
from .filters import Filters, as_grid
from .route import Route
from .routes import by_best_route, is_too_large, prepare
from .tridiagonal import path_by_tridiagonal

# Coefficients from a Gram or kernel matrix of this condition number are good to about 1e-11.
PATH_CONDITION = 1e5


@dataclass(frozen=True, eq=False)
class RidgePath:
    """What :func:`ridge_path` returns.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
    coefs : ndarray of shape (n_alphas, n_features) or (n_alphas, n_targets, n_features)
    intercepts : ndarray of shape (n_alphas,) or (n_alphas, n_targets)
    df : ndarray of shape (n_alphas,)
        The effective degrees of freedom: the trace of the hat matrix, less the intercept's one.
    feature_names : ndarray of shape (n_features,) or None
        Only if X has string column names.
    """

    alphas: Array
    coefs: Array
    intercepts: Array
    df: Array
    feature_names: Array | None = None


def ridge_path(
    X: Any,
    y: ArrayLike,
    alphas: ArrayLike | str = "auto",
    *,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: ArrayLike | None = None,
    tol: float = 1e-4,
) -> RidgePath:
    """Ridge regression for every alpha of a grid, from one factorisation.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    alphas : 'auto' or array-like of shape (n_alphas,), default='auto'
        Kept in the order given. 'auto' ascends from almost least squares to almost no model.
    sample_weight, fit_intercept, standardize, penalty_factor
        As for :class:`Ridge`.
    tol : float, default=1e-4
        The relative error of the coefficients, if X is sparse with over 3000 rows and columns.
        All alphas then share one Krylov space, and ``df`` is a random estimate whose standard
        deviation is at most ``sqrt(df / 3.5)``.

    Returns
    -------
    RidgePath

    Examples
    --------
    >>> from eigenridge import ridge_path
    >>> path = ridge_path([[0], [1], [2]], [1, 3, 5], alphas=[0, 2, 6])
    >>> print(path.coefs.ravel().round(6), path.df.round(6))
    [2.  1.  0.5] [1.   0.5  0.25]
    """
    check_flag(fit_intercept, "fit_intercept")
    check_number(tol, "tol")
    filters, matrix = as_grid(alphas), as_matrix(X)
    grid = None if filters is None else filters.alphas
    n, p = matrix.shape
    targets = as_targets(y, n)
    samples = Samples(matrix, as_columns(targets), as_weights(sample_weight, n))
    size = p * samples.y.shape[1] * (40 if grid is None else len(grid))
    require_memory(3 * size, f"A path of {size} coefficients", "Use fewer alphas or targets.")
    penalty = Penalty.checked(standardize, penalty_factor, p)
    prepared = prepare(samples, fit_intercept, penalty, grid, PATH_CONDITION)
    design, units = prepared.design, prepared.units

    def job(route: Route) -> tuple[Array, Array, Array]:
        used = route.grid() if grid is None else units.alphas(grid)
        return used, *route.path(Filters(used))

    tolerance = max(tol, 1e-14) if is_too_large(design) else None
    if (
        grid is not None
        and not tolerance
        and (found := path_by_tridiagonal(prepared, units.alphas(grid)))
    ):
        used, (coefs, df) = grid, found
    else:
        used, coefs, df = by_best_route(prepared, job, tol=tolerance)
    coefs = units.users_coef(coefs, design.dtype)
    intercepts = units.users_intercept(design, prepared.targets, coefs)
    coefs = np.ascontiguousarray(coefs.transpose(1, 2, 0))
    if targets.ndim == 1:
        coefs, intercepts = coefs[:, 0], intercepts[:, 0]
    grid = units.users_alphas(used) if grid is None else grid
    return RidgePath(grid, coefs, intercepts, df, column_names(X))
