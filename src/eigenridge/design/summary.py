"""At most p rows that stand for any number: the form of `Moments` that squares nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from .._kernels.factor import absorb_rows
from ..linalg import Array, blas_for, require_memory
from .base import NO_TARGETS, Design, Origin, OutOfRange
from .census import Census
from .dense import DenseDesign
from .moments import Centre, standard_units
from .norms import row_norms
from .triangle import quick_triangle, triangle

# Rows pass through a Gram matrix only if that loses at most this factor in accuracy.
BATCH_CONDITION = 1e4


class Loss(NamedTuple):
    """What was dropped to limit the rank."""

    squares: Array | float = 0.0  # of each column
    bound: float = 0.0  # on the fall in any eigenvalue of ZᵀZ


@dataclass(frozen=True, eq=False)
class Summary:
    """`rows` is [R | C] with RᵀR = ZᵀZ and RᵀC = ZᵀY. Once it has p rows, R is triangular."""

    centre: Centre
    rows: Array
    y_norms: Array
    census: Census
    dtype: np.dtype[Any]  # of the results
    loss: Loss = Loss()  # noqa: RUF009  (immutable)

    @property
    def n_features(self) -> int:
        return len(self.centre.x_mean.high)

    @property
    def norms(self) -> Array:
        return np.hypot(row_norms(self.rows[:, : self.n_features].T), np.sqrt(self.loss.squares))

    @property
    def deviations(self) -> Array:
        return self.norms / np.sqrt(self.centre.weight)

    def merge(self, *others: Self) -> Self:
        """The summary of all the sets of rows."""
        if not others:
            return self
        parts = (self, *others)
        merged = self._plus(others, *Centre.pooled([part.centre for part in parts]))
        census = reduce(Census.merge, (part.census for part in parts))
        loss = Loss(*map(sum, zip(*(part.loss for part in parts), strict=True)))
        dtype = np.result_type(*(part.dtype for part in parts))
        return replace(merged, census=census, dtype=dtype, loss=loss)

    def uncentred(self) -> Self:
        return self._plus((), *self.centre.at_origin())

    def designs(self, centred: bool = True, least_rows: int = 1) -> tuple[DenseDesign, DenseDesign]:
        """Stand-ins for the Designs of X and Y, which every solver takes."""
        p, mean = self.n_features, self.centre.x_mean.high
        units = standard_units(self.deviations, mean, self.dtype)
        source = self if centred else self.uncentred()
        rows = source.rows
        if len(rows) < least_rows:
            rows = np.pad(rows, ((0, least_rows - len(rows)), (0, 0)))
        origin = Origin(self.census, mean * centred, units, float(np.sum(self.loss.squares)))
        design = DenseDesign(rows[:, :p], origin=origin)
        design.dtype = self.dtype
        return design, DenseDesign(rows[:, p:], name="y")

    def _plus(self, others: Sequence[Self], centre: Centre, x_rows: Array, y_rows: Array) -> Self:
        p, parts = self.n_features, (self, *others)
        triangles = [part.rows for part in parts if len(part.rows) == p]
        loose = [part.rows for part in parts if len(part.rows) < p]
        require_room(sum(len(part.rows) + 1 for part in parts), p)
        rows = np.vstack([*loose, np.hstack([x_rows, y_rows])])
        if triangles or len(rows) >= p:
            shape = p, rows.shape[1]
            top = np.array(triangles[0], order="F") if triangles else np.zeros(shape, order="F")
            with blas_for(2 * p * top.size * len(triangles[1:]) + 2 * p * rows.size, eager=True):
                for other in triangles[1:]:
                    absorb_rows(top, np.array(other, order="F"), triangular=True)
                for first in range(0, len(rows), 512):  # Ctrl-C is seen between these.
                    absorb_rows(top, np.asfortranarray(rows[first : first + 512]))
            rows = top
        y_norms = np.hypot.reduce([*(part.y_norms for part in parts), *np.abs(y_rows)])
        return replace(self, centre=centre, rows=rows, y_norms=y_norms)


def require_room(n: int, p: int) -> None:
    require_memory(
        3 * min(n, p) * p,
        f"An exact summary of {n} rows of {p} columns",
        "Use fewer columns, or a plain Ridge.fit or PCA.fit, which can iterate.",
    )


def summarise(design: Design, targets: Design | None = None, try_gram: bool = True) -> Summary:
    """The Summary of centred Designs. ValueError if they are not finite."""
    require_room(*design.shape)
    try:
        return _summarise(design, 1, targets, 1, try_gram)
    except OutOfRange:
        targets, y_unit = targets.normalised() if targets else (None, 1)
        return _summarise(*design.normalised(), targets, y_unit, try_gram)


def _summarise(
    design: Design, x_unit: float, targets: Design | None, y_unit: float, try_gram: bool
) -> Summary:
    n, p = design.shape
    if n < p:
        x_rows, y_rows = design.rows(), targets.rows() if targets else np.empty((n, 0))
        if n == 1:  # One row is its own mean.
            x_rows, y_rows = x_rows[:0], y_rows[:0]
    elif try_gram and n > 2 * p:
        x_rows, y_rows = quick_triangle(design, targets, BATCH_CONDITION)
    else:
        x_rows, y_rows = triangle(design, targets)
    y_mean, y_squares = (targets.mean, targets.squares) if targets else (NO_TARGETS, np.empty(0))
    x_rows /= x_unit
    return Summary(
        Centre(design.total_weight, design.mean.times(1 / x_unit), y_mean.times(1 / y_unit)),
        np.hstack([x_rows, y_rows / y_unit]) if y_rows.shape[1] else x_rows,
        np.sqrt(y_squares) / y_unit,
        design.census,
        design.dtype,
    )
