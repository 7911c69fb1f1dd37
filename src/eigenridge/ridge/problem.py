"""What every ridge solver is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..design import Design
from ..design.inputs import FLOAT32
from ..linalg import Array


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise |Z w - y|² + alpha |w|² for each column y of the targets, with its own alpha."""

    design: Design
    targets: Design  # centred and weighted like the design
    alphas: Array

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

    def descent(self, coef: Array) -> Array:
        """Minus half the gradient of the objective."""
        return -self.design.normal(coef, self.y) - self.alphas * coef


@dataclass(frozen=True, slots=True, eq=False)
class Solution:
    coef: Array  # one column per target
    solver: str
    intercept: Array | None = None  # if known better than `intercept_for` would give it
    n_iter: Array | None = None

    def published(self, y: Array) -> tuple[Array, Any]:
        """The coefficients and intercept in the shapes that scikit-learn gives for this y."""
        assert self.intercept is not None
        coef = self.coef[:, 0] if self.coef.shape[1] == 1 else self.coef.T
        return np.ascontiguousarray(coef), self.intercept[0] if y.ndim == 1 else self.intercept


def intercept_for(problem: Problem, coef: Array) -> Array:
    """The best intercept for these coefficients; zero if nothing is centred."""
    return problem.targets.mean.high - np.einsum("i,ij", problem.design.mean.high, coef)
