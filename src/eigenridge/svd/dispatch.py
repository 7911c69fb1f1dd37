"""Choosing and running an SVD solver."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._kernels import threads
from ..design import DenseDesign, Design, SparseDesign
from ..design.parameters import as_count, as_generator, check_number
from ..design.steepness import is_steep
from ..linalg import EPS, Array, fits_in_memory, require_memory
from .arpack import Arpack
from .deflation import Eigensolver, SVDNoConvergence
from .full import decompose_fully
from .gram import decompose_by_gram, eigen_cost, gram_route_cost
from .krylov import decompose_by_krylov
from .lanczos import Lanczos, block_width, budget_for, lanczos_cycles
from .randomized import decompose_by_power
from .result import Decomposition, precision_for

SOLVERS = ("auto", "full", "covariance_eigh", "lanczos", "arpack", "randomized")
RANDOMIZED_ACCURACY = 3e-4  # an estimate, so with a margin below the 1e-3 that is promised


@dataclass(frozen=True, eq=False)
class Options:
    solver: str
    tol: float
    random_state: Any
    n_oversamples: int = 10
    n_iter: int | str = "auto"
    max_restarts: int | None = None
    basis_size: int | None = None
    start: Array | None = None

    def __post_init__(self) -> None:
        check_number(self.tol, "tol")
        if self.solver == "randomized":
            as_count(self.n_oversamples, "n_oversamples", 0)
            if self.n_iter != "auto":
                as_count(self.n_iter, "The number of power iterations", 0)

    @cached_property
    def rng(self) -> np.random.Generator:
        return as_generator(self.random_state)

    def eigensolvers(
        self, tall: Design, count: int, cycles: float | None = None, budget: float = np.inf
    ) -> tuple[Eigensolver, Eigensolver]:
        """The solver for a first run, and for later ones. `cycles` is the cost of a product."""
        tol = self.tol**2  # as in SciPy
        if self.solver == "arpack":
            arpack = Arpack(tol, self.rng, self.max_restarts)
            return replace(arpack, basis_size=self.basis_size, start=self.start), arpack
        width, tol = block_width(count), max(tol, precision_for(tall).residual, 1e-8)
        settled = 0.0
        if self.solver == "randomized":  # Block Krylov from a random start, stopped early.
            tol = settled = RANDOMIZED_ACCURACY
            # Rough values look tied, and a block full of ties calls for another run.
            width = 8 if isinstance(tall, DenseDesign) else max(width, 4)
        start = self.start
        if start is not None:  # It may lie in an invariant subspace that lacks the largest value.
            noise = self.rng.standard_normal(start.shape)
            width, start = max(width, 4), start + noise * (0.3 * np.sqrt(np.mean(start**2)))
        lanczos = Lanczos(width, cycles or tall.pass_cost(width), tol, self.rng, settled=settled)
        restarts = self.max_restarts or lanczos.max_restarts
        lanczos = replace(lanczos, max_restarts=restarts, budget=budget)
        return replace(lanczos, start=start), lanczos


def _lanczos_budget(tall: Design, count: int) -> float:
    """The cycles that `auto` gives Lanczos before it turns to the Gram matrix.

    The full SVD is never the cheapest, but the Gram route hands over to it when the values asked
    for are lost in the squaring.
    """
    order = tall.shape[1]
    if order <= 200 or 3 * count > order:
        return 0
    # The Gram matrix of sparse data must not dwarf the data.
    allowed = (
        4 * tall.X.nnz + 20 * sum(tall.shape) * count if isinstance(tall, SparseDesign) else np.inf
    )
    if order**2 > max(allowed, 1e6) or not fits_in_memory(2 * order**2):
        return np.inf
    by_gram, one_pass = gram_route_cost(tall, count), tall.pass_cost(block_width(count))
    looks_steep = partial(is_steep, tall, count) if isinstance(tall, DenseDesign) else None
    return budget_for(order, count, one_pass, by_gram, looks_steep)


def _is_quicker_exactly(tall: Design, count: int) -> bool:
    """Whether the Gram route costs less than even the shortest iteration."""
    return (order := tall.shape[1]) <= 500 and gram_route_cost(tall, count) < lanczos_cycles(
        order, count, tall.pass_cost(block_width(count)), steep=True
    )


def _has_giant_column(design: Design) -> bool:
    squares = design.squares
    visible = np.count_nonzero(squares > 1e-14 * squares.max(initial=0))
    return bool(2 * visible < np.count_nonzero(squares > 0))


@threads.fixed()
def decompose(design: Design, count: int, options: Options) -> Decomposition:
    """The leading `count` singular triplets."""
    tall = design.tall()
    solver, budget = options.solver, np.inf
    if solver == "auto":
        budget = _lanczos_budget(tall, count)
        solver = "lanczos" if budget else "covariance_eigh"
    if tall.transposed and options.start is None and _has_giant_column(design):
        # ZZᵀ would round the other columns away beside it; ZᵀZ keeps each in its own units.
        solver, budget = "lanczos" if options.solver == "auto" else solver, np.inf
        tall = tall if solver in ("covariance_eigh", "full") else design
    if solver == "covariance_eigh":
        return decompose_by_gram(tall, count)
    if solver == "full":
        return decompose_fully(tall).leading(count)
    require_memory(
        (6 * tall.shape[1] + tall.shape[0] * tall.transposed) * count,
        f"Finding {count} components of a {design.shape[0]} x {design.shape[1]} matrix",
        "Ask for fewer.",
    )
    if solver == "randomized":
        extra, n_iter = int(options.n_oversamples), options.n_iter
        if n_iter != "auto":
            return decompose_by_power(tall, count, extra, int(n_iter), options.rng)
        if count + extra >= tall.shape[1] or _is_quicker_exactly(tall, count):
            return replace(decompose_by_gram(tall, count), solver=solver)
    try:
        solvers = options.eigensolvers(tall, count, budget=budget)
        return decompose_by_krylov(tall, count, *solvers, solver)
    except SVDNoConvergence:
        if budget == np.inf:
            raise
    return decompose_by_gram(tall, count)


def decompose_fraction(design: Design, fraction: float, options: Options) -> Decomposition:
    """The fewest leading triplets whose squares sum to more than this fraction of all."""

    def needed(squares: Array) -> int:
        goal = fraction * design.squares.sum() * (1 + 8 * EPS)  # A tie does not exceed.
        enough = int(np.searchsorted(np.cumsum(squares), goal, side="right")) + 1
        return min(enough, max(1, int(np.count_nonzero(squares > 0))))

    most = min(design.shape)
    # With the count unknown, `auto` takes every eigenvalue unless that costs many passes.
    cheap = options.solver == "auto" and (
        most <= 1000 or eigen_cost(most, most) < 200 * design.pass_cost(8)
    )
    if cheap or options.solver == "covariance_eigh":
        return decompose_by_gram(design.tall(), most, needed)
    most -= options.solver == "arpack"
    count = most if options.solver == "full" else min(most, 16)
    while True:
        found = decompose(design, count, options)
        squares = found.values**2
        missing = fraction * design.squares.sum() - squares.sum()
        if missing < 0 or count == most or squares[-1] == 0:
            return found.leading(needed(squares))
        # No later value is larger than the last, which bounds the count from below.
        count = int(min(most, max(2 * count, count + 1.5 * missing / squares[-1])))
