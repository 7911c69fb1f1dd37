"""Passes over a dense matrix that do too little with each entry to repay packing it.

Built once per SIMD level; sums are float64.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdlib cimport llabs as abs

from arrays cimport (
    GAP, Table, add_table, check_range, clear, doubles_of, entry, from_column, from_row,
    hand_tables, round_up, scratch, strided_dot, table_for, table_of, vector_of,
)
from eigenridge._kernels.crew cimport Team, Work, cut, share, team_of
from simd cimport (
    DOUBLES, ZERO, lane_of, load, load_integers, prefetch, set_lane, splat, to_single, total_of,
    vdouble, vsingle, widen,
)

cnp.import_array()

include "operand.pxi"
include "arguments.pxi"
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


cdef struct Apply:
    Product given
    Tiling tiling
    # The low part of the shift adds a matrix of rank one: row_low column_lowᵀ.
    Factors row_low
    Factors column_low
    Table scaled  # a row for each vector, and after it the product with `column_low`
    Table products  # k rows for each hand
    Table pulled  # k rows for each hand, and after each the product with `row_low`


cdef void apply_part(void* shared, int part, int hand) noexcept nogil:
    cdef Apply* job = <Apply*>shared
    cdef Product* P = &job.given
    cdef Operand* A = &P.A
    cdef Py_ssize_t p = A.columns, k = P.V.columns, top, height, i, c
    cdef Py_ssize_t start = cut(P.start, P.stop, P.team, part)
    cdef Py_ssize_t stop = cut(P.start, P.stop, P.team, part + 1)
    cdef Tiling tiling = for_hand(job.tiling, hand)
    cdef Table product = table_for(job.products, hand, k), scaled = job.scaled, pulled = job.pulled
    cdef Factors low
    cdef const double* targets = P.targets
    cdef double* u
    cdef double level, sign = -1 if P.forward else 1
    cdef bint finite = True
    if P.back.data:
        pulled = table_for(pulled, hand, k)
        clear(pulled, k)
    for top from start <= top < stop by tiling.height:
        height = min(tiling.height, stop - top)
        low = Factors(job.row_low.data + top * job.row_low.step, job.row_low.step)
        for c in range(k):
            u, level = from_row(product, c).data, -from_row(scaled, c).data[p] if P.forward else 0
            for i in range(height):
                u[i] = level
            scale_by(job.row_low, top, u, height)
        if P.forward:
            multiply_tile(A, top, height, tiling, scaled, product, k, True, False)
        for c in range(k):
            u, level = from_row(product, c).data, P.offsets[c] if P.offsets else 0
            scale_by(A.row_scale, top, u, height * P.forward)
            if P.image and P.single:
                finite &= store_column(u, height, level, <float*>P.image + top * k + c, k)
            elif P.image:
                finite &= store_column(u, height, level, <double*>P.image + top * k + c, k)
            if P.back.data:
                for i in range(height if targets else 0):
                    u[i] += sign * targets[(top + i) * k + c]
                scale_by(A.row_scale, top, u, height)
                from_row(pulled, c).data[p] += dot_with(low, u, height * A.shift_low.step)
        if P.back.data:
            multiply_tile(A, top, height, tiling, pulled, product, k, False, P.forward)
    if not finite:
        P.finite = False


cdef void add_pulled(void* shared, int part, int hand) noexcept nogil:
    cdef Apply* job = <Apply*>shared
    cdef Operand* A = &job.given.A
    cdef Py_ssize_t p = A.columns, k = job.given.V.columns, c, j
    cdef double* u
    cdef double level
    for c in range(k):
        u = from_row(table_for(job.pulled, hand, k), c).data
        level = u[p]
        for j in range(p * A.shift_low.step):
            u[j] -= at(job.column_low, j) * level
        scale_by(A.column_scale, 0, u, p)
    add_table(job.given.back, table_for(job.pulled, hand, k), k, p)


def apply(left, vectors, offset, image, targets, back, Py_ssize_t start, Py_ssize_t stop, team):
    """As `dense.apply`. The scales and the low part of the shift are applied to the vectors."""
    cdef Apply job
    cdef Product* P = &job.given
    read_product(P, left, vectors, start, stop, team, offset, image, targets, back)
    cdef Py_ssize_t p = P.A.columns, k = P.V.columns, c
    cdef Py_ssize_t pulls = k if P.back.data else 0
    cdef list keep = []
    job.tiling = choose_tiling(keep, &P.A, stop - start, k, P.forward and pulls, P.team.hands)
    job.scaled = hand_tables(keep, 1, k * P.forward, p + 1)
    job.products = hand_tables(keep, P.team.hands, k, job.tiling.height)
    job.pulled = hand_tables(keep, P.team.hands, pulls, p + 1)
    job.row_low, job.column_low = Factors(&DEFAULTS[1], 0), P.A.shift_low
    if P.A.transposed:
        job.row_low, job.column_low = job.column_low, job.row_low
    cdef double* u
    with nogil:
        if P.forward:
            read_window(&P.V, Window(0, p, 0, k), Sink(False, NO_SHIFT, job.scaled))
        for c in range(k * P.forward):
            u = from_row(job.scaled, c).data
            scale_by(P.A.column_scale, 0, u, p)
            u[p] = dot_with(job.column_low, u, p * P.A.shift_low.step)
        share(apply_part, <Work>add_pulled if pulls else NULL, &job, P.team)
    return P.finite


cdef struct Measure:
    Operand A
    Py_ssize_t start
    Py_ssize_t stop
    Team team
    Tiling tiling
    Table roots  # of the weights; a row for each hand
    Table found  # two rows for each hand
    Table out


cdef void measure_part(void* shared, int part, int hand) noexcept nogil:
    cdef Measure* job = <Measure*>shared
    cdef Py_ssize_t start = cut(job.start, job.stop, job.team, part), top, height, i
    cdef Py_ssize_t stop = cut(job.start, job.stop, job.team, part + 1)
    cdef Tiling tiling = for_hand(job.tiling, hand)
    cdef Table roots = table_for(job.roots, hand, 1), found = table_for(job.found, hand, 2)
    clear(found, 2)
    for top from start <= top < stop by tiling.height:
        height = min(tiling.height, stop - top)
        for i in range(height if top == start or job.A.row_scale.step else 0):
            roots.data[i] = at(job.A.row_scale, top + i)
        multiply_tile(&job.A, top, height, tiling, found, roots, 0, False, False)
    for i in range(3):
        scale_by(job.A.column_scale, 0, from_row(found, i > 0).data, job.A.columns)


cdef void add_found(void* shared, int part, int hand) noexcept nogil:
    cdef Measure* job = <Measure*>shared
    add_table(job.out, table_for(job.found, hand, 2), 2, job.A.columns)


def add_column_sums(left, sums not None, Py_ssize_t start, Py_ssize_t stop, team):
    """What `dense.add_products` adds to `left_sums`, for a shift that has no low part."""
    cdef Measure job
    read_operand(&job.A, left)
    check_range(start, stop, job.A.rows)
    if job.A.shift_low.step:
        raise ValueError("cannot measure about a shift with a low part")
    cdef list keep = []
    job.start, job.stop, job.team = start, stop, team_of(team)
    job.out = table_of(sums, 2, job.A.columns)
    job.tiling = choose_tiling(keep, &job.A, stop - start, 2, False, job.team.hands)
    job.roots = hand_tables(keep, job.team.hands, 1, job.tiling.height)
    job.found = hand_tables(keep, job.team.hands, 2, job.A.columns)
    with nogil:
        share(measure_part, add_found, &job, job.team)
