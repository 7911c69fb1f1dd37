"""The Hessian of a log loss, built from reweighted Designs, as exactly as is affordable."""

import numpy as np

from .._kernels.factor import complete_gram
from ..design import Design
from ..design.operand import Operand
from ..design.products import cycles, products
from ..iterative.cg import times
from ..linalg import Apply, Array, cholesky
from .losses import LogLoss


def choose_form(design: Design, outputs: int, passes: int = 0) -> str:
    """'whole', 'blocks' (one for each class) or 'diagonal': the most that repays its cost.

    `passes` is the most that a Newton step has taken so far.
    """
    order, one_pass = design.shape[1] + 1, 1.3 * design.pass_cost(outputs) + 5e5
    allowance = max(10, passes) * one_pass
    if order**3 / 40 > allowance:
        return "diagonal"
    one_block = design.gram_cost(single=True) + 20 * order**2 + 2e5
    size = outputs * order
    coupled = cycles(design.shape[0] * size, size / 2 + 25) + 30 * size**2 + 4e5
    if (coupled if outputs > 1 else one_block) + size**3 / 40 < allowance:
        return "whole"
    return "blocks" if outputs * (one_block + order**3 / 40) < allowance else "diagonal"


def inverse_hessian(loss: LogLoss, prediction: Array, form: str) -> tuple[Apply, bool]:
    """Multiplication by the inverse of the Hessian, or of its blocks or its diagonal.

    Also whether that gives the Newton step by itself.
    """
    design, curvature = loss.design, loss.own_curvature(prediction)
    outputs = curvature.shape[1]
    penalty = np.append(np.full(design.shape[1], loss.alphas[0]), 0)
    if form == "whole":
        if outputs > 1:
            whole, damped = _factor(_couple_classes(loss, prediction), np.tile(penalty, outputs))
        else:
            whole, damped = _factor_block(design, curvature[:, 0], penalty)
        # Without a penalty, what damping leaves out has no optimum to find.
        direct = not (damped and loss.alphas[0])
        return lambda gradient: whole(gradient.T.reshape(-1, 1)).reshape(outputs, -1).T, direct
    if form == "diagonal":
        diagonal = np.column_stack([_diagonal(design, c) + penalty for c in curvature.T])
        solve = times(np.divide(1, diagonal, out=np.zeros(diagonal.shape), where=diagonal > 0))
    else:
        solvers = [_factor_block(design, c, penalty)[0] for c in curvature.T]

        def solve(gradient: Array) -> Array:
            return np.hstack([solver(gradient[:, [k]]) for k, solver in enumerate(solvers)])

    if outputs == 1:
        return solve, False
    return lambda gradient: _sum_to_zero(solve(_sum_to_zero(gradient))), False


def _sum_to_zero(parameters: Array) -> Array:
    """Adding the same to every class changes no probability, so steps keep clear of it."""
    return parameters - np.einsum("ij->i", parameters)[:, None] / parameters.shape[1]


def _reweighted(design: Design, weights: Array) -> Design:
    return design.reweighted(weights + 1e-100 * (1 if design.weights is None else design.weights))


def _block(design: Design, weights: Array, single: bool) -> Array:
    """Σ weights_i z_i z_iᵀ, for z_i the centred row followed by a one."""
    moments = _reweighted(design, weights).moments(single=single)
    lever = np.append(moments.centre.x_mean.minus(design.mean), design.centred)
    block = lever[:, None] * (lever * moments.centre.weight)
    block[:-1, :-1] += moments.gram
    return block


def _diagonal(design: Design, weights: Array) -> Array:
    other = _reweighted(design, weights)
    lever = np.append(other.mean.minus(design.mean), design.centred)
    return np.append(other.squares, 0) + other.total_weight * lever**2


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
