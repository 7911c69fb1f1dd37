"""The scoring loop: the errors of every model on some rows, a tile of targets at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from .. import _kernels
from .._kernels import threads
from .._kernels.columns import dots
from ..design import Samples
from ..design.affine import centred_product
from ..linalg import Array
from .spectrum import Spectrum

# From a range of targets to predictions of shape (rows, models, targets).
Predict = Callable[[slice], Array]


@dataclass(frozen=True, slots=True, eq=False)
class Wanted:
    """What is needed besides the sums of squared errors."""

    errors: bool  # every error
    shares: Array | None = None  # the spread between rows, of targets combined in these shares


@dataclass(eq=False)
class Errors:
    sums: Array  # of weighted squares, and of their squares; each (models, targets)
    pooled: Array  # the sum over rows of the square of their combined squares, for each model
    kept: list[tuple[Array | slice, Array]] = field(default_factory=list)  # later ones prevail
    doubtful: list[Array] = field(default_factory=list)  # rows that are yet to be counted

    def merge(self, other: "Errors") -> "Errors":
        return Errors(
            self.sums + other.sums,
            self.pooled + other.pooled,
            self.kept + other.kept,
            self.doubtful + other.doubtful,
        )

    def of_rows(self, rows: Array) -> Array:
        """The kept errors, as (rows, models, targets), of the rows at these ascending positions."""
        errors = np.empty((len(rows), *self.sums.shape[1:]))
        for index, part in self.kept:
            errors[np.searchsorted(rows, positions(index))] = part
        # Of a row that is tested twice, only the first place has been filled.
        return errors if np.diff(rows).all() else errors[np.searchsorted(rows, rows)]


def positions(index: Array | slice) -> Array:
    return np.arange(index.start, index.stop) if isinstance(index, slice) else index


def block_height(n_values: int, n_models: int, n_targets: int) -> int:
    """Rows enough to repay packing a spectrum, and few enough that their errors stay in cache."""
    return max(768, 200_000 // (n_values + n_models * (1 + min(n_targets, _tile(n_models)))))


def _tile(n_models: int) -> int:
    return max(1, 384 // n_models)


def by_features(features: Array, spectrum: Spectrum, gains: Array, single: bool) -> Predict:
    """Predictions for rows given in the spectrum's basis; multiplied in float32 if `single`."""

    def predict(targets: slice) -> Array:
        filtered = spectrum.filtered(gains, targets)
        flat = centred_product(features, filtered.reshape(len(filtered), -1), single=single)
        return flat.reshape(len(features), *filtered.shape[1:])

    return predict


def by_weights(multiply: Callable[[Array], Array], weights: Array) -> Predict:
    """Predictions from weights (columns, models, targets), given the product of rows with those."""

    def predict(targets: slice) -> Array:
        part = weights[:, :, targets]
        flat = multiply(part.reshape(len(part), -1))
        return flat.reshape(len(flat), *part.shape[1:])

    return predict


def count_errors(
    block: Samples,
    predict: Predict,
    level: Array | None,
    n_models: int,
    wanted: Wanted,
    rooms: Array | None = None,
) -> Errors:
    """Errors (y - level - prediction) / room; without a `level`, the predictions are residuals."""
    m, k = block.y.shape
    shares = np.ones(k) if wanted.shares is None else wanted.shares
    roots = None if block.weights is None else np.sqrt(block.weights)
    sums = np.zeros((2, n_models, k))
    kept = np.empty((m, n_models, k)) if wanted.errors else None

    def work(targets: slice) -> Array:
        errors = np.ascontiguousarray(predict(targets))
        y = None if level is None else np.subtract(block.y[:, targets], level[targets], order="C")
        part = np.zeros((2, *errors.shape[1:]))
        total = np.empty((0 if wanted.shares is None else m, n_models))
        _kernels.errors.add_errors(
            errors, y, rooms, roots, shares[targets], part, total if len(total) else None
        )
        sums[:, :, targets] = part
        if kept is not None:
            kept[:, :, targets] = errors
        return total

    tiles = [slice(first, first + _tile(n_models)) for first in range(0, k, _tile(n_models))]
    totals = threads.fold(work, tiles, threads.add_to)
    assert block.index is not None
    pooled = np.zeros(n_models) if wanted.shares is None else dots(totals, totals)
    return Errors(sums, pooled, [] if kept is None else [(block.index, kept)])
