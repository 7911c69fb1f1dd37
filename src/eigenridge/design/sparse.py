"""The Design of a CSR or CSC matrix, centred implicitly."""

from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from .._kernels.columns import rescale
from .._kernels.factor import complete_gram
from ..linalg import Array, column_dots
from .base import ATTEMPTS, Design
from .compressed import Compressed, minus_row, padded_and_scaled
from .inputs import Matrix
from .moments import Mean
from .operand import Operand
from .products import cycles, products


class SparseDesign(Design):
    """Z = diag(a) (M - u vᵀ) diag(b), where one of u and v is ones and the other the mean.

    Subtracting the mean after multiplying is harmless where the mean is small beside the spread,
    as it is in every column that is mostly zeros. The other columns are centred in M.
    """

    def __init__(self, X: Matrix, weights: Array | None = None, **options: Any) -> None:
        super().__init__(X, weights, **options)
        self._raw = self._forms = (Compressed(X), Compressed(X, transposed=True))
        self._subtracted = self._implicit_mean = self._mean.high
        self._totals: Array | None = None  # the weighted sums of M's columns, once measured

    def matmat(self, vectors: Array) -> Array:
        if not self._ready:
            return self.T.rmatmat(vectors)
        image = np.empty((self.shape[0], vectors.shape[1]))
        self._apply(vectors, image=image)
        return image

    def rmatmat(self, images: Array) -> Array:
        if not self._ready:
            return self.T.matmat(images)
        return self._apply(None, targets=images)

    def normal(self, vectors: Array, targets: Array | None = None) -> Array:
        # Blocks of columns suit data that stays in cache, or beside which Z @ vectors is long.
        if not self._ready and targets is None and self._raw[0].nnz < max(4e5, 20 * self.shape[0]):
            M, a, u, v, b = self._factors(not self.transposed)
            return M.outer(vectors, (a, u, v, b), shifted=self.centred)
        # Converting costs about ten passes, which fusing wins back only with several vectors.
        if self._ready or vectors.shape[1] > 1:
            return self._apply(vectors, targets=targets)
        return super().normal(vectors, targets)

    @property
    def _ready(self) -> bool:
        """Whether Z's rows are compressed already; if not, its columns are."""
        self.measure()
        return self._forms[self.transposed].ready

    def reweighted(self, weights: Array) -> Self:
        other = super().reweighted(weights)
        other._raw = other._forms = self._raw
        return other

    def about(self, point: Mean, deviations: Array | float = np.inf) -> Self:
        other = super().about(point)
        other._subtract(point.high * (np.abs(point.high) > 3 * deviations))
        other._implicit_mean = (point.high - other._subtracted) + point.low
        return other

    def stored_rows(self) -> tuple[Matrix, Array]:
        return self._factors(self.transposed)[0].csr, self._subtracted

    def squares_with(self, weights: Array) -> Array:
        self.measure()
        (sums, squares), mean = self._column_sums(weights, np.sqrt(weights)), self._implicit_mean
        return np.maximum(squares + mean * (mean * np.add.reduce(weights) - 2 * sums), 0)

    def stored_matrix(self) -> Matrix:
        """Z as a float64 CSR matrix, but for what is subtracted implicitly."""
        M, a, _, _, b = self._factors(self.transposed)
        rows = M.csr
        values = rows.data[: rows.nnz].astype(np.float64)
        if a is not None:
            values *= np.repeat(a, np.diff(rows.indptr))
        if b is not None:
            values *= b[rows.indices[: rows.nnz]]
        return sparse.csr_array((values, rows.indices[: rows.nnz], rows.indptr), shape=self.shape)

    def operand(self, part: slice) -> Operand:
        block = self._raw[self.transposed].csr[part].toarray()
        cut = self._wrap(np.broadcast_to(0.0, self.X.shape), self.mean).rows(part)
        return cut._replace(values=block.T if self.transposed else block)

    def gram_cost(self, single: bool = False) -> float:
        return min(self._gram_costs())

    def pass_cost(self, width: int) -> float:
        return self._raw[0].cycles(width) + width * (6 * min(self.shape) + 2 * max(self.shape))

    def _gram_costs(self) -> tuple[float, float]:
        """The cost entry by entry, and the cost through dense panels."""
        n, p = self.shape
        rows = self._raw[self.transposed]
        converting = 0 if rows.native else 15 * rows.nnz
        by_entries = (2.5 if p <= 256 else 3.2) * rows.pairs + 10 * rows.nnz + 6 * p * p
        return converting + by_entries, converting + cycles(n * p, p / 2 + 40)

    def _factors(
        self, transposed: bool
    ) -> tuple[Compressed, Array | None, Array | None, Array | None, Array | None]:
        """M, a, u, v and b, with None for ones."""
        self.measure()
        mean = self._implicit_mean
        if transposed:
            return self._forms[1], self.scale, mean, None, self.root_weights
        return self._forms[0], self.root_weights, None, mean, self.scale

    def _apply(
        self, vectors: Array | None, *, image: Array | None = None, targets: Array | None = None
    ) -> Array:
        M, a, u, v, b = self._factors(self.transposed)
        if vectors is None:
            assert targets is not None
            shift = np.zeros(targets.shape[1])
        else:
            vectors, shift = padded_and_scaled(vectors, b, v)
            shift = shift if self.centred else np.zeros(len(shift))
        back, sums = M.apply(
            vectors, shift, row_scale=a, row_shift=u, image=image, targets=targets,
            back=image is None,
        )  # fmt: skip
        if image is None and (self.centred or b is not None):
            rescale(back, b, v, sums if self.centred else None, back)
        return back

    def _measure(self) -> None:
        for final in ATTEMPTS:
            self._subtract(self._mean.high)
            sums = self._column_sums(self.weights, self.root_weights)
            self._totals = sums[0]
            sums = sums if self.scale is None else sums * [self.scale, self.scale**2]
            if self._accept(np.ascontiguousarray(sums), final)[1]:
                break
        self._implicit_mean = (self._mean.high - self._subtracted) + self._mean.low

    def _subtract(self, shift: Array) -> None:
        """Work on X - shift, which fills in only the columns that are shifted."""
        self._subtracted, self._totals = shift, None
        if np.count_nonzero(shift):
            shifted = minus_row(self.X, shift)
            self._forms = (Compressed(shifted), Compressed(shifted, transposed=True))

    def _column_sums(self, weights: Array | None, roots: Array | None) -> Array:
        rows, columns = self._forms
        return rows.column_sums(roots) if rows.ready else columns.row_sums(weights)

    def _products(self, targets: Design | None, single: bool) -> tuple[Array, Array]:
        by_entries, by_panels = self._gram_costs()
        gram = (
            self._gram_by_entries(by_entries) if by_entries < by_panels else self._gram_by_panels()
        )
        return gram, np.empty((len(gram), 0)) if targets is None else self.rmatmat(targets.rows())

    def _gram_by_panels(self) -> Array:
        p = self.shape[1]
        gram = np.zeros((p, p))
        for part in self.panels(max(1 << 19, p * p)):
            gram += cast(Array, products(self.operand(part), None, gram=True).gram)
        complete_gram(gram, None, None, None)
        return gram

    def _gram_by_entries(self, cost: float) -> Array:
        M, a, u, v, b = self._factors(self.transposed)
        gram, (n, p) = M.gram(a, cost), self.shape
        if not self.centred:
            complete_gram(gram, None, None, b)
            return gram
        if not self.transposed and self._totals is not None:
            assert v is not None
            complete_gram(gram, self._totals - self.total_weight / 2 * v, v, b)
            return gram
        au = (np.ones(n) if u is None else u)[:, None] * (1 if a is None else a[:, None])
        pulled = M.apply(None, np.zeros(1), row_scale=a, targets=au, back=True)[0][:, 0]
        v = np.ones(p) if v is None else v
        complete_gram(gram, pulled - column_dots(au, au) / 2 * v, v, b)
        return gram
