"""The sufficient statistics of ridge regression and PCA, and their exact merging."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..linalg import Array


class Mean(NamedTuple):
    """Column means as high + low: near 1e9, one float64 keeps only seven digits of the spread."""

    high: Array
    low: Array

    def plus(self, step: Array) -> "Mean":
        step = step + self.low
        high = self.high + step
        moved = high - self.high
        return Mean(high, (self.high - (high - moved)) + (step - moved))

    def minus(self, other: "Mean") -> Array:
        return (self.high - other.high) + (self.low - other.low)


@dataclass(frozen=True, slots=True, eq=False)
class Moments:
    """Weighted sums over some rows of X and Y, each centred on those rows' own mean."""

    weight: float
    x_mean: Mean
    y_mean: Mean
    gram: Array  # ZᵀZ
    cross: Array  # ZᵀY, one column per target
    y_squares: Array  # the diagonal of YᵀY

    def merge(self, other: Self) -> "Moments":
        """The moments of both sets of rows. Only sums of like sign are formed, so none cancels."""
        weight = self.weight + other.weight
        share = other.weight / weight
        x_step, y_step = other.x_mean.minus(self.x_mean), other.y_mean.minus(self.y_mean)
        between = self.weight * share
        x_spread = x_step * np.sqrt(between)
        return Moments(
            weight,
            self.x_mean.plus(share * x_step),
            self.y_mean.plus(share * y_step),
            self.gram + other.gram + np.outer(x_spread, x_spread),
            self.cross + other.cross + np.outer(x_step, between * y_step),
            self.y_squares + other.y_squares + between * y_step**2,
        )
