"""Threaded sums over the rows of a dense matrix: column sums, Gram matrices and cross products."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._kernels import threads
from ..linalg import Array
from .operand import Operand

BLOCK = 1008  # columns per call: whole tiles at every SIMD level, and a few MB of panels
NARROW = 128  # columns up to which a vector of sums for each pair stays in cache


class Products(NamedTuple):
    """What one pass over A and B adds up; None for what is not wanted."""

    gram: Array | None  # the upper triangle of AᵀA
    cross: Array | None  # BᵀA
    left_sums: Array | None  # weighted column sums and column sums of squares of A
    right_sums: Array | None  # and of B


def cycles(elements: float, multiplies: float, single: bool = False) -> float:
    """A rough cost of packing this many elements and multiplying each this many times."""
    return elements * (1.5 + multiplies / (16 if single else 8))


def column_sums(A: Operand) -> Array:
    """The weighted sums of the columns, and the sums of their squares."""
    (n, p), add = A.shape, _kernels.thin.add_column_sums
    sums = np.zeros((2, p))
    for part in _blocks(p, 8 * BLOCK):
        block = A if p <= 8 * BLOCK else A.columns(part)
        width = block.shape[1]
        threads.shared(partial(add, block, sums[:, part]), n, n * width, overhead=4 * width)
    return sums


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
    kernels = _kernels.packing(single)
    jobs = [(A, B, totals)] if max(p, k) <= BLOCK else _blocks_of_products(A, B, totals)
    for left, right, results in jobs:
        width, height = left.shape[1], 0 if right is None else right.shape[1]
        rows = (results.gram is not None) * width / 2 + height
        cost = cycles(n * width, rows, single) + cycles(n * height, 0)
        # Each part of tall data has sums of its own; otherwise the hands share every panel.
        by_rows = width * rows < 20_000 or n > 24 * min(rows, width)
        if gram and p + k <= min(NARROW, 16 + n / 16):
            add = partial(kernels.add_narrow_products, left, right, results)
        else:
            add = partial(kernels.add_products, left, right, results, by_rows)
        threads.shared(add, n, cost, overhead=4 * width * rows * by_rows)
    return totals


def _blocks(size: int, widest: int = BLOCK) -> list[slice]:
    count = -(-size // widest) or 1
    step = -(-size // (48 * count)) * 48 or 1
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
    return jobs
