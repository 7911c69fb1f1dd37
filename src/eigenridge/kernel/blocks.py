"""A kernel matrix, a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from .._kernels import threads
from .._kernels.blas_threads import serial_blas
from ..design.affine import centred_product
from ..linalg import Array

SIDE = 480  # a block of this many rows and columns stays in cache


@dataclass(frozen=True, slots=True, eq=False)
class KernelMatrix:
    shape: tuple[int, int]
    block: Callable[[slice, slice], Array]  # float64; must not be written to
    threaded: bool  # false for a user's function, which may not be safe in threads

    def _run(self, work: Callable[[Any], None], tasks: Sequence[Any]) -> None:
        if self.threaded and len(tasks) > 1:
            with serial_blas():
                threads.run(work, tasks)
        else:
            for task in tasks:
                work(task)

    def _finite_block(self, rows: slice, columns: slice) -> Array:
        block = self.block(rows, columns)
        if not np.isfinite(block).all():
            raise ValueError(
                "The kernel gave NaN or infinity; check gamma, degree and coef0, or rescale X."
            )
        return block

    def fill_upper(self, out: Array, scale: Array | None) -> None:
        """Write the upper triangle of diag(scale) K diag(scale)."""

        def work(place: tuple[slice, slice]) -> None:
            out[place] = self._finite_block(*place)
            if scale is not None:
                out[place] *= scale[place[0], None]
                out[place] *= scale[place[1]]

        strips = _strips(self.shape[0])
        self._run(work, [*combinations(strips, 2), *zip(strips, strips, strict=True)])

    def times(self, vectors: Array) -> Array:
        """K @ vectors."""
        out = np.zeros((self.shape[0], vectors.shape[1]))

        def work(rows: slice) -> None:
            for columns in _strips(self.shape[1]):
                out[rows] += centred_product(self._finite_block(rows, columns), vectors[columns])

        self._run(work, _strips(self.shape[0]))
        return out


def _strips(size: int) -> list[slice]:
    """One, or an even number of equal ones, so that threads finish together."""
    count = 1 if size <= SIDE else 2 * -(-size // (2 * SIDE))
    return [slice(size * i // count, size * (i + 1) // count) for i in range(count)]
