"""The `sparse_cg` solver: conjugate gradients on the normal equations, primal or dual."""

from math import log

import numpy as np

from .._kernels.cg import ConjugateGradients
from ..iterative.monitor import Monitor
from ..linalg import Apply, Array
from . import preconditioners
from .bounds import DualBound, PrimalBound, is_unpenalised, prefers_dual
from .problem import Problem

ITERATION = 1e5  # the cycles that one takes besides its pass


def solve_cg(
    problem: Problem, monitor: Monitor, start: Array | None = None, budget: float = np.inf
) -> Array:
    """Iterate until the monitor stops it, or until it seems set to outspend `budget` cycles."""
    design, alphas = problem.design, problem.alphas
    unpenalised = is_unpenalised(problem)
    dual = start is None and prefers_dual(design, alphas.min())
    A, bound = (design.T, DualBound(problem)) if dual else (design, PrimalBound(problem))
    if dual:
        x, residual = np.zeros(problem.y.shape), problem.y.copy()
        precondition = None
    else:
        x = np.zeros((design.shape[1], len(alphas))) if start is None else start.copy()
        residual = np.array(design.rmatmat(problem.y) if start is None else problem.descent(x))
        precondition = None if unpenalised else preconditioners.jacobi(design, alphas)

    def iterate(precondition: Apply | None, cycles: float) -> None:
        state = ConjugateGradients(A.normal, alphas, precondition, x, residual)
        passes = cycles / (A.pass_cost(len(alphas)) + ITERATION)
        done, goals, history = 0, np.zeros(len(alphas)), []
        while True:
            # Without a penalty, a step past the end would go astray.
            most = 1 if unpenalised else min(max(done, 2), 8, monitor.steps_left)
            steps = state.run(most, monitor.active, goals)
            if not monitor.record(bound(residual, x, state.condition), steps):
                return
            history.append((done := done + steps, float(monitor.errors.max())))
            if _hopeless(history, monitor.tol, passes):
                return
            # The error falls with the residual, so it need not be bounded after every step.
            goals = state.squares * (1.2 * monitor.tol / monitor.errors.clip(monitor.tol)) ** 2

    # The strong preconditioner has to repay its set-up and its dearer iterations.
    upgrade = np.inf if unpenalised else 4 * preconditioners.strong_cost(A)
    iterate(precondition, min(budget, upgrade))
    if not monitor.converged and monitor.steps_left > 0 and upgrade < budget:
        iterate(preconditioners.strong(A, alphas.min()) or precondition, budget - upgrade / 2)
    return design.rmatmat(x) if dual else x


def _hopeless(history: list[tuple[int, float]], tol: float, passes: float) -> bool:
    """Whether, at the rate of the later half of the iterations, `passes` will not be enough.

    `history` holds the errors after some numbers of them.
    """
    done, best = history[-1][0], min(error for _, error in history)
    if done < max(4, passes / 25):
        return False
    before, half = min((error, steps) for steps, error in history if 2 * steps <= done)
    rate = log(before / best) / (done - half) if best < np.inf else 0
    return done > 2 * passes or not log(best / tol) < rate * (passes - done / 2)
