"""Symmetric and triangular matrices: the steps around LAPACK that NumPy would do with copies."""

cimport numpy as cnp
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, sqrt
from scipy.linalg.cython_blas cimport daxpy, ddot, dnrm2, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf, dtpmqrt, dtpqrt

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


cdef void apply_factor(
    double* L, blas_int order, double* x, bint inverse, bint transposed
) noexcept nogil:
    cdef blas_int one = 1, length, step, j
    cdef double* below
    if inverse:
        dtrsv("L", "T" if transposed else "N", "N", &order, L, &order, x, &one)
        return
    # Column by column, because OpenBLAS's `trmv` wakes its threads at any size.
    for step in range(order):
        j = step if transposed else order - 1 - step
        length, below = order - 1 - j, L + <Py_ssize_t>j * order + j + 1
        if transposed:
            x[j] = x[j] * below[-1] + ddot(&length, below, &one, x + j + 1, &one)
        else:
            daxpy(&length, x + j, below, &one, x + j + 1, &one)
            x[j] *= below[-1]


cdef double stretch(double* L, blas_int order, double* x, bint inverse) noexcept nogil:
    """A lower bound, and in practice a fair estimate, of the norm of L Lᵀ or of its inverse.

    The power method from a fixed, irregular vector. LAPACK's `pocon` estimates the 1-norm
    instead, which overstates how rounding errors grow by as much as the order.
    """
    cdef blas_int one = 1, i, step
    cdef cnp.uint64_t state = 1
    cdef double reciprocal
    for i in range(order):
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        x[i] = <double>(state >> 11) - 4.0e15
    for step in range(5 if inverse else 3):
        reciprocal = 1 / dnrm2(&order, x, &one)
        for i in range(order):
            x[i] *= reciprocal
        apply_factor(L, order, x, inverse, (step % 2 == 1) == inverse)
    return ddot(&order, x, &one, x, &one)


def cholesky(gram not None, double alpha, bint overwrite=False):
    """Factor gram + alpha I = diag(norms) L Lᵀ diag(norms), where L Lᵀ has a unit diagonal.

    Returns L (Fortran order), the norms, and an estimate of the condition number of L Lᵀ,
    which is infinite if the factorisation breaks down. A zero diagonal entry is taken as one.
    With `overwrite`, L takes the place of `gram`, and its other triangle is not cleared.
    """
    cdef Py_ssize_t p = len(gram), i, j
    cdef blas_int order = dimension(p), info
    cdef const double* G = doubles_of(gram, p * p)
    lower, norms, work = gram if overwrite else np.zeros((p, p)), np.empty(p), np.empty(p)
    cdef double* L = doubles_of(lower, p * p)
    cdef double* norm = doubles_of(norms, p)
    cdef double* inverse = doubles_of(work, p)
    cdef double value, condition = INFINITY
    with nogil:
        for i in range(p):
            value = G[i * p + i] + alpha
            norm[i] = sqrt(value) if value > 0 else 1
            inverse[i] = 1 / norm[i]
        for i in range(p):
            L[i * p + i] = 1
            for j in range(i + 1, p):
                L[i * p + j] = G[i * p + j] * inverse[i] * inverse[j]
        dpotrf("L", &order, L, &order, &info)
        if info == 0:
            condition = stretch(L, order, inverse, False) * stretch(L, order, inverse, True)
    return lower.T, norms, condition if condition < INFINITY else INFINITY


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
