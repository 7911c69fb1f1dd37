"""Norms of the rows of a matrix, safe from overflow and underflow. Built once per SIMD level."""

cimport numpy as cnp
from libc.math cimport INFINITY, sqrt

from arrays cimport entry, floating_kind, index, index_at, largest_size, vector_of
from eigenridge._kernels.crew cimport Team, cut, share, team_of
from simd cimport DOUBLES, ZERO, load, total_of, vdouble

cnp.import_array()

cdef enum:
    CHUNK = 512


cdef inline double sum_squares(const entry* x, Py_ssize_t size) noexcept nogil:
    cdef vdouble even = ZERO, odd = ZERO
    cdef double total = 0
    cdef Py_ssize_t j = 0
    if size >= 2 * DOUBLES:
        while j + 2 * DOUBLES <= size:
            even += load(x + j) * load(x + j)
            odd += load(x + j + DOUBLES) * load(x + j + DOUBLES)
            j += 2 * DOUBLES
        if j + DOUBLES <= size:
            even += load(x + j) * load(x + j)
            j += DOUBLES
        total = total_of(even + odd)
    for j in range(j, size):
        total += <double>x[j] * x[j]
    return total


cdef double scaled_norm(const entry* x, Py_ssize_t size, Py_ssize_t step) noexcept nogil:
    """The norm, measured in units of the largest entry."""
    cdef double unit = largest_size(x, size, step), total = 0
    cdef Py_ssize_t j
    if not 0 < unit < INFINITY:
        return unit
    for j in range(size):
        total += (x[j * step] / unit) * (x[j * step] / unit)
    return unit * sqrt(total)


cdef inline bint out_of_range(double squares) noexcept nogil:
    return (squares <= 1e-280) | (squares == INFINITY)


cdef inline bint finish(
    const double* sums, Py_ssize_t count, bint squared, entry* out
) noexcept nogil:
    """Store the norms, and tell whether some must be measured again."""
    cdef Py_ssize_t i, lost = 0
    for i in range(count):
        out[i] = <entry>(sums[i] if squared else sqrt(sums[i]))
        lost |= out_of_range(sums[i])
    return lost and not squared and entry is double


cdef struct Job:
    const char* values
    bint single
    Py_ssize_t rows
    Py_ssize_t columns  # or, of compressed rows, entries
    Py_ssize_t down
    Py_ssize_t step
    const char* starts  # NULL for a dense matrix
    const char* indices
    Py_ssize_t n_columns
    bint wide
    bint squared
    char* out
    Team team
    bint untidy


cdef inline void add_columns(
    const entry* x, Py_ssize_t down, Py_ssize_t step, Py_ssize_t height, Py_ssize_t p, double* sums
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef int c
    for i in range(height):
        sums[i] = 0
    for j in range(0, p - 3, 4):
        for i in range(height):
            for c in range(4):
                sums[i] += <double>x[i * down + (j + c) * step] * x[i * down + (j + c) * step]
    for j in range(p - p % 4, p):
        for i in range(height):
            sums[i] += <double>x[i * down + j * step] * x[i * down + j * step]


cdef bint add_entries(
    const entry* x, const index* indices, const Job* job, Py_ssize_t top, Py_ssize_t height,
    double* sums,
) noexcept nogil:
    """False unless every row's indices are in range and ascend."""
    cdef const index* starts = <index*>job.starts + top
    cdef Py_ssize_t i, s, first, end = starts[0], last
    cdef index faults = 0
    cdef double total
    for i in range(height):
        first, end, last, total = end, starts[i + 1], -1, 0
        if not 0 <= first <= end <= job.columns:
            return False
        if end - first >= 12:
            total, last = sum_squares(x + first, end - first), indices[end - 1]
            faults |= indices[first] < 0
            for s in range(first + 1, end):
                faults |= indices[s] <= indices[s - 1]
        else:
            while first < end:
                total += <double>x[first] * x[first]
                faults |= indices[first] <= last
                first, last = first + 1, indices[first]
        sums[i] = total
        faults |= last >= job.n_columns
    return not faults


cdef void measure_rows(const entry* x, Job* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t down = job.down, step = job.step, p = job.columns, top, height, first, end, i
    cdef entry* out = <entry*>job.out
    cdef double[CHUNK] sums
    cdef bint tidy
    for top from start <= top < stop by CHUNK:
        height = min(CHUNK, stop - top)
        if job.starts:
            if job.wide:
                tidy = add_entries(x, <cnp.int64_t*>job.indices, job, top, height, sums)
            else:
                tidy = add_entries(x, <cnp.int32_t*>job.indices, job, top, height, sums)
            if not tidy:
                job.untidy = True
                return
        elif step == 1 and p >= 2 * DOUBLES:
            for i in range(height):
                sums[i] = sum_squares(x + (top + i) * down, p)
        elif down == 1:
            add_columns(x + top, 1, step, height, p, sums)
        else:
            add_columns(x + top * down, down, step, height, p, sums)
        for i in range(top, top + height if finish(sums, height, job.squared, out + top) else 0):
            if out_of_range(sums[i - top]):
                first = index_at(job.starts, job.wide, i) if job.starts else i * down
                end = index_at(job.starts, job.wide, i + 1) - first if job.starts else p
                out[i] = <entry>scaled_norm(x + first, end, step)


cdef void measure_part(void* shared, int part, int hand) noexcept nogil:
    cdef Job* job = <Job*>shared
    cdef Py_ssize_t start = cut(0, job.rows, job.team, part)
    cdef Py_ssize_t stop = cut(0, job.rows, job.team, part + 1)
    if job.single:
        measure_rows(<float*>job.values, job, start, stop)
    else:
        measure_rows(<double*>job.values, job, start, stop)


def write_norms(cnp.ndarray values not None, structure, bint squared, out not None, team):
    """Write to `out` the norms of the rows of `values`, or of compressed rows with these values.

    Their `structure` is (indices, starts, columns). False if that is invalid, or not canonical.
    """
    cdef Job job
    cdef int kind = floating_kind(values, 1 + (structure is None))
    job.single, job.squared, job.untidy = kind == cnp.NPY_FLOAT, squared, False
    job.team = team_of(team)
    job.rows, job.columns = len(out), values.shape[values.ndim - 1]
    job.out = <char*>vector_of(out, kind, job.rows)
    job.values, job.starts = <char*>cnp.PyArray_DATA(values), NULL
    if structure is None:
        if job.rows != values.shape[0]:
            raise ValueError("the shapes do not agree")
        job.down = values.strides[0] // cnp.PyArray_ITEMSIZE(values)
        job.step = values.strides[1] // cnp.PyArray_ITEMSIZE(values)
    else:
        job.values, job.step = <char*>vector_of(values, kind, job.columns), 1
        indices, starts, job.n_columns = structure
        job.wide = starts.itemsize == 8
        kind = cnp.NPY_INT64 if job.wide else cnp.NPY_INT32
        job.indices = <char*>vector_of(indices, kind, job.columns)
        job.starts = <char*>vector_of(starts, kind, job.rows + 1)
        if indices is None or index_at(job.starts, job.wide, 0) != 0:
            return False
    with nogil:
        share(measure_part, NULL, &job, job.team)
    return not job.untidy
