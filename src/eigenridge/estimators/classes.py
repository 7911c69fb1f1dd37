"""Class labels and class weights."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from .._kernels.columns import largest_columns
from ..design.inputs import as_weights, check_length, check_present, largest_entry
from ..linalg import Array


def encode_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes, and the position among them of each row's label."""
    check_present(y)
    labels = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    check_length(labels, n_rows, "y")
    if labels.dtype.kind == "f":
        largest_entry(labels, "y")
    elif labels.dtype.kind in "iu" and len(labels) and 0 <= labels.min() <= labels.max() < 500:
        present = np.bincount(labels.astype(np.intp, copy=False)) > 0  # quicker than sorting
        return present.nonzero()[0].astype(labels.dtype), (present.cumsum() - 1)[labels]
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            "y has labels that cannot be sorted; fill missing ones and give all the same type."
        ) from error
    kind = classes.dtype.kind
    whole = kind == "f" and not (classes % 1).any()
    if not (
        whole or kind in "biuUM" or all(isinstance(label, str | Integral) for label in classes)
    ):
        raise ValueError(
            f"Unknown label type: {'continuous' if kind == 'f' else classes.dtype}. "
            "y must hold classes, as integers or strings; for quantities, use a regressor."
        )
    return classes, codes


def stream_classes(given: Any, before: Array | None) -> Array:
    """The classes of a stream, from the argument of `partial_fit` or from its earlier batches."""
    if given is None:
        if before is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return before
    classes = encode_labels(given, len(given))[0]
    if before is not None and not np.array_equal(classes, before):
        raise ValueError(f"classes is {classes}, but was {before} earlier; it cannot change.")
    return classes


def recode(present: Array, codes: Array, classes: Array) -> tuple[Array, Array]:
    """Positions among the classes that are `present`, as positions among all `classes`."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    if strangers := [label for label in present.tolist() if label not in places]:
        raise ValueError(f"y has labels {strangers} that are not among the classes {list(places)}.")
    return classes, np.array([places[label] for label in present.tolist()])[codes]


def indicators(codes: Array, n_classes: int) -> Array:
    """Whether each row is of each class; with two classes or fewer, only of the second."""
    return codes[:, None] == (np.arange(n_classes) if n_classes > 2 else 1)


def row_weights(
    class_weight: Any, sample_weight: Any, classes: Array, codes: Array, allow_zero: bool = False
) -> Array | None:
    """Each row's weight times its class's; with a column of codes per label, times every one's."""
    weights = as_weights(sample_weight, len(codes), allow_zero)
    if class_weight is None:
        return weights
    product = np.ones(len(codes)) if weights is None else weights.copy()
    for column in codes.reshape(len(codes), -1).T:
        product *= _class_weights(
            class_weight, classes, np.bincount(column, weights, len(classes))
        )[column]
    if not (allow_zero or product.any()):
        raise ValueError("class_weight gives every row a weight of zero; one must be positive.")
    return product


def _class_weights(class_weight: Any, classes: Array, totals: Array) -> Array:
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight is {class_weight!r}; use None, 'balanced' or a dict.")
    known = classes.tolist()
    strangers = [label for label in class_weight if label not in known]
    # A training fold may lack a class; a stranger beside an unweighted class is a misspelling.
    if strangers and any(label not in class_weight for label in known):
        raise ValueError(f"class_weight names {strangers}, but the classes in y are {known}.")
    weights = np.array([class_weight.get(label, 1) for label in known], np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight is {class_weight!r}; weights must be finite, zero or more.")
    return weights


def decide(classes: Array, multilabel: bool, scores: Array) -> Array:
    """The class of each row, or a matrix of zeros and ones if there are several labels."""
    return (scores > 0).astype(int) if multilabel else best_classes(classes, scores)


def best_classes(classes: Array, scores: Array) -> Array:
    """The class with the highest score; a single score per row is that of the second class."""
    if scores.ndim == 1:
        best = np.empty(len(scores), classes.dtype)
        for top in range(0, len(scores), 1 << 14):  # `take` widens the positions to eight bytes.
            rows = slice(top, top + (1 << 14))
            classes.take((scores[rows] > 0).view(np.uint8), out=best[rows], mode="clip")
        return best
    if len(scores) > 500 and scores.shape[1] < 24 and scores.dtype.kind == "f":
        return classes.take(largest_columns(np.ascontiguousarray(scores)))
    return classes.take(scores.argmax(axis=1))
