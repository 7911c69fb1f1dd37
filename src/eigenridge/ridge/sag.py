"""The `sag` and `saga` solvers: the squared loss for the shared stochastic iteration."""

import numpy as np

from ..design import DenseDesign
from ..iterative.monitor import Monitor
from ..iterative.objective import Objective, Terms
from ..iterative.sag import minimise_by_sag
from ..linalg import EPS, Apply, Array, column_norms
from .bounds import is_unpenalised
from .cg import solve_cg
from .problem import Problem


class SquaredLoss(Objective):
    loss = "squared"
    most_curvature = 1.0

    def terms(self, scores: Array) -> Terms:
        noise = EPS * float(np.sqrt(self.design.total_weight))
        return Terms(scores, self.weights * (scores - self.y), self.weights, noise)

    def hessian(self, terms: Terms) -> Apply:
        return lambda change: self.through_scores(change, lambda s, i: s * self.weights[i], change)

    def _ratio(self, change: Array, whole: Array, floor: float) -> float:
        return float((column_norms(change) / np.maximum(column_norms(whole), floor)).max())


def solve_sag(
    problem: Problem, monitor: Monitor, start: Array | None, saga: bool, rng: np.random.Generator
) -> Array:
    design, targets = problem.design, problem.targets
    if design.scale is not None:  # The kernel reads rows as they are stored.
        design = design.with_scale_applied()
    # Targets of unit size, so that one measure of error and one pace suit them all.
    sizes = np.sqrt(targets.squares / targets.total_weight)
    sizes[sizes == 0] = 1
    objective = SquaredLoss(design, targets.same_rows().rows() / sizes, problem.alphas)
    parameters = np.zeros((design.shape[1] + 1, len(sizes)))
    if start is not None:
        parameters[:-1] = start / sizes
    coef = minimise_by_sag(objective, parameters, saga, monitor, rng)[:-1] * sizes
    return _least_norm(problem, coef, monitor.tol) if is_unpenalised(problem) else coef


def _least_norm(problem: Problem, coef: Array, tol: float) -> Array:
    """`coef` less its part in the null space, where scaled steps wander if nothing pulls back."""
    design = problem.design
    fitted = DenseDesign(design.same_rows().matmat(coef), design.weights, in_range=True)
    monitor = Monitor(
        "projection", coef.shape[1], max(tol / 10, 1e-12), 10 * min(design.shape) + 100
    )
    projected = solve_cg(Problem(design, fitted, 0 * problem.alphas), monitor)
    return np.where(monitor.active, coef, projected)
