"""Passes over a compressed-row matrix. Built once per SIMD level; sums are float64."""

cimport numpy as cnp

from arrays cimport Table, check_range, doubles_of, entry, index, round_up, table_of, vector_of
from simd cimport DOUBLES, ZERO, prefetch, vdouble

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


cdef struct Pass:  # the arguments of every job, so that types are resolved in one place
    Job job
    Py_ssize_t start
    Py_ssize_t stop
    const cnp.uint16_t* order  # of the rows within each chunk; NULL if they ascend
    const double* row_scale
    Table out
    Py_ssize_t first  # `out` holds rows first:last of the result of GRAM or CROSS
    Py_ssize_t last
    const double* other_values  # CROSS multiplies by these compressed rows
    const cnp.int64_t* other_columns
    const cnp.int64_t* other_starts
    Py_ssize_t width  # the rest is for APPLY
    const double* vectors  # or the weights of MEASURE_ROWS
    const double* row_shift
    const double* vector_shift
    const double* targets
    double* image
    double* shift_sums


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


cdef void order_by_length(
    const index* starts, Py_ssize_t n_rows, cnp.uint16_t* order
) noexcept nogil:
    """Sort the rows of each whole chunk by counting."""
    cdef int[2 * SHORT + 1] places
    cdef Py_ssize_t top, i, length
    for top from 0 <= top <= n_rows - CHUNK by CHUNK:
        for length in range(2 * SHORT + 1):
            places[length] = 0
        for i in range(top, top + CHUNK):
            places[min(starts[i + 1] - starts[i] + 1, 2 * SHORT)] += 1
        for length in range(2 * SHORT):
            places[length + 1] += places[length]
        for i in range(top, top + CHUNK):
            length = min(starts[i + 1] - starts[i], 2 * SHORT - 1)
            order[top + places[length]] = i - top
            places[length] += 1


cdef int inspect(
    const index* columns, const index* starts, Py_ssize_t n_rows, Py_ssize_t n_columns,
    Py_ssize_t size,
) noexcept nogil:
    """-1 if an index is out of range, 1 if every row's indices ascend strictly, otherwise 0."""
    cdef Py_ssize_t i, s
    cdef index low = 0, high = 0
    cdef Py_ssize_t descents = 0
    if starts[0] != 0 or starts[n_rows] > size:
        return -1
    for i in range(n_rows):
        high |= starts[i + 1] < starts[i]
    if high or starts[n_rows] <= 1:
        return -1 if high or starts[n_rows] and not 0 <= columns[0] < n_columns else 1
    for i in range(n_rows):  # A descent across the start of a row does not count.
        s = min(max(starts[i], 1), starts[n_rows] - 1)
        descents -= (0 < starts[i]) & (starts[i] < starts[i + 1]) & (columns[s] <= columns[s - 1])
    low = high = columns[0]
    for s in range(1, starts[n_rows]):
        low, high = min(low, columns[s]), max(high, columns[s])
        descents += columns[s] <= columns[s - 1]
    return -1 if low < 0 or high >= n_columns else descents == 0


cdef inline Py_ssize_t padded_width(Py_ssize_t width) noexcept:
    return round_up(width, DOUBLES) if width > 1 else width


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
    cdef const void* values
    cdef const void* columns
    cdef const void* starts
    cdef cnp.ndarray order
    cdef bint single, wide
    cdef Py_ssize_t n_rows, n_columns

    def __cinit__(
        self, cnp.ndarray values not None, cnp.ndarray columns not None,
        cnp.ndarray starts not None, Py_ssize_t n_rows, Py_ssize_t n_columns,
    ):
        cdef Py_ssize_t size = cnp.PyArray_SIZE(values)
        if n_rows < 0 or starts.size != n_rows + 1 or columns.size != size:
            raise IndexError("its arrays have the wrong lengths")
        self.arrays = values, columns, starts
        self.single = cnp.PyArray_ITEMSIZE(values) == 4
        self.wide = cnp.PyArray_ITEMSIZE(columns) == 8
        self.n_rows, self.n_columns = n_rows, n_columns
        cdef int kind = cnp.NPY_INT64 if self.wide else cnp.NPY_INT32, verdict
        self.values = vector_of(values, cnp.NPY_FLOAT if self.single else cnp.NPY_DOUBLE, size)
        self.columns = vector_of(columns, kind, size)
        self.starts = vector_of(starts, kind, n_rows + 1)
        with nogil:
            if self.wide:
                verdict = inspect(
                    <cnp.int64_t*>self.columns, <cnp.int64_t*>self.starts, n_rows, n_columns, size
                )
            else:
                verdict = inspect(
                    <cnp.int32_t*>self.columns, <cnp.int32_t*>self.starts, n_rows, n_columns, size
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
            if self.wide:
                order_by_length(<cnp.int64_t*>self.starts, self.n_rows, places)
            else:
                order_by_length(<cnp.int32_t*>self.starts, self.n_rows, places)
        self.order = order

    cdef int run(self, Pass* job, Py_ssize_t start, Py_ssize_t stop, row_scale) except -1:
        check_range(start, stop, self.n_rows)
        job.start, job.stop, job.row_scale = start, stop, doubles_of(row_scale, self.n_rows)
        order = self.order
        job.order = <cnp.uint16_t*>vector_of(order, cnp.NPY_UINT16, self.n_rows)
        cdef const void* values = self.values
        cdef const void* columns = self.columns
        cdef const void* starts = self.starts
        with nogil:
            if self.single and self.wide:
                run_typed(<float*>values, <cnp.int64_t*>columns, <cnp.int64_t*>starts, job)
            elif self.single:
                run_typed(<float*>values, <cnp.int32_t*>columns, <cnp.int32_t*>starts, job)
            elif self.wide:
                run_typed(<double*>values, <cnp.int64_t*>columns, <cnp.int64_t*>starts, job)
            else:
                run_typed(<double*>values, <cnp.int32_t*>columns, <cnp.int32_t*>starts, job)
        return 0

    def add_column_sums(self, Py_ssize_t start, Py_ssize_t stop, row_scale, sums not None):
        """Add to `sums[j]` the sum and sum of squares of column j, weighted by row_scale²."""
        cdef Pass job
        job.job, job.out = MEASURE, Table(doubles_of(sums, 2 * self.n_columns), 2)
        self.run(&job, start, stop, row_scale)

    def add_row_sums(self, Py_ssize_t start, Py_ssize_t stop, weights, sums not None):
        """Add to `sums[i]` the sum and sum of squares of row i, with a weight for each column."""
        cdef Pass job
        job.job, job.out = MEASURE_ROWS, Table(doubles_of(sums, 2 * self.n_rows), 2)
        job.vectors = doubles_of(weights, self.n_columns)
        self.run(&job, start, stop, None)

    def add_product(self, Py_ssize_t start, Py_ssize_t stop, Rows other not None, out not None):
        """Add to `out` rows start:stop of M times `other`, which is float64 with 64-bit indices."""
        if other.single or not other.wide or other.n_rows != self.n_columns:
            raise ValueError("cannot multiply by rows of this type or number")
        cdef Pass job
        job.job, job.first, job.out = CROSS, start, table_of(out, stop - start, other.n_columns)
        job.other_values = <double*>other.values
        job.other_columns = <cnp.int64_t*>other.columns
        job.other_starts = <cnp.int64_t*>other.starts
        self.run(&job, start, stop, None)

    def add_gram(
        self, Py_ssize_t start, Py_ssize_t stop, row_scale, Py_ssize_t first, Py_ssize_t last,
        out not None,
    ):
        """Add to `out` rows first:last of the upper triangle of Mᵀ diag(row_scale²) M."""
        if not self.canonical:
            raise ValueError("rows must be sorted and without duplicates")
        check_range(first, last, self.n_columns)
        cdef Pass job
        job.job, job.first, job.last = GRAM, first, last
        job.out = table_of(out, last - first, self.n_columns)
        self.run(&job, start, stop, row_scale)

    def apply(
        self, Py_ssize_t start, Py_ssize_t stop, row_scale, row_shift, vectors,
        vector_shift not None, image, targets, back, shift_sums not None,
    ):
        """One pass that forms U = diag(row_scale) (M @ vectors - row_shift vector_shiftᵀ).

        `image` receives U. With R = diag(row_scale) (U - targets), `back` gains MᵀR and
        `shift_sums` gains row_shiftᵀR. For None, `row_scale` and `row_shift` are ones, and
        `vectors` and `targets` zeros. `vectors` and `back` come from `padded_zeros`.
        """
        cdef Pass job
        job.job, job.width = APPLY, len(vector_shift)
        cdef Py_ssize_t step = padded_width(job.width)
        job.vectors = doubles_of(vectors, self.n_columns * step)
        job.out = Table(doubles_of(back, self.n_columns * step), step)
        job.row_shift = doubles_of(row_shift, self.n_rows)
        job.vector_shift = doubles_of(vector_shift, job.width)
        job.shift_sums = doubles_of(shift_sums, job.width)
        job.image = doubles_of(image, self.n_rows * job.width)
        job.targets = doubles_of(targets, self.n_rows * job.width)
        self.run(&job, start, stop, row_scale)
