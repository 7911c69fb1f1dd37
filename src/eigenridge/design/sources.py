"""From a checked X, and the user's y and weights, to Samples."""

from typing import Any

import numpy as np

from ..linalg import Array
from .chunked import ChunkedSamples
from .chunks import is_chunked
from .inputs import Matrix, as_columns, as_targets, as_weights, check_present
from .samples import Samples


def samples_of(X: Matrix, y: Array | None = None, weights: Array | None = None) -> Samples:
    """From arrays that have been checked."""
    columns = np.empty((X.shape[0], 0)) if y is None else as_columns(y)
    return (ChunkedSamples if is_chunked(X) else Samples)(X, columns, weights)


def read_samples(X: Matrix, y: Any, sample_weight: Any, batch: bool = False) -> tuple[Samples, int]:
    """Also the dimensions of y. A `batch` may have no weight at all."""
    check_present(y)
    if is_chunked(X):
        return ChunkedSamples.checked(X, y, sample_weight, batch), np.ndim(y)
    targets = as_targets(y, X.shape[0])
    weights = as_weights(sample_weight, X.shape[0], allow_zero=batch)
    return Samples(X, as_columns(targets), weights), targets.ndim


def read_rows(X: Matrix, sample_weight: Any, batch: bool = False) -> Samples:
    """The same without targets."""
    if is_chunked(X):
        return ChunkedSamples.checked(X, None, sample_weight, batch)
    return samples_of(X, None, as_weights(sample_weight, X.shape[0], allow_zero=batch))
