"""The normal equations, primal or dual by shape: the fast route, taken first and checked."""

import numpy as np

from .._kernels.factor import add_square
from ..design import DenseDesign, Design
from ..design.steepness import sampled_condition
from ..linalg import Array, Cholesky, column_dots, column_norms, require_memory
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


def solve_cholesky(problem: Problem, rough: bool) -> Solution | None:
    """The solution, or None if the problem is too ill-conditioned for the normal equations.

    If `rough`, float32 products are tried first.
    """
    design = problem.design
    n, p = design.shape
    require_memory(
        (2 if problem.one_alpha else 4) * min(n, p) ** 2,
        f"Solving the normal equations of a {n} x {p} matrix",
        "Use solver='sparse_cg' or 'auto'.",
    )
    for single in (True, False) if rough and not problem.formed else (False,):
        gram, cross = problem.formed or _normal_equations(problem, single)
        if cross is None:
            add_square(gram, centring_row(design))
        factor = factor_gram(gram, problem.alphas, problem.one_alpha, single)
        if (error := _trusted_error(problem, factor, single)) is None:
            continue
        if cross is None:
            return Solution(solve_dual(problem, factor, error), "cholesky")
        coef = factor.solve(cross)
        inexact = needs_refinement(problem, error) and not is_settled(problem, factor, coef)
        if inexact or intercept_cancels(problem, coef):
            return refine_primal(problem, factor, coef, error, "cholesky")
        return Solution(coef, "cholesky")
    return None


def _normal_equations(problem: Problem, single: bool) -> tuple[Array, Array | None]:
    design = problem.design
    if design.shape[0] < design.shape[1]:
        return design.kernel(single), None
    moments = design.moments(problem.targets, single)
    return moments.gram, moments.cross


def _trusted_error(problem: Problem, factor: Factor, single: bool) -> float | None:
    """What a step of refinement leaves of an error; None if the factor is not to be relied on."""
    if factor.condition <= TRUSTED_CONDITION[single]:
        return factor.condition * GRAM_NOISE[single]
    if not (single and isinstance(factor, Cholesky) and factor.condition <= 1e8):
        return None
    # That bound is far from sharp if a few directions dominate. So try a step on the weakest ones,
    # among which any that the noise has hidden stands out.
    tall, norms = problem.design.tall(), factor.norms[:, None]
    probe = factor.solve(norms * np.random.default_rng(0).standard_normal(norms.shape))
    probe = factor.solve(norms**2 * probe)
    image = tall.normal(probe) + problem.alphas[0] * probe
    if tall.transposed:
        null = centring_row(problem.design)[:, None]
        image += null * column_dots(null, probe)
    left = column_norms(norms * (probe - factor.solve(image))) / column_norms(norms * probe)
    return 3 * float(left[0]) + 1e-3 if left[0] < 0.02 else None


def uses_float32(problem: Problem) -> bool:
    """Whether what float32 saves on the Gram matrix pays for refinement."""
    design, k = problem.design, len(problem.alphas)
    if not isinstance(design, DenseDesign) or design.X.size <= 100_000:
        return False
    (n, p), order = design.shape, min(design.shape)
    most_targets = (order - 24) / 2 if max(n, p) >= 4 * order else (order - 12) / 4
    if problem.single and k <= most_targets and order + 2 * k >= 80:
        return True  # Refinement may not be needed, or is cheap.
    if problem.single and n >= 8 * p and p + 2 * k >= 24 and n * p * (p / 2 + k) >= 2e7:
        # Refinement would cost what is saved, so it must be likely that none is needed.
        return sampled_condition(design, problem.alphas.min()) < 20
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
