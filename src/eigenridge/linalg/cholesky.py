"""Cholesky's factorisation of a Gram matrix, whatever the units of its columns."""

from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._kernels import threads
from .._kernels.factor import equilibrate, estimate_condition, factor_by_lapack, solve_in_place
from .blas import Array, blas_for
from .patience import LONG, interruptibly

LARGEST_CACHED = 1200  # Beyond this order LAPACK is as quick, and needs no packed copy.


class Cholesky(NamedTuple):
    """A matrix as diag(norms) L Lᵀ diag(norms), and an estimate of the condition of L Lᵀ."""

    lower: Array  # in Fortran order
    norms: Array
    condition: float

    def solve(self, right_sides: Array) -> Array:
        (order, k), upper = right_sides.shape, self.lower.T
        flops = 2 * order**2 * k
        # A larger triangle is better packed once, by BLAS.
        if k > 2 and order <= LARGEST_CACHED and flops < LONG:
            team = threads.team(flops / 14)
            return _kernels.dense64.solve_factored(upper, 1 / self.norms, right_sides, team)
        rows = np.divide(right_sides.T, self.norms, order="C")
        if 0 < k <= 2:
            solve_in_place(upper, rows)
        elif k:
            with blas_for(flops, eager=True):
                interruptibly(flops, lambda: solve_in_place(upper, rows))
        rows /= self.norms
        return rows.T


def cholesky(gram: Array, alpha: float, overwrite: bool = False, single: bool = False) -> Cholesky:
    """Of gram + alpha I, from its upper triangle. The condition is infinite if that fails.

    With `overwrite`, L takes the place of `gram`, and its other triangle is not cleared. If
    `single`, products may be rounded to float32.
    """
    upper = gram if overwrite else np.zeros(gram.shape)
    norms = equilibrate(gram, alpha, upper)
    if (order := len(gram)) <= LARGEST_CACHED * (3 if single else 1):
        definite = _kernels.packing(single).factor_upper(upper, threads.team(order**3 / 200))
    else:
        definite = factor_by_lapack(upper)
    return Cholesky(upper.T, norms, estimate_condition(upper) if definite else np.inf)
