"""SciPy's ARPACK as an eigensolver for a semidefinite operator."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import ArpackError, ArpackNoConvergence, LinearOperator, eigsh

from .._kernels.blas_threads import serial_blas
from ..linalg import Apply, Array, column_dots, column_norms
from .lanczos import Eigenpairs

SHIFT = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Arpack:
    tol: float
    rng: np.random.Generator
    max_iter: int | None = None
    basis_size: int | None = None
    start: Array | None = None

    def _basis_size(self, order: int, count: int) -> int:
        return min(order, max(self.basis_size or max(2 * count + 1, 20), count + 1))

    def copies_seen(self, order: int, count: int) -> int:
        return order if self._basis_size(order, count) == order else 1

    def __call__(self, apply: Apply, order: int, count: int, noise: float) -> Eigenpairs:
        start = self.rng.standard_normal((order, 1))
        size = float(column_norms(apply(start))[0] / column_norms(start)[0])
        if size == 0:
            return Eigenpairs(np.zeros(count), np.eye(order, count))

        # ARPACK asks each residual to be small beside its own value, which a zero value's never
        # is. So it gets an operator of size one, with every value raised by SHIFT.
        def matvec(vector: Array) -> Array:
            return apply(vector.reshape(order, 1))[:, 0] / size + SHIFT * vector.ravel()

        tol, exhausted = max(self.tol, 1e-13), False
        try:
            with serial_blas():
                _, vectors = eigsh(
                    LinearOperator((order, order), matvec, dtype=np.float64),
                    count,
                    which="LA",
                    v0=(start if self.start is None else self.start).ravel(),
                    ncv=self._basis_size(order, count),
                    maxiter=self.max_iter,
                    tol=tol,
                )
        except ArpackNoConvergence as stopped:
            vectors, exhausted = stopped.eigenvectors, self.max_iter is not None
        except ArpackError:
            vectors = np.empty((order, 0))
        if vectors.size == 0:
            return Eigenpairs(np.empty(0), np.empty((order, 0)), exhausted)
        # In a large null space ARPACK loses orthogonality and reports pairs that are none.
        images = apply(vectors)
        values = column_dots(vectors, images)
        allowed = 10 * tol * (np.abs(values) + max(size, values.max())) + noise
        good = column_norms(images - vectors * values) <= allowed
        descending = np.flatnonzero(good)[np.argsort(-values[good])]
        return Eigenpairs(values[descending], vectors[:, descending], exhausted)
