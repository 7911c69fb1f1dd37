"""From validated input to a fitted logistic model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..design import Design, make_design
from ..design.inputs import Matrix
from ..design.occupied import occupied_columns
from ..design.parameters import as_generator
from ..iterative.monitor import Monitor
from ..iterative.sag import minimise_by_sag
from ..linalg import Array
from .losses import log_loss
from .newton import minimise_by_newton
from .start import first_guess, warm_guess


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
    occupied = occupied_columns(X) if start is None else None
    design = make_design(occupied.X if occupied else X, weights, centre=fit_intercept)
    design, unit = design.in_range(alpha**-0.5 if alpha else 1e300)
    loss = log_loss(design, indicators, alpha * unit * unit)
    parameters = first_guess(loss)
    if start is not None:
        given = _parameters(design, start[0] / unit, start[1])
        parameters = min(parameters, given, key=loss.value)
    solver = monitor.name
    if solver in ("sag", "saga"):
        rng = as_generator(random_state)
        parameters = minimise_by_sag(loss, parameters, solver == "saga", monitor, rng)
    else:
        parameters = warm_guess(loss, parameters, monitor) if start is None else parameters
        parameters, solver = minimise_by_newton(loss, parameters, monitor)
    if parameters.shape[1] > 1:
        parameters = parameters - parameters.mean(axis=1, keepdims=True)
    coef = np.ascontiguousarray(parameters[:-1].T * unit, design.dtype)
    intercept = parameters[-1] - np.einsum("kj,j", coef, design.mean.high / unit)
    return LogisticFit(occupied.widened(coef.T).T if occupied else coef, intercept, solver)


def _parameters(design: Design, coef: Array, intercept: Array) -> Array:
    level = (intercept + np.einsum("kj,j", coef, design.mean.high)) * design.centred
    return np.vstack([coef.T, level], dtype=np.float64)
