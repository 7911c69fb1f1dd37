"""Preconditioned conjugate gradients on several right sides that share each product."""

cimport numpy as cnp

from arrays cimport doubles_of, vector_of
from by_column cimport Strided, add_dots, combine_columns, strided, writable

import numpy as np

cnp.import_array()


cdef inline double ratio(double above, double below, bint wanted) noexcept nogil:
    return above / below if wanted and below > 0 else 0


cdef class ConjugateGradients:
    """The state of the iteration for apply(x) + shifts * x = b, where `shifts` may be None.

    It updates `x` and `residual` in place, and may overwrite what `apply` returns. `precondition`
    is a function that multiplies by an approximate inverse, or None.
    """

    cdef readonly object x, residual
    cdef object apply, shifts, precondition, direction
    # For each column: the energy, a factor, the residual's squares, and the extreme step lengths.
    cdef object numbers
    cdef Py_ssize_t n, k

    def __cinit__(self, apply, shifts, precondition, x not None, residual not None):
        self.n, self.k = x.shape
        self.apply, self.shifts, self.precondition = apply, shifts, precondition
        self.x, self.residual, self.direction = x, residual, np.zeros_like(x)
        self.numbers = np.zeros((5, self.k))
        self.numbers[4] = np.inf

    @property
    def squares(self):
        """Of the residual's columns, once a step has been taken."""
        return self.numbers[2]

    @property
    def condition(self):
        """A lower bound on the preconditioned condition number, from the step lengths."""
        return np.maximum(self.numbers[3] / self.numbers[4], 1)

    def run(self, Py_ssize_t most, active=None, goals=None):
        """Take up to `most` steps on the `active` columns, or on all, and return how many.

        It stops early once the squares of some active residual are within their goal.
        """
        cdef const cnp.npy_bool* moves = <cnp.npy_bool*>vector_of(active, cnp.NPY_BOOL, self.k)
        cdef const double* goal = doubles_of(goals, self.k)
        cdef double* numbers = doubles_of(self.numbers, 5 * self.k)
        cdef Py_ssize_t steps = 0, j
        while steps < most:
            self.turn(moves, numbers)
            self.advance(moves, numbers)
            steps += 1
            for j in range(self.k if goal else 0):
                if (not moves or moves[j]) and not numbers[2 * self.k + j] > goal[j]:
                    return steps
        return steps

    cdef int turn(self, const cnp.npy_bool* moves, double* energy) except -1:
        cdef Py_ssize_t n = self.n, k = self.k, j
        cdef double* factor = energy + k
        smoothed = self.residual if self.precondition is None else self.precondition(self.residual)
        cdef Strided r = strided(self.residual, n, k), z = strided(smoothed, n, k)
        cdef Strided d = strided(self.direction, n, k)
        with nogil:
            for j in range(k):
                factor[j], energy[j] = energy[j], 0
            add_dots(r, z, n, k, energy)
            for j in range(k):
                factor[j] = ratio(energy[j], factor[j], not moves or moves[j])
            combine_columns(d, factor, z, NULL, n, k)
        return 0

    cdef int advance(self, const cnp.npy_bool* moves, double* energy) except -1:
        cdef Py_ssize_t n = self.n, k = self.k, j
        cdef double* length = energy + k
        cdef double* squares = energy + 2 * k
        cdef double* longest = energy + 3 * k
        cdef double* shortest = energy + 4 * k
        cdef const double* shifts = doubles_of(self.shifts, k)
        product = self.apply(self.direction)
        cdef Strided image = writable(product, n, k), d = strided(self.direction, n, k)
        cdef Strided x = writable(self.x, n, k), r = writable(self.residual, n, k)
        with nogil:
            if shifts:
                combine_columns(image, NULL, d, shifts, n, k)
            for j in range(k):
                length[j] = squares[j] = 0
            add_dots(d, image, n, k, length)
            for j in range(k):
                length[j] = ratio(energy[j], length[j], not moves or moves[j])
                longest[j] = max(longest[j], length[j])
                shortest[j] = min(shortest[j], length[j]) if length[j] > 0 else shortest[j]
            combine_columns(x, NULL, d, length, n, k)
            for j in range(k):
                length[j] = -length[j]
            combine_columns(r, NULL, image, length, n, k)
            add_dots(r, r, n, k, squares)
        return 0
