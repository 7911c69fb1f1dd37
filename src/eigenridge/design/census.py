"""How many rows there are, once their weights are counted."""

from typing import NamedTuple

import numpy as np

from ..linalg import Array


class Census(NamedTuple):
    """Weights above one count as repeats. Weights below one say only how much a row matters."""

    rows: int
    weight: float
    repeats: float  # the rows that the weights stand for
    overlap: float  # the weighted mean of min(weight, 1)
    heaviest: float
    positive: int  # the rows whose weight is not zero
    whole: bool  # whether every weight is a whole number

    @staticmethod
    def of(rows: int, weights: Array | None) -> "Census":
        if weights is None:
            return Census(rows, rows, rows, 1, 1, rows, True)
        total = float(weights.sum())
        repeats = float(np.maximum(weights, weights > 0).sum())
        overlap = float(np.sum(weights / total * np.minimum(weights, 1)))
        positive, whole = int(np.count_nonzero(weights)), bool((np.rint(weights) == weights).all())
        return Census(rows, total, repeats, overlap, float(weights.max()), positive, whole)

    def merge(self, other: "Census") -> "Census":
        weight = self.weight + other.weight
        return Census(
            self.rows + other.rows,
            weight,
            self.repeats + other.repeats,
            self.overlap + (other.overlap - self.overlap) * (other.weight / weight),
            max(self.heaviest, other.heaviest),
            self.positive + other.positive,
            self.whole and other.whole,
        )

    @property
    def observations(self) -> float:
        """For a residual variance: whole weights are repeats, and any others are precisions."""
        return self.weight if self.whole else self.positive

    @property
    def freedom(self) -> float:
        """The divisor that makes a variance unbiased: n - 1, or `numpy.cov`'s for `aweights`."""
        return self.weight - self.overlap if self.weight > self.overlap else self.weight
