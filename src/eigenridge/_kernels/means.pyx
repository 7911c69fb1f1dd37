"""Column means: a first guess, and its correction to a sum of two float64 parts."""

cimport numpy as cnp

from arrays cimport Table, doubles_of, table_of

import numpy as np

cnp.import_array()

cdef enum:
    CHUNK = 128  # columns that stay in cache while the rows are compared


def medians(sample not None):
    """The middle entry of each column of an odd number of rows, which are reordered."""
    cdef Py_ssize_t n, k, left, i, last, j
    n, k = sample.shape
    cdef double* data = table_of(sample, n, k).data
    cdef Py_ssize_t step = table_of(sample, n, k).row_step
    cdef double* upper
    cdef double* lower
    cdef double a, b
    with nogil:
        for left from 0 <= left < k by CHUNK:
            for last in range(n - 1, n // 2 - 1, -1):
                lower = data + last * step
                for i in range(last):
                    upper = data + i * step
                    for j in range(left, min(left + CHUNK, k)):
                        a, b = upper[j], lower[j]
                        upper[j], lower[j] = a if a < b else b, a if a > b else b
    return sample[n // 2].copy()


def moved(high not None, low not None, step not None):
    """The high and low parts of high + low + step (Knuth's two-sum)."""
    cdef Py_ssize_t p = high.size, j
    # What comes from Dask's workers may be misaligned.
    high, low, step = [
        cnp.PyArray_FROM_OTF(part, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)
        for part in (high, low, step)
    ]
    cdef const double* a = doubles_of(high, p)
    cdef const double* b = doubles_of(low, p)
    cdef const double* c = doubles_of(step, p)
    sums, errors = np.empty(high.shape), np.empty(high.shape)
    cdef double* total = doubles_of(sums, p)
    cdef double* error = doubles_of(errors, p)
    cdef double small, taken
    for j in range(p):
        small = b[j] + c[j]
        total[j] = a[j] + small
        taken = total[j] - a[j]
        error[j] = (a[j] - (total[j] - taken)) + (small - taken)
    return sums, errors


def recentre(sums not None, double weight):
    """From sums and sums of squares about a guess: the step to the mean, and the squares about it.

    Also the steps of just those columns whose guess was so far off that their squares have lost
    digits; None if there are none.
    """
    cdef Py_ssize_t p = sums.shape[1], j
    cdef Table given = table_of(sums, 2, p)
    steps, squares, far = np.empty(p), np.empty(p), None
    cdef double* step = doubles_of(steps, p)
    cdef double* square = doubles_of(squares, p)
    cdef double* far_step = NULL
    cdef double shifted, whole
    for j in range(p):
        step[j] = given.data[j] / weight
        shifted, whole = step[j] * given.data[j], given.data[given.row_step + j]
        square[j] = 0 if whole < shifted else whole - shifted
        if shifted > 0.9 * whole:
            if not far_step:
                far = np.zeros(p)
                far_step = doubles_of(far, p)
            far_step[j] = step[j]
    return steps, squares, far
