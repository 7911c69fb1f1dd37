"""Norms of the rows of a matrix, safe from overflow and underflow. Built once per SIMD level."""

cimport numpy as cnp
from libc.math cimport INFINITY, sqrt

from arrays cimport entry, index, largest_size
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


def dense_row_norms(const entry[:, :] X, bint squared, entry[::1] out):
    """Write the norm of each row of X to `out`."""
    cdef Py_ssize_t n = X.shape[0], p = X.shape[1], top, height, i, j
    if out.shape[0] != n or p == 0:
        raise ValueError("the shapes do not agree")
    cdef Py_ssize_t down = X.strides[0] // X.itemsize, step = X.strides[1] // X.itemsize
    cdef double[CHUNK] sums
    cdef const entry* x
    cdef int c
    with nogil:
        for top from 0 <= top < n by CHUNK:
            height = min(CHUNK, n - top)
            for i in range(height):
                sums[i] = sum_squares(&X[top + i, 0], p) if step == 1 else 0
            for j in range(0, p - 3 if step != 1 else 0, 4):
                x = &X[top, j]
                for i in range(height):
                    for c in range(4):
                        sums[i] += <double>x[i * down + c * step] * x[i * down + c * step]
            for j in range(p - p % 4 if step != 1 else p, p):
                x = &X[top, j]
                for i in range(height):
                    sums[i] += <double>x[i * down] * x[i * down]
            for i in range(height if finish(sums, height, squared, &out[top]) else 0):
                if out_of_range(sums[i]):
                    out[top + i] = <entry>scaled_norm(&X[top + i, 0], p, step)


def sparse_row_norms(
    const entry[::1] values, const index[::1] starts, bint squared, entry[::1] out
):
    """Write to `out[i]` the norm of values[starts[i]:starts[i + 1]]."""
    cdef Py_ssize_t n = out.shape[0], top, height, i
    cdef double[CHUNK] sums
    cdef const index* first
    if starts.shape[0] != n + 1:
        raise ValueError("the shapes do not agree")
    with nogil:
        for top from 0 <= top < n by CHUNK:
            height, first = min(CHUNK, n - top), &starts[top]
            for i in range(height):
                if not 0 <= first[i] <= first[i + 1] <= values.shape[0]:
                    raise IndexError("row starts are out of range")
                sums[i] = sum_squares(&values[first[i]], first[i + 1] - first[i])
            for i in range(height if finish(sums, height, squared, &out[top]) else 0):
                if out_of_range(sums[i]):
                    out[top + i] = <entry>scaled_norm(&values[first[i]], first[i + 1] - first[i], 1)
