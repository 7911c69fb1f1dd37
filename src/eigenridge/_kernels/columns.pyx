"""Arithmetic on matrices of a few columns, where NumPy would pay a call for each row."""

cimport numpy as cnp

from arrays cimport doubles_of, entry, strided_dot
from by_column cimport CHUNK, Strided, add_dots, combine_columns, strided, writable

import numpy as np

cnp.import_array()


def dots(left not None, right not None):
    """The dot product of each column of `left` with the same column of `right`."""
    cdef Py_ssize_t n, k
    n, k = left.shape
    cdef Strided A = strided(left, n, k), B = strided(right, n, k)
    sums = np.zeros(k)
    cdef double* out = doubles_of(sums, k)
    with nogil:
        add_dots(A, B, n, k, out)
    return sums


def ratio(numerator not None, denominator not None):
    """The quotient of two vectors, or zero where the denominator is not positive."""
    cdef Py_ssize_t k = len(numerator), j
    quotient = np.empty(k)
    cdef double* out = doubles_of(quotient, k)
    cdef const double* above = doubles_of(numerator, k)
    cdef const double* below = doubles_of(denominator, k)
    for j in range(k):
        out[j] = above[j] / below[j] if below[j] > 0 else 0
    return quotient


def combine(target not None, keep, source not None, add):
    """Set target = target * keep + source * add, with a factor for each column; None is ones."""
    cdef Py_ssize_t n, k
    n, k = target.shape
    cdef Strided A = writable(target, n, k), B = strided(source, n, k)
    cdef const double* a = doubles_of(keep, k)
    cdef const double* b = doubles_of(add, k)
    with nogil:
        combine_columns(A, a, B, b, n, k)


def centre_rows(values not None):
    """A copy with each row less its mean."""
    cdef Py_ssize_t n, k, i, j
    n, k = values.shape
    cdef Strided A = strided(values, n, k)
    centred = np.empty((n, k))
    cdef double* out = doubles_of(centred, n * k)
    cdef double total
    with nogil:
        for i in range(n):
            total = 0
            for j in range(k):
                total += A.data[i * A.down + j * A.across]
            for j in range(k):
                out[i * k + j] = A.data[i * A.down + j * A.across] - total / k
    return centred


cdef inline double rescale_run(
    double* x, Py_ssize_t x_step, const double* y, Py_ssize_t y_step, const double* shifts,
    const double* scales, double level, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        x[i * x_step] = (y[i * y_step] - shifts[i] * level) * scales[i]
    return strided_dot(x, x_step, shifts, 1, size)


def rescale(source not None, scale, shift, levels, target not None):
    """Set target = diag(scale) (source - shift levelsᵀ), and return shiftᵀ target.

    None stands for ones in `scale` and `shift`, and for zeros in `levels`.
    """
    cdef Py_ssize_t n, k, top, i, j, height
    n, k = target.shape
    cdef Strided A = writable(target, n, k), B = strided(source, n, k)
    cdef const double* scales = doubles_of(scale, n)
    cdef const double* shifts = doubles_of(shift, n)
    sums, zeros = np.zeros(k), np.zeros(k)
    cdef const double* level = doubles_of(zeros if levels is None else levels, k)
    cdef double* out = doubles_of(sums, k)
    cdef double[CHUNK] ones
    cdef const double* s
    cdef const double* u
    cdef const double* y
    cdef double* x
    cdef double amount, factor
    with nogil:
        for i in range(CHUNK):
            ones[i] = 1
        for top from 0 <= top < n by CHUNK:
            height = min(CHUNK, n - top)
            s, u = scales + top if scales else ones, shifts + top if shifts else ones
            if k >= 8 and A.across == B.across == 1:
                for i in range(height):
                    x, y = A.data + (top + i) * A.down, B.data + (top + i) * B.down
                    factor, amount = s[i], u[i]
                    for j in range(k):
                        x[j] = (y[j] - amount * level[j]) * factor
                        out[j] += amount * x[j]
                continue
            for j in range(k):
                x, y = A.data + top * A.down + j * A.across, B.data + top * B.down + j * B.across
                amount = level[j]
                if A.down == B.down == 1:
                    out[j] += rescale_run(x, 1, y, 1, u, s, amount, height)
                else:
                    out[j] += rescale_run(x, A.down, y, B.down, u, s, amount, height)
    return sums


def largest_columns(const entry[:, ::1] scores):
    """The position of the first largest entry of each row, for rows without NaN."""
    positions = np.zeros(scores.shape[0], np.intp)
    cdef Py_ssize_t[::1] out = positions
    cdef Py_ssize_t i, j, best
    cdef entry largest
    with nogil:
        for i in range(scores.shape[0] if scores.shape[1] else 0):
            best, largest = 0, scores[i, 0]
            for j in range(1, scores.shape[1]):  # Arithmetic, since a branch could not be foreseen.
                best += (j - best) * (scores[i, j] > largest)
                largest = scores[i, j] if scores[i, j] > largest else largest
            out[i] = best
    return positions
