"""Training sets as unions of a few disjoint parts, so that one pass over X serves many of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..linalg import Array


class Split(NamedTuple):
    counts: Array  # how often each row is in the training set
    test: Array  # ascending

    def weights(self, of_all: Array) -> Array:
        return self.counts * of_all


def checked_splits(pairs: Iterable[Any], n: int, weights: Array | None) -> Iterator[Split]:
    """Folds whose test rows all have weight zero are passed over."""
    for number, (train, test) in enumerate(pairs):
        counts, test = _narrow(np.bincount(_as_rows(train, n), minlength=n)), _as_rows(test, n)
        if not (counts.any() if weights is None else weights[counts > 0].any()):
            raise ValueError(
                f"Split {number} of cv has no training row with a positive weight; "
                "choose other splits."
            )
        if len(test) and (weights is None or weights[test].any()):
            yield Split(counts, np.sort(test))


def _narrow(numbers: Array) -> Array:
    """In the fewest bytes, since there is one for each row."""
    return numbers.astype(np.min_scalar_type(numbers.max()))


def _as_rows(given: Any, n: int) -> Array:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n,):
        return np.flatnonzero(rows)
    if rows.size == 0:
        return np.empty(0, np.intp)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not -n <= rows.min() <= rows.max() < n:
        raise ValueError(
            f"cv gave a split that does not index the {n} rows of X; each must be a pair of "
            "integer arrays, (train, test)."
        )
    return rows.astype(np.intp, copy=False) if rows.min() >= 0 else rows % n


@dataclass(frozen=True, slots=True, eq=False)
class Partition:
    """Rows labelled by part, and how often each part is in each split's training set."""

    labels: Array
    table: Array  # (parts, splits)
    splits: list[Split]

    def refined(self, split: Split) -> "Partition":
        base = int(split.counts.max()) + 1
        keys = self.labels * np.intp(base)
        keys += split.counts
        present = np.bincount(keys) > 0
        parents, counts = np.divmod(np.flatnonzero(present), base)
        table = np.column_stack([self.table[parents], counts])
        return Partition(
            _narrow(np.maximum(np.cumsum(present) - 1, 0))[keys], table, [*self.splits, split]
        )


def partitions(splits: Iterable[Split], n: int, most_parts: int) -> Iterator[Partition]:
    """Runs of consecutive splits that share a partition; at least one, though it has no splits."""
    current = whole = Partition(np.zeros(n, np.uint8), np.empty((1, 0), np.intp), [])
    for split in splits:
        finer = current.refined(split)
        if max(finer.table.shape) > most_parts and current.splits:
            yield current
            finer = whole.refined(split)
        current = finer
    yield current
