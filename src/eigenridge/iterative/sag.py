"""SAG (Schmidt, Le Roux and Bach, 2017) and SAGA (Defazio, Bach and Lacoste-Julien, 2014).

Each coefficient has its own step size, which undoes the units of its column, and rows are drawn
in proportion to their Lipschitz constants, which undoes uneven weights.
"""

import numpy as np

from .. import _kernels
from ..design import Design
from ..design.inputs import result_dtype
from ..design.norms import row_norms
from ..linalg import Array, column_norms, times
from .monitor import Monitor
from .objective import Objective

SHORTEST_EPOCH = 5000  # steps; fewer would cost less than the check that follows them


def minimise_by_sag(
    objective: Objective, start: Array, saga: bool, monitor: Monitor, rng: np.random.Generator
) -> Array:
    """Run epochs from `start` until the monitor is satisfied, and return the parameters."""
    design, weights = objective.design, objective.weights
    X, shift = design.stored_rows()
    if isinstance(X, np.ndarray):  # Rows are read in random order, so each must be contiguous.
        X = np.ascontiguousarray(X, result_dtype(X))
    # The kernel's intercept goes with rows less `shift`, and the level with rows less the mean.
    gap = design.mean.high - shift + design.mean.low
    scales = _step_scales(objective)
    lipschitz = objective.most_curvature * _scaled_norms(design, X, scales.max(axis=1))
    counted = weights[:, 0] > 0
    chances = (counted / counted.sum() + lipschitz / (lipschitz.sum() or 1)) * counted
    chances /= chances.sum()
    boosts = np.divide(1, chances, out=np.ones(len(chances)), where=counted & saga)
    n_rows = int(counted.sum())
    n_visits = max(n_rows, SHORTEST_EPOCH)
    stiffness = float((lipschitz[counted] / chances[counted]).max()) + 1
    pace = _Pace(n_rows, objective.boldest_step / stiffness, saga)
    check = _ErrorCheck(objective, monitor.tol)

    parameters = start * (scales > 0)
    derivatives, gradient = check.evaluate(parameters)
    samples = np.hstack([weights, boosts[:, None], objective.y, derivatives])
    state = np.ascontiguousarray(parameters.T)
    total = np.ascontiguousarray(gradient.T)
    total[:, :-1] += total[:, -1:] * gap - objective.alphas[:, None] * state[:, :-1]
    state[:, -1] -= np.einsum("kj,j", state[:, :-1], gap)
    # Short enough runs that Ctrl-C is seen, long enough to repay catching up at the end.
    per_run = int(max(5e7 / len(total), 20 * design.shape[1]) / max(X.size / len(samples), 1)) + 1
    cumulative = np.cumsum(chances)
    while True:
        order = _draw(cumulative, n_visits, saga, rng)
        steps = np.ascontiguousarray(scales.T) * pace.step
        for first in range(0, n_visits, per_run):
            _kernels.sag.take_steps(
                X, shift, objective.loss, objective.alphas, order[first : first + per_run],
                samples, state, total, steps,
            )  # fmt: skip
        parameters = state.T.copy()
        parameters[-1] += np.einsum("j,jk", gap, parameters[:-1])
        remembered = total.T.copy()
        remembered[:-1] += objective.alphas * parameters[:-1] - gap[:, None] * remembered[-1]
        last = monitor.steps_left <= 1
        if not monitor.record(check.error(parameters, remembered, last)):
            return parameters
        pace.observe(float(np.sqrt(np.sum(remembered**2 * scales))))


def _step_scales(objective: Objective) -> Array:
    """Each parameter's step, relative to the others'."""
    scales, design = objective.inverse_diagonal, objective.design
    stiffness = objective.most_curvature * design.squares.sum()
    # Where the penalty alone conditions the problem well, unequal steps would only undo that.
    if stiffness < 3 * design.shape[0] * objective.alphas.min():
        level = scales[-1] * np.maximum(1, stiffness / objective.alphas / 100)
        return np.vstack([(scales[:-1] > 0) / objective.alphas, level])
    return scales


def _scaled_norms(design: Design, X: Array, scales: Array) -> Array:
    """Weighted squared norms of the rows that the kernel sees, each column times sqrt(scale)."""
    root, weights = np.sqrt(scales[:-1]), 1 if design.weights is None else design.weights
    if isinstance(X, np.ndarray):
        scaled = design.scaled(root)
        parts = [row_norms(scaled.rows(part), squared=True) for part in scaled.panels(1 << 16)]
        return np.concatenate(parts) + scales[-1] * weights
    entries = type(X)((X.data * root[X.indices], X.indices, X.indptr), shape=X.shape)
    return (row_norms(entries, squared=True) + scales[-1]) * weights


def _draw(cumulative: Array, count: int, evenly: bool, rng: np.random.Generator) -> Array:
    """Rows at random. SAGA gains from each coming up as often as its due; SAG would oscillate."""
    if evenly:
        points = (np.arange(count) + rng.random()) / count
    else:
        spacings = np.cumsum(rng.standard_exponential(count + 1))
        points = spacings[:-1] / spacings[-1]
    rows = np.searchsorted(cumulative, points * cumulative[-1]).astype(np.int64, copy=False)
    rng.shuffle(rows)
    return np.minimum(rows, len(cumulative) - 1)


class _Pace:
    """The step size: small while that converges fast, since it adds less noise; larger if not."""

    def __init__(self, n_rows: int, largest: float, saga: bool) -> None:
        self._largest = largest
        self.step = min(largest, (4 if saga else 1) / n_rows)
        self._fast = 0.4 if saga else 0.8
        self._sizes: list[float] = []

    def observe(self, gradient_size: float) -> None:
        self._sizes.append(gradient_size)
        if gradient_size > 30 * min(self._sizes):
            self.step = self._largest = self.step / 2
            self._sizes = [gradient_size]
        elif len(self._sizes) > 2 and gradient_size > self._fast**2 * self._sizes[-3]:
            self.step = min(self._largest, 2 * self.step)


class _ErrorCheck:
    """The error of an iterate: the size of the Newton step from its true gradient.

    That costs several passes, so it is computed only when the remembered
    gradient, at the last known ratio between the two, says that the error may be small enough.
    """

    def __init__(self, objective: Objective, tol: float) -> None:
        self._objective, self._tol, self._ratio = objective, tol, 2.5

    def evaluate(self, parameters: Array) -> tuple[Array, Array]:
        """The weighted derivatives of the loss, and the gradient."""
        objective = self._objective
        self._terms = objective.terms(objective.scores(parameters))
        return self._terms.first, objective.pull_back(self._terms.first, parameters)

    def error(self, parameters: Array, remembered: Array, last: bool) -> float:
        """`remembered` is the gradient that the stored derivatives add up to, which is free."""
        objective, scales = self._objective, self._objective.inverse_diagonal
        guess = objective.relative_size(remembered * scales, parameters)
        if guess * self._ratio > self._tol and not last:
            return guess * self._ratio
        gradient = self.evaluate(parameters)[1]
        slack = self._tol * float(column_norms(parameters[:-1]).min()) / 2
        step = objective.newton_step(self._terms, gradient, times(scales), slack, forcing=0)[0]
        error = objective.relative_size(step, parameters)
        self._ratio = 1.5 * error / guess if guess else 1
        return error
