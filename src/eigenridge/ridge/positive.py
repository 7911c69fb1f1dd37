"""Non-negative ridge by an active-set method that moves many coefficients at a time.

Each step solves the unconstrained problem on the free coefficients and lowers the objective, so
no set of them recurs and the method ends at the exact optimum (Lawson and Hanson, 1974).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..design import DenseDesign
from ..design.triangle import quick_triangle
from ..linalg import EPS, Array, column_dots, column_norms
from .problem import Problem, Solution

Solver = Callable[[Problem], Solution]


def solve_positive(problem: Problem, solve: Solver) -> Solution:
    """Minimise subject to coef >= 0, with `solve` for the unconstrained problems."""
    design, targets = problem.design, problem.targets
    if design.shape[0] >= 2 * design.shape[1]:
        # A square least-squares problem has the same objective, up to a constant.
        upper, projected = quick_triangle(design, targets, 1e3)
        design, targets = DenseDesign(upper, in_range=True), DenseDesign(projected)
    columns = []
    for j, alpha in enumerate(problem.alphas):
        target = DenseDesign(targets.X[:, [j]], targets.weights, centre=targets.centred)
        target, unit = target.normalised()
        solution = _active_set(Problem(design, target, np.array([alpha]), problem.free), solve)
        columns.append(replace(solution, coef=solution.coef / unit))
    return Solution(np.hstack([column.coef for column in columns]), columns[-1].solver)


def _active_set(problem: Problem, solve: Solver) -> Solution:
    design, alpha = problem.design, problem.penalties
    norms = np.sqrt(design.squares)[:, None]
    coef, solver = np.zeros((design.shape[1], 1)), "cholesky"

    def on_face(free: Array) -> Array:
        nonlocal solver
        face = design.scaled(free[:, 0].astype(np.float64))
        solution = solve(replace(problem, design=face))
        solver = solution.solver
        return np.where(free, solution.coef, 0)

    def gain(start: Array, end: Array) -> float:
        """How much lower the objective is at `end`, formed so that it does not cancel."""
        step, middle = end - start, (start + end) / 2
        fit = column_dots(design.matmat(step), problem.y - design.matmat(middle))
        return 2 * float((fit - column_dots(alpha * step, middle))[0])

    visited = set()
    while True:
        noise = 4 * EPS * norms * (column_norms(problem.y) + column_dots(norms, coef))
        free = (coef > 0) | (problem.descent(coef) > noise)
        # Only rounding can bring a set of coefficients back.
        if (free == (coef > 0)).all() or free.tobytes() in visited:
            return Solution(coef, solver)
        visited.add(free.tobytes())
        while (blocked := free & ((best := on_face(free)) <= 0)).any():
            coef = _advance(coef, best, gain)
            free &= ~blocked | (coef > 0)
        coef = best


def _advance(coef: Array, best: Array, gain: Callable[[Array, Array], float]) -> Array:
    """A feasible point no worse than `coef`, towards `best`, with some coefficient on its bound."""
    blocked = best < 0
    if not blocked.any():
        return best
    reach = np.divide(coef, coef - best, out=np.full(coef.shape, np.inf), where=blocked)
    first = reach.min()
    for length in (1, 1 / 2, 1 / 4, 1 / 16):
        clipped = np.maximum(coef + length * (best - coef), 0)
        if length > first > 0 and gain(coef, clipped) > 0:
            return clipped
    return np.where(reach <= first, 0, np.maximum(coef + first * (best - coef), 0))
