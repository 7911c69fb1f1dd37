"""Eigenpairs of a small symmetric matrix: Householder reduction, then implicit QR steps.

Below a hundred rows LAPACK spends most of its time calling BLAS on short vectors; with the
loops inlined the same algorithm (Golub and Van Loan, section 8.3) is two to three times faster.
Built once per SIMD level.
"""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, fabs, frexp, ldexp, sqrt

from arrays cimport doubles_of, round_up
from simd cimport DOUBLES, ZERO, vdouble

import numpy as np

cnp.import_array()

# Of a matrix scaled to size one. Squares of anything larger do not underflow.
cdef double NEGLIGIBLE = 1e-100


cdef struct Square:  # rows are padded with zeros to `step`, a whole number of vectors
    double* data
    Py_ssize_t order
    Py_ssize_t step


cdef inline vdouble* row_of(Square A, Py_ssize_t i) noexcept nogil:
    return <vdouble*>(A.data + i * A.step)


cdef inline void mix_rows(Square A, Py_ssize_t first, const double* v, double* out) noexcept nogil:
    """out = vᵀA over the rows and columns from `first`; earlier entries of `out` are not set."""
    cdef Py_ssize_t i, j
    cdef vdouble[4] sums
    cdef int chain
    for j in range(first // DOUBLES, A.step // DOUBLES):
        sums = [ZERO, ZERO, ZERO, ZERO]
        for i in range(first, A.order - 3, 4):
            for chain in range(4):
                sums[chain] += v[i + chain] * row_of(A, i + chain)[j]
        for i in range(A.order - (A.order - first) % 4, A.order):
            sums[0] += v[i] * row_of(A, i)[j]
        (<vdouble*>out)[j] = (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef void tridiagonalise(Square A, double* diagonal, double* beside, double* w) noexcept nogil:
    """Row k of A becomes v_k, where the k-th reflector is I - v_k v_kᵀ."""
    cdef Py_ssize_t n = A.order, i, j, k
    cdef double tail, norm, half, vi, wi
    cdef double* v
    cdef vdouble* row
    for k in range(n):
        v = A.data + k * A.step
        diagonal[k], beside[k], tail = v[k], v[k + 1] if k + 1 < n else 0, 0
        for j in range(k + 2, n):
            tail += v[j] * v[j]
        for j in range(k + 1 if tail > NEGLIGIBLE * NEGLIGIBLE else n):
            v[j] = 0
        if not tail > NEGLIGIBLE * NEGLIGIBLE:
            continue
        norm = copysign(sqrt(v[k + 1] * v[k + 1] + tail), v[k + 1])
        beside[k] = -norm
        v[k + 1] += norm
        norm = 1 / sqrt(norm * v[k + 1])
        for j in range(k + 1, n):
            v[j] *= norm
        mix_rows(A, k + 1, v, w)
        half = 0
        for j in range(k + 1, n):
            half += w[j] * v[j] / 2
        for j in range(k + 1, n):
            w[j] -= half * v[j]
        for i in range(k + 1, n):
            row, vi, wi = row_of(A, i), v[i], w[i]
            for j in range((k + 1) // DOUBLES, A.step // DOUBLES):
                row[j] -= vi * (<vdouble*>w)[j] + wi * (<vdouble*>v)[j]


cdef void multiply_reflectors(Square reflectors, Square Q, double* w) noexcept nogil:
    """Set Q, which starts as zeros, to the transpose of the product of the reflectors."""
    cdef Py_ssize_t n = Q.order, i, j, k
    cdef const double* v
    cdef double vi
    cdef vdouble* row
    for k in range(n - 1, -1, -1):
        Q.data[k * Q.step + k], v = 1, reflectors.data + k * Q.step
        mix_rows(Q, k + 1, v, w)
        for i in range(k + 1, n):
            row, vi = row_of(Q, i), v[i]
            for j in range((k + 1) // DOUBLES, Q.step // DOUBLES):
                row[j] -= vi * (<vdouble*>w)[j]
    for i in range(n):
        for j in range(i):
            vi = Q.data[i * Q.step + j]
            Q.data[i * Q.step + j] = Q.data[j * Q.step + i]
            Q.data[j * Q.step + i] = vi


cdef bint diagonalise(Square Q, double* d, double* e) noexcept nogil:
    """QR steps with Wilkinson's shift, applied to the rows of Q. False if they do not converge."""
    cdef Py_ssize_t last = Q.order - 1, first, j, k, steps = 0
    cdef double x, bulge, square, inverse, c, s, gap, moved
    cdef vdouble above, below
    cdef vdouble* upper
    cdef vdouble* lower
    while last > 0:
        first = last
        while first > 0 and fabs(e[first - 1]) > (
            DBL_EPSILON / 2 * (fabs(d[first - 1]) + fabs(d[first])) + NEGLIGIBLE
        ):
            first -= 1
        if first == last:
            last -= 1
            continue
        steps += 1
        if steps > 30 * Q.order:
            return False
        gap, square = (d[last - 1] - d[last]) / 2, e[last - 1] * e[last - 1]
        x = d[first] - d[last] + square / (gap + copysign(sqrt(gap * gap + square), gap))
        bulge = e[first]
        for k in range(first, last):
            square = x * x + bulge * bulge
            if square < 1e-290:
                return False
            inverse = sqrt(square) * (1 / square)  # The root and the quotient overlap.
            c, s = x * inverse, bulge * inverse
            if k > first:
                e[k - 1] = square * inverse
            gap = s * (d[k + 1] - d[k]) + 2 * c * e[k]
            moved = s * gap
            d[k] += moved
            d[k + 1] -= moved
            x = c * gap - e[k]
            e[k] = x
            if k + 1 < last:
                bulge = s * e[k + 1]
                e[k + 1] *= c
            upper, lower = row_of(Q, k), row_of(Q, k + 1)
            for j in range(Q.step // DOUBLES):
                above, below = upper[j], lower[j]
                upper[j] = c * above + s * below
                lower[j] = c * below - s * above
    return True


def small_eigh(matrix not None):
    """The eigenvalues, in no order, and the eigenvectors in rows; None if this fails."""
    cdef Py_ssize_t n = len(matrix), step = round_up(n, DOUBLES), i, j
    cdef const double* source = doubles_of(matrix, n * n)
    space = np.zeros((2 * n + 4) * step)
    cdef double* base = doubles_of(space, (2 * n + 4) * step)
    cdef Py_ssize_t skip = -(<Py_ssize_t>base // 8) & (DOUBLES - 1)
    cdef Square Q = Square(base + skip, n, step), A = Square(base + skip + n * step, n, step)
    cdef double* d = A.data + n * step
    cdef double largest = 0, unit
    cdef int exponent
    cdef bint converged = False
    with nogil:
        for i in range(n * n):
            largest = max(largest, fabs(source[i]))
        if 1e-300 < largest < INFINITY:
            frexp(largest, &exponent)
            unit = ldexp(1, -exponent)
            for i in range(n):
                for j in range(n):
                    A.data[i * step + j] = source[i * n + j] * unit
            tridiagonalise(A, d, d + step, d + 2 * step)
            multiply_reflectors(A, Q, d + 2 * step)
            converged = diagonalise(Q, d, d + step)
            for i in range(n):
                converged &= d[i] == d[i]  # NaN passes every test of smallness.
                d[i] /= unit
    if not converged:
        return None
    rows = space[skip : skip + (2 * n + 1) * step].reshape(-1, step)
    return rows[2 * n, :n], rows[:n, :n]
