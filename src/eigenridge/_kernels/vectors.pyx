"""Loops over single rows: norms, the entry that decides a sign, and prediction errors."""

cimport numpy as cnp
from cython cimport floating
from libc.math cimport INFINITY, fabs, sqrt

from arrays cimport doubles_of

import numpy as np

cnp.import_array()

# Entries this close to the largest are tied with it. Solvers differ by less, so agree on signs.
cdef double TIE = 1e-6


cdef inline double sum_squares(
    const floating* x, Py_ssize_t size, Py_ssize_t step, double unit
) noexcept nogil:
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double value, total = 0
    cdef Py_ssize_t j
    cdef int lane
    for j in range(0, size - 7, 8):
        for lane in range(8):
            value = x[(j + lane) * step] / unit
            sums[lane] += value * value
    for j in range(size - size % 8, size):
        value = x[j * step] / unit
        total += value * value
    for lane in range(4 if size >= 8 else 0):
        total += sums[lane] + sums[lane + 4]
    return total


cdef inline double largest_size(const floating* x, Py_ssize_t size, Py_ssize_t step) noexcept nogil:
    cdef double[4] largest = [0, 0, 0, 0]
    cdef Py_ssize_t j
    cdef int lane
    for j in range(0, size - 3, 4):
        for lane in range(4):
            largest[lane] = max(largest[lane], fabs(x[(j + lane) * step]))
    for j in range(size - size % 4, size):
        largest[0] = max(largest[0], fabs(x[j * step]))
    return max(largest[0], largest[1], largest[2], largest[3])


cdef inline double norm_from(
    double squares, const floating* x, Py_ssize_t size, Py_ssize_t step
) noexcept nogil:
    """The norm of x, measured again in units of its largest entry if `squares` left the range."""
    if 1e-280 < squares < INFINITY or squares != squares:
        return sqrt(squares)
    cdef double unit = largest_size(x, size, step)
    return unit * sqrt(sum_squares(x, size, step, unit)) if 0 < unit < INFINITY else unit


def dense_row_norms(const floating[:, :] X, bint squared, floating[::1] out):
    """Write the norm of each row of X to `out`."""
    cdef Py_ssize_t n = X.shape[0], p = X.shape[1], top, height, i, j
    if out.shape[0] != n or p == 0:
        raise ValueError("the shapes do not agree")
    cdef Py_ssize_t down = X.strides[0] // X.itemsize, step = X.strides[1] // X.itemsize
    cdef double[512] sums
    cdef const floating* column
    with nogil:
        for top in range(0, n, 512):
            height = min(512, n - top)
            if step == 1:
                for i in range(height):
                    sums[i] = sum_squares(&X[top + i, 0], p, 1, 1)
            else:
                for i in range(height):
                    sums[i] = 0
                for j in range(0, p - 3 if down == 1 else 0, 4):
                    column = &X[top, j]
                    for i in range(height):
                        sums[i] += sum_squares(column + i, 4, step, 1)
                for j in range(p - p % 4 if down == 1 else 0, p):
                    column = &X[top, j]
                    for i in range(height):
                        sums[i] += <double>column[i * down] * column[i * down]
            for i in range(height):
                out[top + i] = sums[i] if squared else norm_from(sums[i], &X[top + i, 0], p, step)


def sparse_row_norms(
    const floating[::1] values, const cnp.int64_t[::1] starts, bint squared, floating[::1] out
):
    """Write to `out[i]` the norm of values[starts[i]:starts[i + 1]]."""
    cdef Py_ssize_t i, size
    cdef double squares
    if starts.shape[0] != out.shape[0] + 1:
        raise ValueError("the shapes do not agree")
    with nogil:
        for i in range(out.shape[0]):
            if not 0 <= starts[i] <= starts[i + 1] <= values.shape[0]:
                raise IndexError("row starts are out of range")
            size = starts[i + 1] - starts[i]
            squares = sum_squares(&values[starts[i]], size, 1, 1)
            out[i] = squares if squared else norm_from(squares, &values[starts[i]], size, 1)


def deciding_entries(const floating[:, :] rows):
    """For each row, the position of the first entry whose size ties with the largest."""
    positions = np.zeros(rows.shape[0], np.intp)
    cdef Py_ssize_t[::1] out = positions
    cdef Py_ssize_t step = rows.strides[1] // rows.itemsize, i, j
    cdef double threshold
    with nogil:
        for i in range(rows.shape[0]):
            threshold = largest_size(&rows[i, 0], rows.shape[1], step) * (1 - TIE)
            for j in range(rows.shape[1]):
                if fabs(rows[i, j]) >= threshold:
                    out[i] = j
                    break
    return positions


cdef inline void add_row_errors(
    double* errors, const double* targets, const double* rooms, double root, Py_ssize_t count,
    Py_ssize_t k, const double* shares, double* squares, double* fourths, double* totals,
) noexcept nogil:
    cdef Py_ssize_t a, t
    cdef double boost, error, square, total
    for a in range(count):
        boost, total = 1 / rooms[a] if rooms else 1, 0
        for t in range(k):
            error = (targets[t] - errors[a * k + t] if targets else errors[a * k + t]) * boost
            errors[a * k + t] = error
            square = (root * error) * (root * error) if root else 0
            squares[a * k + t] += square
            if totals:
                fourths[a * k + t] += square * square
                total += square * shares[t]
        if totals:
            totals[a] = total


def add_errors(predictions not None, targets, rooms, roots, shares not None, sums not None, totals):
    """Turn `predictions` (rows, models, targets) into errors, and add up their weighted squares.

    An error is (target - prediction) / room; without `targets` it is prediction / room. `roots`
    are the square roots of the weights. `sums[0]` gains the squares. If `totals` is given, it
    receives each row's squares summed over the targets in `shares`, and `sums[1]` gains the
    fourth powers.
    """
    cdef Py_ssize_t m, count, k, i
    m, count, k = predictions.shape
    cdef double* errors = doubles_of(predictions, m * count * k)
    cdef const double* y = doubles_of(targets, m * k)
    cdef const double* room = doubles_of(rooms, m * count)
    cdef const double* root = doubles_of(roots, m)
    cdef const double* share = doubles_of(shares, k)
    cdef double* squares = doubles_of(sums, 2 * count * k)
    cdef double* total = doubles_of(totals, m * count)
    with nogil:
        for i in range(m):
            if k == 1 and y and room and total:  # Constants let the loop over models vectorise.
                add_row_errors(
                    errors + i * count, y + i, room + i * count, root[i] if root else 1, count, 1,
                    share, squares, squares + count, total + i * count,
                )
            else:
                add_row_errors(
                    errors + i * count * k, y + i * k if y else NULL,
                    room + i * count if room else NULL, root[i] if root else 1, count, k, share,
                    squares, squares + count * k, total + i * count if total else NULL,
                )
