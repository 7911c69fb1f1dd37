"""A kernel matrix, a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._kernels import threads
from ..design.affine import centred_product
from ..linalg import Array

SIDE = 384  # a block of this many rows and columns stays in cache


@dataclass(frozen=True, slots=True, eq=False)
class KernelMatrix:
    shape: tuple[int, int]
    block: Callable[[slice, slice], Array]  # float64; must not be written to
    threaded: bool  # false for a user's function, which may not be safe in threads

    def _over_strips(self, work: Callable[[slice], None]) -> None:
        strips = [slice(top, top + SIDE) for top in range(0, self.shape[0], SIDE)]
        if self.threaded and len(strips) > 1:
            with threads.serial_blas():
                threads.run(work, strips)
        else:
            for strip in strips:
                work(strip)

    def _finite_block(self, rows: slice, first: int) -> Array:
        block = self.block(rows, slice(first, first + SIDE))
        if not np.isfinite(block).all():
            raise ValueError(
                "The kernel gave NaN or infinity; check gamma, degree and coef0, or rescale X."
            )
        return block

    def fill_upper(self, out: Array, scale: Array | None) -> None:
        """Write the upper triangle of diag(scale) K diag(scale)."""

        def work(rows: slice) -> None:
            for first in range(rows.start, self.shape[1], SIDE):
                block, columns = self._finite_block(rows, first), slice(first, first + SIDE)
                out[rows, columns] = (
                    block if scale is None else block * scale[rows, None] * scale[columns]
                )

        self._over_strips(work)

    def times(self, vectors: Array) -> Array:
        """K @ vectors."""
        out = np.zeros((self.shape[0], vectors.shape[1]))

        def work(rows: slice) -> None:
            for first in range(0, self.shape[1], SIDE):
                out[rows] += centred_product(
                    self._finite_block(rows, first), vectors[first : first + SIDE]
                )

        self._over_strips(work)
        return out
