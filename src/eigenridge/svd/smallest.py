"""The smallest singular triplets. Krylov methods on ZᵀZ crawl there, and miss a null space."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..design import Design, SparseDesign
from ..linalg import Array, interruptibly, orthonormalise, product, require_memory, thin_svd
from .deflation import SVDNoConvergence, leading_eigenpairs
from .dispatch import Options


def smallest_triplets(tall: Design, count: int, options: Options) -> tuple[Array, Array, Array]:
    """U, s and V, with the values descending."""
    n, order = tall.shape
    if isinstance(tall, SparseDesign) and n * order**2 > 1e9 and 10 * count < order:
        if options.max_restarts or n * order**2 > 1e11:
            return _by_inversion(tall, count, options)
        with suppress(SVDNoConvergence):  # Many values below the shift look alike to it.
            return _by_inversion(tall, count, replace(options, max_restarts=5))
    require_memory(
        4 * n * order + 5 * order**2,
        f"which='SM' on a {n} x {order} array or operator",
        "Pass a sparse matrix, which is factored as it is.",
    )
    left, values, right = thin_svd(tall.rows())
    return left[:, -count:], values[-count:], right[-count:].T


def _by_inversion(tall: SparseDesign, count: int, options: Options) -> tuple[Array, Array, Array]:
    """Lanczos on (ZᵀZ + shift²)⁻¹, applied through a sparse LU that does not square Z."""
    (n, order), Z = tall.shape, tall.stored_matrix()
    size = float(np.sqrt(tall.squares.max())) or 1.0
    shift = 1e-8 * size
    blocks = [[shift * sparse.eye_array(n), Z], [Z.T, -shift * sparse.eye_array(order)]]
    factor = interruptibly(np.inf, lambda: splu(sparse.block_array(blocks, format="csc")))

    def invert(vectors: Array, side: slice) -> Array:
        """shift² (ZZᵀ + shift²)⁻¹ on the first n entries; minus the same with ZᵀZ on the rest."""
        padded = np.zeros((n + order, vectors.shape[1]))
        padded[side] = vectors
        return shift * factor.solve(padded)[side]

    def inverse(vectors: Array) -> Array:
        return -invert(vectors, slice(n, None))

    first, again = options.eigensolvers(tall, count, 20 * factor.nnz)
    right = leading_eigenpairs(first, again, inverse, order, count, lost=1e-4)[1]
    # Multiplying by Z would magnify what is left of the large directions; this clears it.
    right = orthonormalise(inverse(right))[0]
    left, values, rotation = thin_svd(tall.matmat(right))
    if null := int(np.count_nonzero(values < shift)):
        # Z sends these vectors to noise, so their partners come from the null space of Zᵀ.
        partners = options.rng.standard_normal((n, null))
        for _ in range(3):
            partners = orthonormalise(invert(partners, slice(n)))[0]
        left = orthonormalise(np.hstack([left[:, : count - null], partners]))[0]
    return left, values, product(right, rotation.T)
