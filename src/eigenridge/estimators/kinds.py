"""Regressors and classifiers, and their scores."""

from importlib import import_module
from typing import Any

from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from ..design.chunks import aligned, is_chunked


def _judged(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """The targets, predictions and weights, computed together if they are lazy."""
    X, y, sample_weight = aligned(X, y, sample_weight)
    predictions = model.predict(X)
    if is_chunked(predictions):
        return import_module("dask").compute(y, predictions, sample_weight)
    return y, predictions, sample_weight


class Regressor(MultiOutputMixin, RegressorMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions for X, averaged over the targets."""
        y, predictions, weights = _judged(self, X, y, sample_weight)
        return float(r2_score(y, predictions, sample_weight=weights))


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions for X."""
        y, predictions, weights = _judged(self, X, y, sample_weight)
        return float(accuracy_score(y, predictions, sample_weight=weights))
