"""Complex matrices through their real form [[Re, -Im], [Im, Re]], which has each value twice."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator

from ..design import Design
from ..design.inputs import as_matrix
from ..linalg import Array


def join(vectors: Array) -> Array:
    real, imaginary = np.split(vectors, 2)
    return real + 1j * imaginary


def split(vectors: Array) -> Array:
    return np.concatenate([vectors.real, vectors.imag], dtype=np.float64)


def real_form(A: Any) -> Any:
    if isinstance(A, LinearOperator):

        def forward(vectors: Array) -> Array:
            return split(np.asarray(A.dot(join(vectors))))

        def back(vectors: Array) -> Array:
            return split(np.asarray(A.H.dot(join(vectors))))

        shape = 2 * A.shape[0], 2 * A.shape[1]
        return LinearOperator(shape, forward, back, forward, np.finfo(A.dtype).dtype, back)
    if sparse.issparse(A) and A.format not in ("csr", "csc", "coo"):
        A = A.tocoo()
    real, imaginary = as_matrix(A.real, "A"), as_matrix(A.imag, "A")
    blocks = [[real, -imaginary], [imaginary, real]]
    return sparse.block_array(blocks, format="csr") if sparse.issparse(A) else np.block(blocks)


def _span(vectors: Array) -> Array:
    """An orthonormal basis of the complex vectors that these real ones stand for."""
    basis, sizes, _ = linalg.svd(join(vectors), full_matrices=False)
    return basis[:, sizes > 1e-2]


def complex_triplets(
    design: Design, left: Array, right: Array, count: int, smallest: bool
) -> tuple[Array, Array, Array]:
    """U, s and V, descending, from twice as many singular vectors of the real form."""
    right = _span(right)
    images, values, rotation = linalg.svd(join(design.matmat(split(right))), full_matrices=False)
    part = slice(-count, None) if smallest else slice(count)
    images, values, right = images[:, part], values[part], (right @ rotation.conj().T)[:, part]
    size = np.abs(design.matmat(np.cos(np.arange(design.shape[1]) ** 2.0)[:, None])).max()
    if null := int(np.count_nonzero(values <= 1e-10 * size)):
        # The images of null vectors are noise; the real form found their true partners.
        kept, partners = images[:, : count - null], _span(left)
        partners -= kept @ (kept.conj().T @ partners)
        images = np.hstack([kept, linalg.svd(partners, full_matrices=False)[0][:, :null]])
    return images, values, right
