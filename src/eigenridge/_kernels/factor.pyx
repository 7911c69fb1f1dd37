"""Symmetric and triangular matrices: the steps around LAPACK that NumPy would do with copies."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cython cimport floating
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, fabs, sqrt
from scipy.linalg.cython_blas cimport (
    daxpy, ddot, dgemm, dnrm2, dsyrk, dtrsm, dtrsv, sgemm, ssyrk, strsm, strsv
)
from scipy.linalg.cython_lapack cimport dpotrf, dpotrs, dtpmqrt, dtpqrt, spotrf, spotrs

from arrays cimport doubles_of, vector_of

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
    cdef Py_ssize_t p = len(gram), i, j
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
        mirror(G, p, p, 1)


cdef inline void mirror(double* G, Py_ssize_t p, Py_ssize_t down, Py_ssize_t across) noexcept nogil:
    """Copy the upper triangle to the lower, for a matrix with these steps."""
    cdef Py_ssize_t top, left, i, j
    for top in range(0, p, 16):
        for left in range(0, top + 1, 16):
            for i in range(top, min(top + 16, p)):
                for j in range(left, min(left + 16, i)):
                    G[i * down + j * across] = G[j * down + i * across]


def restore_upper(matrix not None, diagonal not None):
    """Make a symmetric matrix whole again from its lower triangle and a copy of its diagonal."""
    cdef Py_ssize_t p = len(matrix), i
    cdef double* G = doubles_of(matrix, p * p)
    cdef const double* kept = doubles_of(diagonal, p)
    with nogil:
        mirror(G, p, 1, p)
        for i in range(p):
            G[i * p + i] = kept[i]


def add_square(gram not None, u not None):
    """Add u uᵀ to an upper triangle."""
    cdef Py_ssize_t p = len(gram), i, j
    cdef double* G = doubles_of(gram, p * p)
    cdef const double* a = doubles_of(u, p)
    with nogil:
        for i in range(p):
            for j in range(i, p):
                G[i * p + j] += a[i] * a[j]


cdef int factor_in_blocks(floating* A, blas_int order, blas_int step, bint lower) except -1:
    """Cholesky in place, heeding Ctrl-C between blocks. Returns whether A is positive definite."""
    cdef floating one = 1, minus = -1
    cdef blas_int first, top, width, height, info
    # Entry (i, j) of the lower factor; the upper one is its transpose.
    cdef Py_ssize_t down = 1 if lower else step, across = step if lower else 1
    cdef char* triangle = "L" if lower else "U"
    cdef floating* head
    cdef floating* done
    cdef floating* rows
    cdef floating* block
    for first in range(0, order, 2048):
        width, done = min(2048, order - first), A + first * down
        head = done + first * across
        for top in range(first, order, 2048):
            height, rows = min(2048, order - top), A + top * down
            block = rows + first * across
            with nogil:
                if top == first:
                    (dsyrk if floating is double else ssyrk)(
                        triangle, "N" if lower else "T", &width, &first, &minus, done, &step, &one,
                        head, &step,
                    )
                    (dpotrf if floating is double else spotrf)(triangle, &width, head, &step, &info)
                elif lower:
                    (dgemm if floating is double else sgemm)(
                        "N", "T", &height, &width, &first, &minus, rows, &step, done, &step, &one,
                        block, &step,
                    )
                    (dtrsm if floating is double else strsm)(
                        "R", "L", "T", "N", &height, &width, &one, head, &step, block, &step
                    )
                else:
                    (dgemm if floating is double else sgemm)(
                        "T", "N", &width, &height, &first, &minus, done, &step, rows, &step, &one,
                        block, &step,
                    )
                    (dtrsm if floating is double else strsm)(
                        "L", "U", "T", "N", &width, &height, &one, head, &step, block, &step
                    )
            if info:
                return 0
            PyErr_CheckSignals()
    return 1


cdef void apply_factor(
    double* L, blas_int order, double* x, bint inverse, bint transposed
) noexcept nogil:
    cdef blas_int one = 1, length, step, j
    cdef double* diagonal
    if inverse:
        dtrsv("L", "T" if transposed else "N", "N", &order, L, &order, x, &one)
        return
    # Column by column, because OpenBLAS's `trmv` wakes its threads at any size.
    for step in range(order):
        j = step if transposed else order - 1 - step
        length, diagonal = order - 1 - j, L + <Py_ssize_t>j * order + j
        if transposed:
            x[j] = x[j] * diagonal[0] + ddot(&length, diagonal + 1, &one, x + j + 1, &one)
        else:
            daxpy(&length, x + j, diagonal + 1, &one, x + j + 1, &one)
            x[j] *= diagonal[0]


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


def equilibrate(gram not None, double alpha, out not None):
    """Write the upper triangle of gram + alpha I, scaled to a unit diagonal, to `out`.

    Returns the roots of the diagonal, with one for a zero. `out` may be `gram`.
    """
    cdef Py_ssize_t p = dimension(len(gram)), i, j
    cdef const double* G = doubles_of(gram, p * p)
    cdef double* scaled = doubles_of(out, p * p)
    norms, work = np.empty(p), np.empty(p)
    cdef double* norm = doubles_of(norms, p)
    cdef double* inverse = doubles_of(work, p)
    cdef double value
    with nogil:
        for i in range(p):
            value = G[i * p + i] + alpha
            norm[i] = sqrt(value) if value > 0 else 1
            inverse[i] = 1 / norm[i]
        for i in range(p):
            scaled[i * p + i], value = 1, inverse[i]
            for j in range(i + 1, p):
                scaled[i * p + j] = G[i * p + j] * value * inverse[j]
    return norms


def factor_by_lapack(matrix not None):
    """As `dense.factor_upper`, for a matrix of any size."""
    cdef blas_int order = dimension(len(matrix))
    cdef double* entries = doubles_of(matrix, <Py_ssize_t>order * order)
    return factor_in_blocks(entries, order, order, True) == 1


def solve_in_place(upper not None, right_sides not None):
    """Solve with UᵀU; the right sides are in rows."""
    cdef blas_int order = dimension(len(upper)), k = dimension(len(right_sides)), info
    cdef double* L = doubles_of(upper, <Py_ssize_t>order * order)
    cdef double* B = doubles_of(right_sides, <Py_ssize_t>order * k)
    cdef Py_ssize_t j
    with nogil:
        if k > 2:
            dpotrs("L", &order, &k, L, &order, B, &order, &info)
        for j in range(0 if k > 2 else k):  # LAPACK would pack the triangle for these few.
            apply_factor(L, order, B + j * order, True, False)
            apply_factor(L, order, B + j * order, True, True)


def estimate_condition(upper not None):
    """The condition number of UᵀU, from below."""
    cdef blas_int order = dimension(len(upper))
    cdef double* L = doubles_of(upper, <Py_ssize_t>order * order)
    work = np.empty(order)
    cdef double* x = doubles_of(work, order)
    cdef double condition
    with nogil:
        condition = stretch(L, order, x, False) * stretch(L, order, x, True)
    return condition if condition < INFINITY else INFINITY


def factor_below(matrix not None, scale not None):
    """Store a float32 Cholesky factor in the lower half of a float64 matrix; True if it exists.

    What is factored has a unit diagonal and, off it, the upper triangle times `scale` on both
    sides. Row i of the factor takes i + 1 floats, the room of the i doubles left of the diagonal;
    only matrix[0, 0] is overwritten.
    """
    cdef Py_ssize_t n = dimension(len(matrix)), top, left, i, j
    cdef double* K = doubles_of(matrix, n * n)
    cdef const double* s = doubles_of(scale, n)
    cdef float* factor = <float*>K
    cdef double value
    with nogil:
        for left in range(0, n, 32):
            for top in range(left, n, 32):
                for i in range(top, min(top + 32, n)):
                    for j in range(left, min(left + 32, i)):
                        value = K[j * n + i] * s[i] * s[j]
                        # Products of smaller entries would be subnormal, which is slow.
                        factor[2 * i * n + j] = value if fabs(value) > 1e-12 else 0
        for i in range(n):
            factor[2 * i * n + i] = 1
    return factor_in_blocks(factor, n, dimension(2 * n), False) == 1


def solve_below(matrix not None, right_sides not None):
    """Solve in place with the factor of `factor_below`; the right sides are Fortran float32."""
    cdef blas_int n = dimension(len(matrix)), k = dimension(right_sides.shape[1]), one = 1, info
    cdef blas_int step = dimension(2 * <Py_ssize_t>n)
    cdef float* factor = <float*>doubles_of(matrix, <Py_ssize_t>n * n)
    cdef float* B = <float*>vector_of(right_sides.T, cnp.NPY_FLOAT, <Py_ssize_t>n * k)
    with nogil:
        if k == 1:
            strsv("U", "T", "N", &n, factor, &step, B, &one)
            strsv("U", "N", "N", &n, factor, &step, B, &one)
        else:
            spotrs("U", &n, &k, factor, &step, B, &n, &info)


def absorb_rows(triangle not None, rows not None, bint triangular=False):
    """Update [R | C] to the top of the Householder QR of [R | C] stacked on `rows`.

    Both are in Fortran order, with p + k columns; R is p x p and upper triangular, as are the
    first p columns of `rows` if `triangular`. `rows` is overwritten.
    """
    cdef Py_ssize_t p = len(triangle), columns = triangle.shape[1], height = len(rows)
    cdef blas_int m = dimension(height), n = dimension(p), k = dimension(columns) - n, info
    cdef double* top = doubles_of(triangle.T, p * columns)
    cdef double* bottom = doubles_of(rows.T, height * columns)
    if columns < p or triangular and height != p:
        raise ValueError("the shapes do not stack")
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
