"""Products, and the choice of when BLAS may use its own threads."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dgemm, dsymm, dsymv, dtrsm

from .._kernels.blas_threads import serial_blas
from .._kernels.columns import dots
from .patience import LONG, interruptibly

Array: TypeAlias = NDArray[Any]
Apply: TypeAlias = Callable[[Array], Array]  # multiplication by a matrix


def blas_for(flops: float, *, eager: bool = False) -> AbstractContextManager[None]:
    """The threading for a BLAS or LAPACK call of this size.

    OpenBLAS's workers spin for tens of milliseconds after a call and slow the next pass over
    the data by more than they save on a mid-sized call. On a tiny one it leaves them asleep,
    except in the routines that are `eager`: triangular solves, and whatever calls them.
    """
    return serial_blas() if (eager or flops > 2e5) and flops < 1e9 else nullcontext()


def product(A: Array, B: Array) -> Array:
    """A @ B for matrices in either order."""
    if A.size == 0 or B.size == 0:
        return np.zeros((A.shape[0], B.shape[1]))
    # NumPy's BLAS also takes dimensions past 32 bits.
    if (flops := 2 * A.size * B.shape[1]) >= LONG or max(A.size, B.size) >= 2**31:
        return interruptibly(flops, lambda: np.matmul(B.T, A.T, dtype=np.float64).T)
    flip_a, flip_b = not A.flags.f_contiguous, not B.flags.f_contiguous
    with blas_for(flops):
        return dgemm(1, A.T if flip_a else A, B.T if flip_b else B, trans_a=flip_a, trans_b=flip_b)


def repeated_one(shape: tuple[int, ...]) -> Array:
    """Read-only ones that take no memory; several times quicker than `numpy.broadcast_to`."""
    return np.ndarray(shape, np.float64, np.float64(1).tobytes(), strides=(0,) * len(shape))


def times(factors: Array) -> Apply:
    """Entrywise multiplication by `factors`."""
    return partial(np.multiply, factors)


def symmetric_product(lower: Array, vectors: Array) -> Array:
    """S @ vectors, for S given by the lower triangle of a Fortran-ordered matrix."""
    with blas_for(2 * lower.size * vectors.shape[1], eager=True):
        if vectors.shape[1] == 1:
            return dsymv(1, lower, vectors[:, 0], lower=1)[:, None]
        return dsymm(1, lower, vectors, lower=1)


def solve_upper(upper: Array, right_sides: Array, *, transposed: bool = False) -> Array:
    """upper⁻¹ @ right_sides, or with the transpose of `upper`."""
    if right_sides.size == 0:
        return right_sides
    with blas_for(len(upper) * right_sides.size, eager=right_sides.size > 200):
        return dtrsm(1, upper, right_sides, trans_a=transposed)


def column_dots(A: Array, B: Array) -> Array:
    narrow = A.shape[1] < 8 and A.shape == B.shape
    if narrow and A.dtype == B.dtype == np.float64 and A.flags.aligned and B.flags.aligned:
        return dots(A, B)
    return np.einsum("ij,ij->j", A, B)


def column_norms(A: Array) -> Array:
    return np.sqrt(column_dots(A, A))
