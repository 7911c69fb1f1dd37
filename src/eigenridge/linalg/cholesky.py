"""Cholesky's factorisation of a Gram matrix, whatever the units of its columns."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrs

from .. import _kernels
from .._kernels.factor import equilibrate, estimate_condition, factor_by_lapack
from .blas import Array, blas_for

LARGEST_CACHED = 1200  # Beyond this order, BLAS's threads repay its slower start.


class Cholesky(NamedTuple):
    """A matrix as diag(norms) L Lᵀ diag(norms), and an estimate of the condition of L Lᵀ."""

    lower: Array  # in Fortran order
    norms: Array
    condition: float

    def solve(self, right_sides: Array) -> Array:
        norms = self.norms[:, None]
        if right_sides.shape[1] == 1:  # LAPACK would pack the triangle for this one vector.
            halfway = dtrsv(self.lower, (right_sides / norms)[:, 0], lower=1, overwrite_x=1)
            solved = dtrsv(self.lower, halfway, lower=1, trans=1, overwrite_x=1)[:, None]
        else:
            with blas_for(2 * self.lower.size * right_sides.shape[1]):
                scaled = np.divide(right_sides, norms, order="F")
                solved = dpotrs(self.lower, scaled, lower=1, overwrite_b=1)[0]
        solved /= norms
        return solved


def cholesky(gram: Array, alpha: float, overwrite: bool = False) -> Cholesky:
    """Of gram + alpha I, from its upper triangle. The condition is infinite if that fails.

    With `overwrite`, L takes the place of `gram`, and its other triangle is not cleared.
    """
    upper = gram if overwrite else np.zeros(gram.shape)
    norms = equilibrate(gram, alpha, upper)
    cached = len(gram) <= LARGEST_CACHED
    definite = _kernels.dense64.factor_upper(upper) if cached else factor_by_lapack(upper)
    return Cholesky(upper.T, norms, estimate_condition(upper) if definite else np.inf)
