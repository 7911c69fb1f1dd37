"""Threaded products of a dense matrix with vectors: which kernel, which way round, which tasks."""

from functools import partial
from typing import Any

import numpy as np

from .. import _kernels
from .._kernels import threads
from ..linalg import Array
from .inputs import FLOAT64, readable
from .operand import Operand
from .products import cycles, products

FUSED_PANEL = 32768  # the longest row that still fits a cache several times over


def pass_cycles(elements: float, width: int, ways: int = 1, single: bool = False) -> float:
    """The cost of multiplying by `width` vectors, one way or there and back."""
    return min(cycles(elements, ways * width, single), elements * (0.5 + ways * width / 5))


def _is_thin(A: Operand, k: int, single: bool = False) -> bool:
    """Whether packing A would cost more than it saves on k vectors."""
    if not 4 < k <= 8:
        return k <= 4
    packed_as_it_is = A.shift is None and A.runs_along_rows
    return not packed_as_it_is or (min(A.values.shape) >= 64 and not single)


def _apply_for(A: Operand, k: int, single: bool) -> Any:
    return (_kernels.thin if _is_thin(A, k, single) else _kernels.packing(single)).apply


def multiply(
    A: Operand, vectors: Array, out: Array, offset: Array | None = None, single: bool = False
) -> bool:
    """Write A @ vectors + offset to `out`, and return False if A may not be finite."""
    (n, p), k = A.shape, vectors.shape[1]
    if n * p * k < (30_000 if p > n else 200_000):  # Choosing well would outlast the product.
        return _apply_for(A, k, single)(A, vectors, offset, out, None, None, 0, n, (1, 1))
    long_vectors = p * k > 4 * FUSED_PANEL and not _is_thin(A, k, single)
    if p > n and (long_vectors or _better_transposed(A, k)):
        image = (_cross if long_vectors else multiply_back)(A.T, vectors, single)
        out[:] = image if offset is None else image + offset
        return bool(np.isfinite(image).all())
    apply = partial(_apply_for(A, k, single), A, vectors, offset, out, None, None)
    return threads.shared(apply, n, pass_cycles(n * p, k, 1, single) + n * k)


def multiply_back(A: Operand, images: Array, single: bool = False) -> Array:
    """Aᵀ @ images."""
    (n, p), k = A.shape, images.shape[1]
    thin = _is_thin(A, k)
    if (thin and p > n) or _better_transposed(A, k):  # Tasks then share out the longer side.
        out = np.empty((p, k))
        multiply(A.T, images, out, single=single)
        return out
    if thin or (k <= 12 and _whole_rows_fit(A, k)):
        return _there_and_back(A, None, readable(images, FLOAT64), None, single)
    return _cross(A, images, single)


def _cross(A: Operand, images: Array, single: bool) -> Array:
    """Aᵀ @ images, with both packed a panel at a time."""
    cross = products(A, Operand(images), gram=False, single=single).cross
    assert cross is not None
    return cross.T


def normal(
    A: Operand, vectors: Array, targets: Array | None = None, image: Array | None = None
) -> Array:
    """Aᵀ (A @ vectors - targets), in one pass if rows are short. `image` receives A @ vectors."""
    if _whole_rows_fit(A, vectors.shape[1]):
        return _there_and_back(A, vectors, targets, image, single=False)
    image = np.empty((A.shape[0], vectors.shape[1])) if image is None else image
    multiply(A, vectors, image)
    return multiply_back(A, image if targets is None else image - targets)


def project_out(basis: Array, block: Array) -> Array:
    """Remove from `block`, in place, its part in orthonormal `basis`; return its coordinates."""
    coordinates = np.empty((basis.shape[1], block.shape[1]))
    if block.size <= 8192 and block.shape[1] <= 4 and block.flags.f_contiguous:
        # Choosing a kernel and subtracting its result would take as long as the products.
        team = threads.team(pass_cycles(basis.size, block.shape[1], ways=2), 2 * block.size)
        _kernels.thin.apply(
            basis.T, -block, None, coordinates, None, block.T, 0, len(basis.T), team
        )
        return np.negative(coordinates, out=coordinates)
    block -= normal(Operand(basis.T), block, image=coordinates)
    return coordinates


def _better_transposed(A: Operand, k: int) -> bool:
    """Whether A has so many contiguous columns that reading a little of each would be slow."""
    n, p = A.shape
    if _is_thin(A, k):
        return p > n and not A.runs_along_rows
    return p > 128 and n > 32 and k <= 48 and not A.runs_along_rows


def _whole_rows_fit(A: Operand, k: int) -> bool:
    """Whether a panel of whole rows stays in cache beside k vectors of their length."""
    p = A.shape[1]
    return p * k <= 2 * FUSED_PANEL and (
        A.runs_along_rows or p <= (1024 if _is_thin(A, k) else 512)
    )


def _there_and_back(
    A: Operand, vectors: Array | None, targets: Array | None, image: Array | None, single: bool
) -> Array:
    given = targets if vectors is None else vectors
    assert given is not None
    (n, p), k = A.shape, given.shape[1]
    fused = vectors is not None and k > 5 and A.runs_along_rows  # One packing serves both ways.
    apply = _kernels.packing(single).apply if fused else _apply_for(A, k, single)
    back, cost = np.zeros((k, p)), pass_cycles(n * p, k, 1 + (vectors is not None), single)
    threads.shared(partial(apply, A, vectors, None, image, targets, back), n, cost, 2 * p * k)
    return back.T
