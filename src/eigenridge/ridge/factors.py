"""Factorisations of a Gram matrix plus alpha I, each able to solve with it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg.lapack import dpotrs

from .._kernels.factor import cholesky
from ..linalg import Array, blas_for, largest_eigenpairs, product


class Factor(Protocol):
    @property
    def condition(self) -> float:
        """By how much rounding errors in the Gram matrix are magnified."""

    def solve(self, right_sides: Array) -> Array: ...


@dataclass(frozen=True, slots=True, eq=False)
class Triangular:
    """The matrix is diag(norms) L Lᵀ diag(norms), within the span of `basis` if there is one."""

    lower: Array
    norms: Array
    condition: float
    basis: Array | None = None

    def solve(self, right_sides: Array) -> Array:
        if self.basis is not None:
            right_sides = product(self.basis.T, right_sides)
        norms = self.norms[:, None]
        with blas_for(2 * self.lower.size * right_sides.shape[1]):
            solved = dpotrs(self.lower, right_sides / norms, lower=1, overwrite_b=1)[0]
        solved /= norms
        return solved if self.basis is None else product(self.basis, solved)


@dataclass(frozen=True, slots=True, eq=False)
class Spectral:
    """The Gram matrix is V diag(values) Vᵀ, so one factorisation serves every alpha."""

    vectors: Array
    values: Array
    alphas: Array
    condition: float

    def solve(self, right_sides: Array) -> Array:
        return self.filter(product(self.vectors.T, right_sides))

    def filter(self, coordinates: Array) -> Array:
        """The solution for right sides given in the basis of eigenvectors."""
        return product(self.vectors, coordinates * ridge_gains(self.values, self.alphas))


def ridge_gains(values: Array, alphas: Array) -> Array:
    """The spectral filter 1 / (value + alpha), with a column per alpha."""
    shifted = values[:, None] + alphas
    return np.divide(1, shifted, out=np.zeros(shifted.shape), where=shifted != 0)


def factor_gram(gram: Array, alphas: Array, one_alpha: bool) -> Factor:
    """Factor `gram`, which is overwritten."""
    if one_alpha:
        with blas_for(len(gram) ** 3 / 3):
            return Triangular(*cholesky(gram, alphas[0], overwrite=True))
    values, vectors = largest_eigenpairs(gram, len(gram))
    largest, smallest = values[[0, -1]] + alphas.min()
    return Spectral(vectors, values, alphas, largest / smallest if smallest > 0 else np.inf)
