"""Logistic regression as an estimator."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..design.parameters import as_count, check_flag, check_number, check_option
from ..iterative.monitor import Monitor
from ..linalg import Array
from ..logistic.losses import log_softmax, probabilities
from ..logistic.model import fit_logistic
from .classes import best_classes, encode_labels, indicators, row_weights
from .kinds import Classifier
from .linear import LinearModel

SOLVERS = ("auto", "sag", "saga", "lbfgs", "liblinear", "newton-cg", "newton-cholesky")


class LogisticRegression(Classifier, LinearModel):
    """Binary or multinomial logistic regression, with an L2 penalty or none.

    Minimises ``C * sum(sample_weight * log_loss) + sum(coef**2) / 2``.

    Parameters
    ----------
    penalty : 'l2' or None, optional
        None is the same as ``C=np.inf``. 'l1' and 'elasticnet' are refused.
    C : float, default=1.0
        One over the strength of the penalty.
    l1_ratio : float, default=0.0
        Must be zero.
    tol : float, default=1e-4
        Stop when the estimated relative error of the coefficients is below this.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalised.
    class_weight : dict or 'balanced', optional
        Multiplies `sample_weight`. 'balanced' gives every class the same total weight.
    random_state : int, Generator or RandomState, optional
        Seeds the order in which 'sag' and 'saga' visit rows. None is a fixed seed.
    solver : str, default='auto'
        'sag', 'saga', or 'auto' for Newton's method. 'lbfgs', 'liblinear', 'newton-cg' and
        'newton-cholesky' mean 'auto', so unlike liblinear's own, its intercept is not penalised.
    max_iter : int, default=100
        The limit on Newton steps, or on epochs of a step per row (at least 5000 steps).
    verbose : int, default=0
        Show a progress bar with the error estimate.
    warm_start : bool, default=False
        Start from the last fit.
    dual, intercept_scaling, n_jobs
        Have no effect.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    solver_ : str
        'newton-cholesky', 'newton-cg', 'sag' or 'saga'.
    n_features_in_, feature_names_in_
        As for :class:`Ridge`.

    Examples
    --------
    >>> from eigenridge import LogisticRegression
    >>> LogisticRegression().fit([[0], [1], [4], [5]], list("aabb")).predict_proba([[2.5]]).round(3)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def _alpha(self) -> float:
        if self.penalty in ("l1", "elasticnet") or (self.penalty == "deprecated" and self.l1_ratio):
            raise ValueError(
                f"penalty={self.penalty!r} with l1_ratio={self.l1_ratio!r} asks for an L1 penalty, "
                "which eigenridge does not fit. Use l1_ratio=0, or scikit-learn's estimator."
            )
        check_option(self.penalty, "penalty", ("deprecated", "l2", None))
        if not (isinstance(self.C, Real) and self.C > 0):
            raise ValueError(f"C is {self.C!r}; use a positive number, or np.inf for no penalty.")
        return 0.0 if self.penalty is None else 1 / float(self.C)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the class labels y."""
        alpha = self._alpha()
        check_option(self.solver, "solver", SOLVERS)
        check_number(self.tol, "tol")
        as_count(self.max_iter, "max_iter", 1)
        check_flag(self.fit_intercept, "fit_intercept")
        check_flag(self.warm_start, "warm_start")
        matrix = self._read(X)
        classes, codes = encode_labels(y, matrix.shape[0])
        weights = row_weights(self.class_weight, sample_weight, classes, codes)
        if np.count_nonzero(np.bincount(codes, weights)) < 2:
            raise ValueError("y has only one class with any weight; at least two are needed.")
        table, start = indicators(codes, len(classes)).astype(np.float64), None
        if self.warm_start and np.shape(getattr(self, "coef_", ())) == (
            table.shape[1],
            matrix.shape[1],
        ):
            start = self._dense_coef(), self.intercept_
        name = self.solver if self.solver in ("sag", "saga") else "auto"
        with Monitor(name, 1, max(self.tol, 1e-13), self.max_iter, self.verbose) as monitor:
            found = fit_logistic(
                matrix, table, alpha, weights, self.fit_intercept, monitor, self.random_state, start
            )
        monitor.warn_unless_converged(
            "Raise max_iter, or lower C: without a penalty, separable classes have no optimum."
        )
        self._record_columns(X, matrix)
        self.classes_, self.coef_, self.intercept_ = classes, found.coef, found.intercept
        self.n_iter_, self.solver_ = monitor.n_iter, found.solver
        return self

    def decision_function(self, X: Any) -> Array:
        """A score for each class; with two classes, the log odds of the second."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        scores = self.decision_function(X)
        return best_classes(self.classes_, scores)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        scores = self._scores(X)
        every = np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
        return probabilities(every).astype(scores.dtype, copy=False)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, finite even where that underflows."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return -np.logaddexp(0, np.hstack([scores, -scores]))
        return log_softmax(scores)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix."""
        self._check_fitted()
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        self._check_fitted()
        self.coef_ = self._dense_coef()
        return self
