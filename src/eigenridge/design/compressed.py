"""Threaded passes over a matrix in compressed-row form."""

from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from .. import _kernels
from .._kernels import threads
from .._kernels.columns import rescale
from ..linalg import Array
from .inputs import FLOAT32, FLOAT64, Matrix, compressed_rows, readable
from .sampling import spread_positions

# Of the rows, a scale and a shift; of the columns, a shift and a scale. None stands for ones.
Factors: TypeAlias = tuple[Array | None, Array | None, Array | None, Array | None]


class Compressed:
    """A CSR or CSC matrix, or its transpose, in compressed-row form once that is needed."""

    def __init__(self, matrix: Matrix, transposed: bool = False, reused: bool = True) -> None:
        self._source, self._transposed = matrix, transposed
        self.native = (matrix.format == "csr") != transposed
        self.shape = matrix.shape[::-1] if transposed else matrix.shape
        self.nnz, self._reused = int(matrix.indptr[-1]), reused
        self._blocks: dict[int, _kernels.sparse.Blocks] = {}

    @property
    def ready(self) -> bool:
        """Whether it can be had without a conversion."""
        return self.native or "matrix" in self.__dict__

    @cached_property
    def csr(self) -> Matrix:
        return self.matrix.T if self._transposed else self.matrix

    @cached_property
    def matrix(self) -> Matrix:
        """A CSR or CSC matrix whose arrays are those of the rows."""
        return self._source.tocsc() if self._transposed else self._source.tocsr()

    @cached_property
    def rows(self) -> "_kernels.sparse.Rows":
        rows = compressed_rows(self.matrix)
        if self._reused:
            rows.order_short_rows()
        return rows

    @cached_property
    def pairs(self) -> float:
        """Roughly how many pairs of entries share a row."""
        source = self._source
        if self.native:
            step = self.shape[0] // 20_000 | 1
            lengths = source.indptr[1::step] - source.indptr[:-1:step]
            return float(np.square(lengths, dtype=np.float64).sum()) * step / 2
        # As many as do among a sample of the entries.
        count = min(self.nnz, 500 + 6 * int(np.sqrt(self.shape[0])))
        places = spread_positions(self.nnz, count)
        rows = np.sort(source.indices[places])
        shared = (np.arange(count) - np.searchsorted(rows, rows)).sum()
        return float(self.nnz / 2 + shared * (self.nnz / max(count, 1)) ** 2)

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
        """`Rows.apply` over all rows; returns its `back` and `shift_sums`."""
        (n, p), k = self.shape, len(vector_shift)
        pulled, sums = _kernels.sparse.padded_zeros(p, k) if back else None, np.zeros(k)
        if targets is not None and (
            targets.dtype not in (FLOAT64, FLOAT32) or not targets.flags.aligned
        ):
            targets = targets.astype(FLOAT64)
        arguments = row_scale, row_shift, vectors, vector_shift, image, targets, pulled, sums
        cycles = self.cycles(k) * ((vectors is not None) + back) / 2 + 4 * n * k
        threads.shared(partial(self.rows.apply, *arguments), n, cycles, 2 * p * k * back)
        return sums[:0] if pulled is None else pulled[:, :k], sums

    def outer(self, vectors: Array, factors: Factors, shifted: bool) -> Array:
        """`Blocks.add_outer` over all columns."""
        (n, p), k = self.shape, vectors.shape[1]
        cycles, overhead = self.cycles(k) + p * k / 2, n * (60 + 4 * k)
        # A block's part of Zᵀ vectors should stay in cache, while its rows are still long enough.
        count = max(threads.parts(cycles, overhead), min(p * k // 50_000, self.nnz // n // 12))
        count = 1 << count.bit_length() - 1
        if count not in self._blocks:
            self._blocks[count] = self.rows.cut_columns(self._edges(count))
        out = np.zeros((n, k))
        vectors = readable(vectors, FLOAT64)
        add = partial(self._blocks[count].add_outer, vectors, *factors, shifted, out)
        threads.shared(add, count, cycles, overhead)
        return out

    def _edges(self, count: int) -> Array:
        """Of blocks of columns with about equal work, as a sample of the entries tells."""
        p, indices = self.shape[1], self.matrix.indices[: self.nnz]
        step = len(indices) // 1000 + 1
        sample = np.sort(np.concatenate([indices[::step], np.arange(0, p, 6 * step)]))
        return np.append(sample[np.arange(1, count) * len(sample) // count], p)

    def column_sums(self, row_scale: Array | None) -> Array:
        """The sum and the sum of squares of each column, weighted by row_scale²."""
        (n, p), add = self.shape, self.rows.add_column_sums
        sums = np.zeros((p, 2))
        threads.shared(partial(add, row_scale, sums), n, self.cycles(0), 4 * p)
        return sums.T

    def row_sums(self, weights: Array | None) -> Array:
        """The same of each row."""
        sums = np.zeros((self.shape[0], 2))
        threads.shared(partial(self.rows.add_row_sums, weights, sums), len(sums), self.cycles(0))
        return sums.T

    def gram(self, row_scale: Array | None, cycles: float) -> Array:
        """The upper triangle of Mᵀ diag(row_scale²) M."""
        n, p = self.shape
        gram = np.zeros((p, p))
        # Parts have sums of their own if those are small, and otherwise each reads every row.
        by_rows = p <= 256
        add = partial(self.rows.add_gram, row_scale, gram, by_rows)
        threads.shared(add, n, cycles, p * p if by_rows else 20 * n)
        return gram

    def cycles(self, width: int) -> float:
        """The cost of a pass there and back."""
        return self.nnz * (4 + 1.5 * width)


def minus_row(X: Matrix, shift: Array) -> Matrix:
    """The CSR form of X less a row that is mostly zeros, in float64."""
    rows, columns = X.tocsr(), np.flatnonzero(shift)
    room = rows.nnz + X.shape[0] * len(columns)  # Pages that stay untouched cost nothing.
    kind = rows.indices.dtype if room < 2**31 else np.int64
    values, indices, starts = np.empty(room), np.empty(room, kind), np.empty(X.shape[0] + 1, kind)
    compressed_rows(rows).write_minus(columns, shift[columns], values, indices, starts)
    return csr_array((values[: starts[-1]], indices[: starts[-1]], starts), X.shape)


def padded(vectors: Array) -> Array:
    """In the form that `Compressed.apply` takes."""
    if vectors.shape[1] == 1:
        return readable(vectors, FLOAT64)
    return padded_and_scaled(vectors, None, None)[0]


def padded_and_scaled(
    vectors: Array, scale: Array | None, shift: Array | None
) -> tuple[Array, Array]:
    """The same of diag(scale) vectors, and shiftᵀ times that."""
    p, k = vectors.shape
    out = _kernels.sparse.padded_zeros(p, k)
    if vectors.dtype != np.float64 or not vectors.flags.aligned:
        vectors = vectors.astype(np.float64)
    return out, rescale(vectors, scale, shift, None, out[:, :k])
