"""Symmetric and triangular matrices: the steps around LAPACK that NumPy would do with copies."""

cimport numpy as cnp
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, fabs, sqrt
from scipy.linalg.cython_lapack cimport dpocon, dpotrf, dtpmqrt, dtpqrt

from arrays cimport doubles_of

import numpy as np

cnp.import_array()

ctypedef int blas_int


cdef blas_int dimension(Py_ssize_t size) except -1:
    if not 0 < size <= INT_MAX:
        raise ValueError(f"a dimension of {size} is outside LAPACK's range of 1 to {INT_MAX}")
    return <blas_int>size


def complete_gram(gram not None, u, v, scale):
    """Turn an upper triangle G into all of diag(scale) (G - u vᵀ - v uᵀ) diag(scale), in place.

    None stands for zeros in `u` and `v`, and for ones in `scale`.
    """
    cdef Py_ssize_t p = len(gram), top, left, i, j
    cdef double* G = doubles_of(gram, p * p)
    cdef const double* a = doubles_of(u, p)
    cdef const double* b = doubles_of(v, p)
    cdef const double* s = doubles_of(scale, p)
    with nogil:
        for i in range(p):
            if a and b:
                for j in range(i, p):
                    G[i * p + j] -= a[i] * b[j] + b[i] * a[j]
            if s:
                for j in range(i, p):
                    G[i * p + j] = G[i * p + j] * s[i] * s[j]
        for top in range(0, p, 16):
            for left in range(0, top + 1, 16):
                for i in range(top, min(top + 16, p)):
                    for j in range(left, min(left + 16, i)):
                        G[i * p + j] = G[j * p + i]


def cholesky(gram not None, double alpha):
    """Factor gram + alpha I = diag(norms) L Lᵀ diag(norms), where L Lᵀ has a unit diagonal.

    Returns L (Fortran order), the norms, and an estimate of the condition number of L Lᵀ,
    which is infinite if the factorisation breaks down. A zero diagonal entry is taken as one.
    """
    cdef Py_ssize_t p = len(gram), i, j
    cdef blas_int order = dimension(p), info
    cdef const double* G = doubles_of(gram, p * p)
    lower, norms = np.zeros((p, p)), np.empty(p)
    work, pivots = np.zeros(3 * p), np.empty(p)
    cdef double* L = doubles_of(lower, p * p)
    cdef double* norm = doubles_of(norms, p)
    cdef double* sums = doubles_of(work, 3 * p)
    cdef double* inverse = sums + p
    cdef blas_int* integers = <blas_int*>doubles_of(pivots, p)
    cdef double value, largest = 0, reciprocal = 0
    with nogil:
        for i in range(p):
            value = G[i * p + i] + alpha
            norm[i] = sqrt(value) if value > 0 else 1
            inverse[i] = 1 / norm[i]
        for i in range(p):
            L[i * p + i] = 1
            for j in range(i + 1, p):
                L[i * p + j] = G[i * p + j] * inverse[i] * inverse[j]
                sums[j] += fabs(L[i * p + j])
            for j in range(i, p):
                sums[i] += fabs(L[i * p + j])
            largest = max(largest, sums[i])
        dpotrf("L", &order, L, &order, &info)
        if info == 0 and largest < INFINITY:
            dpocon("L", &order, L, &order, &largest, &reciprocal, sums, integers, &info)
    return lower.T, norms, 1 / reciprocal if reciprocal > 0 else INFINITY


def absorb_rows(triangle not None, rows not None, bint triangular=False):
    """Update [R | C] to the top of the Householder QR of [R | C] stacked on `rows`.

    Both are in Fortran order, with p + k columns; R is p x p and upper triangular, as are the
    first p columns of `rows` if `triangular`. `rows` is overwritten.
    """
    cdef Py_ssize_t p = len(triangle), columns = triangle.shape[1], height = len(rows)
    cdef double* top = doubles_of(triangle.T, p * columns)
    cdef double* bottom = doubles_of(rows.T, height * columns)
    if columns < p or triangular and height != p:
        raise ValueError("the shapes do not stack")
    cdef blas_int m = dimension(height), n = dimension(p), k = dimension(columns) - n, info
    cdef blas_int trapezoid = n if triangular else 0
    cdef blas_int block = min(n, 4 if n <= 32 else 8 if n <= 256 else 16 if n <= 1024 else 32)
    space = np.empty(2 * block * columns)
    cdef double* reflectors = doubles_of(space, 2 * block * columns)
    cdef double* work = reflectors + block * columns
    with nogil:
        dtpqrt(&m, &n, &trapezoid, &block, top, &n, bottom, &m, reflectors, &block, work, &info)
        if k:
            dtpmqrt(
                "L", "T", &m, &k, &n, &trapezoid, &block, bottom, &m, reflectors, &block,
                top + p * p, &n, bottom + height * p, &m, work, &info,
            )
