"""Newton's method for a log loss: Cholesky for few columns, conjugate gradients for many."""

import numpy as np

from .._kernels import threads
from ..iterative.monitor import Monitor
from ..linalg import Array
from .hessian import choose_form, inverse_hessian
from .losses import LogLoss


@threads.fixed()
def minimise_by_newton(loss: LogLoss, start: Array, monitor: Monitor) -> tuple[Array, str]:
    """The parameters and the name of the method. The last step is the estimate of the error."""
    form, most_passes = choose_form(loss.design, start.shape[1]), 0
    better, parameters, scores = form, start.copy(), loss.scores(start)
    prediction = loss.prediction(scores)
    moved, error, shrinking, roughest = np.inf, np.inf, True, 0.1
    while True:
        gradient = loss.pull_back(loss.weights * loss.residuals(prediction), parameters)
        # Curvatures change no more than the scores do. An old factor serves while they have moved
        # little and, if it stands in for the Hessian, while the steps shrink fast.
        if moved > 0.5 or (form == "whole" and not shrinking):
            (inverse, direct), moved = inverse_hessian(loss, prediction, form), 0
        if direct:
            step = -inverse(gradient)
        else:
            # Rough steps far from the optimum; near it, one that is sure to measure the error.
            forcing = 0 if error < 30 * monitor.tol else min(roughest, np.sqrt(error))
            slack = monitor.tol * float(np.sqrt(np.sum(parameters[:-1] ** 2))) / 2
            step, passes, stopped = loss.newton_step(prediction, gradient, inverse, slack, forcing)
            if passes > most_passes:
                most_passes, better = passes, choose_form(loss.design, start.shape[1], passes)
        previous, error = error, loss.relative_size(step, parameters + step)
        shrinking = error < previous / 10
        if not direct and (forcing or not stopped):
            error = max(error, 2 * monitor.tol)
        going, method = monitor.record(error), "newton-cholesky" if direct else "newton-cg"
        if monitor.converged:
            return parameters + step, method
        change = loss.scores(step)
        length, prediction = _line_search(loss, parameters, step, scores, change, gradient)
        if length == 1 and error > previous / 2:  # The steps are too rough to gain on the optimum.
            roughest = max(roughest / 3, 1e-3)
        parameters += length * step
        scores += length * change
        moved += length * np.sqrt(np.sum(loss.weights * change**2) / loss.design.total_weight)
        if not going or _separated(loss, prediction):
            return parameters, method
        if better != form:
            form, moved = better, np.inf


def _separated(loss: LogLoss, prediction: Array) -> bool:
    """Whether an unpenalised model is already certain of every row, and can only grow."""
    return not loss.alphas[0] and np.abs(loss.weights * loss.residuals(prediction)).sum() < (
        1e-12 * loss.design.total_weight
    )


def _line_search(
    loss: LogLoss, parameters: Array, step: Array, scores: Array, change: Array, gradient: Array
) -> tuple[float, Array]:
    """A length at which the slope has flattened, and the prediction there.

    Slopes keep their digits near the optimum, where differences of the objective do not.
    """
    first = float((gradient * step).sum())
    weighted, penalised = loss.weights * change, loss.alphas * step[:-1]
    fixed = (penalised * parameters[:-1]).sum()
    growth = (penalised * step[:-1]).sum()
    # Where predictions are saturated the Hessian vanishes, and a whole step is absurdly long.
    reach = float(
        np.abs(change if loss.design.weights is None else change * (loss.weights > 0)).max()
    )
    short, long, length = (0.0, first), (np.inf, np.inf), min(1, 1e4 / (reach or 1))
    for attempt in range(30):
        prediction = loss.prediction(scores + length * change)
        slope = fixed + length * growth + np.einsum("ij,ij", weighted, loss.residuals(prediction))
        trusted = attempt == 0 and reach < 0.1  # The loss is all but quadratic.
        if trusted or abs(slope) <= -0.15 * first or not first < 0 or attempt == 29:
            break
        if slope < 0:
            short = length, slope
        else:
            long = length, slope
        if long[0] == np.inf:
            if length >= 4:
                break
            length *= 1.6
        else:
            length = short[0] + (long[0] - short[0]) * np.clip(
                short[1] / (short[1] - long[1]), 0.2, 0.8
            )
    return length, prediction
