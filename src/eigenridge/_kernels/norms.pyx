"""Norms of the rows of a matrix, safe from overflow and underflow. Built once per SIMD level."""

cimport numpy as cnp
from libc.math cimport INFINITY, sqrt

from arrays cimport entry, largest_size, vector_of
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
    bint wide
    bint squared
    char* out
    Team team
    bint damaged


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


cdef inline Py_ssize_t start_of(const Job* job, Py_ssize_t row) noexcept nogil:
    return (<cnp.int64_t*>job.starts)[row] if job.wide else (<cnp.int32_t*>job.starts)[row]


cdef void measure_rows(const entry* x, Job* job, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t down = job.down, step = job.step, p = job.columns, top, height, first, end, i
    cdef entry* out = <entry*>job.out
    cdef double[CHUNK] sums
    for top from start <= top < stop by CHUNK:
        height = min(CHUNK, stop - top)
        if job.starts:
            end = start_of(job, top)
            for i in range(height):
                first, end = end, start_of(job, top + i + 1)
                if not 0 <= first <= end <= p:
                    job.damaged = True
                    return
                sums[i] = sum_squares(x + first, end - first)
        elif step == 1 and p >= 2 * DOUBLES:
            for i in range(height):
                sums[i] = sum_squares(x + (top + i) * down, p)
        elif down == 1:
            add_columns(x + top, 1, step, height, p, sums)
        else:
            add_columns(x + top * down, down, step, height, p, sums)
        for i in range(top, top + height if finish(sums, height, job.squared, out + top) else 0):
            if out_of_range(sums[i - top]):
                first = start_of(job, i) if job.starts else i * down
                end = start_of(job, i + 1) - first if job.starts else p
                out[i] = <entry>scaled_norm(x + first, end, step)


cdef void measure_part(void* shared, int part, int hand) noexcept nogil:
    cdef Job* job = <Job*>shared
    cdef Py_ssize_t start = cut(0, job.rows, job.team, part)
    cdef Py_ssize_t stop = cut(0, job.rows, job.team, part + 1)
    if job.single:
        measure_rows(<float*>job.values, job, start, stop)
    else:
        measure_rows(<double*>job.values, job, start, stop)


def write_norms(cnp.ndarray values not None, starts, bint squared, out not None, team):
    """Write to `out[i]` the norm of values[i], or of values[starts[i]:starts[i + 1]]."""
    cdef Job job
    cdef int kind = cnp.PyArray_TYPE(values)
    if not (
        kind in (cnp.NPY_DOUBLE, cnp.NPY_FLOAT) and cnp.PyArray_ISBEHAVED_RO(values)
        and values.ndim == 1 + (starts is None)
    ):
        raise ValueError("cannot read these values in place")
    job.single, job.squared, job.damaged = kind == cnp.NPY_FLOAT, squared, False
    job.team = team_of(team)
    job.rows, job.columns = len(out), values.shape[values.ndim - 1]
    job.out = <char*>vector_of(out, kind, job.rows)
    job.values, job.starts = <char*>cnp.PyArray_DATA(values), NULL
    if starts is None:
        if job.rows != values.shape[0]:
            raise ValueError("the shapes do not agree")
        job.down = values.strides[0] // cnp.PyArray_ITEMSIZE(values)
        job.step = values.strides[1] // cnp.PyArray_ITEMSIZE(values)
    else:
        job.values, job.step = <char*>vector_of(values, kind, job.columns), 1
        job.wide = starts.itemsize == 8
        job.starts = <char*>vector_of(
            starts, cnp.NPY_INT64 if job.wide else cnp.NPY_INT32, job.rows + 1
        )
    with nogil:
        share(measure_part, NULL, &job, job.team)
    if job.damaged:
        raise IndexError("row starts are out of range")
