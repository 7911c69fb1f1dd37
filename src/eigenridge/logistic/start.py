"""Where Newton's method starts: at the optimum of a smaller problem, if there is a cheap one."""

import numpy as np

from ..design import DenseDesign
from ..design.steepness import is_steep
from ..iterative.monitor import Monitor
from ..linalg import Array, eigen_cycles, largest_eigenpairs, product
from .losses import LogLoss, log_loss
from .newton import minimise_by_newton


def first_guess(loss: LogLoss) -> Array:
    """The best model without features."""
    parameters = np.zeros((loss.design.shape[1] + 1, loss.y.shape[1]))
    if loss.design.centred:
        logs = np.log(np.maximum(loss.class_shares(), 1e-15))
        parameters[-1] = logs[0] - logs[1] if loss.y.shape[1] == 1 else logs - logs.mean()
    return parameters


def warm_guess(loss: LogLoss, guess: Array, monitor: Monitor) -> Array:
    n, p = loss.design.shape
    return _from_row_space(loss, guess, monitor) if 2 * n < p else _from_sample(loss, guess)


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
    found = minimise_by_newton(
        log_loss(part, loss.y[rows].copy(), loss.alphas[0] / 8), guess, monitor
    )[0]
    found[-1] += np.einsum("j,jk", design.mean.minus(part.mean), found[:-1])
    return found if monitor.converged else guess


def _from_row_space(loss: LogLoss, guess: Array, monitor: Monitor) -> Array:
    """With few rows, the fit to their coordinates in the space that they span."""
    design, alpha, rows = loss.design, loss.alphas[0], loss.design.same_rows().T
    n, one_pass = design.shape[0], design.pass_cost(guess.shape[1]) + 20 * guess.size
    # About the passes that the whole problem would take, since the penalty bounds its condition.
    passes = min(10 * np.sqrt(1 + design.squares.sum() / (4 * n * alpha)), 500) if alpha else 0
    saving = one_pass - n * n * guess.shape[1] / 2
    if passes * saving < (cost := eigen_cycles(n, n) + rows.gram_cost()):
        return guess
    # With a flat spectrum, that bound is far from sharp.
    if 80 * saving < cost and isinstance(design, DenseDesign) and not is_steep(rows, 8):
        return guess
    values, vectors = largest_eigenpairs(rows.gram(), n)
    if not (rank := int(np.count_nonzero(values > 1e-13 * values[0]))):
        return guess
    roots, vectors = np.sqrt(values[:rank]), vectors[:, :rank]
    part = DenseDesign(vectors * roots, design.weights, centre=design.centred, in_range=True)
    small, inner = (
        log_loss(part, loss.y, alpha),
        Monitor("rows", 1, monitor.tol / 3, monitor.steps_left),
    )
    # These columns are orthogonal, so the diagonal preconditions well.
    found = minimise_by_newton(small, first_guess(small), inner, most_passes=3)[0]
    whole = np.vstack([rows.matmat(product(vectors, found[:-1] / roots[:, None])), found[-1]])
    return min(whole, guess, key=loss.value)
