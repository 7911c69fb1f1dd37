"""Steps of iterative refinement whose residuals are formed in doubled precision."""

import numpy as np

from .. import _kernels
from ..design import Mean
from ..design.inputs import FLOAT64
from ..linalg import Array
from .factors import Factor
from .problem import Problem, Solution


class DoubledSteps:
    """The coefficients and the level of the residuals are carried as high + low too.

    Rounding either at each step would leave an error of (EPS * condition of X)².
    """

    def __init__(self, problem: Problem, factor: Factor, coef: Array) -> None:
        design = problem.design
        self._problem, self._factor = problem, factor
        self._scale = np.ones(len(coef)) if design.scale is None else design.scale
        self._coef, self._last = Mean(coef, np.zeros(coef.shape)), np.zeros(coef.shape)
        self._levels = Mean.at(problem.targets.mean.high)

    def step(self) -> Array:
        """Take the last step, and find the next."""
        problem, design = self._problem, self._problem.design
        self._coef = self._coef.plus(self._last)
        sums = np.zeros((len(problem.alphas), design.shape[1] + 1, 2))
        for part in design.panels(1 << 16):
            weights = None if design.weights is None else design.weights[part]
            self._add_gradients(design.operand(part).values, problem.targets.X[part], weights, sums)
        gradient, total = (whole := sums.sum(axis=2).T)[:-1], whole[-1]
        if design.centred:
            self._levels = self._levels.plus(total / design.total_weight)
        gradient = (gradient - design.mean.low[:, None] * total) * self._scale[:, None]
        self._last = self._factor.solve(gradient - problem.alphas * self._coef.high)
        return self._last

    def solution(self, change: Array, solver: str) -> Solution:
        """With `change` in place of the last step."""
        design, (p, k) = self._problem.design, change.shape
        self._coef, at_origin = self._coef.plus(change), np.zeros((k, p + 1, 2))
        if design.centred:  # The intercept is minus the residual of a row of zeros.
            self._add_gradients(np.zeros((1, p)), np.zeros((1, k)), None, at_origin)
        moved = np.einsum("i,ij", design.mean.low * self._scale, change)
        return Solution(self._coef.high, solver, 0.0 - at_origin[:, p].sum(axis=1) - moved)

    def _add_gradients(self, X: Array, y: Array, weights: Array | None, sums: Array) -> None:
        columns, targets = np.ascontiguousarray(X.T, FLOAT64), np.ascontiguousarray(y.T, FLOAT64)
        high, low = (np.ascontiguousarray(part.T * self._scale) for part in self._coef)
        shift = self._problem.design.mean.high
        for j, level in enumerate(zip(*self._levels, strict=True)):
            _kernels.compensated.add_gradient(
                columns, shift, high[j], low[j], targets[j], level, weights, sums[j]
            )
