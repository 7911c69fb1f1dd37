"""The `sparse_cg` solver: conjugate gradients on the normal equations, primal or dual."""

import numpy as np

from .._kernels import threads
from .._kernels.columns import combine
from ..iterative.cg import ConjugateGradients
from ..iterative.monitor import Monitor
from ..linalg import Apply, Array
from . import preconditioners
from .bounds import DualBound, PrimalBound, is_unpenalised, prefers_dual
from .problem import Problem


@threads.fixed()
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
        precondition: Apply = np.copy
    else:
        x = np.zeros((design.shape[1], len(alphas))) if start is None else start.copy()
        residual = np.array(design.rmatmat(problem.y) if start is None else problem.descent(x))
        precondition = np.copy if unpenalised else preconditioners.jacobi(design, alphas)

    def apply(vectors: Array) -> Array:
        image = A.normal(vectors)
        combine(image, None, vectors, alphas)
        return image

    def iterate(precondition: Apply, cycles: float) -> None:
        state, history = ConjugateGradients(apply, precondition, x, residual), []
        passes = cycles / A.pass_cost(len(alphas))
        while True:
            state.step(monitor.active)
            if not monitor.record(bound(state.residual, state.x, state.condition)):
                return
            history.append(monitor.errors.max())
            if _hopeless(history, monitor.tol, passes):
                return

    # The strong preconditioner has to repay its set-up and its dearer iterations.
    upgrade = np.inf if unpenalised else 4 * preconditioners.strong_cost(A)
    iterate(precondition, min(budget, upgrade))
    if not (monitor.converged or monitor.spent) and upgrade < budget:
        iterate(preconditioners.strong(A, alphas.min()) or precondition, budget - upgrade / 2)
    return design.rmatmat(x) if dual else x


def _hopeless(errors: list[float], tol: float, passes: float) -> bool:
    """Whether, at the rate of the later half of the iterations, `passes` will not be enough."""
    done, half = len(errors), len(errors) // 2
    if done < max(4, passes / 25):
        return False
    with np.errstate(all="ignore"):
        rate = np.log(min(errors[:half]) / min(errors)) / (done - half)
        return done > 2 * passes or not np.log(min(errors) / np.float64(tol)) < rate * (
            passes - done / 2
        )
