"""Kernel ridge regression as an estimator."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils import Tags

from .._kernels import threads
from ..design import Samples
from ..design.affine import affine_map
from ..design.inputs import (
    FLOAT32,
    FLOAT64,
    Matrix,
    as_columns,
    as_rows,
    as_targets,
    as_weights,
    largest_entry,
)
from ..design.parameters import as_alphas, check_flag, check_number, check_option
from ..kernel.blocks import KernelMatrix
from ..kernel.linear import fit_linear_kernel
from ..kernel.rbf import GaussianKernel
from ..kernel.solve import fit_kernel_ridge
from ..linalg import Array
from .base import Estimator
from .kinds import Regressor


def _copy(X: Matrix) -> Matrix:
    if issparse(X):
        return X.copy()
    out = np.empty_like(X)  # in the same order, since transposing is slow
    source, target = (X.T, out.T) if out.flags.f_contiguous else (X, out)
    parts = [slice(*rows) for rows in threads.split(len(source), X.nbytes)]
    threads.run(lambda rows: np.copyto(target[rows], source[rows]), parts)
    return out


class KernelModel(Regressor, Estimator):
    """Evaluating the kernel, and predicting from `dual_coef_`."""

    kernel: str | Callable[..., float]
    gamma: float | None
    degree: float
    coef0: float
    kernel_params: dict[str, Any] | None
    fit_intercept: bool
    dual_coef_: Array
    intercept_: Any
    X_fit_: Matrix
    _coef: Array | None  # of the features, for a linear kernel

    def _kernel_matrix(self, X: Matrix, training: Matrix) -> KernelMatrix:
        kernel = self.kernel
        if not callable(kernel):
            check_option(kernel, "kernel", ("precomputed", *sorted(kernel_metrics())))
        if self.gamma is not None:
            check_number(self.gamma, "gamma")
        check_number(self.degree, "degree")
        check_number(self.coef0, "coef0", -np.inf)
        if kernel != "rbf":  # which notices as it measures the rows
            largest_entry(X, "X")
        shape = X.shape[0], training.shape[0]
        X, training = (as_rows(X),) * 2 if X is training else (as_rows(X), as_rows(training))
        if kernel == "precomputed" and X.shape != shape:
            raise ValueError(f"X has shape {X.shape}, but a precomputed kernel must be {shape}.")
        if kernel == "rbf":
            gamma = 1 / X.shape[1] if self.gamma is None else self.gamma
            return KernelMatrix(shape, GaussianKernel(X, training, gamma), threaded=True)
        named = {"degree": self.degree, "coef0": self.coef0, "filter_params": True}
        if self.gamma is not None:
            named["gamma"] = self.gamma

        def block(rows: slice, columns: slice) -> Array:
            if kernel == "precomputed":
                part = X[rows, columns]
                return np.asarray(part.toarray() if issparse(part) else part, np.float64)
            A, B = X[rows].astype(np.float64), training[columns].astype(np.float64)
            options = (self.kernel_params or {}) if callable(kernel) else named
            with np.errstate(all="ignore"):
                return pairwise_kernels(A, B, kernel, **options)

        return KernelMatrix(shape, block, threaded=not callable(kernel))

    def _solve(
        self, kernel: KernelMatrix, samples: Samples, alphas: Array
    ) -> tuple[Array, Array, Array | None]:
        problem = samples.y, alphas, samples.weights, self.fit_intercept
        if self.kernel == "linear":
            return fit_linear_kernel(samples.X, *problem)
        return *fit_kernel_ridge(kernel, *problem), None

    def _publish(
        self, given: Any, X: Matrix, y: Array, dual: Array, intercept: Array, coef: Array | None
    ) -> None:
        self._record_columns(given, X)
        # A copy, so that the model does not change with the caller's array. Of a precomputed
        # kernel only the number of rows is needed.
        self.X_fit_ = np.empty((X.shape[0], 0)) if self.kernel == "precomputed" else _copy(X)
        self.dual_coef_, self.intercept_ = (
            (dual[:, 0], intercept[0]) if y.ndim == 1 else (dual, intercept)
        )
        self._coef, self._single = coef, X.dtype == y.dtype == FLOAT32

    def predict(self, X: Any) -> Array:
        """Predicted targets. The kernel is evaluated in blocks, never whole."""
        X = self._read_new(X)
        dual = self.dual_coef_
        if self._coef is None:
            predictions = self._kernel_matrix(X, self.X_fit_).times(dual.reshape(len(dual), -1))
        else:
            predictions = affine_map(X, self._coef, FLOAT64)
        predictions = (predictions + self.intercept_).reshape(-1, *dual.shape[1:])
        return predictions.astype(FLOAT32) if self._single and X.dtype == FLOAT32 else predictions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


class KernelRidge(KernelModel):
    """Ridge regression in the feature space of a kernel.

    A singular or indefinite kernel gets the least-squares solution of least norm.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1
    kernel : str or callable, default='linear'
        'precomputed', a name from ``sklearn.metrics.pairwise.kernel_metrics()``, or a symmetric
        function of two rows.
    gamma : float, optional
        For 'rbf', 'laplacian', 'poly', 'sigmoid' and 'chi2'; by default as in scikit-learn.
    degree : float, default=3
        For 'poly'.
    coef0 : float, default=1
        For 'poly' and 'sigmoid'.
    kernel_params : dict, optional
        Keyword arguments for a callable kernel.
    fit_intercept : bool, default=False
        Whether to fit an unpenalised intercept.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        Always float64.
    intercept_ : float or ndarray of shape (n_targets,)
    X_fit_ : ndarray or sparse matrix of shape (n_samples, n_features)
        A copy of the training rows; no columns if the kernel is precomputed.
    n_features_in_, feature_names_in_
        As for :class:`Ridge`.

    Examples
    --------
    >>> from eigenridge import KernelRidge
    >>> model = KernelRidge(alpha=0, kernel="rbf").fit([[0], [1], [2]], [0, 1, 0])
    >>> model.predict([[1]]).round(6)
    array([1.])
    """

    def __init__(
        self,
        alpha: ArrayLike = 1,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool = False,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of X, or to their kernel matrix if it is precomputed."""
        check_flag(self.fit_intercept, "fit_intercept")
        matrix = self._read(X)
        targets = as_targets(y, matrix.shape[0])
        largest_entry(targets, "y")
        samples = Samples(matrix, as_columns(targets), as_weights(sample_weight, len(targets)))
        kernel, alphas = (
            self._kernel_matrix(matrix, matrix),
            as_alphas(self.alpha, samples.y.shape[1]),
        )
        self._publish(X, matrix, targets, *self._solve(kernel, samples, alphas))
        return self
