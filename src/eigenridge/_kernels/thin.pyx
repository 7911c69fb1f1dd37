"""Passes over a dense matrix that do too little with each entry to repay packing it.

They take the same arguments as those of `dense`. Built once per SIMD level; sums are float64.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdlib cimport llabs as abs

from arrays cimport (
    Table, check_range, doubles_of, entry, round_up, scratch, strided_dot, table_of, vector_of
)
from simd cimport DOUBLES, lane_of, load, load_integers, prefetch, splat, total_of, vdouble

cnp.import_array()

include "operand.pxi"
include "lines.pxi"
include "tiling.pxi"


cdef inline double dot_with(Factors factors, const double* x, Py_ssize_t size) noexcept nogil:
    return strided_dot(factors.data, factors.step, x, 1, size)


cdef inline void scale_by(
    Factors factors, Py_ssize_t first, double* x, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size if factors.step else 0):
        x[j] *= factors.data[first + j]


cdef inline bint store_column(
    const double* x, Py_ssize_t size, double offset, entry* out, Py_ssize_t step
) noexcept nogil:
    cdef Py_ssize_t i, lost = 0
    for i in range(size):
        out[i * step] = <entry>(x[i] + offset)
        lost |= not fabs(x[i] + offset) <= DBL_MAX
    return not lost


def apply(
    left, vectors, Py_ssize_t start, Py_ssize_t stop, offset, cnp.ndarray image, targets, back
):
    """As `dense.apply`. The scales and the low part of the shift are applied to the vectors."""
    cdef Operand A, V
    read_operand(&A, left)
    read_operand(&V, <cnp.ndarray?>(targets if vectors is None else vectors))
    check_range(start, stop, A.rows)
    cdef Py_ssize_t p = A.columns, k = V.columns, top, height, i, j, c
    cdef bint forward = vectors is not None, finite = True
    if forward and V.rows != p or p == 0 or k == 0:
        raise ValueError(f"cannot multiply {A.rows} x {p} by {V.rows} x {k}")
    cdef const double* offsets = doubles_of(offset, k)
    cdef const double* Y = doubles_of(targets, A.rows * k)
    cdef Table back_out = table_of(back, k, p)
    cdef bint single = image is not None and cnp.PyArray_TYPE(image) == cnp.NPY_FLOAT
    cdef void* out = vector_of(image, cnp.NPY_FLOAT if single else cnp.NPY_DOUBLE, A.rows * k)
    cdef list keep = []
    cdef Tiling tiling = choose_tiling(keep, &A, stop - start, k, forward and back_out.data)
    cdef Table scaled = new_table(keep, k * forward, p), product = new_table(keep, k, tiling.height)
    cdef Table pulled = new_table(keep, k * (back_out.data != NULL), p)
    # The low part of the shift adds a matrix of rank one: row_low column_lowᵀ.
    cdef Table lows = new_table(keep, 2, k)
    cdef Factors row_low = Factors(&DEFAULTS[1], 0), column_low = A.shift_low, tile_low
    cdef bint has_low = A.shift_low.step
    if A.transposed:
        row_low, column_low = column_low, row_low
    cdef double* u
    cdef double level
    with nogil:
        if forward:
            read_window(&V, Window(0, p, 0, k), Sink(False, NO_SHIFT, scaled))
        for c in range(k * forward):
            scale_by(A.column_scale, 0, scaled.data + c * scaled.row_step, p)
            lows.data[c] = dot_with(column_low, scaled.data + c * scaled.row_step, p * has_low)
        for top from start <= top < stop by tiling.height:
            height = min(tiling.height, stop - top)
            tile_low = Factors(row_low.data + top * row_low.step, row_low.step)
            for c in range(k):
                u, level = product.data + c * product.row_step, -lows.data[c]
                for i in range(height):
                    u[i] = level
                scale_by(row_low, top, u, height)
            if forward:
                multiply_tile(&A, top, height, tiling, scaled, product, k, True, False)
            for c in range(k):
                u, level = product.data + c * product.row_step, offsets[c] if offsets else 0
                scale_by(A.row_scale, top, u, height * forward)
                if out and single:
                    finite &= store_column(u, height, level, <float*>out + top * k + c, k)
                elif out:
                    finite &= store_column(u, height, level, <double*>out + top * k + c, k)
                if back_out.data:
                    for i in range(height if Y else 0):
                        u[i] -= Y[(top + i) * k + c]
                    scale_by(A.row_scale, top, u, height)
                    lows.data[lows.row_step + c] += dot_with(tile_low, u, height * has_low)
            if back_out.data:
                multiply_tile(&A, top, height, tiling, pulled, product, k, False, forward)
        for c in range(k if back_out.data else 0):
            u, level = pulled.data + c * pulled.row_step, lows.data[lows.row_step + c]
            for j in range(p * has_low):
                u[j] -= at(column_low, j) * level
            scale_by(A.column_scale, 0, u, p)
            for j in range(p):
                back_out.data[c * back_out.row_step + j] += u[j]
    return finite


def add_column_sums(left, Py_ssize_t start, Py_ssize_t stop, sums not None):
    """What `dense.add_products` adds to `left_sums`, for a shift that has no low part."""
    cdef Operand A
    read_operand(&A, left)
    check_range(start, stop, A.rows)
    if A.shift_low.step:
        raise ValueError("cannot measure about a shift with a low part")
    cdef Py_ssize_t p = A.columns, top, height, i, j
    cdef Table out = table_of(sums, 2, p)
    cdef list keep = []
    cdef Tiling tiling = choose_tiling(keep, &A, stop - start, 2, False)
    cdef Table found = new_table(keep, 2, p), roots = new_table(keep, 1, tiling.height)
    cdef double scale
    with nogil:
        for top from start <= top < stop by tiling.height:
            height = min(tiling.height, stop - top)
            for i in range(height if top == start or A.row_scale.step else 0):
                roots.data[i] = at(A.row_scale, top + i)
            multiply_tile(&A, top, height, tiling, found, roots, 0, False, False)
        for j in range(p):
            scale = at(A.column_scale, j)
            out.data[j] += found.data[j] * scale
            out.data[out.row_step + j] += found.data[found.row_step + j] * scale * scale


cdef void form_columns(
    const Operand* A, Py_ssize_t top, Py_ssize_t height, Table out
) noexcept nogil:
    """Some rows of an operand that is not transposed, with its columns as the rows of `out`."""
    cdef Py_ssize_t i, j
    cdef double* z
    cdef double scale, low
    read_window(A, Window(top, height, 0, A.columns), Sink(False, A.shift, out))
    for j in range(A.columns):
        z, low, scale = out.data + j * out.row_step, at(A.shift_low, j), at(A.column_scale, j)
        for i in range(height if low or scale != 1 else 0):
            z[i] = (z[i] - low) * scale
        scale_by(A.row_scale, top, z, height)


def add_products(
    left, right, Py_ssize_t start, Py_ssize_t stop, gram, cross, left_sums, right_sums
):
    """As `dense.add_products`, for a few columns that are not transposed and share their weights.

    All the results are blocks of the Gram matrix of A, B and a column of roots of weights.
    """
    cdef Operand A, B
    read_operand(&A, left)
    check_range(start, stop, A.rows)
    B.columns = B.transposed = 0
    if right is not None:
        read_operand(&B, right)
        check_range(start, stop, B.rows)
    if A.transposed or B.transposed:
        raise ValueError("cannot take the columns of a transposed operand")
    cdef Py_ssize_t p = A.columns, k = B.columns, m = p + k + 1, top, height, i, j
    cdef Table gram_out = table_of(gram, p, p), cross_out = table_of(cross, k, p)
    cdef Table a_out = table_of(left_sums, 2, p), b_out = table_of(right_sums, 2, k)
    cdef Py_ssize_t depth = max(1, min(256 if m <= 12 else 128, stop - start))
    cdef list keep = []
    cdef Table tile = new_table(keep, m + GROUP, depth), whole = new_table(keep, m + GROUP, m + 3)
    cdef Lines lines = Lines(NULL, False, m, 0, tile.row_step, 0, False, A.shift)
    cdef Lookahead ahead
    cdef double* column
    with nogil:
        for top from start <= top < stop by depth:
            height = lines.length = min(depth, stop - top)
            form_columns(&A, top, height, tile)
            if k:
                form_columns(&B, top, height, Table(tile.data + p * tile.row_step, tile.row_step))
            for i in range(height if top == start or A.row_scale.step else 0):
                tile.data[(m - 1) * tile.row_step + i] = at(A.row_scale, top + i)
            ahead = look_ahead(&A, Window(top + height, min(depth, stop - top - height), 0, p))
            spread_over(&ahead, m * m // 24 + 1)
            for j from 0 <= j < m - 1 by GROUP:
                for i in range(j, m, 3):
                    sweep(
                        tile.data, &lines, i, Table(tile.data + j * tile.row_step, tile.row_step),
                        Table(whole.data + j * whole.row_step, whole.row_step), 3, GROUP, 0,
                    )
                    fetch_some(&ahead)
        for i in range(p + k):
            column = whole.data + i * whole.row_step
            for j in range(i, p if gram_out.data else 0):
                gram_out.data[i * gram_out.row_step + j] += column[j]
            for j in range(k if i < p and cross_out.data else 0):
                cross_out.data[j * cross_out.row_step + i] += column[p + j]
            if i < p and a_out.data:
                a_out.data[i] += column[m - 1]
                a_out.data[a_out.row_step + i] += column[i]
            elif i >= p and b_out.data:
                b_out.data[i - p] += column[m - 1]
                b_out.data[b_out.row_step + i - p] += column[i]
