"""The leading eigenpairs of a symmetric matrix that fits in cache. Built once per SIMD level.

Householder reduction to a tridiagonal matrix (Golub and Van Loan, section 8.3), bisection for its
values, and twisted factorisations for its vectors (Parlett and Dhillon, 1997). LAPACK has the same
steps, but reads the matrix twice for each reflector and takes the eigenvalues one at a time.
"""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, fabs, frexp, ldexp, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_lapack cimport dstedc, dsterf

from arrays cimport (
    Table, doubles_of, from_row, hand_tables, largest_size, round_up, scratch, table_for, table_of
)
from eigenridge._kernels.crew cimport Team, share, team_of
from simd cimport DOUBLES, ZERO, bits_lane_of, bits_of, splat, total_of, vbits, vdouble

import numpy as np

cnp.import_array()

include "tridiagonal.pxi"
include "reflectors.pxi"


cdef bint by_lapack(Tridiagonal T, values, rows) except -1:
    """Divide and conquer, which tells apart the vectors of values that are tied."""
    cdef int n = T.order, room = 1 + 4 * n + n * n, integers = 3 + 5 * n, info
    cdef list keep = []
    every = np.empty((n, n))
    cdef double* vectors = doubles_of(every, every.size)
    cdef double* work = <double*>scratch(keep, 8 * <Py_ssize_t>room, False)
    cdef int* counts = <int*>scratch(keep, sizeof(int) * integers, False)
    with nogil:
        dstedc("I", &n, T.diagonal, T.beside, vectors, &n, work, &room, counts, &integers, &info)
    for i in range(len(values)):
        values[i] = T.diagonal[n - 1 - i]
    rows[:] = every[::-1][: len(rows)]
    return info == 0


cdef struct Reduction:  # of `unit` times a matrix to T, by the reflectors in A
    Table A
    Tridiagonal T
    double unit
    Team team
    Table work  # a row for each hand


cdef bint reduce(Reduction* R, list keep, matrix, team) except -1:
    """From the upper triangle. False if that is not finite."""
    cdef Py_ssize_t n = len(matrix), step = round_up(n, DOUBLES), i, j
    if not 0 < n < 30_000:
        raise ValueError(f"cannot reduce a matrix of order {n}")
    cdef Table source = table_of(matrix, n, n)
    cdef Table A = Table(<double*>scratch(keep, 8 * (n + 4) * step, False), step)
    cdef double* spare = A.data + n * step
    R.A, R.T, R.team = A, Tridiagonal(n, spare, spare + step), team_of(team)
    R.work = hand_tables(keep, R.team.hands, 1, n * max(3 * BATCH, STRIP))
    cdef Table images = hand_tables(keep, R.team.parts, 1, step)
    cdef double unit, largest = 0
    cdef double* row
    cdef int exponent
    with nogil:
        for i in range(n):
            largest = max(largest, largest_size(source.data + i * source.row_step + i, n - i, 1))
        frexp(largest, &exponent)
        unit = R.unit = ldexp(1, -max(exponent, -1000))
        for j in range(4 * step):
            spare[j] = 0
        for i in range(n):
            row = A.data + i * step
            for j in range(i // DOUBLES * DOUBLES, i):
                row[j] = A.data[j * step + i]
            for j in range(i, n):
                row[j] = source.data[i * source.row_step + j] * unit
            for j in range(n, step):
                row[j] = 0
        tridiagonalise(A, R.T, spare + 2 * step, spare + 3 * step, images, R.team)
    return dot(spare, spare, 2 * step) < INFINITY


cdef int transform_back(const Reduction* R, Table vectors, Py_ssize_t count) except -1 nogil:
    cdef Reflection job = Reflection(R.A, R.T.order, vectors, count, R.work)
    return share(reflect_strip, NULL, &job, Team((count + STRIP - 1) // STRIP, R.team.hands, NULL))


def leading_pairs(matrix not None, Py_ssize_t count, team):
    """The largest eigenvalues, descending, and their vectors in rows, from the upper triangle.

    None if the matrix is not finite.
    """
    cdef Py_ssize_t n = len(matrix)
    if not 0 < count <= n:
        raise ValueError(f"cannot find {count} eigenvalues of a matrix of order {n}")
    cdef Reduction R
    cdef list keep = []
    if not reduce(&R, keep, matrix, team):
        return None
    values, rows = np.empty(count), np.empty((count, n))
    cdef double* found = doubles_of(values, count)
    cdef Table vectors = table_of(rows, count, n)
    cdef bint solved = False
    with nogil:
        if count < 300 + n // 8:
            solved = solve_tridiagonal(R.T, count, found, vectors.data, R.work, R.team)
    if not (solved or by_lapack(R.T, values, rows)):
        return None
    with nogil:
        transform_back(&R, vectors, count)
        rescale(found, 1 / R.unit, count)
    return values, rows


def solve_shifted(matrix not None, right_sides not None, shifts not None, team):
    """Every eigenvalue, ascending, and for each shift the solutions with matrix + shift I.

    Right sides and solutions are in rows. The solutions mean something only where that sum is
    definite. None if the matrix is not finite.
    """
    cdef Reduction R
    cdef list keep = []
    if not reduce(&R, keep, matrix, team):
        return None
    cdef Py_ssize_t n = R.T.order, k = len(right_sides), count = len(shifts), c, i
    cdef const double* given = doubles_of(right_sides, k * n)
    cdef const double* shift = doubles_of(shifts, count)
    values, solutions = np.empty(n), np.empty((count, k, n))
    cdef Table out = Table(doubles_of(solutions, count * k * n), n)
    cdef double* found = doubles_of(values, n)
    cdef double* reflected = <double*>scratch(keep, 8 * n, False)
    cdef int order = n, info
    with nogil:
        for c in range(k):
            memcpy(reflected, given + c * n, 8 * n)
            rescale(reflected, R.unit, n)
            for i in range(n - 1):
                remove_part(reflected + i + 1, from_row(R.A, i).data + i + 1, n - i - 1)
            for i in range(count):
                solve_definite(
                    R.T, shift[i] * R.unit, reflected, from_row(out, i * k + c).data, R.work.data
                )
        transform_back(&R, out, count * k)
        dsterf(&order, R.T.diagonal, R.T.beside, &info)
        memcpy(found, R.T.diagonal, 8 * n)
        rescale(found, 1 / R.unit, n)
    return None if info else (values, solutions)


def orthonormalise_rows(block not None):
    """Make the rows orthonormal in place by Gram-Schmidt, run twice, and return the triangle R.

    The rows were Rᵀ times what they now are. One that has nothing left becomes zeros.
    """
    cdef Py_ssize_t count, n, i, j
    count, n = block.shape
    cdef Table rows = table_of(block, count, n)
    triangle = np.zeros((count, count))
    cdef double* R = doubles_of(triangle, count * count)
    cdef double* row
    cdef double part
    with nogil:
        for i in range(count):
            row = rows.data + i * rows.row_step
            for j in range(2 * i):
                R[j % i * count + i] += remove_part(row, rows.data + j % i * rows.row_step, n)
            part = R[i * count + i] = sqrt(dot(row, row, n))
            rescale(row, 1 / part if part else 0, n)
    return triangle
