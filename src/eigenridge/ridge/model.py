"""From validated input to a fitted linear model, whatever the range of the data."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._kernels import threads
from ..design import Design, OutOfRange, Samples, Summary
from ..design.occupied import occupied_columns
from ..design.parameters import as_alphas
from ..linalg import Array
from .dispatch import Options, solve
from .penalty import Penalty
from .problem import Problem, Solution, intercept_for


class Units(NamedTuple):
    """The powers of two by which the user's X, y and alphas have been multiplied."""

    x: float = 1
    y: float = 1
    root_alpha: float = 1

    def alphas(self, alphas: Array) -> Array:
        return alphas * self.root_alpha * self.root_alpha

    def users_alphas(self, alphas: Array) -> Array:
        with np.errstate(over="ignore"):
            return alphas / self.root_alpha / self.root_alpha

    def users_coef(self, coef: Array, dtype: np.dtype[Any]) -> Array:
        return (coef if self.x == self.y else coef * (self.x / self.y)).astype(dtype, copy=False)

    def users_intercept(self, design: Design, targets: Design, users_coef: Array) -> Array:
        """Taken from the rounded coefficients, it makes up for their rounding."""
        coef = users_coef if self.x == self.y else users_coef * np.float64(self.y / self.x)
        return intercept_for(design.mean, targets.mean, coef) / self.y


def normalised(
    design: Design, targets: Design, largest_alpha: float, penalty: Penalty
) -> tuple[Design, Design, Units]:
    """Copies for data on which `OutOfRange` was raised."""
    # Tiny data beside an ordinary alpha is scaled up only until alpha reaches one.
    limit = largest_alpha**-0.5 if largest_alpha and not penalty.standardize else 1e300
    (design, x_unit), (targets, y_unit) = design.normalised(limit), targets.normalised()
    return design, targets, Units(x_unit, y_unit, 1 if penalty.standardize else x_unit)


def measured(
    design: Design, targets: Design, largest_alpha: float, penalty: Penalty
) -> tuple[Design, Design, Units]:
    """The Designs after a pass that checks them, or `normalised` copies if they need that."""
    try:
        targets.measure()
        design.measure()
    except OutOfRange:
        return normalised(design, targets, largest_alpha, penalty)
    return design, targets, Units()


@threads.fixed()
def fit_ridge(
    rows: Samples | Summary,
    alpha: Any,
    fit_intercept: bool,
    options: Options,
    start: Array | None = None,
) -> Solution:
    """Coefficients in X's precision, and the float64 intercept that goes with them."""
    occupied = None
    if isinstance(rows, Samples):
        if start is None and options.penalty.plain and (occupied := occupied_columns(rows.X)):
            rows = replace(rows, X=occupied.X)
        rows = rows.condensed("cholesky" if options.positive else options.solver)
    design, targets = rows.designs(fit_intercept)
    alphas = as_alphas(alpha, targets.shape[1])
    if start is not None and start.shape != (design.shape[1], targets.shape[1]):
        start = None
    try:
        solution = fit_problem(Problem(design, targets, alphas), Units(), options, start)
    except OutOfRange:
        design, targets, units = normalised(design, targets, alphas.max(), options.penalty)
        solution = fit_problem(Problem(design, targets, units.alphas(alphas)), units, options, None)
    if isinstance(rows, Summary) and fit_intercept:
        means = rows.centre.x_mean, rows.centre.y_mean
        return replace(solution, intercept=intercept_for(*means, solution.coef))
    return replace(solution, coef=occupied.widened(solution.coef)) if occupied else solution


def fit_problem(problem: Problem, units: Units, options: Options, start: Array | None) -> Solution:
    """As `fit_ridge`, for data that is these `units` times the user's."""
    design, penalty = problem.design, options.penalty
    if penalty.plain:
        solution = solve(problem, options, start)
        coef = solution.coef
    else:
        scale = penalty.scale(design.units())
        scaled = replace(problem, design=design.scaled(scale), free=penalty.free)
        solution = solve(scaled, options, None if start is None else start / scale[:, None])
        coef = solution.coef * scale[:, None]
    coef = units.users_coef(coef, design.dtype)
    if solution.intercept is None:
        intercept = units.users_intercept(design, problem.targets, coef)
    else:
        intercept = solution.intercept / units.y
    return replace(solution, coef=coef, intercept=intercept)
