"""The Design of a dense array in any layout, read in place."""

from collections.abc import Callable
from math import hypot
from typing import Any, Self

import numpy as np

from .._kernels.factor import complete_gram
from .._kernels.means import medians
from ..linalg import Array
from . import passes
from .base import ATTEMPTS, Design
from .moments import Mean
from .operand import Operand
from .products import column_sums, cycles, products, row_squares
from .sampling import spread_fractions, spread_positions

SHARED_CACHE = 6_000_000  # bytes of X that are still there for the way back


class DenseDesign(Design):
    def __init__(self, X: Array, weights: Array | None = None, **options: Any) -> None:
        super().__init__(X, weights, **options)
        if self.centred:
            self._mean = Mean(_typical_row(X, weights), self._mean.low)

    def matmat(self, vectors: Array) -> Array:
        out = np.empty((self.shape[0], vectors.shape[1]))
        passes.multiply(self._whole(), vectors, out)
        return out

    def rmatmat(self, images: Array) -> Array:
        return passes.multiply_back(self._whole(), images)

    def normal(self, vectors: Array, targets: Array | None = None) -> Array:
        return passes.normal(self._whole(), vectors, targets)

    def through(self, vectors: Array, between: Callable[[Array, slice], Array]) -> Array:
        if self.X.nbytes < 4 * SHARED_CACHE or self.shape[1] * 256 * self.X.itemsize > SHARED_CACHE:
            return super().through(vectors, between)
        total = np.zeros(vectors.shape)
        for part in self.panels(SHARED_CACHE // self.X.itemsize):
            rows = self.operand(part)
            passes.multiply(rows, vectors, image := np.empty((rows.shape[0], vectors.shape[1])))
            total += passes.multiply_back(rows, between(image, part))
        return total

    def operand(self, part: slice) -> Operand:
        return self._whole().rows(part)

    def reweighted(self, weights: Array) -> Self:
        other = type(self)(self.X, weights, name=self.name, in_range=True)
        other.centred, other._mean = self.centred, Mean.at(self._mean.high)  # a fair first guess
        return other

    def stored_rows(self) -> tuple[Array, Array]:
        return self.X, self.mean.high

    def squares_with(self, weights: Array) -> Array:
        return row_squares(self._whole()._replace(sample_scale=np.sqrt(weights)).T)

    def sampled_gram(self, step: int) -> Array:
        """The upper triangle of the Gram matrix of every `step`-th row of Z."""
        gram = products(self.operand(slice(None, None, step)), None, gram=True).gram
        assert gram is not None
        return gram

    def gram_cost(self, single: bool = False) -> float:
        return cycles(self.X.size, self.shape[1] / 2 + 2, single)

    def pass_cost(self, width: int) -> float:
        reading = self.X.nbytes / 4 * (self.X.nbytes > 2e7)
        copying = 0 if self.X.flags.forc and self.X.dtype == self.dtype else 2 * self.X.size
        return hypot(passes.pass_cycles(self.X.size, width, ways=2) + copying, reading)

    def _whole(self) -> Operand:
        return self._wrap(self.X, self.mean)

    def _measure(self) -> None:
        for final in ATTEMPTS:
            operand = self._wrap(self.X, self._mean)._replace(shift_low=None)
            if self._accept(column_sums(operand), final)[1]:
                return

    def _products(self, targets: Design | None, single: bool) -> tuple[Array, Array]:
        designs = [self] if targets is None else [self, targets]
        # One pass serves for the means too, if neither is known yet.
        for final in ATTEMPTS:
            measure = all(design._squares is None for design in designs)
            left, *right = (d._wrap(d.X, d._mean if measure else d.mean) for d in designs)
            found = products(
                left, right[0] if right else None, gram=True, measure=measure, single=single
            )
            measured = zip(designs, (found.left_sums, found.right_sums), strict=False)
            steps = [design._accept(sums, final) for design, sums in measured if sums is not None]
            if all(near for _, near in steps):
                break
        if single and not all(map(_fits_float32, designs)):
            return self._products(targets, single=False)
        assert found.gram is not None
        cross = np.empty((self.shape[1], 0)) if found.cross is None else found.cross.T
        if measure and self.centred:
            x_step = steps[0][0]
            complete_gram(found.gram, x_step * (self.total_weight / 2), x_step, None)
            if targets is not None:
                cross -= x_step[:, None] * (self.total_weight * steps[1][0])
        else:
            complete_gram(found.gram, None, None, None)
        return found.gram, cross


def _typical_row(X: Array, weights: Array | None) -> Array:
    """A first guess at the mean: medians of a few rows, which outliers do not move."""
    count = min(31, len(X) // 64 * 2 + 5)
    if weights is None or (len(X) < 10_000 and 20 * weights.min() > weights.max()):
        rows = spread_positions(len(X), count)
    else:
        rows = np.append(spread_positions(len(X), 255), weights.argmax())
        mass = np.cumsum(weights[rows])
        rows = rows[np.searchsorted(mass, spread_fractions(count) * mass[-1])]
    return medians(np.ascontiguousarray(X[rows], np.float64))


def _fits_float32(design: Design) -> bool:
    """Whether products of the entries stay clear of float32's overflow and underflow."""
    squares, least = design.squares, 1e-24 * len(design.X)
    return bool(squares.max() < 1e36 and (squares.min() > least or design.smallest_square > least))
