"""Threaded passes over a dense matrix: how the work of each product is cut into tasks."""

from typing import Any, NamedTuple, Self

import numpy as np

from .. import _kernels
from .._kernels import threads
from ..linalg import Array

BLOCK = 1008  # columns per task: whole tiles at every SIMD level, and a few MB of sums
SWEPT = frozenset(map(np.dtype, ("f8", "f4", "i8")))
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


def products(
    A: Operand, B: Operand | None, *, gram: bool, measure: bool = False, single: bool = False
) -> Products:
    """Add up products of A and B, multiplying in float32 if `single`."""
    n, p = A.shape
    k = 0 if B is None else B.shape[1]
    totals = Products(
        np.zeros((p, p)) if gram else None,
        np.zeros((k, p)) if k else None,
        np.zeros((2, p)) if measure else None,
        np.zeros((2, k)) if measure and k else None,
    )
    add_products = _dense_kernels(single).add_products
    if cycles(n * (p + k), gram * p / 2 + min(k, p), single) < 2 * threads.SHORTEST_TASK:
        add_products(A, B, 0, n, *totals)
        return totals

    def work(task: tuple[Operand, Operand | None, Products, tuple[int, int]]) -> list[Any]:
        left, right, outputs, rows = task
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
    n, k = A.shape[0], vectors.shape[1]
    if k == 1 and n > 32 and _sweeps(A):
        image = out if out.dtype == np.float64 else np.empty((n, 1))
        image[:] = 0 if offset is None else offset
        _add_times_vector(A.values, np.ascontiguousarray(vectors, np.float64), image)
    elif _better_transposed(A, k):
        image = multiply_back(A.T, vectors, single)
        image = image if offset is None else image + offset
    else:
        return _multiply_packed(A, vectors, out, offset, single)
    if image is not out:
        out[:] = image
    return bool(np.isfinite(image).all())


def _sweeps(A: Operand) -> bool:
    """Whether A is a bare matrix that is quicker to multiply by a vector without packing."""
    X = A.values
    bare = not A.transposed and all(part is None for part in A[1:5])
    return bare and X.dtype in SWEPT and (X.shape[1] <= 8 or X.strides[0] == X.itemsize)


def _add_times_vector(X: Array, vector: Array, image: Array) -> None:
    tasks = threads.split(len(X), X.size)
    threads.run(lambda rows: _kernels.dense64.times_vector(X, vector, *rows, image), tasks)


def _multiply_packed(
    A: Operand, vectors: Array, out: Array, offset: Array | None, single: bool
) -> bool:
    (n, p), k = A.shape, vectors.shape[1]
    apply = _dense_kernels(single).apply
    tasks = threads.split(n, cycles(n * p, k, single) + n * k, overhead=p * k / 2)
    if len(tasks) == 1:
        return apply(A, vectors, 0, n, offset, out, None, None)
    finite: list[bool] = []
    threads.run(
        lambda rows: apply(A, vectors, *rows, offset, out, None, None), tasks, finite.append
    )
    return all(finite)


def multiply_back(A: Operand, images: Array, single: bool = False) -> Array:
    """Aᵀ @ images."""
    k = images.shape[1]
    if _better_transposed(A, k):
        out = np.empty((A.shape[1], k))
        multiply(A.T, images, out, single=single)
        return out
    if k <= 12 and _whole_rows_fit(A, k):
        return _there_and_back(A, None, np.negative(images, order="C", dtype=np.float64), single)
    cross = products(A, Operand(images), gram=False, single=single).cross
    assert cross is not None
    return cross.T


def normal(A: Operand, vectors: Array, targets: Array | None) -> Array:
    """Aᵀ (A @ vectors - targets), reading A once if its rows are short enough."""
    if _whole_rows_fit(A, vectors.shape[1]):
        return _there_and_back(A, vectors, targets, single=False)
    image = np.empty((A.shape[0], vectors.shape[1]))
    multiply(A, vectors, image)
    if targets is not None:
        image -= targets
    return multiply_back(A, image)


def _runs_along_rows(A: Operand) -> bool:
    down, across = A.values.strides[:: -1 if A.transposed else 1]
    return abs(across) <= abs(down)


def _better_transposed(A: Operand, k: int) -> bool:
    """Whether A has so many contiguous columns that reading a little of each would be slow."""
    return A.shape[1] > 128 and A.shape[0] > 32 and k <= 48 and not _runs_along_rows(A)


def _whole_rows_fit(A: Operand, k: int) -> bool:
    """Whether a panel of whole rows stays in cache beside k vectors of their length."""
    p = A.shape[1]
    return p * k <= 2 * FUSED_PANEL and p <= (FUSED_PANEL if _runs_along_rows(A) else 512)


def _there_and_back(
    A: Operand, vectors: Array | None, targets: Array | None, single: bool
) -> Array:
    given = targets if vectors is None else vectors
    assert given is not None
    (n, p), k = A.shape, given.shape[1]
    apply = _dense_kernels(single).apply

    def work(rows: tuple[int, int]) -> Array:
        back = np.zeros((k, p))
        apply(A, vectors, *rows, None, None, targets, back)
        return back

    cost = cycles(n * p, k if vectors is None else 2 * k, single)
    return threads.add_up(work, threads.split(n, cost, overhead=5 * p * k)).T


def materialise(A: Operand, out: Array) -> Array:
    """Write A to `out`, a float64 matrix in either order."""
    if out.shape[1] > 1 and out.strides[1] != out.itemsize:
        _kernels.dense64.write_rows(A.T, out.T)
    else:
        _kernels.dense64.write_rows(A, out)
    return out
