"""Classification by regression on targets of -1 and 1."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import Tags

from ..design.chunks import map_rows
from ..design.inputs import as_numbers, check_length
from ..linalg import Array
from .classes import decide, encode_labels, indicators, recode, row_weights
from .kinds import Classifier
from .linear import LinearModel


class Signed(NamedTuple):
    targets: Array
    weights: Array | None
    classes: Array
    multilabel: bool

    def labels(self) -> Array:
        targets = self.targets[:, 0] if self.targets.shape[1] == 1 else self.targets
        return decide(self.classes, self.multilabel, targets)


def accuracies(signed: Signed, rows: Array, scores: Array) -> Array:
    """The weighted accuracy on these rows of each model; `scores` is (rows, models, targets)."""
    present = signed.targets[rows, None] > 0
    if signed.multilabel or scores.shape[2] == 1:
        right = ((scores > 0) == present).all(axis=2)
    else:
        right = scores.argmax(axis=2) == present.argmax(axis=2)
    return np.average(right, 0, None if signed.weights is None else signed.weights[rows])


def signed_targets(
    y: Any,
    n_rows: int,
    class_weight: Any,
    sample_weight: Any,
    known: Callable[[], Array] | None = None,
) -> Signed:
    """For a batch of a stream, `known` gives the classes, and every weight may be zero."""
    batch = known is not None
    if y is not None and type(y) is not np.ndarray:
        y = y.toarray() if issparse(y) else np.asarray(y)
    multilabel = y is not None and y.ndim == 2 and y.shape[1] > 1
    if multilabel:
        table = as_numbers(y, "y")
        check_length(table, n_rows, "y")
        present = table == 1
        if not (present | (table == 0)).all() and not (present | (table == -1)).all():
            raise ValueError(
                "y has several columns, so it must hold only 0 and 1, a column per label. "
                "For several multiclass targets, use MultiOutputClassifier."
            )
        weights = row_weights(
            class_weight, sample_weight, np.arange(2), present.astype(np.intp), batch
        )
        classes = np.arange(y.shape[1])
    else:
        classes, codes = encode_labels(y, n_rows)
        if known is not None:
            classes, codes = recode(classes, codes, known())
        weights = row_weights(class_weight, sample_weight, classes, codes, batch)
        present = indicators(codes, len(classes))
    return Signed(2 * present.astype(np.int8) - 1, weights, classes, multilabel)


class SignedClassifier(Classifier, LinearModel):
    classes_: Array
    _multilabel: bool

    def decision_function(self, X: Any) -> Array:
        """A score for each class or label; with two classes, for the second."""
        return self._scores(X)

    def predict(self, X: Any) -> Array:
        """The class of each row, or a matrix of zeros and ones if there are several labels."""
        scores = self._scores(X)
        return map_rows(partial(decide, self.classes_, self._multilabel), scores)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
