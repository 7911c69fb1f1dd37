"""Singular values by a Krylov eigensolver on ZᵀZ."""

from functools import partial

import numpy as np

from ..design import Design
from ..linalg import product
from .deflation import Eigensolver, leading_eigenpairs
from .result import Decomposition, precision_for


def decompose_by_krylov(
    tall: Design, count: int, first: Eigensolver, again: Eigensolver, name: str
) -> Decomposition:
    order, lost = tall.shape[1], precision_for(tall).lost
    # ARPACK makes one pass per vector, so forming the matrix is often the cheaper way.
    products = 4 * count + 60
    by_passes = products * (tall.pass_cost(1) + 5e4)
    if name == "arpack" and tall.gram_cost() + products * order**2 < by_passes:
        apply = partial(product, tall.gram())
        squares, vectors = leading_eigenpairs(first, again, apply, order, count, lost=0)
        if squares[-1] > lost * squares[0]:
            return Decomposition(tall, np.sqrt(squares), vectors, name)
    finest = np.inf if tall.transposed else tall.smallest_square
    squares, vectors = leading_eigenpairs(first, again, tall.normal, order, count, lost, finest)
    return Decomposition(tall, np.sqrt(squares), vectors, name)
