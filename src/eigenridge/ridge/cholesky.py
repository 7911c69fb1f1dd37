"""The normal equations, primal or dual by shape: the fast route, taken first and checked."""

import numpy as np

from ..design import DenseDesign, Design
from ..linalg import Array, require_memory
from .factors import Factor, factor_gram
from .problem import Problem, Solution
from .refine import (
    GRAM_NOISE,
    intercept_cancels,
    is_settled,
    needs_refinement,
    refine_dual,
    refine_primal,
)

# Up to these condition numbers a Gram matrix's noise cannot hide a null space, and refinement
# is sure to converge. The key says whether it was multiplied in float32.
TRUSTED_CONDITION = {False: 1e11, True: 2e5}


def solve_cholesky(problem: Problem) -> Solution | None:
    """The solution, or None if the problem is too ill-conditioned for the normal equations."""
    design = problem.design
    n, p = design.shape
    require_memory(
        (2 if problem.one_alpha else 4) * min(n, p) ** 2,
        f"Solving the normal equations of a {n} x {p} matrix",
        "Use solver='sparse_cg' or 'auto'.",
    )
    for single in (True, False) if uses_float32(problem) else (False,):
        if n >= p:
            moments = design.moments(problem.targets, single)
            gram = moments.gram
        else:
            gram = _nonsingular_kernel(design, single)
        factor = factor_gram(gram, problem.alphas, problem.one_alpha)
        if not factor.condition <= TRUSTED_CONDITION[single]:
            continue
        error = factor.condition * GRAM_NOISE[single]
        if n < p:
            return Solution(solve_dual(problem, factor, error), "cholesky")
        coef = factor.solve(moments.cross)
        rough = needs_refinement(problem, error) and not is_settled(problem, factor, coef)
        if rough or intercept_cancels(problem, coef):
            return refine_primal(problem, factor, coef, error, "cholesky")
        return Solution(coef, "cholesky")
    return None


def uses_float32(problem: Problem) -> bool:
    """Whether what float32 saves on the Gram matrix pays for refinement."""
    design, k = problem.design, len(problem.alphas)
    if not isinstance(design, DenseDesign) or design.X.size <= 100_000:
        return False
    order = min(design.shape)
    if problem.single and order >= (2 * k + 24 if max(design.shape) >= 4 * order else 16 * k):
        return order + 2 * k >= 80  # Refinement may not be needed, or is cheap.
    # Nearly square data is ill-conditioned, and so takes more passes; the dual's are not fused.
    passes = (2 if design.shape[0] < design.shape[1] else 1) * (
        2 if max(design.shape) < 3 * order else 1
    )
    return order >= passes * (140 + 16 * k)


def solve_dual(problem: Problem, factor: Factor, error: float) -> Array:
    """The coefficients from a factor of ZZᵀ + alpha I that leaves this relative error."""
    dual = factor.solve(problem.y)
    coef = problem.design.rmatmat(dual)
    if needs_refinement(problem, error) and not is_settled(problem, factor, coef, dual):
        return refine_dual(problem, factor, dual, coef, error)
    return coef


def centring_row(design: Design) -> Array:
    """The null vector that centring gives ZZᵀ, as long as a typical row of Z.

    The targets are orthogonal to it, so adding its square to ZZᵀ changes no solution.
    """
    n = design.shape[0]
    direction = np.ones(n) if design.root_weights is None else design.root_weights
    return direction * (design.centred * np.sqrt(design.squares.sum() / n / design.total_weight))


def _nonsingular_kernel(design: Design, single: bool) -> Array:
    kernel, null = design.kernel(single), centring_row(design)
    for start in range(0, len(kernel), 64):
        kernel[start : start + 64] += null[start : start + 64, None] * null
    return kernel
