"""The Samples and the Design of a Dask array, whose rows stay on the workers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from ..linalg import Array, column_dots
from .base import NO_TARGETS, Design
from .chunks import as_array, blocks_like, is_chunked, read_block, reduce_blocks
from .inputs import (
    Weightless,
    as_columns,
    as_numbers,
    as_weights,
    check_target_shape,
    largest_entry,
)
from .moments import Centre
from .operator import OperatorDesign
from .products import cycles
from .samples import Samples
from .storage import make_design
from .summary import Summary

Result = TypeVar("Result")

# Up to this many columns, of dense or of sparse blocks, one pass that sends Summaries is best.
MOST_COLUMNS = {False: 4096, True: 1024}
BY_PRODUCTS = ("sparse_cg", "lsqr", "lanczos", "arpack", "randomized")  # solvers that need no rows


def is_too_wide(X: Any) -> bool:
    return bool(X.shape[1] > MOST_COLUMNS[not isinstance(X._meta, np.ndarray)])


class ChunkedSamples(Samples):
    """`y` and `weights` are local arrays, or Dask arrays that are checked on the workers."""

    @staticmethod
    def checked(X: Any, y: Any, sample_weight: Any, batch: bool) -> "ChunkedSamples":
        n = X.shape[0]
        if y is None:
            y = np.empty((n, 0))
        else:
            y = as_array(y, sized=True) if is_chunked(y) else as_numbers(y, "y")
            check_target_shape(y, n)
        if not is_chunked(sample_weight):
            return ChunkedSamples(X, as_columns(y), as_weights(sample_weight, n, batch))
        weights = as_array(sample_weight, sized=True)
        if weights.shape != (n,):
            raise ValueError(f"sample_weight has shape {weights.shape}; pass one weight per row.")
        return ChunkedSamples(X, as_columns(y), weights)

    def condensed(self, solver: str) -> Samples | Summary:
        iterates = is_too_wide(self.X) if solver == "auto" else solver in BY_PRODUCTS
        return self if iterates else self.summary()

    def summary(self) -> Summary:
        return self.reduce(_summary_if_weighted, Summary.merge)

    def design(self, centre: bool = True, in_range: bool = False) -> Design:
        """Iterating needs a few numbers for each row at hand, so y and weights are collected."""
        weights = as_weights(self.weights, self.X.shape[0])
        return ChunkedDesign(self.X, weights, centre=centre, in_range=in_range)

    def reweighted(self, weights: Array) -> Samples:
        return replace(self, weights=weights)

    def reduce(
        self,
        work: Callable[[Samples], Any],
        merge: Callable[[Result, Result], Result],
        rows: Array | None = None,
        height: int | None = None,
    ) -> Result:
        tops = np.cumsum([0, *self.X.chunks[0]])
        if rows is None or len(rows) == tops[-1] == len(np.unique(rows)):
            chosen: list[Any] = [None] * (len(tops) - 1)
        else:
            chosen = np.split(rows, np.searchsorted(rows, tops[1:-1]))
        columns = (blocks_like(values, self.X) for values in (self.X, self.y, self.weights))
        arguments = [
            (int(top), some, *block)
            for top, size, some, *block in zip(tops, np.diff(tops), chosen, *columns, strict=False)
            if size and (some is None or len(some))
        ]
        result = reduce_blocks(partial(_reduce_block, work, merge, height), merge, arguments)
        if result is None:
            raise Weightless
        return result


def _reduce_block(
    work: Callable[[Samples], Any],
    merge: Callable[[Any, Any], Any],
    height: int | None,
    top: int,
    rows: Array | None,
    X: Any,
    y: Any,
    weights: Any,
) -> Any:
    X = read_block(X)
    weights = as_weights(weights, X.shape[0], allow_zero=True)
    block = Samples(X, as_numbers(y, "y"), weights, first=top)
    return block.reduce(work, merge, None if rows is None else rows - top, height)


def _summary_if_weighted(block: Samples) -> Summary | None:
    with suppress(Weightless):
        return block.summary()
    return None


class ChunkedDesign(OperatorDesign):
    """Each product is a pass on the workers, which sends them the vectors and sums their parts.

    Results are copied, because what comes off the network may be misaligned or read-only.
    """

    def normal(self, vectors: Array, targets: Array | None = None) -> Array:
        if self.transposed or targets is not None:
            return super().normal(vectors, targets)
        return np.array(self._reduce(lambda block, _: block.normal(vectors), np.add))

    def gram_cost(self, single: bool = False) -> float:
        return np.inf

    def pass_cost(self, width: int) -> float:
        return 1e8 + cycles(self.X.size, 2 * width) / 20

    def normalised(self, limit: float = 1e300) -> tuple[Self, float]:
        return Design.normalised(self, limit)

    def largest_entry(self) -> float:
        name = self.name
        return self._samples.reduce(lambda block: largest_entry(block.X, name), max)

    def _product(self, vectors: Array, transposed: bool) -> Array:
        if transposed:
            return np.array(self._reduce(lambda block, y: block.rmatmat(y), np.add, vectors))
        return np.vstack(self._reduce(lambda block, _: [block.matmat(vectors)], list.__add__))

    @property
    def _samples(self) -> ChunkedSamples:
        return ChunkedSamples(self.X, np.empty((self.X.shape[0], 0)), self.weights)

    def _reduce(
        self,
        work: Callable[[Design, Array], Any],
        merge: Callable[[Any, Any], Any],
        per_row: Array | None = None,
    ) -> Any:
        """Merge `work` of each block of the untransposed Design, and of its rows of `per_row`."""
        mean, scale, deviations = self.mean, self.scale, self._deviations

        def on_block(block: Samples) -> Any:
            design = make_design(block.X, block.weights, in_range=True)
            design = design.about(mean, deviations)
            return work(design if scale is None else design.scaled(scale), block.y)

        samples = self._samples if per_row is None else replace(self._samples, y=per_row)
        return samples.reduce(on_block, merge)

    def _measure(self) -> None:
        measure = partial(_measure_block, self.centred, self._in_range)
        centre, squares = self._samples.reduce(measure, _merge_measures)
        self._mean, self._deviations = centre.x_mean, np.sqrt(squares / centre.weight)
        self._squares = squares if self.scale is None else squares * self.scale**2


def _measure_block(centre: bool, in_range: bool, block: Samples) -> tuple[Centre, Array] | None:
    try:
        block.require_weight()
    except Weightless:
        return None
    design = make_design(block.X, block.weights, centre=centre, in_range=in_range)
    return Centre(design.total_weight, design.mean, NO_TARGETS), design.squares


def _merge_measures(a: tuple[Centre, Array], b: tuple[Centre, Array]) -> tuple[Centre, Array]:
    centre, between, _ = Centre.pooled([a[0], b[0]])
    return centre, a[1] + b[1] + column_dots(between, between)
