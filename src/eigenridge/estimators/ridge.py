"""Ridge regression and ridge classification as estimators."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import progress
from ..design import Samples, Summary
from ..design.chunks import aligned, map_rows
from ..design.inputs import FLOAT32
from ..design.parameters import as_alphas, check_flag
from ..design.sources import read_samples, samples_of
from ..design.summary import require_room
from ..linalg import Array
from ..ridge.dispatch import Options
from ..ridge.model import fit_ridge
from ..ridge.penalty import Penalty
from ..ridge.problem import Solution
from ..selection.inference import Covariance, Inference, infer
from ..selection.report import RidgeSummary, ridge_summary
from .classes import stream_classes
from .kinds import Regressor
from .linear import LinearModel
from .signed import SignedClassifier, signed_targets
from .streaming import Streaming, unless_fitted_at_once


class _RidgeModel(Streaming, LinearModel):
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
    _RESULTS: ClassVar[tuple[str, ...]] = ("coef_", "intercept_", "n_iter_", "solver_")

    def _options(self, n_features: int) -> Options:
        check_flag(self.fit_intercept, "fit_intercept")
        penalty = Penalty.checked(self.standardize, self.penalty_factor, n_features)
        return Options(
            self.solver, self.positive, self.tol, self.max_iter, self.random_state, self.verbose,
            penalty,
        )  # fmt: skip

    def _absorb(self, given: Any, batch: Samples) -> bool:
        self._options(batch.X.shape[1])
        as_alphas(self.alpha, batch.y.shape[1])
        return super()._absorb(given, batch)

    def _publish(self, solution: Solution, y_ndim: int) -> None:
        self._publish_solution(solution, y_ndim, self.fit_intercept)
        self.n_iter_ = solution.n_iter
        if self.n_iter_ is None and self.solver == "auto":
            # The data picks the solver, so the count is there whichever it is.
            self.n_iter_ = np.ones(solution.coef.shape[1], np.int32)
        self.solver_ = solution.solver


class Ridge(Regressor, _RidgeModel):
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
        Show a progress bar on long passes, and with the error estimate while iterating.
    standardize : bool, default=False
        Penalise each coefficient as if its column had unit variance, as after `StandardScaler`.
        X is not copied, and `coef_` stays in the original units.
    penalty_factor : array-like of shape (n_features,), optional
        Multiplies each feature's penalty; 0 leaves it unpenalised. The factors are not rescaled.
    store_covariance : bool, default=False
        Keep a factor of the covariance of the coefficients, for ``predict(X, return_std=True)``.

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
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X has string column names.

    Examples
    --------
    >>> from eigenridge import Ridge
    >>> Ridge(alpha=2.0).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(6)
    array([5.])
    """

    _RESULTS = (*_RidgeModel._RESULTS, "_covariance")
    _covariance: Covariance | None
    _y_ndim: int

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
        store_covariance: bool = False,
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
        self.store_covariance = store_covariance

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of X, which is read in place and never changed."""
        check_flag(self.warm_start, "warm_start")
        X, y, sample_weight = aligned(X, y, sample_weight)
        matrix = self._read(X)
        samples, y_ndim = read_samples(matrix, y, sample_weight)
        start = None
        if self.warm_start and hasattr(self, "coef_"):
            start = np.array(self.coef_, np.float64, ndmin=2).T
        with progress.shown(self.verbose):
            solution, covariance = self._solved(samples, matrix.shape[1], start)
        self._record_columns(X, matrix)
        self._publish(solution, y_ndim)
        self._covariance, self._double_targets = covariance, samples.y.dtype != FLOAT32
        return self

    @unless_fitted_at_once
    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch of any size. The result is that of `fit` on all the batches."""
        X, y, sample_weight = aligned(X, y, sample_weight)
        batch, y_ndim = read_samples(self._read_batch(X), y, sample_weight, batch=True)
        double = batch.y.dtype != FLOAT32 or (self._stream is not None and self._double_targets)
        if self._absorb(X, batch):
            self._y_ndim, self._double_targets = y_ndim, double
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predicted targets, of shape (n_samples,) or (n_samples, n_targets).

        With `return_std`, also the standard deviation of a new target about each prediction: the
        noise and the error of the fit together. That needs ``store_covariance=True``.
        """
        predictions = self._scores(X)
        if not return_std:
            return predictions
        if self._covariance is None:
            raise ValueError("return_std needs a model that was fitted with store_covariance=True.")
        deviations = map_rows(self._covariance.predictive_deviations, self._read_new(X))
        deviations = deviations.astype(predictions.dtype, copy=False)
        return predictions, deviations[:, 0] if predictions.ndim == 1 else deviations

    def summary(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, level: float = 0.95
    ) -> RidgeSummary:
        """Standard errors, intervals at `level` and measures of fit, given the training data.

        Above ``alpha=0`` these tell how the shrunken coefficients vary with the noise. They leave
        out the bias, so the intervals do not cover the true coefficients at their level.
        """
        if not (isinstance(level, float) and 0 < level < 1):
            raise ValueError(f"level is {level!r}; use a probability between 0 and 1.")
        X, y, sample_weight = aligned(X, y, sample_weight)
        samples, _ = read_samples(self._read_new(X, sized=True), y, sample_weight)
        coef = np.array(self._dense_coef(), np.float64, ndmin=2).T
        if samples.y.shape[1] != coef.shape[1]:
            raise ValueError(
                f"y has {samples.y.shape[1]} targets, but the model has {coef.shape[1]}; "
                "pass the data that it was fitted on."
            )
        inference = self._infer(samples, coef, self._options(len(coef)))
        intercept = np.broadcast_to(self.intercept_, coef.shape[1])
        return ridge_summary(inference, self._names(), coef, intercept, level)

    def _options(self, n_features: int) -> Options:
        check_flag(self.store_covariance, "store_covariance")
        return super()._options(n_features)

    def _solved(
        self, rows: Samples | Summary, n_features: int, start: Array | None = None
    ) -> tuple[Solution, Covariance | None]:
        options = self._options(n_features)
        if self.store_covariance and isinstance(rows, Samples):
            require_room(*rows.X.shape)
        solution = fit_ridge(rows, self.alpha, self.fit_intercept, options, start)
        if not self.store_covariance:
            return solution, None
        return solution, self._infer(rows, solution.coef, options).covariance

    def _solve(self, rows: Summary) -> None:
        solution, self._covariance = self._solved(rows, rows.n_features)
        self._publish(solution, self._y_ndim)

    def _infer(self, rows: Samples | Summary, coef: Array, options: Options) -> Inference:
        if options.positive:
            raise ValueError(
                "positive is True, and standard errors do not hold for constrained coefficients. "
                "Use a bootstrap, or set positive=False."
            )
        alphas = as_alphas(self.alpha, coef.shape[1])
        return infer(rows, coef.astype(np.float64), alphas, self.fit_intercept, options.penalty)

    def _upgrade(self, state: dict[str, Any], version: int) -> None:
        if version < 2 and "coef_" in state:
            state["_covariance"] = None


class RidgeClassifier(SignedClassifier, _RidgeModel):
    """Classification by ridge regression on targets of -1 and 1, one for each class or label.

    Parameters
    ----------
    alpha, fit_intercept, copy_X, max_iter, tol, solver, positive, random_state, verbose
        As for :class:`Ridge`.
    standardize, penalty_factor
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
        X, y, sample_weight = aligned(X, y, sample_weight)
        matrix = self._read(X)
        signed = signed_targets(y, matrix.shape[0], self.class_weight, sample_weight)
        samples = samples_of(matrix, signed.targets, signed.weights)
        with progress.shown(self.verbose):
            solution = fit_ridge(
                samples, self.alpha, self.fit_intercept, self._options(matrix.shape[1])
            )
        self._record_columns(X, matrix)
        self._publish(solution, y_ndim=2)
        self.classes_, self._multilabel = signed.classes, signed.multilabel
        return self

    @unless_fitted_at_once
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of any size. The first call needs `classes`, unless y has several labels."""
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"class_weight is {self.class_weight!r}, but no batch tells the totals of the "
                "classes. Pass a dict, as from sklearn.utils.compute_class_weight."
            )
        X, y, sample_weight = aligned(X, y, sample_weight)
        matrix, before = self._read_batch(X), vars(self).get("_stream_classes")
        known = partial(stream_classes, classes, before)
        signed = signed_targets(y, matrix.shape[0], self.class_weight, sample_weight, known)
        if before is not None and signed.multilabel != self._multilabel:
            raise ValueError("y has another shape than in earlier batches; pass the same kind.")
        if self._absorb(X, samples_of(matrix, signed.targets, signed.weights)):
            self.classes_ = signed.classes
        self._stream_classes, self._multilabel = signed.classes, signed.multilabel
        return self

    def _solve(self, rows: Summary) -> None:
        options = self._options(rows.n_features)
        self._publish(fit_ridge(rows, self.alpha, self.fit_intercept, options), y_ndim=2)
