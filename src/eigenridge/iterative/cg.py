"""Preconditioned conjugate gradients on several right sides that share each product."""

from functools import partial

import numpy as np

from .._kernels.columns import combine
from ..linalg import Apply, Array, column_dots, ratio


def times(factors: Array) -> Apply:
    """Entrywise multiplication by `factors`."""
    return partial(np.multiply, factors)


class ConjugateGradients:
    """The state of the iteration for `apply(x) = b`. It updates `x` and `residual` in place."""

    def __init__(self, apply: Apply, precondition: Apply, x: Array, residual: Array) -> None:
        self.x, self.residual = x, residual
        self._apply, self._precondition = apply, precondition
        self._direction = np.zeros_like(x)
        self._energy = np.zeros(x.shape[1])
        self._longest, self._shortest = np.zeros(x.shape[1]), np.full(x.shape[1], np.inf)

    @property
    def condition(self) -> Array:
        """A lower bound on the preconditioned condition number, from the step lengths."""
        return np.maximum(self._longest / self._shortest, 1)

    def step(self, active: Array | bool = True) -> None:
        smoothed = self._precondition(self.residual)
        energy = column_dots(self.residual, smoothed)
        combine(self._direction, ratio(energy, self._energy) * active, smoothed, None)
        image = self._apply(self._direction)
        length = ratio(energy, column_dots(self._direction, image)) * active
        combine(self.residual, None, image, -length)
        combine(self.x, None, self._direction, length)
        self._energy = energy
        self._longest = np.maximum(self._longest, length)
        self._shortest = np.minimum(self._shortest, np.where(length > 0, length, np.inf))
