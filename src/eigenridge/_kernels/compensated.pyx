"""Least-squares residuals in doubled precision, by error-free transformations.

A number is carried as `high + low` (Ogita, Rump and Oishi, "Accurate sum and dot product",
2005). Built once per SIMD level, for the fused multiply-add.
"""

cimport numpy as cnp
from libc.math cimport fma

from arrays cimport doubles_of

cnp.import_array()

cdef enum:
    BATCH = 64  # rows that advance together, so that the loops vectorise


cdef struct Pair:
    double high
    double low


cdef struct Batch:
    double[BATCH] high
    double[BATCH] low


cdef inline Pair exact_sum(double a, double b) noexcept nogil:
    cdef double total = a + b
    cdef double b_part = total - a
    return Pair(total, (a - (total - b_part)) + (b - b_part))


cdef inline Pair plus_product(Pair total, Pair a, Pair b) noexcept nogil:
    cdef double product = a.high * b.high
    cdef double error = fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)
    cdef Pair head = exact_sum(total.high, product)
    return Pair(head.high, total.low + (head.low + error))


cdef inline Pair entry(const Batch* batch, Py_ssize_t i) noexcept nogil:
    return Pair(batch.high[i], batch.low[i])


cdef inline void store(Batch* batch, Py_ssize_t i, Pair value) noexcept nogil:
    batch.high[i] = value.high
    batch.low[i] = value.low


cdef inline void add_batch(Pair* total, const Batch* batch) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(BATCH):
        total[0] = plus_product(total[0], entry(batch, i), Pair(1, 0))


def add_gradient(columns, shift, coef, coef_low, y, (double, double) level, weights, sums):
    """With D = columnsᵀ - shift and r = weights * (y - level - D @ coef), add Dᵀr and Σr.

    `coef_low` holds further digits of `coef`, and `level` is a (high, low) pair. `sums` holds p + 1
    such pairs; the last is for Σr.
    """
    cdef Py_ssize_t p = len(coef), n = len(y), top, height, i, j
    cdef const double* X = doubles_of(<cnp.ndarray?>columns, p * n)
    cdef const double* shifts = doubles_of(<cnp.ndarray?>shift, p)
    cdef const double* coefs = doubles_of(coef, p)
    cdef const double* lows = doubles_of(<cnp.ndarray?>coef_low, p)
    cdef const double* target = doubles_of(y, n)
    cdef const double* weight = doubles_of(weights, n)
    cdef Pair* totals = <Pair*>doubles_of(<cnp.ndarray?>sums, 2 * (p + 1))
    cdef cnp.ndarray residuals = cnp.PyArray_ZEROS(1, [2 * (n + BATCH)], cnp.NPY_DOUBLE, 0)
    cdef Batch* batches = <Batch*>cnp.PyArray_DATA(residuals)
    cdef Batch batch
    cdef Pair value
    with nogil:
        for top from 0 <= top < n by BATCH:
            height = min(BATCH, n - top)
            for i in range(BATCH):
                store(&batch, i, Pair(0, 0))
            for i in range(height):
                value = exact_sum(target[top + i], -level[0])
                store(&batch, i, Pair(value.high, value.low - level[1]))
            for j in range(p):
                for i in range(height):
                    value = exact_sum(X[j * n + top + i], -shifts[j])
                    value = plus_product(entry(&batch, i), value, Pair(-coefs[j], -lows[j]))
                    store(&batch, i, value)
            for i in range(height):
                value = exact_sum(batch.high[i], batch.low[i])
                if weight:
                    value = plus_product(Pair(0, 0), value, Pair(weight[top + i], 0))
                store(&batch, i, value)
            batches[top // BATCH] = batch
        for j in range(p + 1):
            for i in range(BATCH):
                store(&batch, i, Pair(0, 0))
            for top from 0 <= top < n by BATCH:
                for i in range(min(BATCH, n - top)):
                    value = exact_sum(X[j * n + top + i], -shifts[j]) if j < p else Pair(1, 0)
                    value = plus_product(entry(&batch, i), value, entry(batches + top // BATCH, i))
                    store(&batch, i, value)
            add_batch(totals + j, &batch)
