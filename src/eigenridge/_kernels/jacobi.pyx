"""LAPACK's one-sided Jacobi SVD, without the GIL, which SciPy's wrapper would hold for minutes."""

cimport numpy as cnp
from scipy.linalg.cython_lapack cimport dgejsv

from arrays cimport doubles_of, vector_of

import numpy as np

cnp.import_array()


def jacobi_svd(matrix not None):
    """U, s and V of a finite matrix with at least as many rows as columns; None if it fails."""
    rows, columns = matrix.shape
    size = max(7, 2 * rows + columns, 6 * columns + 2 * columns**2)
    if not 0 < columns <= rows or max(size, rows * columns) >= 2**31:
        raise ValueError(f"a {rows} x {columns} matrix is outside LAPACK's range")
    cdef int m = rows, n = columns, room = size, info
    A, U, V = np.array(matrix.T, np.float64, order="C"), np.empty((n, m)), np.empty((n, n))
    values, space, counts = np.empty(n), np.empty(room), np.empty(m + 3 * n, np.intc)
    cdef double* a = doubles_of(A, A.size)
    cdef double* u = doubles_of(U, U.size)
    cdef double* v = doubles_of(V, V.size)
    cdef double* s = doubles_of(values, n)
    cdef double* work = doubles_of(space, room)
    cdef int* integers = <int*>vector_of(counts, cnp.NPY_INT, counts.size)
    with nogil:
        dgejsv(
            "C", "U", "V", "R", "N", "P", &m, &n, a, &m, s, u, &m, v, &n, work, &room, integers,
            &info,
        )
    return None if info else (U.T, values * (work[0] / work[1]), V.T)
