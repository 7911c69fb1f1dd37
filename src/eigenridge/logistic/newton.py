"""Newton's method for a log loss: Cholesky for few columns, conjugate gradients for many."""

from math import sqrt

import numpy as np

from .._kernels import threads
from .._kernels.columns import dots
from ..iterative.monitor import Monitor
from ..iterative.objective import Terms
from ..linalg import Array
from .hessian import choose_form, inverse_hessian
from .losses import LogLoss, Trial


@threads.fixed()
def minimise_by_newton(
    loss: LogLoss, start: Array, monitor: Monitor, most_passes: int = 10
) -> tuple[Array, str]:
    """The parameters and the name of the method. The last step is the estimate of the error.

    A step is expected to take `most_passes` of conjugate gradients, until one has taken more.
    """
    form = choose_form(loss.design, start.shape[1], most_passes)
    parameters = start.copy()
    scores, terms, _, gradient = loss.after_step(0 * start, np.zeros(loss.y.shape), start)
    moved, error, shrinking, roughest = np.inf, np.inf, True, 0.1
    while True:
        # Curvatures change no more than the scores do. An old factor serves while they have moved
        # little and, if it stands in for the Hessian, while the steps shrink fast.
        if moved > 0.5 or (form == "whole" and not shrinking):
            (inverse, direct), moved = inverse_hessian(loss, terms, form), 0
        passes = 0
        if direct:
            step = -inverse(gradient)
        else:
            # Rough steps far from the optimum; near it, one that is sure to measure the error.
            forcing = 0 if error < 30 * monitor.tol else min(roughest, sqrt(error))
            slack = monitor.tol * sqrt(_dot(parameters[:-1], parameters[:-1])) / 2
            step, passes, stopped = loss.newton_step(terms, gradient, inverse, slack, forcing)
        previous, error = error, loss.relative_size(step, parameters + step)
        shrinking = error < previous / 10
        if not direct and (forcing or not stopped):
            error = max(error, 2 * monitor.tol)
        going, method = monitor.record(error), "newton-cholesky" if direct else "newton-cg"
        if monitor.converged:
            return parameters + step, method
        trial = loss.after_step(parameters, scores, step)
        length, terms = _line_search(loss, parameters, step, scores, trial, gradient)
        if length == 1 and error > previous / 2:  # The steps are too rough to gain on the optimum.
            roughest = max(roughest / 3, 1e-3)
        parameters += length * step
        scores += length * (change := trial.change)
        gradient = trial.gradient if length == 1 else loss.pull_back(terms.first, parameters)
        moved += length * sqrt(_dot(loss.weights * change, change) / loss.design.total_weight)
        if not going or _separated(loss, terms):
            return parameters, method
        if passes > most_passes:
            most_passes, better = passes, choose_form(loss.design, start.shape[1], passes)
            form, moved = better, moved if better == form else np.inf


def _dot(A: Array, B: Array) -> float:
    return float(sum(dots(A, B).tolist()))


def _separated(loss: LogLoss, terms: Terms) -> bool:
    """Whether an unpenalised model is already certain of every row, and can only grow."""
    return not loss.alphas[0] and np.abs(terms.first).sum() < 1e-12 * loss.design.total_weight


def _line_search(
    loss: LogLoss, parameters: Array, step: Array, scores: Array, trial: Trial, gradient: Array
) -> tuple[float, Terms]:
    """A length at which the slope has flattened, and the terms there.

    Slopes keep their digits near the optimum, where differences of the objective do not.
    """
    first, alpha, coef_step = _dot(gradient, step), float(loss.alphas[0]), step[:-1]
    fixed, growth = alpha * _dot(coef_step, parameters[:-1]), alpha * _dot(coef_step, coef_step)
    # Where predictions are saturated the Hessian vanishes, and a whole step is absurdly long.
    change = trial.change
    reach = float(
        np.abs(change if loss.design.weights is None else change * (loss.weights > 0)).max()
    )
    short, long, length = (0.0, first), (np.inf, np.inf), min(1, 1e4 / (reach or 1))
    for attempt in range(30):
        terms, slope = trial[1:3] if length == 1 else loss.along(scores, change, length)
        slope += fixed + length * growth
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
    return length, terms
