"""Passes over a compressed-row matrix. Built once per SIMD level; sums are float64."""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.string cimport memset

from arrays cimport (
    Table, add_table, check_range, clear, doubles_of, entry, floating_kind, from_row, index,
    index_at, hand_tables, round_up, table_for, table_of, vector_of,
)
from eigenridge._kernels.crew cimport Team, cut, share, team_of
from simd cimport DOUBLES, ZERO, load, prefetch, total_of, vdouble

import numpy as np

cnp.import_array()


cdef enum:
    CHUNK = 1024  # short rows that are put in order of length together
    SHORT = 24

cdef enum Job:
    MEASURE
    MEASURE_ROWS
    CROSS
    GRAM
    APPLY


cdef struct Storage:
    const void* values
    const void* columns
    const void* starts
    bint single
    bint wide


cdef struct Pass:  # the arguments of every job, so that types are resolved in one place
    Job job
    Storage M
    Py_ssize_t to_ends  # from a row's start to its end, among the starts; only APPLY heeds it
    Py_ssize_t start
    Py_ssize_t stop
    const cnp.uint16_t* order  # of the rows within each chunk; NULL if they ascend
    const double* row_scale
    Table out
    Py_ssize_t first  # `out` holds rows first:last of the result, and `vectors` the same rows
    Py_ssize_t last
    const double* other_values  # CROSS multiplies by these compressed rows
    const cnp.int64_t* other_columns
    const cnp.int64_t* other_starts
    Py_ssize_t width  # the rest is for APPLY
    const double* vectors  # or the weights of MEASURE_ROWS
    const double* row_shift
    const double* vector_shift
    const double* targets
    Py_ssize_t first_target  # the row at which they begin
    double* image
    double* shift_sums


cdef inline Py_ssize_t padded_width(Py_ssize_t width) noexcept nogil:
    return round_up(width, DOUBLES) if width > 1 else width


cdef inline Py_ssize_t row_at(const Pass* job, Py_ssize_t turn) noexcept nogil:
    return job.start + job.order[turn] if job.order else turn


include "sparse_sums.pxi"
include "sparse_apply.pxi"


cdef void run_job(
    const entry* values, const index* columns, const index* starts, Pass* job
) noexcept nogil:
    if job.job == MEASURE:
        measure(values, columns, starts, job)
    elif job.job == MEASURE_ROWS:
        measure_rows(values, columns, starts, job)
    elif job.job == CROSS:
        cross(values, columns, starts, job)
    elif job.job == GRAM:
        gram(values, columns, starts, job)
    elif job.width != 1:
        apply_many(values, columns, starts, job)
    elif is_brief(starts, job):
        apply_one(values, columns, starts, job, True)
    else:
        apply_one(values, columns, starts, job, False)


cdef void run_typed(
    const entry* values, const index* columns, const index* starts, Pass* job
) noexcept nogil:
    """Whole chunks are taken in the order given; the rest of the range as it comes."""
    cdef const cnp.uint16_t* order = job.order
    cdef Py_ssize_t stop = job.stop
    while job.start < stop:
        job.stop = min(job.start // CHUNK * CHUNK + CHUNK, stop) if order else stop
        job.order = order if job.stop - job.start == CHUNK else NULL
        run_job(values, columns, starts, job)
        job.start = job.stop


cdef void run_pass(Pass job) noexcept nogil:
    cdef Storage M = job.M
    if M.single and M.wide:
        run_typed(<float*>M.values, <cnp.int64_t*>M.columns, <cnp.int64_t*>M.starts, &job)
    elif M.single:
        run_typed(<float*>M.values, <cnp.int32_t*>M.columns, <cnp.int32_t*>M.starts, &job)
    elif M.wide:
        run_typed(<double*>M.values, <cnp.int64_t*>M.columns, <cnp.int64_t*>M.starts, &job)
    else:
        run_typed(<double*>M.values, <cnp.int32_t*>M.columns, <cnp.int32_t*>M.starts, &job)


include "sparse_shared.pxi"
include "sparse_outer.pxi"
include "sparse_indices.pxi"
include "sparse_shift.pxi"


def padded_zeros(Py_ssize_t rows, Py_ssize_t width):
    """Room for `width` vectors as `Rows.apply` needs them: rows of whole, aligned SIMD vectors."""
    cdef Py_ssize_t step = padded_width(width)
    space = np.zeros(rows * step + 8)
    cdef Py_ssize_t skip = -(<Py_ssize_t>doubles_of(space, space.size) // 8) & 7
    return space[skip : skip + rows * step].reshape(rows, step)


cdef class Rows:
    """A compressed-row matrix M whose structure has been checked, so that passes may trust it.

    Raises IndexError for arrays that do not describe a matrix with `n_columns` columns.
    """

    cdef readonly bint canonical  # rows sorted, without duplicates
    cdef tuple arrays
    cdef Storage M
    cdef cnp.ndarray order
    cdef Py_ssize_t n_rows, n_columns

    def __cinit__(
        self, cnp.ndarray values not None, cnp.ndarray columns not None,
        cnp.ndarray starts not None, Py_ssize_t n_rows, Py_ssize_t n_columns,
    ):
        cdef Py_ssize_t size = cnp.PyArray_SIZE(values)
        if n_rows < 0 or starts.size != n_rows + 1 or columns.size != size:
            raise IndexError("its arrays have the wrong lengths")
        self.arrays = values, columns, starts
        self.M.single = cnp.PyArray_ITEMSIZE(values) == 4
        self.M.wide = cnp.PyArray_ITEMSIZE(columns) == 8
        self.n_rows, self.n_columns = n_rows, n_columns
        cdef int kind = cnp.NPY_INT64 if self.M.wide else cnp.NPY_INT32, verdict
        self.M.values = vector_of(values, cnp.NPY_FLOAT if self.M.single else cnp.NPY_DOUBLE, size)
        self.M.columns = vector_of(columns, kind, size)
        self.M.starts = vector_of(starts, kind, n_rows + 1)
        cdef Storage M = self.M
        with nogil:
            if M.wide:
                verdict = inspect(
                    <cnp.int64_t*>M.columns, <cnp.int64_t*>M.starts, n_rows, n_columns, size
                )
            else:
                verdict = inspect(
                    <cnp.int32_t*>M.columns, <cnp.int32_t*>M.starts, n_rows, n_columns, size
                )
        if verdict < 0:
            raise IndexError("its indices are out of range")
        self.canonical = verdict

    def order_short_rows(self):
        """Let passes take short rows in order of length, so that their ends are foreseen."""
        short = self.n_rows >= CHUNK and len(self.arrays[0]) < SHORT * self.n_rows
        if self.order is not None or not short:
            return
        order = np.empty(self.n_rows, np.uint16)
        cdef cnp.uint16_t* places = <cnp.uint16_t*>vector_of(order, cnp.NPY_UINT16, self.n_rows)
        with nogil:
            if self.M.wide:
                order_by_length(<cnp.int64_t*>self.M.starts, self.n_rows, places)
            else:
                order_by_length(<cnp.int32_t*>self.M.starts, self.n_rows, places)
        self.order = order

    cdef Pass plan(self, Job kind, Py_ssize_t start, Py_ssize_t stop, row_scale) except *:
        check_range(start, stop, self.n_rows)
        cdef Pass job
        memset(&job, 0, sizeof(job))
        job.job, job.M, job.to_ends, job.start, job.stop = kind, self.M, 1, start, stop
        job.row_scale = doubles_of(row_scale, self.n_rows)
        job.order = <cnp.uint16_t*>vector_of(self.order, cnp.NPY_UINT16, self.n_rows)
        return job

    def add_column_sums(self, row_scale, sums not None, Py_ssize_t start, Py_ssize_t stop, team):
        """Add to `sums[j]` the sum and sum of squares of column j, weighted by row_scale²."""
        cdef Pass job = self.plan(MEASURE, start, stop, row_scale)
        job.out = Table(doubles_of(sums, 2 * self.n_columns), 2)
        share_rows(job, 2 * self.n_columns, None, team)

    def add_row_sums(self, weights, sums not None, Py_ssize_t start, Py_ssize_t stop, team):
        """Add to `sums[i]` the sum and sum of squares of row i, with a weight for each column."""
        cdef Pass job = self.plan(MEASURE_ROWS, start, stop, None)
        job.out = Table(doubles_of(sums, 2 * self.n_rows), 2)
        job.vectors = doubles_of(weights, self.n_columns)
        share_rows(job, 0, None, team)

    def add_product(self, Py_ssize_t start, Py_ssize_t stop, Rows other not None, out not None):
        """Add to `out` rows start:stop of M times `other`, which is float64 with 64-bit indices."""
        if other.M.single or not other.M.wide or other.n_rows != self.n_columns:
            raise ValueError("cannot multiply by rows of this type or number")
        cdef Pass job = self.plan(CROSS, start, stop, None)
        job.first, job.out = start, table_of(out, stop - start, other.n_columns)
        job.other_values = <double*>other.M.values
        job.other_columns = <cnp.int64_t*>other.M.columns
        job.other_starts = <cnp.int64_t*>other.M.starts
        with nogil:
            run_pass(job)

    def add_gram(
        self, row_scale, out not None, bint by_rows, Py_ssize_t start, Py_ssize_t stop, team
    ):
        """Add to `out` the upper triangle of Mᵀ diag(row_scale²) M.

        Parts have sums of their own if `by_rows`; otherwise each reads every row for a band of it.
        """
        if not self.canonical:
            raise ValueError("rows must be sorted and without duplicates")
        cdef Pass job = self.plan(GRAM, start, stop, row_scale)
        job.last = self.n_columns
        job.out = Table(doubles_of(out, job.last * job.last), job.last)
        if by_rows:
            share_rows(job, job.last * job.last, None, team)
        else:
            share_bands(job, team)

    def apply(
        self, row_scale, row_shift, vectors, vector_shift not None, image, targets, back,
        shift_sums not None, Py_ssize_t start, Py_ssize_t stop, team,
    ):
        """One pass that forms U = diag(row_scale) (M @ vectors - row_shift vector_shiftᵀ).

        `image` receives U. With R = diag(row_scale) (U - targets), `back` gains MᵀR and
        `shift_sums` gains row_shiftᵀR; without `vectors` they lose these, so that the targets are
        pulled back as they are. For None, `row_scale` and `row_shift` are ones, and `targets`
        zeros. `vectors` and `back` come from `padded_zeros`; `targets` may be float32, and in any
        layout.
        """
        cdef Pass job = self.plan(APPLY, start, stop, row_scale)
        job.width = len(vector_shift)
        cdef Py_ssize_t size = self.n_columns * padded_width(job.width)
        job.vectors, job.out.data = doubles_of(vectors, size), doubles_of(back, size)
        job.row_shift = doubles_of(row_shift, self.n_rows)
        job.vector_shift = doubles_of(vector_shift, job.width)
        job.shift_sums = doubles_of(shift_sums, job.width)
        job.image = doubles_of(image, self.n_rows * job.width)
        if targets is not None and targets.shape != (self.n_rows, job.width):
            raise ValueError(f"expected {self.n_rows} x {job.width} targets")
        share_rows(job, 0 if back is None else size, targets, team)

    def without_empty_columns(self, Py_ssize_t most):
        """Which columns have entries, and the indices among those; None if over `most` have."""
        used = np.zeros(self.n_columns, np.bool_)
        cdef cnp.npy_bool* flags = <cnp.npy_bool*>vector_of(used, cnp.NPY_BOOL, self.n_columns)
        cdef Py_ssize_t size = index_at(self.M.starts, self.M.wide, self.n_rows)
        if self.M.wide:
            mark(<cnp.int64_t*>self.M.columns, size, flags)
        else:
            mark(<cnp.int32_t*>self.M.columns, size, flags)
        if np.count_nonzero(used) > most:
            return None
        places = np.empty(self.n_columns, self.arrays[1].dtype)
        indices = np.empty(size, places.dtype)
        cdef void* room = cnp.PyArray_DATA(places)
        cdef void* out = cnp.PyArray_DATA(indices)
        if self.M.wide:
            renumber(
                <cnp.int64_t*>self.M.columns, size, flags, self.n_columns, <cnp.int64_t*>room,
                <cnp.int64_t*>out,
            )
        else:
            renumber(
                <cnp.int32_t*>self.M.columns, size, flags, self.n_columns, <cnp.int32_t*>room,
                <cnp.int32_t*>out,
            )
        return used, indices

    def write_minus(
        self, columns not None, amounts not None, values not None, indices not None,
        starts not None,
    ):
        """Write the arrays of M less `amounts` in these ascending columns, for sorted rows.

        `values` and `indices` have room for the entries of M and of those whole columns.
        """
        cdef Storage M = self.M
        cdef Py_ssize_t n = self.n_rows, count = len(columns)
        cdef Py_ssize_t room = index_at(M.starts, M.wide, n) + n * count
        cdef Shift job = Shift(
            count, <Py_ssize_t*>vector_of(columns, cnp.NPY_INTP, count), doubles_of(amounts, count),
            doubles_of(values, room),
        )
        cdef int kind = cnp.NPY_INT64 if starts.itemsize == 8 else cnp.NPY_INT32
        cdef void* places = vector_of(indices, kind, room)
        cdef void* ends = vector_of(starts, kind, n + 1)
        with nogil:
            if kind == cnp.NPY_INT64:
                write_shifted(M, n, job, <cnp.int64_t*>places, <cnp.int64_t*>ends)
            else:
                write_shifted(M, n, job, <cnp.int32_t*>places, <cnp.int32_t*>ends)

    def cut_columns(self, edges not None):
        """The Blocks of columns that end at these ascending edges."""
        bounds = np.concatenate([[0], edges], dtype=np.intp)
        if not (self.canonical and (np.diff(bounds) >= 0).all() and bounds.max() == self.n_columns):
            raise ValueError("rows must be sorted, and the edges ascend to the last column")
        cdef const Py_ssize_t[::1] at = bounds
        cdef cnp.ndarray cuts = np.empty((len(bounds), self.n_rows), self.arrays[1].dtype)
        cdef void* out = cnp.PyArray_DATA(cuts)
        cdef Storage M = self.M
        with nogil:
            if M.wide:
                find_cuts(
                    <cnp.int64_t*>M.columns, <cnp.int64_t*>M.starts, self.n_rows, at,
                    <cnp.int64_t*>out,
                )
            else:
                find_cuts(
                    <cnp.int32_t*>M.columns, <cnp.int32_t*>M.starts, self.n_rows, at,
                    <cnp.int32_t*>out,
                )
        return Blocks.of(self, bounds, cuts)


cdef class Blocks:
    """Sorted rows, cut into blocks of columns. `Rows.cut_columns` makes them."""

    cdef Rows rows
    cdef cnp.ndarray edges
    cdef cnp.ndarray cuts  # where each row enters each block

    @staticmethod
    cdef Blocks of(Rows rows, cnp.ndarray edges, cnp.ndarray cuts):
        cdef Blocks blocks = Blocks.__new__(Blocks)
        blocks.rows, blocks.edges, blocks.cuts = rows, edges, cuts
        return blocks

    def add_outer(
        self, vectors not None, row_scale, row_shift, column_shift, column_scale, bint shifted,
        out not None, Py_ssize_t start, Py_ssize_t stop, team,
    ):
        """Add to `out` what blocks start:stop give of Z Zᵀ vectors, without forming Zᵀ vectors.

        Z is diag(row_scale) (M - row_shift column_shiftᵀ) diag(column_scale), with ones for None,
        and without that product of shifts unless `shifted`.
        """
        cdef Rows rows = self.rows
        if rows is None:
            raise ValueError("Blocks come from Rows.cut_columns")
        check_range(start, stop, len(self.edges) - 1)
        cdef Py_ssize_t n = rows.n_rows, k = vectors.shape[1], widest = 0, b
        cdef Outer job
        job.each = rows.plan(APPLY, 0, n, row_scale)
        job.each.width, job.each.to_ends, job.each.order = k, n, NULL
        job.each.row_shift, job.each.targets = doubles_of(row_shift, n), doubles_of(vectors, n * k)
        job.column_shift = doubles_of(column_shift, rows.n_columns)
        job.column_scale = doubles_of(column_scale, rows.n_columns)
        job.out, job.shifted = doubles_of(out, n * k), shifted
        job.edges = <Py_ssize_t*>cnp.PyArray_DATA(self.edges) + start
        job.each.M.starts = <char*>cnp.PyArray_DATA(self.cuts) + start * self.cuts.strides[0]
        cdef Team shared = team_of(team)
        shared.parts = stop - start
        for b in range(shared.parts):
            widest = max(widest, job.edges[b + 1] - job.edges[b])
        cdef list keep = []
        job.middles = hand_tables(keep, shared.hands, 1, widest * padded_width(k))
        job.images = hand_tables(keep, shared.hands, 1, n * k)
        job.levels = hand_tables(keep, shared.hands, 3, k)
        with nogil:
            share(outer_block, add_image, &job, shared)
