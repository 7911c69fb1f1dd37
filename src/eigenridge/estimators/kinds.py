"""Regressors and classifiers, and their scores. Plain input skips scikit-learn's validation."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from ..design.chunks import aligned, is_chunked
from ..design.inputs import as_columns, as_weights
from ..linalg import Array
from ..selection.scores import r2_of


def _judged(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array | None]:
    """The targets, predictions and weights, computed together if they are lazy."""
    X, y, sample_weight = aligned(X, y, sample_weight)
    predictions = model.predict(X)
    if is_chunked(predictions):
        y, predictions, sample_weight = import_module("dask").compute(y, predictions, sample_weight)
    y = np.asarray(y) if hasattr(y, "__array__") else y
    return y, predictions, as_weights(sample_weight, len(predictions))


def _alike(y: Any, predictions: Array, kinds: str) -> bool:
    return type(y) is np.ndarray and y.shape == predictions.shape and y.dtype.kind in kinds


class Regressor(MultiOutputMixin, RegressorMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions for X, averaged over the targets."""
        y, predictions, weights = _judged(self, X, y, sample_weight)
        if _alike(y, predictions, "f") and len(y) > 1:
            return r2_of(as_columns(y), as_columns(predictions), weights)
        return float(r2_score(y, predictions, sample_weight=weights))


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions for X."""
        y, predictions, weights = _judged(self, X, y, sample_weight)
        kind = predictions.dtype.kind
        if kind in "biuU" and _alike(y, predictions, kind) and y.ndim == 1:
            right = y == predictions
            return float(
                np.count_nonzero(right) / len(y)
                if weights is None
                else np.average(right, 0, weights)
            )
        return float(accuracy_score(y, predictions, sample_weight=weights))
