"""The sufficient statistics of ridge regression and PCA, and their exact merging."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._kernels.means import moved
from ..linalg import Array, column_dots, product


class Mean(NamedTuple):
    """Column means as high + low: near 1e9, one float64 keeps only seven digits of the spread."""

    high: Array
    low: Array

    @staticmethod
    def at(point: Array) -> "Mean":
        return Mean(point, np.zeros(len(point)))

    def plus(self, step: Array) -> "Mean":
        return Mean(*moved(self.high, self.low, step))

    def minus(self, other: "Mean") -> Array:
        return (self.high - other.high) + (self.low - other.low)

    def times(self, factor: float) -> "Mean":
        return Mean(self.high * factor, self.low * factor)


def standard_units(deviations: Array, mean: Array, dtype: np.dtype[Any]) -> Array:
    """What standardising divides each column by: its deviation, unless that is only rounding."""
    size = np.abs(mean)
    units = np.where(deviations > np.finfo(dtype).eps * size, deviations, size)
    return np.where(units > 0, units, 1)


@dataclass(frozen=True, eq=False)
class Centre:
    """The total weight and the means of some rows of X and Y."""

    weight: float
    x_mean: Mean
    y_mean: Mean

    @staticmethod
    def pooled(parts: Sequence["Centre"]) -> tuple["Centre", Array, Array]:
        """The centre of all the parts, and rows of X and Y that hold the spread between them."""
        whole, x_rows, y_rows = parts[0], [], []
        for part in parts[1:]:
            # A step from the heavier mean is short, so it is rounded less.
            heavy, light = (whole, part) if whole.weight >= part.weight else (part, whole)
            weight = heavy.weight + light.weight
            share = light.weight / weight
            x_step, y_step = light.x_mean.minus(heavy.x_mean), light.y_mean.minus(heavy.y_mean)
            x_rows.append(x_step * np.sqrt(heavy.weight * share))
            y_rows.append(y_step * np.sqrt(heavy.weight * share))
            whole = Centre(
                weight, heavy.x_mean.plus(share * x_step), heavy.y_mean.plus(share * y_step)
            )
        return whole, np.array(x_rows), np.array(y_rows)

    def at_origin(self) -> tuple["Centre", Array, Array]:
        """As `pooled`, for moving the centre to zero."""
        means, root = (self.x_mean.high, self.y_mean.high), np.sqrt(self.weight)
        x_zero, y_zero = (Mean.at(np.zeros(len(mean))) for mean in means)
        return Centre(self.weight, x_zero, y_zero), root * means[0][None], root * means[1][None]


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums of products over some rows of X and Y, about their centre."""

    centre: Centre
    gram: Array  # ZᵀZ
    cross: Array  # ZᵀY, one column per target
    y_squares: Array  # the diagonal of YᵀY

    @property
    def norms(self) -> Array:
        return np.sqrt(np.maximum(self.gram.diagonal(), 0))

    @property
    def deviations(self) -> Array:
        return self.norms / np.sqrt(self.centre.weight)

    def merge(self, *others: Self) -> Self:
        """The moments of all the sets of rows. Only sums of like sign are formed."""
        if not others:
            return self
        return self._plus(others, *Centre.pooled([part.centre for part in (self, *others)]))

    def uncentred(self) -> Self:
        return self._plus((), *self.centre.at_origin())

    def _plus(self, others: Sequence[Self], centre: Centre, x_rows: Array, y_rows: Array) -> Self:
        gram, cross = product(x_rows.T, x_rows).T, product(x_rows.T, y_rows)
        y_squares = column_dots(y_rows, y_rows)
        for part in (self, *others):
            gram += part.gram
            cross += part.cross
            y_squares += part.y_squares
        return replace(self, centre=centre, gram=gram, cross=cross, y_squares=y_squares)
