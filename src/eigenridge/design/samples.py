"""Rows of X with their targets and weights, and work on them a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import issparse

from .._kernels import threads
from ..linalg import Array
from .base import Design
from .dense import DenseDesign
from .inputs import Matrix, Weightless, as_numbers, as_rows, largest_entry
from .moments import Moments
from .storage import make_design
from .summary import Summary, summarise

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Samples:
    X: Matrix  # dense or CSR, if blocks are to be taken
    y: Array  # one column per target, and none for PCA
    weights: Array | None = None
    index: Array | slice | None = None  # where these rows are among all, if taken from them
    first: int = 0  # where the first is, if they are a Dask block

    def design(self, centre: bool = True, in_range: bool = False) -> Design:
        return make_design(self.X, self.weights, centre=centre, in_range=in_range)

    def designs(self, centre: bool = True, in_range: bool = False) -> tuple[Design, Design]:
        """Of X and of y."""
        design, y = self.design(centre, in_range), as_numbers(self.y, "y")
        options: dict[str, Any] = {"centre": centre, "in_range": in_range, "beside": design}
        return design, DenseDesign(y, design.weights, name="y", **options)

    def moments(self) -> Moments:
        design, targets = self.designs(in_range=True)
        return design.moments(targets)

    def summary(self) -> Summary:
        self.require_weight()
        return summarise(*self.designs()) if self.y.shape[1] else summarise(self.design())

    def take(self, rows: Array | slice) -> "Samples":
        """The rows at these ascending positions; a view of dense X if they are consecutive."""
        rows = as_run(rows)
        whole = isinstance(rows, slice) and rows.stop - rows.start == len(self.y)
        X = self.X if whole else self.X[rows]
        weights, first = None if self.weights is None else self.weights[rows], self.first
        index = (
            slice(rows.start + first, rows.stop + first)
            if isinstance(rows, slice)
            else rows + first
        )
        return Samples(X, self.y[rows], weights, index)

    def by_rows(self) -> "Samples":
        """In a form whose blocks can be taken."""
        return self if (rows := as_rows(self.X)) is self.X else replace(self, X=rows)

    def require_weight(self) -> None:
        """Rows without any are still checked."""
        if self.weights is not None and not self.weights.any():
            largest_entry(self.X, "X")
            largest_entry(self.y, "y")
            raise Weightless

    def condensed(self, solver: str) -> "Samples | Summary":
        """What a fit with this solver should start from."""
        return self

    def without_features(self) -> "Samples":
        return Samples(np.empty((len(self.y), 0)), self.y, self.weights)

    def reweighted(self, weights: Array) -> "Samples":
        """With these weights for its own; rows are dropped for a zero where that saves work."""
        samples = replace(self, weights=weights)
        return samples.take(np.flatnonzero(weights)) if issparse(self.X) else samples

    def reduce(
        self,
        work: Callable[["Samples"], Result],
        merge: Callable[[Result, Result], Result],
        rows: Array | None = None,
        height: int | None = None,
    ) -> Result:
        """Merge, in order, what `work` gives for blocks of the rows at these ascending positions.

        Without a `height`, `work` needs no memory for each row, and only copies are kept short.
        """
        n, p = self.X.shape
        run = slice(0, n) if rows is None else as_run(rows)
        count = n if rows is None else len(rows)
        if height is None:
            view = isinstance(run, slice) and (count == n or isinstance(self.X, np.ndarray))
            height = count if view else max(4 * p, (n << 19) // max(self.X.size, n))
        if (pieces := -(-count // height)) == 1:
            return work(self.take(run))
        cuts = [(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]

        def block(cut: tuple[int, int]) -> Result:
            if isinstance(run, slice):
                return work(self.take(slice(run.start + cut[0], run.start + cut[1])))
            return work(self.take(run[slice(*cut)]))

        return threads.fold(block, cuts, merge)


def as_run(rows: Array | slice) -> Array | slice:
    """A slice in place of positions that are consecutive."""
    if isinstance(rows, slice) or rows[-1] - rows[0] + 1 != len(rows) or (np.diff(rows) != 1).any():
        return rows
    return slice(int(rows[0]), int(rows[-1]) + 1)
