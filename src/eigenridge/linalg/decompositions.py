"""Eigenvalue, singular value and orthogonal decompositions."""

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from .. import _kernels
from .._kernels import threads
from .._kernels.jacobi import jacobi_svd
from .blas import Array, blas_for, column_norms, product
from .patience import LONG, interruptibly

EPS = float(np.finfo(np.float64).eps)


def eigen_cycles(order: int, count: int) -> float:
    """Roughly what `largest_eigenpairs` costs."""
    return min(_eigen_cycles(order, count))


def _eigen_cycles(order: int, count: int) -> tuple[float, float]:
    """By the kernel, which slows once the matrix leaves the cache, and by LAPACK."""
    cached = order * (order * (order / 7.5 + 10 + count / 3.5) + 90 * count + 400) + 3e4
    return cached * (1 + (order / 4000) ** 2), order**2 * (order / 5 + count / 12 + 200) + 1e6


def largest_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues of a symmetric matrix, descending, and their vectors.

    Only the upper triangle is read.
    """
    order = len(matrix)
    few, (by_kernel, by_lapack) = count < order // 8, _eigen_cycles(order, count)
    if by_kernel < by_lapack:
        rows = matrix if matrix.strides[1] == 8 and matrix.flags.behaved else matrix.copy()
        with blas_for(order**3 * (order > 100)):
            if pairs := _kernels.eigen.leading_pairs(rows, count, threads.team(by_kernel / 2)):
                return pairs[0], pairs[1].T
    if 2 * order**3 >= LONG:
        values, vectors = interruptibly(2 * order**3, lambda: np.linalg.eigh(matrix.T))
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    with blas_for(2 * order**3):
        found = 0
        if few:
            values, vectors, found, _, info = lapack.dsyevr(
                matrix.T, range="I", il=order - count + 1, iu=order, lower=1, lwork=64 * order
            )
        # Bisection can come back short from a cluster of equal values.
        if found != count or info:
            values, vectors, info = lapack.dsyevd(matrix.T, lower=1)
            found = order
    if info:
        raise linalg.LinAlgError("LAPACK's symmetric eigensolver did not converge.")
    return values[:found][::-1][:count], vectors[:, :found][:, ::-1][:, :count]


def solve_shifted(matrix: Array, right_sides: Array, shifts: Array) -> tuple[Array, Array] | None:
    """Every eigenvalue, ascending, and side by side the solutions with each matrix + shift I.

    Those sums must be definite. None if the matrix is not finite.
    """
    team = threads.team(eigen_cycles(len(matrix), 1) / 2)
    found = _kernels.eigen.solve_shifted(matrix, right_sides.T.copy(), shifts, team)
    return found and (found[0], found[1].reshape(-1, len(matrix)).T)


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """U, s and Vᵀ."""
    if (flops := 6 * matrix.size * min(matrix.shape)) >= LONG:
        return interruptibly(flops, lambda: np.linalg.svd(matrix, full_matrices=False))
    if 0 < matrix.size <= 10_000:  # SciPy's wrapper would outlast the call.
        left, values, right, info = lapack.dgesdd(matrix, full_matrices=0)
        if not info:
            return left, values, right
    return linalg.svd(matrix, full_matrices=False, check_finite=False)


def graded_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """U, s and V of a matrix with at least as many rows as columns.

    Small values that come from columns in small units keep their relative accuracy; values
    that are rounding errors of the decomposition itself come back as zero.
    """
    with blas_for(10 * matrix.size * matrix.shape[1]):
        left, values, right = thin_svd(matrix)
        norms = list(filter(None, column_norms(matrix).tolist()))
        lost = norms and values[len(norms) - 1] < 1e-6 * values[0]
        graded = lost and min(norms) < 1e-3 * max(norms)
        # One-sided Jacobi is several times slower, but blind to column scaling.
        flops = 100 * matrix.size * len(values)
        if graded and (found := interruptibly(flops, lambda: jacobi_svd(matrix))):
            return found
    values[values <= 8 * EPS * values[:1]] = 0
    return left, values, right.T


def triangular_condition(upper: Array) -> float:
    """An estimate of the condition number once the columns are scaled to unit length."""
    norms = column_norms(upper)
    reciprocal = lapack.dtrcon(upper / norms)[0] if norms.all() else 0
    return 1 / reciprocal if reciprocal > 0 else np.inf


def orthonormalise(vectors: Array) -> tuple[Array, Array]:
    """Q and upper triangular R with Q R = vectors and a non-negative diagonal in R."""
    if 0 < vectors.shape[1] <= 16 and vectors.size <= 200_000:  # Gram-Schmidt, while in cache
        rows = np.array(vectors.T, np.float64, order="C")
        upper = _kernels.eigen.orthonormalise_rows(rows)
        if (upper.diagonal() > 1e-8 * column_norms(upper)).all():
            return rows.T, upper
    with blas_for(2 * vectors.size * vectors.shape[1], eager=vectors.size > 200):
        # Cholesky QR is all level-3 BLAS, and as good as Householder's for near-orthogonal input.
        upper, info = lapack.dpotrf(product(vectors.T, vectors))
        if not info and triangular_condition(upper) < 8:
            return blas.dtrsm(1, upper, vectors, side=1), upper
        basis, upper = interruptibly(
            4 * vectors.size * vectors.shape[1],
            lambda: linalg.qr(vectors, mode="economic", check_finite=False),
        )
    signs = np.where(upper.diagonal() < 0, -1.0, 1.0)
    return basis * signs, upper * signs[:, None]


def complete_basis(basis: Array, count: int) -> Array:
    """Extend orthonormal columns to `count` of them, the same way on every run."""
    if count <= basis.shape[1]:
        return basis
    extra = np.random.default_rng(0).standard_normal((count - basis.shape[1], len(basis))).T
    for _ in range(2):
        extra = orthonormalise(extra - product(basis, product(basis.T, extra)))[0]
    return np.hstack([basis, extra])
