"""Singular values by a Krylov eigensolver on ZᵀZ."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..design import Design
from ..linalg import product
from .arpack import Arpack
from .deflation import leading_eigenpairs
from .result import Decomposition, precision_for


def decompose_by_arpack(tall: Design, count: int, arpack: Arpack) -> Decomposition:
    order, lost = tall.shape[1], precision_for(tall).lost
    again = replace(arpack, start=None, basis_size=None)
    # ARPACK makes one pass per vector, so forming the matrix is often the cheaper way.
    products = 4 * count + 60
    if tall.gram_cost() + products * order**2 < products * (tall.pass_cost(1) + 5e4):
        apply = partial(product, tall.gram())
        squares, vectors = leading_eigenpairs(arpack, again, apply, order, count, lost=0)
        if squares[-1] > lost * squares[0]:
            return Decomposition(tall, np.sqrt(squares), vectors, "arpack")
    squares, vectors = leading_eigenpairs(arpack, again, tall.normal, order, count, lost)
    return Decomposition(tall, np.sqrt(squares), vectors, "arpack")
