"""The `qr` and `svd` solvers: Householder QR of the data, then QR or SVD of its triangle."""

import numpy as np

from .._kernels.factor import absorb_rows
from ..design.triangle import triangle, with_penalty
from ..linalg import (
    EPS,
    Array,
    Cholesky,
    FullRank,
    graded_svd,
    product,
    remove_null_space,
    require_memory,
    solve_upper,
    triangular_condition,
)
from .cholesky import TRUSTED_CONDITION, centring_row, solve_dual
from .factors import Factor, Restricted, Spectral
from .problem import Problem, Solution
from .refine import needs_refinement, refine_primal


def solve_orthogonal(problem: Problem, solver: str, try_dual: bool = True) -> Solution:
    """Solve at any conditioning; the least-norm solution where there are several."""
    design = problem.design
    n, p = design.shape
    job, remedy = f"Solver {solver!r} on a {n} x {p} matrix", "Use solver='sparse_cg' or 'auto'."
    require_memory(8 * min(n, p) ** 2, job, remedy)
    noise = design.column_noise()
    if not design.squares.any():
        return Solution(np.zeros((p, len(problem.alphas))), solver)
    if n >= p:
        core = remove_null_space(*triangle(design, problem.targets), noise)
    else:
        if try_dual and (coef := _solve_wide(problem, solver)) is not None:
            return Solution(coef, solver)
        require_memory(6 * n * p, job, remedy)
        core = remove_null_space(design.rows(), problem.y, noise)
    if core.upper.size == 0:
        return Solution(np.zeros((p, len(problem.alphas))), solver)

    factor, coef = _factor_and_solve(problem, solver, core)
    if not needs_refinement(problem, EPS * factor.condition):
        return Solution(coef, solver)
    return refine_primal(problem, factor, coef, EPS * np.sqrt(factor.condition), solver)


def _factor_and_solve(problem: Problem, solver: str, core: FullRank) -> tuple[Factor, Array]:
    if solver == "svd" or not problem.one_alpha:
        left, values, right = graded_svd(core.upper)
        largest, smallest = values[[0, -1]] ** 2 + problem.alphas.min()
        condition = largest / max(smallest, EPS**2 * largest)
        spectral = Spectral(core.expand(right), values**2, problem.alphas, condition)
        return spectral, spectral.filter(values[:, None] * product(left.T, core.projected))
    upper, projected = with_penalty(core.upper, core.projected, problem.alphas[0])
    condition = triangular_condition(upper) ** 2
    inner = Cholesky(np.asfortranarray(upper.T), np.ones(len(upper)), condition)
    factor = inner if core.basis is None else Restricted(inner, core.basis)
    if condition == np.inf:
        return factor, projected
    return factor, core.expand(solve_upper(upper, projected))


def _solve_wide(problem: Problem, solver: str) -> Array | None:
    """Solve through the triangle of Zᵀ, which needs no copy of X; None if it is near singular."""
    design = problem.design
    upper = triangle(design.T)[0]
    absorb_rows(upper, np.asfortranarray(centring_row(design)[None, :]))
    stand_in = FullRank(upper, np.zeros((len(upper), len(problem.alphas))), None)
    factor = _factor_and_solve(problem, solver, stand_in)[0]
    if not factor.condition <= TRUSTED_CONDITION[False]:
        return None
    return solve_dual(problem, factor, EPS * factor.condition)
