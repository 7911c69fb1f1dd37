"""Columns without a penalty, for any solver: they are treated as further targets, then removed.

With W the ridge coefficients of the free columns U, and w those of y, the best coefficients for
given free ones b are w - W b. What is left is least squares in b alone.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..design import DenseDesign
from ..design.triangle import triangle
from ..linalg import Array, product, remove_null_space, require_memory, solve_upper
from .problem import Problem, Solution


def solve_with_free_columns(problem: Problem, solve: Callable[[Problem], Solution]) -> Solution:
    design, free = problem.design, problem.free
    assert free is not None
    (n, p), q = design.shape, int(free.sum())
    plain = replace(problem, free=None)
    if q == p or not problem.alphas.any():
        return solve(replace(plain, alphas=0 * problem.alphas))
    require_memory(4 * (n + p) * q, f"Leaving {q} columns unpenalised", "Use a small factor.")
    chosen = np.zeros((p, q))
    chosen[free, np.arange(q)] = 1
    rows, penalised = design.same_rows(), design.scaled(1.0 * ~free)
    penalised.dtype = np.dtype(np.float64)  # The differences below would magnify a looser error.
    columns, y = rows.matmat(chosen), problem.targets.same_rows().rows()
    coef, n_iter = np.empty((p, len(problem.alphas))), np.zeros(len(problem.alphas), np.int32)
    for alpha in np.unique(problem.alphas):
        wanted = problem.alphas == alpha
        both = DenseDesign(
            np.hstack([columns, y[:, wanted]]), design.weights, centre=design.centred, in_range=True
        )
        found = solve(Problem(penalised, both, np.full(both.shape[1], alpha)))
        solved = found.coef * ~free[:, None]
        left = np.vstack([both.rows() - penalised.matmat(solved), np.sqrt(alpha) * solved])
        best = _least_squares(left[:, :q], left[:, q:], design.column_noise()[free])
        coef[:, wanted] = solved[:, q:] + product(chosen - solved[:, :q], best)
        n_iter[wanted] = 1 if found.n_iter is None else found.n_iter.max()
    return Solution(coef, found.solver, n_iter=None if found.n_iter is None else n_iter)


def _least_squares(A: Array, B: Array, noise: Array) -> Array:
    """What repeats is judged by the `noise` of the columns that A was made from."""
    core = remove_null_space(*triangle(*(DenseDesign(M, in_range=True) for M in (A, B))), noise)
    return core.expand(solve_upper(core.upper, core.projected))
