"""Iterative refinement: correcting a solution with residuals taken from the data itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..design.affine import centred_product
from ..design.inputs import FLOAT32
from ..design.sampling import random_signs
from ..linalg import EPS, Array, column_norms, product, ratio
from .doubled import DoubledSteps
from .factors import Factor
from .problem import Problem, Solution, intercept_for

# The relative error of a Gram matrix's entries, by whether it was multiplied in float32.
GRAM_NOISE = {False: EPS, True: 1e-7}


def is_exact_enough(dtype: np.dtype[Any], error: float) -> bool:
    """Whether this bound on the error is within what QR, in the data's precision, would leave."""
    return error <= (3e-6 if dtype == FLOAT32 else 1e-13)


def needs_refinement(problem: Problem, error: float) -> bool:
    return not is_exact_enough(problem.design.dtype, error)


def _is_tiny(problem: Problem) -> bool:
    """Whether a pass in doubled precision costs next to nothing."""
    n, p = problem.design.shape
    return n * p * len(problem.alphas) < 33_000


def intercept_cancels(problem: Problem, coef: Array) -> bool:
    """Whether the intercept loses digits to the mean of y that doubled precision would restore."""
    design, y_mean = problem.design, problem.targets.mean
    if problem.single or design.scale is not None or not _is_tiny(problem):
        return False
    return bool((100 * abs(intercept_for(design.mean, y_mean, coef)) < abs(y_mean.high)).any())


def _converge(
    problem: Problem, coef: Array, step: Callable[[Array], Array], rate: float, goal: float
) -> tuple[Array, Array]:
    """Add steps to `coef` until what is left is below `goal` or the steps stop shrinking.

    `rate` is the expected ratio of successive steps. Returns the result and its last step.
    """
    norms = np.sqrt(problem.design.squares[:, None] + problem.alphas)
    previous = np.inf
    for _ in range(40):
        change = step(coef)
        sizes = np.abs(coef * norms).max(axis=0)
        size = (np.abs(change * norms).max(axis=0) / np.where(sizes > 0, sizes, 1)).max()
        if not size < previous:
            return coef, np.zeros_like(coef)
        coef = coef + change
        if size * max(rate, size / min(previous, 1)) <= goal or size > previous / 2:
            break
        previous = size
    return coef, change


def _goal(problem: Problem, factor: Factor) -> float:
    return 2e-7 if problem.single else max(1e-13, 20 * EPS * float(np.sqrt(factor.condition)))


def is_settled(problem: Problem, factor: Factor, coef: Array, dual: Array | None = None) -> bool:
    """Whether many targets need no refinement, as the step for one random mix of them tells."""
    design, k = problem.design, coef.shape[1]
    if k < 8 or not problem.one_alpha or factor.condition > 1e8:
        return False
    alpha, norms = problem.alphas[0], np.sqrt(design.squares + problem.alphas[0])
    sizes = np.sqrt(np.einsum("ij,ij,i->j", coef, coef, norms**2))
    mix = ratio(random_signs(k), sizes)[:, None]
    mixed, y = centred_product(coef, mix), problem.targets.matmat(mix)
    if dual is None:
        step = factor.solve(-design.normal(mixed, y) - alpha * mixed)
    else:
        step = design.rmatmat(factor.solve(y - design.matmat(mixed) - alpha * product(dual, mix)))
    # The mix has about the root of k times the size, and the error, of a typical target.
    error = column_norms(step * norms[:, None])[0] / np.sqrt(k)
    return bool(error <= _goal(problem, factor) or not needs_refinement(problem, 3 * error))


def refine_primal(
    problem: Problem, factor: Factor, coef: Array, rate: float, solver: str
) -> Solution:
    """Refine with a factor of ZᵀZ + alpha I.

    Float64 residuals reach the accuracy of QR. Doubled precision goes beyond it, and is used
    where it is cheap or where QR would leave few digits.
    """
    design = problem.design
    (n, p), k = design.shape, coef.shape[1]
    worthwhile = factor.condition > 1e8 and 12 * n * p * k < 30 * design.pass_cost(k)
    if problem.single or not (worthwhile or _is_tiny(problem)):
        goal = _goal(problem, factor)
        coef = _converge(problem, coef, lambda w: factor.solve(problem.descent(w)), rate, goal)[0]
        return Solution(coef, solver)

    doubled = DoubledSteps(problem, factor, coef)
    change = _converge(problem, coef, lambda _: doubled.step(), rate, goal=EPS**1.5)[1]
    return doubled.solution(change, solver)


def refine_dual(problem: Problem, factor: Factor, dual: Array, coef: Array, rate: float) -> Array:
    """Refine coef = Zᵀ dual with a factor of ZZᵀ + alpha I."""
    design = problem.design

    def step(coef: Array) -> Array:
        change = factor.solve(problem.y - design.matmat(coef) - problem.alphas * dual)
        dual[:] += change
        return design.rmatmat(change)

    return _converge(problem, coef, step, rate, _goal(problem, factor))[0]
