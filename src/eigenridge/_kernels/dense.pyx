"""Products with a dense matrix that is centred and scaled while it is packed.

Built once per SIMD level and per precision of the panels.
"""

cimport numpy as cnp
from libc.stdlib cimport llabs as abs
from libc.string cimport memset

from arrays cimport Table, check_range, doubles_of, round_up, table_of, vector_of
from simd cimport (
    DOUBLES, TILE_ROWS, VECTOR_BYTES, ZERO, prefetch, set_lane, vdouble, vsingle, widen
)

cnp.import_array()

include "tiles.pxi"
include "operand.pxi"

cdef Table NO_SUMS = Table(NULL, 0)


cdef void* scratch(list keep, Py_ssize_t size, bint zeroed) except NULL:
    """Cache-aligned bytes that live as long as `keep`."""
    cdef cnp.npy_intp padded = size + 64
    cdef cnp.ndarray block = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_UINT8, 0)
    keep.append(block)
    if zeroed:
        memset(cnp.PyArray_DATA(block), 0, padded)
    return <void*>((<size_t>cnp.PyArray_DATA(block) + 63) // 64 * 64)


cdef Panel new_strips(list keep, Py_ssize_t depth, Py_ssize_t width) except *:
    # A single strip is only as wide as it must be.
    cdef Py_ssize_t step = min(round_up(width, LANES), STRIP)
    cdef Py_ssize_t size = depth * step * ((width + STRIP - 1) // STRIP) + STRIP
    # Tiles that overhang the last vector read what is never packed.
    cdef bint overhung = LANES % TILE_ROWS != 0
    return Panel(<real*>scratch(keep, size * sizeof(real), overhung), depth * step, 1, step)


cdef Table new_sums(list keep, Table out, Py_ssize_t width) except *:
    width = round_up(width, LANES)
    return Table(<double*>scratch(keep, 16 * width, True), width) if out.data else NO_SUMS


cdef void add_sums(Table sums, Table out, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(2 if out.data else 0):
        for j in range(width):
            out.data[i * out.row_step + j] += sums.data[i * sums.row_step + j]


def add_products(
    left, right, Py_ssize_t start, Py_ssize_t stop, gram, cross, left_sums, right_sums
):
    """One pass over rows start:stop of A (`left`) and B (`right`), adding to what is not None.

    `gram` gains the upper triangle of AᵀA, `cross` gains BᵀA, and each pair of `sums` rows
    gains its operand's weighted column sums and column sums of squares.
    """
    cdef Operand A, B
    read_operand(&A, left)
    check_range(start, stop, A.rows)
    B.columns = 0
    if right is not None:
        read_operand(&B, right)
        check_range(start, stop, B.rows)
    cdef Py_ssize_t p = A.columns, k = B.columns
    cdef Table gram_out = table_of(gram, p, p), cross_out = table_of(cross, k, p)
    cdef Table a_out = table_of(left_sums, 2, p), b_out = table_of(right_sums, 2, k)

    # Deep panels repay the update of a large result; shallow ones stay in the nearest cache.
    cdef Py_ssize_t work = (p // 2 if gram_out.data else 0) + k
    cdef Py_ssize_t depth = 512 if work > 200 else 256 if work > 80 else 128 if work > 16 else 64
    depth = max(1, min(depth, stop - start))
    cdef list keep = []
    cdef Panel a = new_strips(keep, depth, p), b = new_strips(keep, depth, k)
    cdef Table a_sums = new_sums(keep, a_out, p), b_sums = new_sums(keep, b_out, k)
    cdef Py_ssize_t tiles = count_tiles(k, p) + (count_tiles(p, p) // 2 if gram_out.data else 0)
    cdef Py_ssize_t height
    cdef Lookahead ahead
    with nogil:
        while start < stop:
            height = min(depth, stop - start)
            pack(&A, Window(start, height, 0, p), a, a_sums)
            if k:
                pack(&B, Window(start, height, 0, k), b, b_sums)
            start += height
            ahead = look_ahead(&A, Window(start, min(depth, stop - start), 0, p))
            spread_over(&ahead, tiles)
            if gram_out.data:
                multiply(a, p, a, p, height, gram_out, True, &ahead)
            if cross_out.data:
                multiply(b, k, a, p, height, cross_out, False, &ahead)
        add_sums(a_sums, a_out, p)
        add_sums(b_sums, b_out, k)


cdef bint store_rows(
    Table image, Py_ssize_t height, Py_ssize_t width, const double* offset, char* out, bint single
) noexcept nogil:
    """Copy rows out, with the offset added; tell whether they are finite."""
    cdef Py_ssize_t i, j
    cdef double value
    cdef cnp.int64_t bad = 0
    for i in range(height):
        for j in range(width):
            value = image.data[i * image.row_step + j] + (offset[j] if offset else 0)
            bad |= value - value != 0
            if single:
                (<float*>out)[i * width + j] = <float>value
            else:
                (<double*>out)[i * width + j] = value
    return not bad


def apply(
    left, vectors, Py_ssize_t start, Py_ssize_t stop, offset, cnp.ndarray image, targets, back
):
    """One pass over rows start:stop of A (`left`) that forms U = A @ vectors.

    `image` (float32 or float64, or None) receives those rows of U + offset. `back`, if given,
    gains (U - targets)ᵀA, with `targets` zero if None. Returns whether `image` is finite.
    """
    cdef Operand A, V, U
    read_operand(&A, left)
    read_operand(&V, vectors)
    check_range(start, stop, A.rows)
    cdef Py_ssize_t p = A.columns, k = V.columns
    if V.rows != p or p == 0 or k == 0:
        raise ValueError(f"cannot multiply {A.rows} x {p} by {V.rows} x {k}")
    cdef const double* offsets = doubles_of(offset, k)
    cdef const double* Y = doubles_of(targets, A.rows * k)
    cdef Table back_out = table_of(back, k, p)
    cdef bint single = image is not None and cnp.PyArray_TYPE(image) == cnp.NPY_FLOAT
    cdef char* out = <char*>vector_of(
        image, cnp.NPY_FLOAT if single else cnp.NPY_DOUBLE, A.rows * k
    )

    # The way back needs whole rows in the panel.
    cdef Py_ssize_t block = p if back_out.data else min(p, 512 if k > 1 else 2048)
    cdef Py_ssize_t depth = 8 if k == 1 and block > 256 else 24
    if k > 24 or not runs_along_rows(&A) or k > 1 and block <= 128:
        depth = 96
    depth = max(1, min(depth, stop - start))
    # An odd number of cache lines, so that a column does not fall into one cache set.
    cdef Py_ssize_t row_step = (round_up(block * sizeof(real), 64) | 64) // sizeof(real)
    cdef Py_ssize_t padded_k = round_up(k, LANES) if k > 1 else 1
    cdef list keep = []
    cdef real* rows = <real*>scratch(keep, round_up(depth, 24) * row_step * sizeof(real), False)
    memset(rows + depth * row_step, 0, (round_up(depth, 24) - depth) * row_step * sizeof(real))
    cdef Panel by_column = Panel(rows, STRIP, 1, row_step)
    cdef Panel by_row = Panel(rows, STRIP * row_step, row_step, 1)
    cdef Panel u = new_strips(keep, depth, k), v
    cdef Table product = Table(<double*>scratch(keep, depth * padded_k * 8, False), padded_k)
    read_operand(&U, vectors)
    U.data, U.kind, U.item_size = <char*>product.data, cnp.NPY_DOUBLE, 8
    U.rows, U.row_step, U.column_step = depth, padded_k, 1
    if k == 1:
        v = Panel(<real*>scratch(keep, round_up(p, LANES) * sizeof(real), False), STRIP, 1, 1)
        V.rows, V.columns, V.row_step, V.column_step = 1, p, 0, V.row_step
    else:
        v = new_strips(keep, p, k)

    cdef Py_ssize_t height, width, first, i, j
    cdef bint finite = True
    cdef Lookahead ahead
    cdef Panel part = v
    with nogil:
        pack(&V, Window(0, V.rows, 0, V.columns), v, NO_SUMS)
        while start < stop:
            height = min(depth, stop - start)
            memset(product.data, 0, height * padded_k * 8)
            first = 0
            while first < p:
                width = min(block, p - first)
                pack(&A, Window(start, height, first, width), by_column, NO_SUMS)
                part.data = v.data + first * v.depth_step
                first += width
                ahead = look_ahead(
                    &A,
                    Window(start, height, first, min(block, p - first)) if first < p
                    else Window(start + height, min(depth, stop - start - height), 0, block),
                )
                spread_over(
                    &ahead, count_tiles(height, k) + (count_tiles(k, p) if back_out.data else 0)
                )
                if k == 1:
                    dot_rows(rows, row_step, height, part.data, width, product, &ahead)
                else:
                    multiply(by_row, height, part, padded_k, width, product, False, &ahead)
            if out:
                finite &= store_rows(
                    product, height, k, offsets, out + start * k * (4 if single else 8), single
                )
            if back_out.data:
                for i in range(height if Y else 0):
                    for j in range(k):
                        product.data[i * padded_k + j] -= Y[(start + i) * k + j]
                pack(&U, Window(0, height, 0, k), u, NO_SUMS)
                multiply(u, k, by_column, p, height, back_out, False, &ahead)
            start += height
    return finite


def write_rows(left, out not None):
    """Write the whole operand to `out`."""
    cdef Operand A
    read_operand(&A, left)
    cdef Table target = table_of(out, A.rows, A.columns)
    cdef Py_ssize_t top, first, height, width, i, j
    cdef list keep = []
    cdef Panel panel = Panel(<real*>scratch(keep, 32 * 144 * sizeof(real), False), STRIP, 1, 144)
    with nogil:
        for top in range(0, A.rows, 32):
            for first in range(0, A.columns, 144):
                height, width = min(32, A.rows - top), min(144, A.columns - first)
                pack(&A, Window(top, height, first, width), panel, NO_SUMS)
                for i in range(height):
                    for j in range(width):
                        target.data[(top + i) * target.row_step + first + j] = panel.data[i * 144 + j]
