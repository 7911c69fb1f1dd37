"""Ridge regression and ridge classification as estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from ..design import Samples
from ..design.inputs import FLOAT32, Matrix, as_columns, as_targets, as_weights, check_flag
from ..linalg import Array
from ..ridge.dispatch import Options
from ..ridge.model import fit_ridge
from ..ridge.penalty import Penalty
from .linear import LinearModel
from .signed import SignedClassifier, signed_targets


class _RidgeModel(LinearModel):
    alpha: ArrayLike
    fit_intercept: bool
    max_iter: int | None
    tol: float
    solver: str
    positive: bool
    random_state: Any
    verbose: int
    standardize: bool
    penalty_factor: ArrayLike | None

    def _fit(
        self, given: Any, X: Matrix, y: Array, weights: Array | None, start: Array | None = None
    ) -> None:
        check_flag(self.fit_intercept, "fit_intercept")
        options = Options(
            self.solver,
            self.positive,
            self.tol,
            self.max_iter,
            self.random_state,
            self.verbose,
            Penalty.checked(self.standardize, self.penalty_factor, X.shape[1]),
        )
        solution = fit_ridge(
            Samples(X, as_columns(y), weights), self.alpha, self.fit_intercept, options, start
        )
        self._record_columns(given, X)
        self._publish_solution(solution, y.ndim, self.fit_intercept)
        self.n_iter_ = solution.n_iter
        if self.n_iter_ is None and self.solver == "auto":
            # The data picks the solver, so the count is there whichever it is.
            self.n_iter_ = np.ones(solution.coef.shape[1], np.int32)
        self.solver_ = solution.solver


class Ridge(MultiOutputMixin, RegressorMixin, _RidgeModel):
    """Least squares with a penalty on the squared size of the coefficients.

    Minimises ``sum(sample_weight * (y - X @ coef - intercept)**2) + alpha * sum(coef**2)``.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The penalty. Zero gives least squares, and the least-norm solution if there are several.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalised.
    copy_X : bool, default=True
        Has no effect: X is never changed.
    max_iter : int, optional
        The limit for iterative solvers. By default 1000 epochs for 'sag' and 'saga', and
        otherwise ten times the smaller dimension of X, at least 1000. An epoch is a step for
        each row, or 5000 steps if that is more.
    tol : float, default=1e-4
        Iterative solvers stop when their estimate of the relative error of the coefficients is
        below this, and warn if `max_iter` comes first.
    solver : str, default='auto'
        'cholesky', 'qr' and 'svd' are direct; 'sparse_cg', 'lsqr', 'sag' and 'saga' iterate.
        Each takes dense and sparse X. 'auto' takes the cheapest route that converges. 'lbfgs'
        means 'auto', and is accepted only with ``positive=True``.
    positive : bool, default=False
        Keep the coefficients at or above zero.
    random_state : int, Generator or RandomState, optional
        Seeds the order in which 'sag' and 'saga' visit rows. None is a fixed seed.
    warm_start : bool, default=False
        Start an iterative solver from the coefficients of the last fit.
    verbose : int, default=0
        Show a progress bar, with the error estimate, while iterating.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        Float32 if X is.
    intercept_ : float or ndarray of shape (n_targets,)
        Always float64.
    n_iter_ : ndarray of shape (n_targets,) or None
        None if a direct solver was named; ones if 'auto' chose one.
    solver_ : str
        The solver that gave the answer. 'cholesky' hands over to 'qr' if the problem is too
        ill-conditioned for it.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has string column names.

    Examples
    --------
    >>> from eigenridge import Ridge
    >>> Ridge(alpha=2.0).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(6)
    array([5.])
    """

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.standardize = standardize
        self.penalty_factor = penalty_factor

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of X, which is read in place and never changed."""
        check_flag(self.warm_start, "warm_start")
        matrix = self._read(X)
        targets = as_targets(y, matrix.shape[0])
        start = None
        if self.warm_start and hasattr(self, "coef_"):
            start = np.array(self.coef_, np.float64, ndmin=2).T
        self._fit(X, matrix, targets, as_weights(sample_weight, matrix.shape[0]), start)
        self._double_targets = targets.dtype != FLOAT32
        return self

    def predict(self, X: Any) -> Array:
        """Predicted targets, of shape (n_samples,) or (n_samples, n_targets)."""
        return self._scores(X)


class RidgeClassifier(SignedClassifier, _RidgeModel):
    """Classification by ridge regression on targets of -1 and 1, one for each class or label.

    Parameters
    ----------
    alpha, fit_intercept, copy_X, max_iter, tol, solver, positive, random_state, verbose
        As for :class:`Ridge`.
    class_weight : dict or 'balanced', optional
        Multiplies `sample_weight`. 'balanced' gives every class the same total weight.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_features,) or (n_classes, n_features)
    intercept_, n_iter_, solver_, n_features_in_, feature_names_in_
        As for :class:`Ridge`.

    Examples
    --------
    >>> from eigenridge import RidgeClassifier
    >>> RidgeClassifier().fit([[0], [1], [4], [5]], list("aabb")).predict([[0.5], [9]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        verbose: int = 0,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.verbose = verbose
        self.standardize = standardize
        self.penalty_factor = penalty_factor

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to class labels, or to a matrix of zeros and ones with a column per label."""
        matrix = self._read(X)
        signed = signed_targets(y, matrix.shape[0], self.class_weight, sample_weight)
        self._fit(X, matrix, signed.targets, signed.weights)
        self.classes_, self._multilabel = signed.classes, signed.multilabel
        return self
