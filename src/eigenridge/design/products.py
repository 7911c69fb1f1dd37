"""Threaded sums over the rows of a dense matrix: column sums, Gram matrices and cross products."""

from typing import Any, NamedTuple

import numpy as np

from .. import _kernels
from .._kernels import threads
from ..linalg import Array
from .operand import Operand

BLOCK = 1008  # columns per task: whole tiles at every SIMD level, and a few MB of sums


class Products(NamedTuple):
    """What one pass over A and B adds up; None for what is not wanted."""

    gram: Array | None  # the upper triangle of AᵀA
    cross: Array | None  # BᵀA
    left_sums: Array | None  # weighted column sums and column sums of squares of A
    right_sums: Array | None  # and of B


def cycles(elements: float, multiplies: float, single: bool = False) -> float:
    """A rough cost of packing this many elements and multiplying each this many times."""
    return elements * (1.5 + multiplies / (16 if single else 8))


def packing_kernels(single: bool) -> Any:
    return _kernels.dense32 if single else _kernels.dense64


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
    thin = gram and not A.transposed and p + k <= (12 if A.runs_along_rows else 36)
    add_products = (_kernels.thin if thin else packing_kernels(single)).add_products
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
        size = sum(out.size for out in outputs if out is not None)
        overhead = size * (3 if size < 1e5 else 8)  # Large sums come fresh from the system.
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
