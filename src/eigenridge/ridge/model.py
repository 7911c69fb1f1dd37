"""From validated input to a fitted linear model, whatever the range of the data."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..design import DenseDesign, OutOfRange, make_design
from ..design.inputs import Matrix, as_alphas
from ..linalg import Array
from .dispatch import Options, solve
from .problem import Problem, Solution, intercept_for


def fit_ridge(
    X: Matrix,
    y: Array,
    alpha: Any,
    weights: Array | None,
    fit_intercept: bool,
    options: Options,
    start: Array | None = None,
) -> Solution:
    """Coefficients in X's precision, and the float64 intercept that goes with them."""
    design = make_design(X, weights, centre=fit_intercept)
    targets = DenseDesign(y.reshape(len(y), -1), weights, centre=fit_intercept, name="y")
    problem = Problem(design, targets, as_alphas(alpha, targets.shape[1]))
    if start is not None and start.shape != (X.shape[1], targets.shape[1]):
        start = None
    try:
        return _in_users_units(problem, solve(problem, options, start), 1, 1)
    except OutOfRange:
        # Tiny data beside an ordinary alpha is scaled up only until alpha reaches one.
        largest = problem.alphas.max()
        design, x_unit = design.normalised(largest**-0.5 if largest else 1e300)
        targets, y_unit = targets.normalised()
        problem = Problem(design, targets, problem.alphas * x_unit * x_unit)
        return _in_users_units(problem, solve(problem, options), x_unit, y_unit)


def _in_users_units(problem: Problem, solution: Solution, x_unit: float, y_unit: float) -> Solution:
    """The solution of a problem whose X and y are the user's times these units."""
    coef = (solution.coef * (x_unit / y_unit)).astype(problem.design.dtype, copy=False)
    intercept = solution.intercept
    if intercept is None:  # Taken from the rounded coefficients, it makes up for their rounding.
        intercept = intercept_for(problem, coef * np.float64(y_unit / x_unit))
    return replace(solution, coef=coef, intercept=intercept / y_unit)
