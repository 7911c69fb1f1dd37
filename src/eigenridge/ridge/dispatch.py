"""Choosing and running a ridge solver."""

from dataclasses import dataclass, field, replace
from functools import partial
from math import log, sqrt
from typing import Any

from ..design import DenseDesign
from ..design.chunks import is_chunked
from ..design.parameters import as_count, as_generator, check_flag, check_number, check_option
from ..design.steepness import is_steep
from ..iterative.monitor import Monitor
from ..linalg import Array, column_norms, fits_in_memory
from .bounds import is_unpenalised
from .cg import ITERATION, solve_cg
from .cholesky import solve_cholesky, uses_float32
from .lsqr import solve_lsqr
from .orthogonal import solve_orthogonal
from .penalty import Penalty
from .positive import solve_positive
from .problem import Problem, Solution
from .sag import solve_sag
from .unpenalised import solve_with_free_columns

SOLVERS = ("auto", "cholesky", "qr", "svd", "sparse_cg", "lsqr", "sag", "saga", "lbfgs")


@dataclass(frozen=True, slots=True)
class Options:
    """The user's choices, checked."""

    solver: str = "auto"
    positive: bool = False
    tol: float = 1e-4
    max_iter: int | None = None
    random_state: Any = None
    verbose: int = 0
    penalty: Penalty = field(default_factory=Penalty)

    def __post_init__(self) -> None:
        check_option(self.solver, "solver", SOLVERS)
        check_flag(self.positive, "positive")
        check_number(self.tol, "tol")
        if self.max_iter is not None:
            as_count(self.max_iter, "max_iter", 1)
        if self.solver == "lbfgs" and not self.positive:
            raise ValueError("solver is 'lbfgs', which needs positive=True; otherwise use 'auto'.")


def direct_cycles(order: int, gram_cycles: float, n_targets: int, one_alpha: bool) -> float:
    """Roughly what the normal equations of this order cost."""
    return gram_cycles + order**3 / (40 if one_alpha else 1.5) + order**2 * (20 + n_targets / 2)


def easy_passes(shape: tuple[int, int], damping: float, tol: float) -> float:
    """What conjugate gradients take on data without structure (Marchenko and Pastur, 1967).

    `damping` is alpha over the mean eigenvalue. The smaller it is, the looser the error's bound.
    """
    root, damping = sqrt(min(shape) / max(shape)), min(max(damping, 1e-12), 1e12)
    spread = sqrt(((1 + root) ** 2 + damping) / ((1 - root) ** 2 + damping))
    return 3 + log((1 + 1 / damping) / max(tol, 1e-14)) / log(1 + 2 / (spread - 1 + 1e-9))


def first_choice(direct: float, one_pass: float, easy: float) -> str:
    """The solver that `auto` starts with, from the cost of a direct solve and of a CG pass.

    Conjugate gradients get a try if the direct solve costs more than their `easy` passes.
    """
    return "sparse_cg" if direct > easy * (one_pass + ITERATION) else "cholesky"


def solve(problem: Problem, options: Options, start: Array | None = None) -> Solution:
    """Solve with the solver that was named; an iterative one begins at `start`."""
    solver = options.solver
    start = None if start is None else _helpful_start(problem, start)
    if options.positive:
        # The sets of free coefficients are told apart only by accurate solutions.
        solver = "auto" if solver == "lbfgs" else solver
        inner = replace(options, positive=False, solver=solver, tol=min(options.tol, 1e-9))
        return solve_positive(problem, partial(solve, options=inner))
    if problem.free is not None:
        inner = replace(options, tol=options.tol / 100)  # The solutions are then subtracted.
        return solve_with_free_columns(problem, partial(solve, options=inner))
    if solver == "auto":
        return _solve_cheapest(problem, options, start)
    if solver == "cholesky":
        return _solve_directly(problem, uses_float32(problem))
    if solver in ("qr", "svd"):
        return solve_orthogonal(problem, solver)
    return _iterate(problem, options, start)


def _helpful_start(problem: Problem, start: Array) -> Array | None:
    """`start` for the targets that it fits better than zeros do; a far one would cost digits."""
    if is_unpenalised(problem):  # Nothing would remove its part in the null space.
        return None
    misfit = column_norms(problem.design.matmat(start) - problem.y) ** 2
    return start * (misfit + problem.alphas * column_norms(start) ** 2 < problem.targets.squares)


def _solve_directly(problem: Problem, rough: bool) -> Solution:
    return solve_cholesky(problem, rough) or solve_orthogonal(problem, "qr", try_dual=False)


def _monitor(problem: Problem, options: Options) -> Monitor:
    limit = 1000 if options.solver in ("sag", "saga") else max(1000, 10 * min(problem.design.shape))
    tol = max(options.tol, 1e-14)
    return Monitor(
        options.solver, len(problem.alphas), tol, options.max_iter or limit, options.verbose
    )


def _iterate(problem: Problem, options: Options, start: Array | None) -> Solution:
    solver = options.solver
    problem.design.measure()
    with _monitor(problem, options) as monitor:
        if solver == "sparse_cg":
            coef = solve_cg(problem, monitor, start)
        elif solver == "lsqr":
            coef = solve_lsqr(problem, monitor, start)
        else:
            rng = as_generator(options.random_state)
            coef = solve_sag(problem, monitor, start, solver == "saga", rng)
    monitor.warn_unless_converged("Raise max_iter or alpha, or use solver='auto'.")
    return Solution(coef, solver, n_iter=monitor.n_iter)


def _solve_cheapest(problem: Problem, options: Options, start: Array | None) -> Solution:
    design, k = problem.design, len(problem.alphas)
    order = min(design.shape)
    if is_chunked(design.X):
        return _iterate(problem, replace(options, solver="sparse_cg"), start)
    rough = uses_float32(problem)
    if order <= 256:
        return _solve_directly(problem, rough)
    tall = design.tall()
    direct = direct_cycles(order, tall.gram_cost(rough), k, problem.one_alpha)
    options = replace(options, solver="sparse_cg")
    if not fits_in_memory((2 if problem.one_alpha else 4) * order**2):
        return _iterate(problem, options, start)
    dense = isinstance(design, DenseDesign)
    if exact := dense or order <= 750:  # Only large sparse data gets `tol`.
        options = replace(options, tol=min(options.tol, 1e-6 if problem.single else 1e-13))
    if dense:  # It may not have been measured yet.
        easy = 25.0 if problem.single else 60.0
    else:
        damping = float(problem.alphas.min()) * order / float(design.squares.sum() or 1)
        easy = min(1.15 * easy_passes(design.shape, damping, options.tol), 60 if exact else 40)
    if first_choice(direct, tall.pass_cost(k), easy) == "cholesky":
        return _solve_directly(problem, rough)
    if exact and is_unpenalised(problem):  # An iteration would not see the weakest directions.
        return _solve_directly(problem, rough)
    if direct < 100 * tall.pass_cost(k) and is_steep(tall, 8, equal_columns=tall is design):
        return _solve_directly(problem, rough)
    with _monitor(problem, options) as monitor:
        coef = solve_cg(problem, monitor, start, budget=direct)
    if monitor.converged:
        return Solution(coef, "sparse_cg", n_iter=monitor.n_iter)
    try:
        return _solve_directly(problem, rough)
    except MemoryError:  # Only an ill-conditioned problem needs more than was checked.
        return _iterate(problem, options, coef)
