"""From validated input to a fitted logistic model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..design import Design, make_design
from ..design.inputs import Matrix
from ..design.parameters import as_generator
from ..iterative.monitor import Monitor
from ..iterative.sag import minimise_by_sag
from ..linalg import Array
from .losses import BinaryLoss, LogLoss, MultinomialLoss
from .newton import minimise_by_newton


@dataclass(frozen=True, slots=True, eq=False)
class LogisticFit:
    coef: Array  # one row per output, in X's precision
    intercept: Array
    solver: str


def fit_logistic(
    X: Matrix,
    indicators: Array,
    alpha: float,
    weights: Array | None,
    fit_intercept: bool,
    monitor: Monitor,
    random_state: Any,
    start: tuple[Array, Array] | None,
) -> LogisticFit:
    """Fit with the solver that the monitor names, from the coefficients and intercepts `start`."""
    design = make_design(X, weights, centre=fit_intercept)
    design, unit = design.in_range(alpha**-0.5 if alpha else 1e300)
    loss = _loss(design, indicators, alpha * unit * unit)
    parameters = _first_guess(loss)
    if start is not None:
        given = _parameters(design, start[0] / unit, start[1])
        parameters = min(parameters, given, key=loss.value)
    solver = monitor.name
    if solver in ("sag", "saga"):
        rng = as_generator(random_state)
        parameters = minimise_by_sag(loss, parameters, solver == "saga", monitor, rng)
    else:
        parameters = _from_sample(loss, parameters) if start is None else parameters
        parameters, solver = minimise_by_newton(loss, parameters, monitor)
    if parameters.shape[1] > 1:
        parameters = parameters - parameters.mean(axis=1, keepdims=True)
    coef = np.ascontiguousarray(parameters[:-1].T * unit, design.dtype)
    intercept = parameters[-1] - np.einsum("kj,j", coef, design.mean.high / unit)
    return LogisticFit(coef, intercept, solver)


def _loss(design: Design, indicators: Array, alpha: float) -> LogLoss:
    outputs = indicators.shape[1]
    if outputs > 1 and design.weights is not None:
        # A class without weight has no finite optimum, so it gets a trace of every row.
        trace = 1e-8 * (np.einsum("i,ik", design.weights, indicators) == 0)
        indicators = indicators * (1 - trace.sum()) + trace
    kind = BinaryLoss if outputs == 1 else MultinomialLoss
    return kind(design, indicators, np.full(outputs, alpha))


def _parameters(design: Design, coef: Array, intercept: Array) -> Array:
    level = (intercept + np.einsum("kj,j", coef, design.mean.high)) * design.centred
    return np.vstack([coef.T, level], dtype=np.float64)


def _from_sample(loss: LogLoss, guess: Array) -> Array:
    """With rows to spare, the fit to one in eight: most Newton steps at an eighth of the cost."""
    design, rows = loss.design, slice(None, None, 8)
    weights = None if design.weights is None else design.weights[rows].copy()
    if len(loss.y) < max(20_000, 300 * guess.size):
        return guess
    if (loss.class_shares(rows) < loss.class_shares() / 2).any():  # The labels have a period.
        return guess
    part = type(design)(design.X[rows], weights, centre=design.centred, in_range=True)
    monitor = Monitor("sample", 1, 0.1, 10)
    found = minimise_by_newton(_loss(part, loss.y[rows], loss.alphas[0] / 8), guess, monitor)[0]
    found[-1] += np.einsum("j,jk", design.mean.minus(part.mean), found[:-1])
    return found if monitor.converged else guess


def _first_guess(loss: LogLoss) -> Array:
    """The best model without features."""
    parameters = np.zeros(loss.inverse_diagonal.shape)
    if loss.design.centred:
        logs = np.log(np.maximum(loss.class_shares(), 1e-15))
        parameters[-1] = logs[0] - logs[1] if loss.y.shape[1] == 1 else logs - logs.mean()
    return parameters
