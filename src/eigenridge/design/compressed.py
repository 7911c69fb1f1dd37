"""Threaded passes over a matrix in compressed-row form."""

from functools import cached_property

import numpy as np

from .. import _kernels
from .._kernels import threads
from .._kernels.columns import rescale
from ..linalg import Array
from .inputs import Matrix, compressed_rows


class Compressed:
    """A CSR or CSC matrix, or its transpose, in compressed-row form once that is needed."""

    def __init__(self, matrix: Matrix, transposed: bool = False, reused: bool = True) -> None:
        self._source, self._transposed = matrix, transposed
        self._native = (matrix.format == "csr") != transposed
        self.shape = matrix.shape[::-1] if transposed else matrix.shape
        self._reused = reused

    @property
    def ready(self) -> bool:
        """Whether it can be had without a conversion."""
        return self._native or "csr" in self.__dict__

    @cached_property
    def csr(self) -> Matrix:
        return (self._source.T if self._transposed else self._source).tocsr()

    @cached_property
    def rows(self) -> "_kernels.sparse.Rows":
        rows = compressed_rows(self._source if self._native else self.csr)
        if self._reused:
            rows.order_short_rows()
        return rows

    def split(self, cycles: float, overhead: float) -> list[tuple[int, int]]:
        """Ranges of rows with equal numbers of entries."""
        starts = (self._source if self._native else self.csr).indptr
        n_rows = len(starts) - 1
        if cycles < 2 * threads.SHORTEST_TASK:
            return [(0, n_rows)]
        count = len(threads.split(n_rows, cycles, overhead))
        cuts = np.searchsorted(starts, np.arange(1, count) * (starts[-1] / count)).tolist()
        return list(zip([0, *cuts], [*cuts, n_rows], strict=True))

    def apply(
        self,
        vectors: Array | None,
        vector_shift: Array,
        *,
        row_scale: Array | None = None,
        row_shift: Array | None = None,
        image: Array | None = None,
        targets: Array | None = None,
        back: bool = False,
    ) -> tuple[Array, Array]:
        """`Rows.apply` over all rows, in threads; returns its `back` and `shift_sums`."""
        (n, p), k, rows = self.shape, len(vector_shift), self.rows
        size = p if back else 0

        def work(part: tuple[int, int]) -> Array:
            sums = _kernels.sparse.padded_zeros(size + 1, k)
            rows.apply(
                *part, row_scale, row_shift, vectors, vector_shift, image, targets,
                sums[:size] if back else None, sums[size, :k],
            )  # fmt: skip
            return sums

        cycles = self.cycles(k) * ((vectors is not None) + back) / 2 + 4 * n * k
        total = threads.add_up(work, self.split(cycles, 5 * size * k))
        return total[:size, :k], total[size, :k]

    def column_sums(self, row_scale: Array | None) -> Array:
        """The sum and the sum of squares of each column, weighted by row_scale²."""
        p, rows = self.shape[1], self.rows

        def work(part: tuple[int, int]) -> Array:
            sums = np.zeros((p, 2))
            rows.add_column_sums(*part, row_scale, sums)
            return sums

        return threads.add_up(work, self.split(self.cycles(1), 2 * p)).T

    def row_sums(self, weights: Array | None) -> Array:
        """The same of each row."""
        sums, rows = np.zeros((self.shape[0], 2)), self.rows
        threads.run(
            lambda part: rows.add_row_sums(*part, weights, sums), self.split(self.cycles(0), 0)
        )
        return sums.T

    def cycles(self, width: int) -> float:
        """The cost of a pass there and back."""
        return self._source.nnz * (4 + 1.5 * width)


def padded(vectors: Array) -> Array:
    """A copy in the form that `Compressed.apply` takes."""
    out = _kernels.sparse.padded_zeros(*vectors.shape)
    out[:, : vectors.shape[1]] = vectors
    return out


def padded_and_scaled(
    vectors: Array, scale: Array | None, shift: Array | None
) -> tuple[Array, Array]:
    """The same of diag(scale) vectors, and shiftᵀ times that."""
    p, k = vectors.shape
    out = _kernels.sparse.padded_zeros(p, k)
    if vectors.dtype != np.float64 or not vectors.flags.aligned:
        vectors = vectors.astype(np.float64)
    return out, rescale(vectors, scale, shift, None, out[:, :k])
