"""Principal component analysis as an estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..design.affine import affine_map
from ..design.inputs import (
    FLOAT32,
    FLOAT64,
    Matrix,
    as_matrix,
    check_flag,
    check_option,
)
from ..linalg import Array
from ..svd.dispatch import SOLVERS, Options
from ..svd.likelihood import Gaussian
from ..svd.pca import fit_components
from .base import Estimator


def _squared(deviations: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore"):
        return np.square(deviations).astype(dtype, copy=False)


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Principal component analysis."""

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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, which is read in place and never changed."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """The same as `fit` followed by `transform`."""
        return self._project(self._fit(X))

    def _fit(self, X: Any) -> Matrix:
        check_flag(self.whiten, "whiten")
        check_option(self.svd_solver, "svd_solver", SOLVERS)
        options = Options(self.svd_solver, self.tol, self.random_state)
        matrix = self._read(X)
        found = fit_components(matrix, self.n_components, options)
        self._record_columns(X, matrix)
        dtype = FLOAT32 if matrix.dtype == FLOAT32 else FLOAT64
        variances = _squared(np.append(found.deviations, found.noise_deviation), dtype)
        self.explained_variance_, self.noise_variance_ = variances[:-1], variances[-1]
        self.mean_ = found.mean.astype(dtype)
        self.components_ = found.axes.astype(dtype, copy=False)
        self.singular_values_ = found.singular_values.astype(dtype)
        self.explained_variance_ratio_ = found.ratios.astype(dtype)
        self.n_components_ = len(found.axes)
        self.n_samples_ = matrix.shape[0]
        self.solver_ = found.solver
        self._exact_mean, self._exact_deviations = found.mean, found.deviations
        self._resolved = found.resolved
        return matrix

    def transform(self, X: Any) -> Array:
        """The scores of the rows of X, of shape (n_samples, n_components)."""
        return self._project(self._read_new(X))

    def _project(self, X: Matrix) -> Array:
        vectors = self.components_.T
        if self.whiten:
            deviations = self._deviations()
            vectors = vectors / np.where(deviations > 0, deviations, np.inf)
        dtype = FLOAT32 if X.dtype == self.components_.dtype == FLOAT32 else FLOAT64
        return affine_map(X, vectors, dtype, mean=self._mean())

    # Float32 attributes round, and squares overflow. The exact values stand in for them, unless
    # the user has edited them.

    def _mean(self) -> Array:
        mean = np.asarray(self.mean_)
        if mean.dtype == FLOAT32 and mean.tobytes() == self._exact_mean.astype(FLOAT32).tobytes():
            return self._exact_mean
        return np.ascontiguousarray(mean, FLOAT64)

    def _deviations(self) -> Array:
        """The standard deviation of each score; zero where it is only rounding error."""
        variances, exact = np.asarray(self.explained_variance_), self._exact_deviations
        if variances.tobytes() == _squared(exact, variances.dtype).tobytes():
            return exact * self._resolved
        return np.sqrt(variances, dtype=FLOAT64)

    def inverse_transform(self, X: Any) -> Array:
        """The points of the principal subspace that have these scores."""
        check_is_fitted(self)
        one_row = np.ndim(X) == 1
        scores = as_matrix(np.reshape(X, (1, -1)) if one_row else X)
        if scores.shape[1] != len(self.components_):
            raise ValueError(
                f"X has {scores.shape[1]} columns, but needs one for each of the "
                f"{len(self.components_)} components; pass what `transform` returns."
            )
        axes = self.components_ * self._deviations()[:, None] if self.whiten else self.components_
        dtype = FLOAT32 if scores.dtype == self.components_.dtype == FLOAT32 else FLOAT64
        points = affine_map(scores, axes, dtype, offset=self._mean())
        return points[0] if one_row else points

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

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
