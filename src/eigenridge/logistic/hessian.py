"""The Hessian of a log loss, built from reweighted Designs, as exactly as is affordable."""

import numpy as np

from .._kernels.columns import centre_rows
from .._kernels.factor import complete_gram
from ..design import Design
from ..design.operand import Operand
from ..design.products import cycles, products
from ..iterative.objective import Terms
from ..linalg import Apply, Array, cholesky, times
from .losses import LogLoss


def choose_form(design: Design, outputs: int, passes: int) -> str:
    """'whole', 'blocks' (one for each class) or 'diagonal': the most that repays its cost.

    `passes` is what a Newton step may take with the diagonal.
    """
    order, one_pass = design.shape[1] + 1, 1.3 * design.pass_cost(outputs) + 3e5
    allowance = passes * one_pass
    if order**3 / 40 > allowance:
        return "diagonal"
    one_block = design.gram_cost(single=True) + 20 * order**2 + 2e5
    size = outputs * order
    coupled = cycles(design.shape[0] * size, size / 2 + 25) + 30 * size**2 + 4e5
    if (coupled if outputs > 1 else one_block) + size**3 / 40 < allowance:
        return "whole"
    return "blocks" if outputs * (one_block + order**3 / 40) < allowance else "diagonal"


def inverse_hessian(loss: LogLoss, terms: Terms, form: str) -> tuple[Apply, bool]:
    """Multiplication by the inverse of the Hessian, or of its blocks or its diagonal.

    Also whether that gives the Newton step by itself.
    """
    design, curvature = loss.design, terms.second
    outputs = curvature.shape[1]
    penalty = np.full(design.shape[1] + 1, loss.alphas[0])
    penalty[-1] = 0
    if form == "whole":
        if outputs > 1:
            coupled = _couple_classes(loss, terms.expected)
            whole, damped = _factor(coupled, np.tile(penalty, outputs))
        else:
            whole, damped = _factor_block(design, curvature[:, 0], penalty)
        # Without a penalty, what damping leaves out has no optimum to find.
        direct = not (damped and loss.alphas[0])
        return lambda gradient: whole(gradient.T.reshape(-1, 1)).reshape(outputs, -1).T, direct
    if form == "diagonal":
        diagonal = _diagonal(design, curvature) + penalty[:, None]
        solve = times(np.divide(1, diagonal, out=np.zeros(diagonal.shape), where=diagonal > 0))
    else:
        solvers = [_factor_block(design, c, penalty)[0] for c in curvature.T]

        def solve(gradient: Array) -> Array:
            return np.hstack([solver(gradient[:, [k]]) for k, solver in enumerate(solvers)])

    if outputs == 1:
        return solve, False
    # Adding the same to every class changes no probability, so steps keep clear of it.
    return lambda gradient: centre_rows(solve(centre_rows(gradient))), False


def _block(design: Design, weights: Array, single: bool) -> Array:
    """Σ weights_i z_i z_iᵀ, for z_i the centred row followed by a one."""
    least = 1e-100 if design.weights is None else 1e-100 * design.weights
    moments = design.reweighted(weights + least).moments(single=single)
    lever = np.concatenate([moments.centre.x_mean.minus(design.mean), [design.centred]])
    block = lever[:, None] * (lever * moments.centre.weight)
    block[:-1, :-1] += moments.gram
    return block


def _diagonal(design: Design, curvature: Array) -> Array:
    diagonal = np.empty((design.shape[1] + 1, curvature.shape[1]))
    for k, weights in enumerate(np.ascontiguousarray(curvature.T)):
        diagonal[:-1, k] = design.squares_with(weights)
        diagonal[-1, k] = np.add.reduce(weights) * design.centred
    return diagonal


def _couple_classes(loss: LogLoss, prediction: Array) -> Array:
    """The multinomial Hessian: a graph Laplacian over the classes, with blocks for weights."""
    design, outputs = loss.design, prediction.shape[1]
    order, rows, classes = design.shape[1] + 1, design.same_rows(), np.arange(outputs)
    factors = prediction * np.sqrt(loss.weights)
    gram = np.zeros((outputs * order,) * 2)
    for part in rows.panels((1 << 16) // outputs):
        columns = np.full((order, part.stop - part.start), float(design.centred))
        rows.rows(part, columns[:-1].T)
        spread = (factors[part].T.copy()[:, None] * columns).reshape(len(gram), -1)
        gram -= products(Operand(spread.T), None, gram=True).gram
    complete_gram(gram, None, None, None)
    hessian = gram.reshape(outputs, order, outputs, order)
    # Each class's own block is minus the sum of its others, which does not cancel.
    hessian[classes, :, classes] = 0
    hessian[classes, :, classes] = -hessian.sum(axis=2)
    # The gradient has no part that is the same for every class, so stiffening that is harmless.
    features = np.arange(order)
    stiffness = np.einsum("kjkj->jk", hessian).min(axis=1) / outputs
    hessian[:, features, :, features] += stiffness[:, None, None]
    return hessian.reshape(outputs * order, -1)


def _factor_block(design: Design, weights: Array, penalty: Array) -> tuple[Apply, bool]:
    """As `_factor`. Float32 products serve Newton's method if the block is well conditioned."""
    if design.gram_cost(single=True) < design.gram_cost() - 2e5:
        block = _block(design, weights, single=True)
        block[np.diag_indices_from(block)] += penalty
        if (factor := cholesky(block, 0, overwrite=True, single=True)).condition < 1e5:
            return factor.solve, False
    return _factor(_block(design, weights, single=False), penalty)


def _factor(matrix: Array, penalty: Array) -> tuple[Apply, bool]:
    """The inverse of matrix + diag(penalty), and whether it had to be damped to exist."""
    diagonal = matrix.diagonal() + penalty
    for damping in (0, 1e-10, 1e-6, 1):
        np.fill_diagonal(matrix, diagonal * (1 + damping))
        factor = cholesky(matrix, 0)
        if factor.condition < 1e14:
            break
    return factor.solve, damping > 0
