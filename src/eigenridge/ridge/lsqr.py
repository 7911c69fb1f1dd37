"""The `lsqr` solver (Paige and Saunders, 1982), on Z stacked over sqrt(alpha) I.

Columns are scaled to unit length first, and all targets share each pass.
"""

import numpy as np

from .._kernels.columns import combine
from ..iterative.monitor import Monitor
from ..linalg import Array, column_dots, column_norms, ratio
from .bounds import PrimalBound, is_unpenalised
from .problem import Problem


def solve_lsqr(problem: Problem, monitor: Monitor, start: Array | None = None) -> Array:
    design, damping = problem.design, np.sqrt(problem.alphas)
    p, k = design.shape[1], len(damping)
    norms = (
        np.ones((1, 1))
        if is_unpenalised(problem)
        else np.sqrt(design.squares[:, None] + problem.alphas)
    )
    bound, ones = PrimalBound(problem), np.ones(k)

    # The left vector is (top, bottom); `right` is kept in the coefficients' own units.
    coef = np.zeros((p, k)) if start is None else start.copy()
    top = problem.y.copy() if start is None else problem.y - design.matmat(coef)
    bottom, right = -damping * coef, np.zeros((p, k))
    inverse_squares = 1 / norms**2

    def bidiagonalise() -> tuple[Array, Array, Array]:
        """Normalise the left vector and form the next right one; also Aᵀ of the left."""
        nonlocal top, bottom, right
        below = np.sqrt(column_dots(top, top) + column_dots(bottom, bottom))
        top *= ratio(ones, below)
        bottom *= ratio(ones, below)
        right *= -below
        right += (design.rmatmat(top) + damping * bottom) * inverse_squares
        diagonal = column_norms(right * norms)
        right *= ratio(ones, diagonal)
        return below, diagonal, right * norms**2

    remainder, diagonal, _ = bidiagonalise()
    pivot, direction = diagonal, right.copy()
    largest, smallest = np.zeros(k), np.full(k, np.inf)
    while True:
        combine(top, -diagonal, design.matmat(right), None)
        combine(bottom, -diagonal, right, damping)
        below, diagonal, downhill = bidiagonalise()
        # One Givens rotation extends the QR factorisation of the bidiagonal matrix.
        length = np.hypot(pivot, below)
        cosine, sine = ratio(pivot, length), ratio(below, length)
        combine(coef, None, direction, ratio(cosine * remainder, length) * monitor.active)
        combine(direction, -ratio(sine * diagonal, length) * monitor.active, right, None)
        remainder, pivot = sine * remainder, -cosine * diagonal
        largest = np.maximum(largest, length)
        smallest = np.minimum(smallest, np.where(length > 0, length, np.inf))
        downhill *= remainder * pivot
        if not monitor.record(bound(downhill, coef, np.maximum(largest / smallest, 1) ** 2)):
            return coef
