"""A fitted principal component model: its attributes, scores, likelihood and diagnostics."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from ..design.affine import affine_map
from ..design.chunks import map_rows
from ..design.inputs import FLOAT32, FLOAT64, Matrix
from ..design.sources import samples_of
from ..linalg import Array
from ..svd.diagnostics import PCASummary
from ..svd.likelihood import Gaussian
from ..svd.pca import Components
from .projection import Projection, squared
from .streaming import Streaming


class ComponentModel(Projection, Streaming):
    whiten: bool | str
    _RESULTS: ClassVar[tuple[str, ...]] = (
        "components_", "explained_variance_", "explained_variance_ratio_", "singular_values_",
        "noise_variance_", "mean_", "scale_", "n_components_", "n_samples_", "solver_",
        "_exact_mean", "_exact_deviations", "_resolved",
    )  # fmt: skip

    def _check_whiten(self) -> None:
        if not isinstance(self.whiten, bool | np.bool_) and not self._zca:
            raise ValueError(f"whiten is {self.whiten!r}; use True, False or 'zca'.")

    def _publish(self, found: Components) -> None:
        dtype = found.dtype
        variances = squared(np.concatenate([found.deviations, [found.noise_deviation]]), dtype)
        self.explained_variance_, self.noise_variance_ = variances[:-1], variances[-1]
        self.mean_, self.scale_ = found.mean.astype(dtype), found.scale
        self.components_ = found.axes.astype(dtype, copy=False)
        self.singular_values_ = found.singular_values.astype(dtype)
        self.explained_variance_ratio_ = found.ratios.astype(dtype)
        self.n_components_ = len(found.axes)
        self.n_samples_ = found.n_samples
        self.solver_ = found.solver
        self._exact_mean, self._exact_deviations = found.mean, found.deviations
        self._resolved = found.resolved

    def _upgrade(self, state: dict[str, Any], version: int) -> None:
        if version < 2 and "components_" in state:
            state["scale_"] = None

    @property
    def _zca(self) -> bool:
        return isinstance(self.whiten, str) and self.whiten == "zca"

    def transform(self, X: Any) -> Array:
        """The scores of the rows of X, of shape (n_samples, n_components).

        With ``whiten='zca'`` they are turned back, so that there is a column for each feature.
        """
        return self._project(self._read_new(X))

    def _project(self, X: Matrix, components: Any = slice(None)) -> Array:
        scores = super()._project(X, components)
        return affine_map(scores, self.components_, scores.dtype) if self._zca else scores

    def _scores_on(self, X: Any, components: list[int]) -> Array:
        return super()._project(self._read_new(X), components)

    def _read_scores(self, X: Any) -> Matrix:
        if not self._zca:
            return super()._read_scores(X)
        whitened = self._read_width(X, self.n_features_in_, "features")
        return affine_map(whitened, self.components_.T, self._result_dtype(whitened))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`; with ``whiten='zca'``, those of the features."""
        if self._zca:
            return OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return super().get_feature_names_out(input_features)

    # Float32 attributes round, and squares overflow. The exact values stand in for them, unless
    # the user has edited them.

    def _mean(self) -> Array:
        mean = np.asarray(self.mean_)
        if mean.dtype == FLOAT32 and mean.tobytes() == self._exact_mean.astype(FLOAT32).tobytes():
            return self._exact_mean
        return np.ascontiguousarray(mean, FLOAT64)

    def _deviations(self) -> Array:
        variances, exact = np.asarray(self.explained_variance_), self._exact_deviations
        if variances.tobytes() == squared(exact, variances.dtype).tobytes():
            return exact * self._resolved
        return np.sqrt(variances, dtype=FLOAT64)

    def _units(self) -> Array | None:
        return self._deviations() if self.whiten else None

    def _scale(self) -> Array | None:
        return self.scale_

    @property
    def loadings_(self) -> Array:
        """The components times their standard deviations, of shape (n_features, n_components)."""
        self._check_fitted()
        return (self.components_.T * self._deviations()).astype(self.components_.dtype)

    def summary(self) -> PCASummary:
        """The importance of each component and the loadings, as a record that prints as tables."""
        loadings, ratios = self.loadings_, self.explained_variance_ratio_
        return PCASummary(self._deviations(), ratios, ratios.cumsum(), loadings, self._names())

    def hotelling_t2(self, X: Any) -> Array:
        """Each row's squared Mahalanobis distance from the mean, within the components."""
        X = self._read_new(X)
        return _by_panels(partial(self._gaussian().hotelling, self._deviations()), X)

    def reconstruction_error(self, X: Any) -> Array:
        """Each row's squared distance from the components, in standard units if standardised."""
        return _by_panels(self._gaussian().outside, self._read_new(X))

    def _gaussian(self) -> Gaussian:
        self._check_fitted()
        noise = float(self.noise_variance_)
        return Gaussian(
            self._mean(), self.components_, self.explained_variance_, noise, self.scale_
        )

    def _gaussian_in_range(self) -> Gaussian:
        """The same model in units of its first deviation, if the variances have left the range."""
        model, deviations = self._gaussian(), self._deviations()
        limits, unit = np.finfo(self.components_.dtype), deviations.max(initial=0)
        if unit == 0 or np.sqrt(limits.tiny) / limits.eps < unit < np.sqrt(limits.max):
            return model
        ratios = self.explained_variance_ratio_.astype(FLOAT64)
        left_out = min(self.n_samples_, self.n_features_in_) - len(ratios)
        noise = max(1 - ratios.sum(), 0) / ratios[0] / left_out if left_out > 0 else 0
        scale = np.full(self.n_features_in_, unit)
        return replace(model, variances=(deviations / unit) ** 2, noise=noise, scale=scale)

    def get_covariance(self) -> Array:
        """The covariance of the probabilistic PCA model, of shape (n_features, n_features)."""
        return self._gaussian().covariance()

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        return self._gaussian().precision()

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row under the probabilistic PCA model."""
        return _by_panels(self._gaussian_in_range().log_density, self._read_new(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())


def _by_panels(function: Callable[[Matrix], Array], X: Matrix) -> Array:
    """A number for each row, without the scores of all rows at once."""

    def local(rows: Matrix) -> Array:
        height = max(512, (1 << 18) // rows.shape[1])
        samples = samples_of(rows).by_rows()
        return np.concatenate(samples.reduce(lambda b: [function(b.X)], list.__add__, None, height))

    return map_rows(local, X)
