"""From validated input to a fitted linear model: choosing the solver and undoing any scaling."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..design import DenseDesign, OutOfRange, make_design
from ..design.inputs import Matrix, as_numbers, check_flag, check_number, check_option
from ..linalg import Array
from .cholesky import solve_cholesky
from .orthogonal import solve_orthogonal
from .positive import solve_positive
from .problem import Problem, Solution, intercept_for

SOLVERS = ("auto", "cholesky", "qr", "svd")


@dataclass(frozen=True, slots=True)
class Options:
    """The user's choices, checked."""

    solver: str = "auto"
    positive: bool = False
    tol: float = 1e-4
    max_iter: int | None = None

    def __post_init__(self) -> None:
        check_option(self.solver, "solver", SOLVERS)
        check_flag(self.positive, "positive")
        check_number(self.tol, "tol")
        if self.max_iter is not None:
            check_number(self.max_iter, "max_iter", 1, integer=True)


def as_alphas(alpha: Any, n_targets: int) -> Array:
    """One penalty per target."""
    if isinstance(alpha, float) and 0 <= alpha < np.inf:
        return np.full(n_targets, alpha)
    alphas = as_numbers(alpha, "alpha").astype(np.float64).ravel()
    if not ((alphas >= 0) & (alphas < np.inf)).all():
        raise ValueError(f"alpha is {alpha!r}; penalties must be finite and zero or more.")
    if len(alphas) not in (1, n_targets):
        raise ValueError(
            f"alpha has {len(alphas)} values for {n_targets} targets; pass one, or one per target."
        )
    return np.resize(alphas, n_targets)


def fit_ridge(
    X: Matrix, y: Array, alpha: Any, weights: Array | None, fit_intercept: bool, options: Options
) -> Solution:
    """Coefficients in X's precision, and the float64 intercept that goes with them."""
    design = make_design(X, weights, centre=fit_intercept)
    targets = DenseDesign(y.reshape(len(y), -1), weights, centre=fit_intercept, name="y")
    problem = Problem(design, targets, as_alphas(alpha, targets.shape[1]))
    try:
        return _fit(problem, options, 1, 1)
    except OutOfRange:
        # Tiny data beside an ordinary alpha is scaled up only until alpha reaches one.
        largest = problem.alphas.max()
        design, x_unit = design.normalised(largest**-0.5 if largest else 1e300)
        targets, y_unit = targets.normalised()
        problem = Problem(design, targets, problem.alphas * x_unit * x_unit)
        return _fit(problem, options, x_unit, y_unit)


def _fit(problem: Problem, options: Options, x_unit: float, y_unit: float) -> Solution:
    """Solve a problem whose X and y are the user's times these units."""
    solution = _solve(problem, options)
    coef = (solution.coef * (x_unit / y_unit)).astype(problem.design.dtype, copy=False)
    intercept = solution.intercept
    if intercept is None:  # Taken from the rounded coefficients, it makes up for their rounding.
        intercept = intercept_for(problem, coef * np.float64(y_unit / x_unit))
    return Solution(coef, solution.solver, intercept / y_unit)


def _solve(problem: Problem, options: Options) -> Solution:
    if options.positive:
        return solve_positive(problem, partial(_solve, options=replace(options, positive=False)))
    if options.solver in ("qr", "svd"):
        return solve_orthogonal(problem, options.solver)
    return solve_cholesky(problem) or solve_orthogonal(problem, "qr", try_dual=False)
