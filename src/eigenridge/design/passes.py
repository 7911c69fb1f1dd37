"""Threaded passes over a dense matrix: how the work of each product is cut into tasks."""

from typing import Any, NamedTuple, Self

import numpy as np

from .. import _kernels
from .._kernels import threads
from ..linalg import Array

BLOCK = 1008  # columns per task: whole tiles at every SIMD level, and a few MB of sums
FUSED_PANEL = 32768  # the longest row that still fits a cache several times over


class Operand(NamedTuple):
    """diag(sample_scale) (values - shift - shift_low) diag(feature_scale), or its transpose."""

    values: Array
    shift: Array | None = None
    shift_low: Array | None = None
    sample_scale: Array | None = None
    feature_scale: Array | None = None
    transposed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[::-1] if self.transposed else self.values.shape

    @property
    def T(self) -> Self:
        return self._replace(transposed=not self.transposed)

    def rows(self, part: slice) -> Self:
        return self.T.columns(part).T

    def columns(self, part: slice) -> Self:
        names = ("sample_scale",) if self.transposed else ("shift", "shift_low", "feature_scale")
        cut: dict[str, Any] = {
            name: np.ascontiguousarray(v[part])
            for name in names
            if (v := getattr(self, name)) is not None
        }
        values = self.values[part] if self.transposed else self.values[:, part]
        return self._replace(values=values, **cut)


class Products(NamedTuple):
    """What one pass over A and B adds up; None for what is not wanted."""

    gram: Array | None  # the upper triangle of AᵀA
    cross: Array | None  # BᵀA
    left_sums: Array | None  # weighted column sums and column sums of squares of A
    right_sums: Array | None  # and of B


def cycles(elements: float, multiplies: float, single: bool = False) -> float:
    """A rough cost of packing this many elements and multiplying each this many times."""
    return elements * (1.5 + multiplies / (16 if single else 8))


def _dense_kernels(single: bool) -> Any:
    return _kernels.dense32 if single else _kernels.dense64


def pass_cycles(elements: float, width: int, ways: int = 1, single: bool = False) -> float:
    """The cost of multiplying by `width` vectors, one way or there and back."""
    return min(cycles(elements, ways * width, single), elements * (0.5 + ways * width / 5))


def _is_thin(A: Operand, k: int) -> bool:
    """Whether packing A would cost more than it saves on k vectors."""
    return k <= 4 or (k <= 8 and min(A.values.shape) >= 64)


def _apply_for(A: Operand, k: int, single: bool) -> Any:
    return (_kernels.thin if _is_thin(A, k) else _dense_kernels(single)).apply


def column_sums(A: Operand) -> Array:
    """The weighted sums of the columns, and the sums of their squares."""
    (n, p), add = A.shape, _kernels.thin.add_column_sums
    if p > n:
        sums = np.zeros((2, p))
        parts = [slice(*columns) for columns in threads.split(p, n * p)]
        threads.run(lambda part: add(A.columns(part), 0, n, sums[:, part]), parts)
        return sums

    def work(rows: tuple[int, int]) -> Array:
        sums = np.zeros((2, p))
        add(A, *rows, sums)
        return sums

    return threads.add_up(work, threads.split(n, n * p, overhead=10 * p))


def row_squares(A: Operand) -> Array:
    """The squared norm of each row, but for the low part of the shift."""
    return column_sums(A._replace(shift_low=None).T)[1]


def products(
    A: Operand, B: Operand | None, *, gram: bool, measure: bool = False, single: bool = False
) -> Products:
    """Add up products of A and B, which may be multiplied in float32 if `single`."""
    n, p = A.shape
    k = 0 if B is None else B.shape[1]
    totals = Products(
        np.zeros((p, p)) if gram else None,
        np.zeros((k, p)) if k else None,
        np.zeros((2, p)) if measure else None,
        np.zeros((2, k)) if measure and k else None,
    )
    thin = gram and not A.transposed and p + k <= (12 if _runs_along_rows(A) else 36)
    add_products = (_kernels.thin if thin else _dense_kernels(single)).add_products
    if cycles(n * (p + k), gram * p / 2 + min(k, p), single) < 2 * threads.SHORTEST_TASK:
        add_products(A, B, 0, n, *totals)
        return totals

    def work(task: tuple[Operand, Operand | None, Products, tuple[int, int]]) -> list[Any]:
        left, right, outputs, rows = task
        if rows[0] == 0:  # The first part is combined before the others, so needs no room.
            add_products(left, right, *rows, *outputs)
            return []
        parts = [None if out is None else np.zeros(out.shape) for out in outputs]
        add_products(left, right, *rows, *parts)
        return [(out, part) for out, part in zip(outputs, parts, strict=True) if out is not None]

    def combine(pairs: list[Any]) -> None:
        for out, part in pairs:
            threads.add_to(out, part)

    tasks = []
    jobs = _blocks_of_products(A, B, totals)
    for left, right, outputs in jobs:
        width, height = left.shape[1], 0 if right is None else right.shape[1]
        cost = cycles(n * width, (outputs.gram is not None) * width / 2 + height, single)
        overhead = 3 * sum(out.size for out in outputs if out is not None)
        tasks += [(left, right, outputs, rows) for rows in threads.split(n, cost, overhead)]
    threads.run(work, tasks, combine)
    return totals


def _blocks(size: int) -> list[slice]:
    count = -(-size // BLOCK)
    step = -(-size // (48 * count)) * 48
    return [slice(start, start + step) for start in range(0, size, step)]


def _blocks_of_products(
    A: Operand, B: Operand | None, totals: Products
) -> list[tuple[Operand, Operand | None, Products]]:
    """Column blocks of A and B, each with the part of the totals that it adds to."""

    def part(total: Array | None, rows: slice, columns: slice, wanted: bool = True) -> Array | None:
        return total[rows, columns] if wanted and total is not None else None

    both = slice(None)
    jobs: list[tuple[Operand, Operand | None, Products]] = []
    blocks = _blocks(A.shape[1])
    for i, a in enumerate(blocks):
        if totals.gram is not None:
            jobs += [
                (A.columns(a), A.columns(above), Products(None, totals.gram[above, a], None, None))
                for above in blocks[:i]
            ]
        for j, b in enumerate([both] if B is None else _blocks(B.shape[1])):
            outputs = Products(
                part(totals.gram, a, a, j == 0),
                part(totals.cross, b, a),
                part(totals.left_sums, both, a, j == 0),
                part(totals.right_sums, both, b, i == 0),
            )
            jobs.append((A.columns(a), None if B is None else B.columns(b), outputs))
    # The off-diagonal blocks are the longest jobs; with them first, the threads finish together.
    return sorted(jobs, key=lambda job: job[2].gram is not None)


def multiply(
    A: Operand, vectors: Array, out: Array, offset: Array | None = None, single: bool = False
) -> bool:
    """Write A @ vectors + offset to `out`, and tell whether it is finite."""
    (n, p), k = A.shape, vectors.shape[1]
    long_vectors = p > n and p * k > 4 * FUSED_PANEL and not _is_thin(A, k)
    if long_vectors or _better_transposed(A, k):
        image = (
            _cross(A.T, vectors, single) if long_vectors else multiply_back(A.T, vectors, single)
        )
        out[:] = image if offset is None else image + offset
        return bool(np.isfinite(image).all())
    apply = _apply_for(A, k, single)
    tasks = threads.split(n, pass_cycles(n * p, k, 1, single) + n * k, overhead=p * k / 2)
    if len(tasks) == 1:
        return apply(A, vectors, 0, n, offset, out, None, None)
    finite: list[bool] = []
    threads.run(
        lambda rows: apply(A, vectors, *rows, offset, out, None, None), tasks, finite.append
    )
    return all(finite)


def multiply_back(A: Operand, images: Array, single: bool = False) -> Array:
    """Aᵀ @ images."""
    (n, p), k = A.shape, images.shape[1]
    if p > n if _is_thin(A, k) else _better_transposed(A, k):
        out = np.empty((p, k))
        multiply(A.T, images, out, single=single)
        return out
    if _is_thin(A, k) or (k <= 12 and _whole_rows_fit(A, k)):
        pushes = np.negative(images, order="C", dtype=np.float64)
        return _there_and_back(A, None, pushes, None, single)
    return _cross(A, images, single)


def _cross(A: Operand, images: Array, single: bool) -> Array:
    """Aᵀ @ images, with both packed a panel at a time."""
    cross = products(A, Operand(images), gram=False, single=single).cross
    assert cross is not None
    return cross.T


def normal(
    A: Operand, vectors: Array, targets: Array | None = None, image: Array | None = None
) -> Array:
    """Aᵀ (A @ vectors - targets), in one pass if rows are short. `image` receives A @ vectors."""
    if _whole_rows_fit(A, vectors.shape[1]):
        return _there_and_back(A, vectors, targets, image, single=False)
    image = np.empty((A.shape[0], vectors.shape[1])) if image is None else image
    multiply(A, vectors, image)
    return multiply_back(A, image if targets is None else image - targets)


def _runs_along_rows(A: Operand) -> bool:
    down, across = A.values.strides[:: -1 if A.transposed else 1]
    return abs(across) <= abs(down)


def _better_transposed(A: Operand, k: int) -> bool:
    """Whether A has so many contiguous columns that reading a little of each would be slow."""
    n, p = A.shape
    if _is_thin(A, k):
        return p > n and not _runs_along_rows(A)
    return p > 128 and n > 32 and k <= 48 and not _runs_along_rows(A)


def _whole_rows_fit(A: Operand, k: int) -> bool:
    """Whether a panel of whole rows stays in cache beside k vectors of their length."""
    p = A.shape[1]
    return p * k <= 2 * FUSED_PANEL and (
        _runs_along_rows(A) or p <= (1024 if _is_thin(A, k) else 512)
    )


def _there_and_back(
    A: Operand, vectors: Array | None, targets: Array | None, image: Array | None, single: bool
) -> Array:
    given = targets if vectors is None else vectors
    assert given is not None
    (n, p), k = A.shape, given.shape[1]
    apply = _apply_for(A, k, single)

    def work(rows: tuple[int, int]) -> Array:
        back = np.zeros((k, p))
        apply(A, vectors, *rows, None, image, targets, back)
        return back

    cost = pass_cycles(n * p, k, 1 + (vectors is not None), single)
    return threads.add_up(work, threads.split(n, cost, overhead=5 * p * k)).T


def materialise(A: Operand, out: Array) -> Array:
    """Write A to `out`, a float64 matrix in either order."""
    if out.shape[1] > 1 and out.strides[1] != out.itemsize:
        _kernels.dense64.write_rows(A.T, out.T)
    else:
        _kernels.dense64.write_rows(A, out)
    return out
