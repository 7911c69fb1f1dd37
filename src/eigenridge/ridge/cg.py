"""The `sparse_cg` solver: conjugate gradients on the normal equations, primal or dual."""

from collections.abc import Callable

import numpy as np

from ..iterative.cg import Apply, ConjugateGradients
from ..iterative.monitor import Monitor
from ..linalg import EPS, Array, column_dots, column_norms
from . import preconditioners
from .bounds import PrimalBound, is_unpenalised, relative
from .problem import Problem


def solve_cg(
    problem: Problem, monitor: Monitor, start: Array | None = None, budget: float = np.inf
) -> Array:
    """Iterate until the monitor stops it, or until it seems set to outspend `budget` cycles."""
    design, alphas = problem.design, problem.alphas
    unpenalised = is_unpenalised(problem)
    # The dual cannot scale columns, so it would round the small ones away beside a huge one.
    dual = (
        design.shape[0] < design.shape[1]
        and start is None
        and design.squares.max() < 1e10 * alphas.min()
    )
    A = design.T if dual else design
    estimate: Callable[[ConjugateGradients], Array]
    if dual:
        x, residual = np.zeros(problem.y.shape), problem.y.copy()
        precondition: Apply = np.copy
        estimate = _DualBound(problem)
    else:
        x = np.zeros((design.shape[1], len(alphas))) if start is None else start.copy()
        residual = np.array(design.rmatmat(problem.y) if start is None else problem.descent(x))
        precondition = np.copy if unpenalised else preconditioners.jacobi(design, alphas)
        bound = PrimalBound(problem)

        def estimate(state: ConjugateGradients) -> Array:
            return bound(state.residual, state.x, state.condition)

    def apply(vectors: Array) -> Array:
        image = A.normal(vectors)
        image += alphas * vectors
        return image

    def iterate(precondition: Apply, cycles: float) -> None:
        state, history = ConjugateGradients(apply, precondition, x, residual), []
        passes = cycles / A.pass_cost(len(alphas))
        while True:
            state.step(monitor.active)
            if not monitor.record(estimate(state)):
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


class _DualBound:
    """The error in Zᵀx is at most |residual| times the largest s / (s² + alpha) can be."""

    def __init__(self, problem: Problem) -> None:
        self._problem, alphas = problem, problem.alphas
        self._gain = np.minimum(
            0.5 / np.sqrt(alphas), np.sqrt(problem.design.squares.sum()) / alphas
        )

    def __call__(self, state: ConjugateGradients) -> Array:
        x, problem = state.x, self._problem
        energy = column_dots(x, problem.y) - column_dots(x, state.residual)
        size = np.sqrt(np.maximum(energy - problem.alphas * column_dots(x, x), EPS * abs(energy)))
        bound = relative(self._gain * column_norms(state.residual), size)
        return np.maximum(bound, EPS * state.condition)
