"""What every ridge solver is given, and what it returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..design import Design, Mean
from ..design.inputs import FLOAT32
from ..linalg import Array


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise |Z w - y|² + alpha |w|² for each column y of the targets, with its own alpha."""

    design: Design
    targets: Design  # centred and weighted like the design
    alphas: Array
    free: Array | None = None  # which columns have no penalty; only `dispatch.solve` heeds it
    # ZᵀZ and ZᵀY, or for wide data ZZᵀ alone, if at hand; `solve_cholesky` overwrites the matrix.
    formed: tuple[Array, Array | None] | None = None

    @cached_property
    def y(self) -> Array:
        return self.targets.rows()

    @cached_property
    def one_alpha(self) -> bool:
        return len(self.alphas) == 1 or bool((self.alphas == self.alphas[0]).all())

    @property
    def single(self) -> bool:
        """Whether the coefficients will be rounded to float32."""
        return self.design.dtype == FLOAT32

    @property
    def penalties(self) -> Array:
        """The alphas, in a shape that multiplies the coefficients."""
        return self.alphas if self.free is None else ~self.free[:, None] * self.alphas

    def with_alpha(self, alpha: float) -> "Problem":
        other = replace(self, alphas=np.full(len(self.alphas), alpha))
        vars(other)["y"] = self.y
        return other

    def descent(self, coef: Array) -> Array:
        """Minus half the gradient of the objective."""
        return -self.design.normal(coef, self.y) - self.penalties * coef


@dataclass(frozen=True, slots=True, eq=False)
class Solution:
    coef: Array  # one column per target
    solver: str
    intercept: Array | None = None  # if known better than `intercept_for` would give it
    n_iter: Array | None = None

    def published(self, y_ndim: int) -> tuple[Array, Any]:
        """The coefficients and intercept in the shapes that scikit-learn gives for such a y."""
        assert self.intercept is not None
        coef = self.coef[:, 0] if self.coef.shape[1] == 1 else self.coef.T
        return np.ascontiguousarray(coef), self.intercept[0] if y_ndim == 1 else self.intercept


def intercept_for(x_mean: Mean, y_mean: Mean, coef: Array) -> Array:
    """The best intercept for these coefficients; zero if nothing is centred."""
    return y_mean.high - np.einsum("i,i...", x_mean.high, coef)
