"""Factorisations of a Gram matrix plus alpha I, each able to solve with it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..linalg import Array, cholesky, largest_eigenpairs, product


class Factor(Protocol):
    @property
    def condition(self) -> float:
        """By how much rounding errors in the Gram matrix are magnified."""

    def solve(self, right_sides: Array) -> Array: ...


@dataclass(frozen=True, slots=True, eq=False)
class Restricted:
    """A factor within the span of the orthonormal columns of `basis`."""

    inner: Factor
    basis: Array

    @property
    def condition(self) -> float:
        return self.inner.condition

    def solve(self, right_sides: Array) -> Array:
        return product(self.basis, self.inner.solve(product(self.basis.T, right_sides)))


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
    return np.divide(1, shifted, out=shifted, where=shifted != 0)


def factor_gram(gram: Array, alphas: Array, one_alpha: bool, single: bool = False) -> Factor:
    """Factor `gram`, which is overwritten; if `single`, no more exactly than float32 would."""
    if one_alpha:
        return cholesky(gram, alphas[0], overwrite=True, single=single and len(gram) > 250)
    values, vectors = largest_eigenpairs(gram, len(gram))
    largest, smallest = values[[0, -1]] + alphas.min()
    return Spectral(vectors, values, alphas, largest / smallest if smallest > 0 else np.inf)
