"""From the residual of an iterate to the relative error of its coefficients."""

import numpy as np

from ..design import Design
from ..linalg import EPS, Array, column_dots, column_norms, ratio
from .problem import Problem


def is_unpenalised(problem: Problem) -> bool:
    """Whether some alpha is lost in rounding, and so neither bounds errors nor picks a solution.

    Only an iteration without a preconditioner then keeps to the solution of least norm.
    """
    design, alpha = problem.design, problem.alphas.min()
    return bool(
        alpha <= 1e-11 * design.squares.max() and alpha <= 1e-11 * design.smallest_square < np.inf
    )


def prefers_dual(design: Design, alpha: float) -> bool:
    # The dual cannot scale columns, so it would round the small ones away beside a huge one.
    return design.shape[0] < design.shape[1] and bool(design.squares.max() < 1e10 * alpha)


def relative(error: Array, size: Array) -> Array:
    return np.where((size > 0) | (error == 0), ratio(error, size), np.inf)


class PrimalBound:
    """Errors from the gradient. No eigenvalue is below alpha, so |error| <= |gradient| / alpha."""

    def __init__(self, problem: Problem) -> None:
        self._alphas, self._unpenalised = problem.alphas, is_unpenalised(problem)
        if self._unpenalised:
            norms = np.sqrt(problem.design.squares)
            self._scale = ratio(np.ones(len(norms)), norms)[:, None]
            self._target_sizes = np.sqrt(problem.targets.squares)

    def __call__(self, gradient: Array, coef: Array, condition: Array) -> Array:
        """`condition` is what the iteration has seen of the condition number so far."""
        if not self._unpenalised:
            bound = relative(column_norms(gradient), self._alphas * column_norms(coef))
            return np.maximum(bound, EPS * condition)
        # No bound exists, so allow for eigenvalues far below those seen, until rounding is reached.
        fallen = ratio(column_norms(gradient * self._scale), self._target_sizes)
        return np.where(fallen > 1e-14, 1e5 * fallen, EPS) * condition


class DualBound:
    """The error in Zᵀx is at most |residual| times the largest s / (s² + alpha) can be."""

    def __init__(self, problem: Problem) -> None:
        self._problem, alphas = problem, problem.alphas
        self._gain = np.minimum(
            0.5 / np.sqrt(alphas), np.sqrt(problem.design.squares.sum()) / alphas
        )

    def __call__(self, residual: Array, x: Array, condition: Array) -> Array:
        problem = self._problem
        energy = column_dots(x, problem.y) - column_dots(x, residual)
        size = np.sqrt(np.maximum(energy - problem.alphas * column_dots(x, x), EPS * abs(energy)))
        return np.maximum(relative(self._gain * column_norms(residual), size), EPS * condition)


Bound = PrimalBound | DualBound
