"""Principal component analysis as an estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..design.inputs import (
    FLOAT32,
    FLOAT64,
    Matrix,
    as_weights,
    check_flag,
    check_option,
    result_dtype,
)
from ..linalg import Array
from ..svd.dispatch import SOLVERS, Options
from ..svd.likelihood import Gaussian
from ..svd.pca import fit_components
from .projection import Projection, squared


class PCA(Projection):
    """Principal component analysis of dense or sparse data, centred implicitly.

    Parameters
    ----------
    n_components : int, float, 'mle' or None, default=None
        A number; a fraction of the variance to exceed; 'mle' for Minka's choice; None for all.
    copy : bool, default=True
        Has no effect: X is never changed.
    whiten : bool, default=False
        Scale the scores to unit variance. Components that hold only rounding errors score zero.
    svd_solver : str, default='auto'
        'covariance_eigh', 'full', 'lanczos' and 'arpack' are exact, and 'auto' takes the cheapest.
        'randomized' is approximate.
    tol : float, default=0.0
        For 'lanczos' and 'arpack', the relative accuracy that suffices for the singular values.
    iterated_power : int or 'auto', default='auto'
        Power iterations for 'randomized'; 'auto' iterates until the values are good to 1e-3.
    n_oversamples : int, default=10
        Vectors that 'randomized' carries beyond those asked for, if `iterated_power` is a number.
    power_iteration_normalizer : str, default='auto'
        Has no effect: the vectors are always orthonormalised.
    random_state : int, Generator or RandomState, optional
        Seeds the starting vectors. None is a fixed seed.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The largest entry of each is positive.
    singular_values_, explained_variance_, explained_variance_ratio_ : ndarray
    mean_ : ndarray of shape (n_features,)
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_, n_samples_, n_features_in_ : int
    solver_ : str
        The solver that gave the answer.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has string column names.

    Examples
    --------
    >>> from eigenridge import PCA
    >>> PCA(1).fit([[0, 0], [3, 4], [6, 8]]).components_.round(6)
    array([[0.6, 0.8]])
    """

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the components of X. A weight of 2 counts a row twice; a weight of 0 drops it."""
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Array:
        """The same as `fit` followed by `transform`."""
        return self._project(self._fit(X, sample_weight))

    def _fit(self, X: Any, sample_weight: ArrayLike | None) -> Matrix:
        check_flag(self.whiten, "whiten")
        check_option(self.svd_solver, "svd_solver", SOLVERS)
        options = Options(
            self.svd_solver, self.tol, self.random_state, self.n_oversamples, self.iterated_power
        )
        matrix = self._read(X)
        weights = as_weights(sample_weight, matrix.shape[0])
        found = fit_components(matrix, self.n_components, weights, options)
        self._record_columns(X, matrix)
        dtype = result_dtype(matrix)
        variances = squared(np.append(found.deviations, found.noise_deviation), dtype)
        self.explained_variance_, self.noise_variance_ = variances[:-1], variances[-1]
        self.mean_ = found.mean.astype(dtype)
        self.components_ = found.axes.astype(dtype, copy=False)
        self.singular_values_ = found.singular_values.astype(dtype)
        self.explained_variance_ratio_ = found.ratios.astype(dtype)
        self.n_components_ = len(found.axes)
        self.n_samples_ = found.n_samples
        self.solver_ = found.solver
        self._exact_mean, self._exact_deviations = found.mean, found.deviations
        self._resolved = found.resolved
        return matrix

    def transform(self, X: Any) -> Array:
        """The scores of the rows of X, of shape (n_samples, n_components)."""
        return self._project(self._read_new(X))

    # Float32 attributes round, and squares overflow. The exact values stand in for them, unless
    # the user has edited them.

    def _mean(self) -> Array:
        mean = np.asarray(self.mean_)
        if mean.dtype == FLOAT32 and mean.tobytes() == self._exact_mean.astype(FLOAT32).tobytes():
            return self._exact_mean
        return np.ascontiguousarray(mean, FLOAT64)

    def _units(self) -> Array | None:
        if not self.whiten:
            return None
        variances, exact = np.asarray(self.explained_variance_), self._exact_deviations
        if variances.tobytes() == squared(exact, variances.dtype).tobytes():
            return exact * self._resolved
        return np.sqrt(variances, dtype=FLOAT64)

    def _gaussian(self) -> Gaussian:
        check_is_fitted(self)
        return Gaussian(
            self._mean(), self.components_, self.explained_variance_, float(self.noise_variance_)
        )

    def get_covariance(self) -> Array:
        """The covariance of the probabilistic PCA model, of shape (n_features, n_features)."""
        return self._gaussian().covariance()

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        return self._gaussian().precision()

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row under the probabilistic PCA model."""
        return self._gaussian().log_density(self._read_new(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())
