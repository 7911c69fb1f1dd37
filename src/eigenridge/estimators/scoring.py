"""scikit-learn's scorers, applied to predictions that a search has already made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, _safe_indexing

from ..linalg import Array
from ..warn import warn_user
from .classes import decide


class StandIn:
    """One fold's model, for a scorer. It is fitted only if asked for more than its predictions."""

    def __init__(
        self, search: BaseEstimator, X: Any, scores: Array, fit: Callable[[], Any]
    ) -> None:
        self._search, self._X, self._scores, self._fit = search, X, scores, cache(fit)

    def __sklearn_tags__(self) -> Tags:
        return self._search.__sklearn_tags__()

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (name.endswith("_") or hasattr(self._search, name)):
            raise AttributeError(name)
        return getattr(self._fit(), name)

    def predict(self, X: Any) -> Array:
        return self._scores if X is self._X else self._fit().predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return type(self._search).score(self, X, y, sample_weight)


class ClassifierStandIn(StandIn):
    def __init__(self, classes: Array, multilabel: bool, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.classes_, self._multilabel = classes, multilabel

    def decision_function(self, X: Any) -> Array:
        return self._scores if X is self._X else self._fit().decision_function(X)

    def predict(self, X: Any) -> Array:
        return decide(self.classes_, self._multilabel, self.decision_function(X))


@dataclass(frozen=True, eq=False)
class ExternalScorer:
    """A `selection.scores.Scorer` from one of scikit-learn's, or from a user's function."""

    scorer: Callable[..., float]
    parameters: dict[str, Any]
    y: Array  # as the user gave it
    per_target: bool
    stand_in: Callable[[Any, Array, Callable[[], Any]], StandIn]
    # The test rows of X for training and test positions; None if the scorer only predicts.
    rows_of_X: Callable[[Array, Array], Any] | None
    # The model at a position of the grid, fitted to some rows and targets.
    refit: Callable[[int, Array, int | slice], Any]

    def __call__(self, train: Array | None, test: Array, predictions: Array) -> Array:
        n, (_, count, k) = len(self.y), predictions.shape
        parameters = {
            name: _safe_indexing(value, test) if np.shape(value)[:1] == (n,) else value
            for name, value in self.parameters.items()
        }
        X = None if train is None or self.rows_of_X is None else self.rows_of_X(train, test)
        y = self.y[test]

        def score(model: int, target: int | slice) -> float:
            scores = predictions[:, model, target if k > 1 else 0]
            fit = _no_single_model if train is None else partial(self.refit, model, train, target)
            given = scores if X is None else X
            truth = y if isinstance(target, slice) else y[:, target]
            arguments = self.stand_in(given, scores, fit), given, truth
            try:
                return float(self.scorer(*arguments, **parameters))
            except TypeError as error:
                if "sample_weight" not in parameters or "'sample_weight'" not in str(error):
                    raise
            warn_user(
                "scoring takes no sample_weight, so the scores are not weighted.", UserWarning
            )
            del parameters["sample_weight"], self.parameters["sample_weight"]
            return float(self.scorer(*arguments, **parameters))

        if self.per_target:
            return np.array([[score(model, j) for j in range(k)] for model in range(count)])
        return np.array([score(model, slice(None)) for model in range(count)])


def _no_single_model() -> None:
    raise ValueError(
        "scoring asked for more than predictions, but in leave-one-out each row has a model of its "
        "own. Give cv a splitter."
    )
