"""The function form of ridge regression."""

from typing import Any

from numpy.typing import ArrayLike

from .. import progress
from ..design import Samples
from ..design.inputs import as_columns, as_matrix, as_targets, as_weights
from .dispatch import Options
from .model import fit_ridge


def ridge_regression(
    X: Any,
    y: ArrayLike,
    alpha: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    solver: str = "auto",
    max_iter: int | None = None,
    tol: float = 1e-4,
    verbose: int = 0,
    positive: bool = False,
    random_state: Any = None,
    return_n_iter: bool = False,
    return_intercept: bool = False,
    check_input: bool = True,
) -> Any:
    """Minimise ``sum(sample_weight * (y - X @ coef - intercept)**2) + alpha * sum(coef**2)``.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Read in place and never changed.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    alpha : float or array-like of shape (n_targets,)
        The penalty. Zero gives least squares, and the least-norm solution if there are several.
    sample_weight : float or array-like of shape (n_samples,), optional
        A weight of 2 counts a row twice; a weight of 0 drops it.
    solver, max_iter, tol, verbose, positive, random_state
        As for :class:`Ridge`.
    return_n_iter : bool, default=False
        Also return the iterations per target, or None from a direct solver.
    return_intercept : bool, default=False
        Fit an unpenalised intercept, and return it last.
    check_input : bool, default=True
        Has no effect: the checks are part of the first pass over X.

    Returns
    -------
    coef : ndarray of shape (n_features,) or (n_targets, n_features)
        Followed by ``n_iter`` and ``intercept`` if they are asked for.

    Examples
    --------
    >>> from eigenridge import ridge_regression
    >>> coef, intercept = ridge_regression([[0], [1], [2]], [1, 3, 5], 2.0, return_intercept=True)
    >>> print(coef.round(6), intercept.round(6))
    [1.] 2.0
    """
    options = Options(solver, positive, tol, max_iter, random_state, verbose)
    X = as_matrix(X)
    targets = as_targets(y, X.shape[0])
    weights = as_weights(sample_weight, X.shape[0])
    with progress.shown(verbose):
        solution = fit_ridge(
            Samples(X, as_columns(targets), weights), alpha, return_intercept, options
        )
    coef, intercept = solution.published(targets.ndim)
    extras = [solution.n_iter] * return_n_iter + [intercept] * return_intercept
    return (coef, *extras) if extras else coef
