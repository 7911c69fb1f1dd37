"""Loops that take an exponential of every entry. Built once per SIMD level.

NumPy vectorises its float64 `exp` only with AVX-512, and would make a pass for each step around it.
"""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.string cimport memcpy

from arrays cimport Table, doubles_of, strided_dot, table_of, vector_of

import numpy as np

cnp.import_array()

cdef enum:
    CHUNK = 128  # rows that stay in cache from one step to the next


cdef inline double exp(double x) noexcept nogil:
    """To about an ulp; zero below -708, and no larger above 709."""
    cdef double clipped = 709 if x > 709 else -708 if x < -708 else x
    # Adding 1.5 * 2⁵² rounds x / ln 2 to a whole number, which then stands in the low bits.
    cdef double marked = clipped * 1.4426950408889634 + 6755399441055744.0
    cdef double whole = marked - 6755399441055744.0, power
    cdef double r = (clipped - whole * 0.6931471803691238) - whole * 1.9082149292705877e-10
    cdef double square = r * r, even = 1 / 479001600.0, odd = 1 / 6227020800.0
    cdef cnp.uint64_t bits
    even, odd = even * square + 1 / 3628800.0, odd * square + 1 / 39916800.0
    even, odd = even * square + 1 / 40320.0, odd * square + 1 / 362880.0
    even, odd = even * square + 1 / 720.0, odd * square + 1 / 5040.0
    even, odd = even * square + 1 / 24.0, odd * square + 1 / 120.0
    even, odd = even * square + 1 / 2.0, odd * square + 1 / 6.0
    memcpy(&bits, &marked, 8)
    bits = (bits + 1023) << 52
    memcpy(&power, &bits, 8)
    return (1 + (r + square * (even + r * odd))) * (0 if x < -708 else power)


def gaussian(block not None, double factor, row_terms not None, column_terms not None):
    """Replace entry (i, j) by exp(factor * entry - row_terms[i] - column_terms[j])."""
    cdef Py_ssize_t n, m, i, j
    n, m = block.shape
    cdef Table out = table_of(block, n, m)
    cdef const double* a = doubles_of(row_terms, n)
    cdef const double* b = doubles_of(column_terms, m)
    cdef double* row
    cdef double term
    with nogil:
        for i in range(n):
            row, term = out.data + i * out.row_step, a[i]
            for j in range(m):
                row[j] = exp(factor * row[j] - term - b[j])


def to_exponents(
    block not None, double factor, row_terms not None, column_terms not None, double margin
):
    """As `gaussian` without the exponential.

    Returns which results, for all their rounding errors, are not surely below -margin.
    """
    cdef Py_ssize_t n, m, i, j
    n, m = block.shape
    cdef Table out = table_of(block, n, m)
    cdef const double* a = doubles_of(row_terms, n)
    cdef const double* b = doubles_of(column_terms, m)
    doubtful = np.empty((n, m), np.bool_)
    cdef cnp.npy_bool* flags = <cnp.npy_bool*>vector_of(doubtful, cnp.NPY_BOOL, n * m)
    cdef double* row
    cdef double term, size, exponent
    with nogil:
        for i in range(n):
            row, term = out.data + i * out.row_step, a[i]
            for j in range(m):
                size = term + b[j]
                exponent = row[j] = factor * row[j] - size
                flags[i * m + j] = not exponent + 64 * DBL_EPSILON * size + margin < 0
    return doubtful


cdef inline void logistic(double* x, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    for i in range(size):
        value = 1 / (1 + exp(-x[i]))
        x[i] = 0 if x[i] < -708 else value


cdef inline void softmax(double* x, Py_ssize_t rows, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double value
    for i in range(rows):
        value = x[i * k]
        for j in range(i * k, i * k + k):
            value = max(value, x[j])
        for j in range(i * k, i * k + k):
            x[j] -= value
    for j in range(rows * k):
        x[j] = exp(x[j])
    for i in range(rows):
        value = 0
        for j in range(i * k, i * k + k):
            value += x[j]
        for j in range(i * k, i * k + k):
            x[j] /= value


def probabilities(scores not None):
    """The softmax of each row; or of a single column, its logistic function."""
    cdef Py_ssize_t n, k, top
    n, k = scores.shape
    result = np.array(scores, np.float64, order="C")
    cdef double* out = doubles_of(result, n * k)
    with nogil:
        if k == 1:
            logistic(out, n)
        for top from 0 <= top < (n if k > 1 else 0) by CHUNK:
            softmax(out + top * k, min(CHUNK, n - top), k)
    return result


include "log_loss.pxi"
