"""Products with a dense matrix that is centred and scaled while it is packed.

Built once per SIMD level and per precision of the panels.
"""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdlib cimport llabs as abs
from libc.string cimport memcpy, memset

from arrays cimport Table, check_range, doubles_of, round_up, scratch, table_of, vector_of
from simd cimport (
    DOUBLES, TILE_ROWS, VECTOR_BYTES, ZERO, load, load_integers, prefetch, set_lane, to_single,
    total_of, vdouble, vsingle, widen,
)

cnp.import_array()

include "operand.pxi"
include "tiles.pxi"
include "packing.pxi"
include "cholesky.pxi"

cdef enum:
    BAND = 480  # vectors that are packed at a time: whole strips at every SIMD level

cdef Table NO_SUMS = Table(NULL, 0)


cdef inline Py_ssize_t spread(Py_ssize_t size) noexcept:
    """`size` reals padded to an odd number of cache lines, so that steps do not share a set."""
    return (round_up(size * sizeof(real), 64) | 64) // sizeof(real)


cdef Panel new_strips(list keep, Py_ssize_t depth, Py_ssize_t width) except *:
    # A single strip is only as wide as it must be.
    cdef Py_ssize_t step = min(round_up(width, LANES), STRIP)
    cdef Py_ssize_t strip_step = spread(depth * step)
    cdef Py_ssize_t size = strip_step * ((width + STRIP - 1) // STRIP) + STRIP
    # Tiles that overhang the last vector read what is never packed.
    cdef bint overhung = LANES % TILE_ROWS != 0
    return Panel(<real*>scratch(keep, size * sizeof(real), overhung), strip_step, 1, step)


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
    if a_out.data and A.transposed or k and b_out.data and B.transposed:
        raise ValueError("cannot measure the columns of a transposed operand")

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
    Table image, Py_ssize_t height, Py_ssize_t width, const double* offset, char* out,
    Py_ssize_t step, bint single,
) noexcept nogil:
    """Copy rows out, with the offset added; tell whether they are finite.

    If rows are whole, a row's last vector may run into the next row, which is written later.
    `offset` is padded like the rows of `image`.
    """
    cdef Py_ssize_t i, j, padded = round_up(width, DOUBLES), end
    cdef Py_ssize_t overrun = height - (padded - 1) // width if step == width else 0
    cdef vdouble lanes, checks = ZERO
    cdef double value, check = 0
    for i in range(height):
        end = padded if i < overrun else width // DOUBLES * DOUBLES
        for j from 0 <= j < end by DOUBLES:
            lanes = load(image.data + i * image.row_step + j) + load(offset + j)
            checks += lanes - lanes
            if single:
                (<vsingle*>(<float*>out + i * step + j))[0] = to_single(lanes)
            else:
                (<vdouble*>(<double*>out + i * step + j))[0] = lanes
        for j in range(end, width):
            value = image.data[i * image.row_step + j] + offset[j]
            check += value - value
            if single:
                (<float*>out)[i * step + j] = <float>value
            else:
                (<double*>out)[i * step + j] = value
    return check + total_of(checks) == 0


cdef bint usable_in_place(const Operand* A) noexcept nogil:
    """Whether packing would only copy A."""
    return (
        A.kind == (cnp.NPY_DOUBLE if sizeof(real) == 8 else cnp.NPY_FLOAT)
        and A.column_step == 1
        and A.row_step >= A.columns
        and not (A.shift.step or A.shift_low.step or A.row_scale.step or A.column_scale.step)
    )


def apply(
    left, vectors, Py_ssize_t start, Py_ssize_t stop, offset, cnp.ndarray image, targets, back
):
    """One pass over rows start:stop of A (`left`) that forms U = A @ vectors.

    `image` (float32 or float64) receives those rows of U + offset, and `back` gains
    (U - targets)ᵀA. None leaves out a result, or stands for zeros. Returns whether `image`
    is finite.
    """
    cdef Operand A, V, U
    read_operand(&A, left)
    read_operand(&V, <cnp.ndarray?>(targets if vectors is None else vectors))
    check_range(start, stop, A.rows)
    cdef Py_ssize_t p = A.columns, k = V.columns
    cdef bint forward = vectors is not None
    if forward and V.rows != p or p == 0 or k == 0:
        raise ValueError(f"cannot multiply {A.rows} x {p} by {V.rows} x {k}")
    cdef const double* given_offsets = doubles_of(offset, k)
    cdef const double* Y = doubles_of(targets, A.rows * k)
    cdef Table back_out = table_of(back, k, p)
    cdef bint single = image is not None and cnp.PyArray_TYPE(image) == cnp.NPY_FLOAT
    cdef char* out = <char*>vector_of(
        image, cnp.NPY_FLOAT if single else cnp.NPY_DOUBLE, A.rows * k
    )

    cdef bint in_place = usable_in_place(&A)
    # The way back needs whole rows in the panel.
    cdef Py_ssize_t block = p if back_out.data else min(p, 512), band = min(k, BAND), depth = 24
    if (k > 24 or not runs_along_rows(&A) or p <= 128) and (p > 24 or k <= 48):
        depth = 96
    depth = max(1, min(depth, stop - start))
    # Tiles overhang a panel by up to this many rows, which must be there to be read.
    cdef Py_ssize_t overhang = 2 * TILE_ROWS + LANES
    cdef Py_ssize_t row_step = spread(block), padded_k = round_up(band, LANES)
    cdef list keep = []
    cdef Py_ssize_t spare = 2 * TILE_ROWS * row_step * sizeof(real)
    cdef real* packed = <real*>scratch(keep, depth * row_step * sizeof(real) + spare, False)
    memset(packed + depth * row_step, 0, spare)
    cdef Panel u = new_strips(keep, depth if back_out.data else 0, band)
    cdef Panel v = new_strips(keep, p * forward, band), part = v
    cdef Table product = Table(<double*>scratch(keep, depth * padded_k * 8, False), padded_k)
    cdef double* offsets = <double*>scratch(keep, (k + LANES) * 8, True)
    if given_offsets:
        memcpy(offsets, given_offsets, k * 8)
    U = V
    U.data, U.kind, U.item_size = <char*>product.data, cnp.NPY_DOUBLE, 8
    U.rows, U.row_step, U.column_step = depth, padded_k, 1
    cdef Py_ssize_t left_k, count, top, height, width, first, step, i, j
    cdef real* rows
    cdef bint finite = True
    cdef Lookahead ahead
    cdef Window window
    with nogil:
        for left_k from 0 <= left_k < k by band:
            count = min(band, k - left_k)
            if forward:
                pack(&V, Window(0, p, left_k, count), v, NO_SUMS)
            for top from start <= top < stop by depth:
                height = min(depth, stop - top)
                memset(product.data, 0, height * padded_k * 8)
                for first from 0 <= first < p by block:
                    width = min(block, p - first)
                    window = Window(top, height, first, width)
                    if in_place and top + height + overhang <= A.rows:
                        rows, step = <real*>A.data + top * A.row_step + first, A.row_step
                    else:
                        rows, step = packed, row_step
                        pack(&A, window, Panel(rows, STRIP, 1, step), NO_SUMS)
                    if first + width < p:
                        window = Window(top, height, first + width, min(block, p - first - width))
                    else:
                        window = Window(top + height, min(depth, stop - top - height), 0, block)
                    ahead = look_ahead(&A, window)
                    spread_over(&ahead, count_tiles(count, p if back_out.data else height))
                    if forward:
                        part.data = v.data + first * v.depth_step
                        multiply(
                            Panel(rows, STRIP * step, step, 1), height, part,
                            round_up(count, LANES), width, product, False, &ahead,
                        )
                if out:
                    finite &= store_rows(
                        product, height, count, offsets + left_k,
                        out + (top * k + left_k) * (4 if single else 8), k, single,
                    )
                if back_out.data:
                    for i in range(height if Y else 0):
                        for j in range(count):
                            product.data[i * padded_k + j] -= Y[(top + i) * k + left_k + j]
                    pack(&U, Window(0, height, 0, count), u, NO_SUMS)
                    multiply(
                        u, count, Panel(rows, STRIP, 1, step), p, height,
                        Table(back_out.data + left_k * back_out.row_step, back_out.row_step),
                        False, &ahead,
                    )
    return finite


def write_rows(left, out not None):
    """Write the whole operand to `out`."""
    cdef Operand A
    read_operand(&A, left)
    cdef Table target = table_of(out, A.rows, A.columns)
    cdef Py_ssize_t top, first, height, width, i, j
    cdef double* row
    cdef list keep = []
    cdef Panel panel = Panel(<real*>scratch(keep, 32 * 144 * sizeof(real), False), STRIP, 1, 144)
    with nogil:
        for top in range(0, A.rows, 32):
            for first in range(0, A.columns, 144):
                height, width = min(32, A.rows - top), min(144, A.columns - first)
                pack(&A, Window(top, height, first, width), panel, NO_SUMS)
                for i in range(height):
                    row = target.data + (top + i) * target.row_step + first
                    for j in range(width):
                        row[j] = panel.data[i * 144 + j]
