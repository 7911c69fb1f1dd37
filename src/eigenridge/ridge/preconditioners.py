"""Approximate inverses of AᵀA + alpha I, for the data A or its transpose."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..design import DenseDesign, Design, SparseDesign, make_design
from ..design.inputs import as_matrix
from ..linalg import Apply, Array, blas_for, cholesky, product, symmetric_product, times
from .cholesky import centring_row


def jacobi(design: Design, alphas: Array) -> Apply:
    shared = len(alphas) >= 8 and np.ptp(alphas) == 0  # Broadcasting along short rows is slow.
    return times(1 / (design.squares[:, None] + (alphas[:1] if shared else alphas)))


def _block_order(A: Design) -> int:
    """A dense block that costs about as much to apply as a pass over the data."""
    return int(np.clip(np.sqrt(A.pass_cost(1) / 3), 200, 4000))


def strong_cost(A: Design) -> float:
    """Roughly the processor cycles that `strong` takes."""
    if isinstance(A, SparseDesign):
        return 25 * A.pass_cost(1) + min(_block_order(A), A.shape[1]) ** 3 / 3
    # Infinite for a chunked Design, which has no such preconditioner.
    return A.gram_cost() / _sample_step(A) + A.shape[1] ** 3 / 30


def strong(A: Design, alpha: float) -> Apply | None:
    """A preconditioner for when the cheap one is slow; None if it cannot be factored."""
    if isinstance(A, SparseDesign):
        matrix = A.stored_matrix()
        if A.transposed and A.centred:  # A heavy constant feature does what centring does.
            matrix = sparse.vstack([matrix, sparse.csr_array(100 * centring_row(A.T)[None])], "csr")
        return _split_sparse(matrix, alpha, _block_order(A))
    assert isinstance(A, DenseDesign)
    # The Gram matrix of every few rows is within a small factor of the whole one's.
    step = _sample_step(A)
    gram = A.sampled_gram(step) * step
    factor = cholesky(gram, alpha, overwrite=True)
    return factor.solve if factor.condition < 1e14 else None


def _sample_step(A: Design) -> int:
    return max(1, A.shape[0] // max(8 * A.shape[1], 2000))


def _inverse(matrix: Array, shift: float) -> Array | None:
    """The lower triangle of (matrix + shift I)⁻¹, in Fortran order. `matrix` is overwritten."""
    with blas_for(len(matrix) ** 3):
        lower, norms, condition = cholesky(matrix, shift, overwrite=True)
        if not condition < 1e14:
            return None
        inverse = lapack.dpotri(lower, lower=1, overwrite_c=1)[0]
    inverse /= norms
    inverse /= norms[:, None]
    return inverse


@dataclass(frozen=True, slots=True, eq=False)
class _BlockDiagonal:
    """An inverse that is dense among the `heavy` columns and diagonal elsewhere."""

    heavy: Array
    block: Array
    diagonal: Array  # zero at the heavy columns

    def __call__(self, vectors: Array) -> Array:
        out = vectors * self.diagonal[:, None]
        out[self.heavy] = symmetric_product(self.block, vectors[self.heavy])
        return out


def _split_sparse(A: sparse.csr_array, alpha: float, order: int) -> Apply | None:
    """Treat the heaviest rows and columns exactly, and the rest by its diagonal.

    In word counts the frequent words and the long documents make the spectrum long. With B the
    heavy rows and D the block diagonal of the others' Gram matrix, Woodbury's identity inverts
    D + BᵀB.
    """
    squared = A.power(2)
    diagonal = squared.sum(axis=0) + alpha
    in_B = np.zeros(A.shape[0], bool)
    if A.shape[1] > order:
        in_B[np.argsort(-(squared @ (1 / diagonal)))[:order]] = True
        diagonal = squared.T @ ~in_B + alpha
    heavy = np.sort(np.argsort(-diagonal)[:order])
    block = _inverse(_gram(A[~in_B][:, heavy]), alpha)
    if block is None:
        return None
    light = 1 / diagonal
    light[heavy] = 0
    inverse_D = _BlockDiagonal(heavy, block, light)
    if not in_B.any():
        return inverse_D

    B = A[in_B]
    corner = B[:, heavy].toarray().T
    capacitance = _gram(B.T, light)
    capacitance += product(corner.T, symmetric_product(block, corner))
    inverse_C = _inverse(capacitance, 1)
    if inverse_C is None:
        return None
    rows = make_design(as_matrix(B))

    def precondition(vectors: Array) -> Array:
        first = inverse_D(vectors)
        return first - inverse_D(rows.rmatmat(symmetric_product(inverse_C, rows.matmat(first))))

    return precondition


def _gram(matrix: sparse.sparray, weights: Array | None = None) -> Array:
    if matrix.shape[0] == 0:
        return np.zeros((matrix.shape[1],) * 2)
    return SparseDesign(as_matrix(matrix), weights, in_range=True).gram()
