"""The errors of many models' predictions, and their sums. Built once per SIMD level."""

cimport numpy as cnp

from arrays cimport doubles_of, scratch, strided_dot

cnp.import_array()


cdef inline void add_row_errors(
    double* errors, const double* targets, const double* rooms, double root, Py_ssize_t count,
    Py_ssize_t k, const double* shares, double* squares, double* fourths, double* totals,
    double* latest,
) noexcept nogil:
    """In short loops, which vectorise; `latest` is room for the row's weighted squares."""
    cdef Py_ssize_t a, t
    cdef double boost
    for a in range(count):
        boost = 1 / rooms[a] if rooms else 1
        if targets:
            for t in range(k):
                errors[a * k + t] = (targets[t] - errors[a * k + t]) * boost
        else:
            for t in range(k):
                errors[a * k + t] *= boost
    for t in range(count * k if root else 0):
        latest[t] = (root * errors[t]) * (root * errors[t])
        squares[t] += latest[t]
    for t in range(count * k if root and totals else 0):
        fourths[t] += latest[t] * latest[t]
    for a in range(count if totals else 0):
        totals[a] = strided_dot(latest + a * k, 1, shares, 1, k) if root else 0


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
    cdef list keep = []
    cdef double* latest = <double*>scratch(keep, 8 * count * k, False)
    with nogil:
        for i in range(m):
            if k == 1 and y and room and total:  # Constants let the loop over models vectorise.
                add_row_errors(
                    errors + i * count, y + i, room + i * count, root[i] if root else 1, count, 1,
                    share, squares, squares + count, total + i * count, latest,
                )
            else:
                add_row_errors(
                    errors + i * count * k, y + i * k if y else NULL,
                    room + i * count if room else NULL, root[i] if root else 1, count, k, share,
                    squares, squares + count * k, total + i * count if total else NULL, latest,
                )
