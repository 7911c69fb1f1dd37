"""Threaded passes over a matrix in compressed-row form."""

from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from .. import _kernels
from .._kernels import threads
from .._kernels.columns import rescale
from ..linalg import Array
from .inputs import FLOAT32, FLOAT64, Matrix, compressed_rows

# Of the rows, a scale and a shift; of the columns, a shift and a scale. None stands for ones.
Factors: TypeAlias = tuple[Array | None, Array | None, Array | None, Array | None]


class Compressed:
    """A CSR or CSC matrix, or its transpose, in compressed-row form once that is needed."""

    def __init__(self, matrix: Matrix, transposed: bool = False, reused: bool = True) -> None:
        self._source, self._transposed = matrix, transposed
        self._native = (matrix.format == "csr") != transposed
        self.shape = matrix.shape[::-1] if transposed else matrix.shape
        self._reused = reused
        self._blocks: dict[int, _kernels.sparse.Blocks] = {}

    @property
    def ready(self) -> bool:
        """Whether it can be had without a conversion."""
        return self._native or "csr" in self.__dict__

    @cached_property
    def csr(self) -> Matrix:
        return (self._source.T if self._transposed else self._source).tocsr()

    @property
    def matrix(self) -> Matrix:
        """A CSR or CSC matrix whose arrays are those of the rows."""
        return self._source if self._native else self.csr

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
        if self._native:
            step = self.shape[0] // 20_000 | 1
            lengths = source.indptr[1::step] - source.indptr[:-1:step]
            return float(np.square(lengths, dtype=np.float64).sum()) * step / 2
        # As many as do among some entries, spread evenly but with no period.
        count = min(source.nnz, 500 + 6 * int(np.sqrt(self.shape[0])))
        places = np.arange(count) * 0.6180339887498949 % 1 * source.nnz
        rows = np.sort(source.indices[places.astype(np.intp)])
        shared = (np.arange(count) - np.searchsorted(rows, rows)).sum()
        return float(source.nnz / 2 + shared * (source.nnz / max(count, 1)) ** 2)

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
        count = max(
            threads.parts(cycles, overhead), min(p * k // 50_000, self.matrix.nnz // n // 12)
        )
        count = 1 << count.bit_length() - 1
        if count not in self._blocks:
            self._blocks[count] = self.rows.cut_columns(self._edges(count))
        out = np.zeros((n, k))
        vectors = np.require(vectors, FLOAT64, ["C", "A"])
        add = partial(self._blocks[count].add_outer, vectors, *factors, shifted, out)
        threads.shared(add, count, cycles, overhead)
        return out

    def _edges(self, count: int) -> Array:
        """Of blocks of columns with about equal work, as a sample of the entries tells."""
        p, indices = self.shape[1], self.matrix.indices[: self.matrix.nnz]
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
        overhead = p * p if p <= 256 else 3 * n
        threads.shared(partial(self.rows.add_gram, row_scale, gram), n, cycles, overhead)
        return gram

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
