"""Singular values from the eigenvalues of the Gram matrix: the fast route, taken and checked."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg.blas import dgemm

from ..design import DenseDesign, Design, passes
from ..design.affine import centred_product
from ..design.inputs import FLOAT32
from ..linalg import (
    EPS,
    Array,
    blas_for,
    cholesky,
    column_norms,
    eigen_cycles,
    graded_svd,
    largest_eigenpairs,
    product,
    require_memory,
)
from .deflation import SVDNoConvergence, leading_eigenpairs
from .full import decompose_fully
from .lanczos import Lanczos, block_width, budget_for, lanczos_cycles, step_cycles
from .result import Decomposition, precision_for

NAME = "covariance_eigh"


def eigen_cost(order: int, count: int) -> float:
    """Roughly the processor cycles that the leading eigenpairs of a Gram matrix take."""
    return min(_eigen_costs(order, count))


def _eigen_costs(order: int, count: int, steps: float = 0) -> tuple[float, float]:
    """Directly, and by Lanczos: in these `steps`, if it starts from nearly right vectors."""
    if steps:
        step = passes.pass_cycles(order**2, count) + step_cycles(order, 3 * count, count)
        return eigen_cycles(order, count), 1e6 + steps * step
    one_pass = passes.pass_cycles(order**2, block_width(count))
    return eigen_cycles(order, count), lanczos_cycles(order, count, one_pass)


def top_of_matrix(
    gram: Array, count: int, tol: float, start: Array | None = None, gap: float = 1
) -> tuple[Array, Array]:
    """The leading eigenpairs.

    `start` holds vectors that are nearly those, and a few more, whose last value is this relative
    `gap` below the last one wanted.
    """
    if (order := len(gram)) <= 100:  # Comparing the costs would add to them.
        return largest_eigenpairs(gram, count)
    width = block_width(count)
    directly, by_lanczos = _eigen_costs(order, count)
    one_pass = passes.pass_cycles(order**2, width)
    if start is not None:
        from_start = _eigen_costs(order, start.shape[1], max(5, 2.5 / (gap**0.5 + 1e-3)))[1]
        start = start if from_start < min(directly, by_lanczos) else None
    # The estimates guess at the spectrum, so even a run that should win has a limit.
    budget = np.inf if start is not None else budget_for(order, count, one_pass, directly)
    budget = min(budget, 1.5 * directly)
    if budget:
        first = again = Lanczos(width, one_pass, tol, np.random.default_rng(0), budget=budget)
        if start is not None:
            wide_pass = passes.pass_cycles(order**2, start.shape[1])
            first = replace(again, width=start.shape[1], pass_cycles=wide_pass, start=start)
        with suppress(SVDNoConvergence):
            apply = partial(centred_product, gram)
            return leading_eigenpairs(first, again, apply, order, count, lost=0)
    return largest_eigenpairs(gram, count)


def gram_route_cost(tall: Design, count: int) -> float:
    """Roughly the processor cycles that `decompose_by_gram` takes."""
    return min(tall.gram_cost(), _float32_cost(tall, count)) + eigen_cost(tall.shape[1], count)


def decompose_by_gram(
    tall: Design, count: int, choose: Callable[[Array], int] | None = None
) -> Decomposition:
    """The leading `count` triplets, or as many of them as `choose` picks from their squares."""
    (n, order), precision = tall.shape, precision_for(tall)
    require_memory(
        (2 if count < order // 8 else 4) * order**2,
        f"The covariance of a {n} x {order} matrix",
        "Ask for fewer components, with svd_solver='auto'.",
    )
    rough = choose is None and _float32_cost(tall, count) < tall.gram_cost()
    if rough and (found := _from_float32(tall, count)):
        return found
    gram = tall.gram()
    squares, vectors = top_of_matrix(gram, count, precision.residual)
    if choose is not None:
        count = choose(squares)
        squares, vectors = squares[:count], vectors[:, :count]
    sound = int(np.count_nonzero(squares > precision.lost * squares[0]))
    if sound == count or is_null(
        tall.matmat, gram.diagonal(), tall.rank_tolerance, squares, vectors, sound
    ):
        values = np.zeros(count)
        values[:sound] = np.sqrt(squares[:sound])
        rest = float(gram.trace() - squares.sum())
        known = rest > precision.lost / 10 * squares[0]
        return Decomposition(tall, values, vectors, NAME, rest if known else None)
    return (_from_cholesky(tall, gram) or decompose_fully(tall)).leading(count)


def is_null(
    images: Callable[[Array], Array],
    diagonal: Array,
    tolerance: float,
    squares: Array,
    vectors: Array,
    sound: int,
) -> bool:
    """Whether the directions after the first `sound` hold nothing, as their `images` tell."""
    if sound == 0:
        return True
    if squares[sound] > 1e-13 * squares[0] or diagonal[diagonal > 0].min() < 1e-14 * squares[0]:
        return False
    noise = tolerance * np.sqrt(squares[0]) + 8 * EPS * squares[0] / np.sqrt(squares[sound - 1])
    suspects, found = vectors[:, sound:], 0.0
    for first in range(0, suspects.shape[1], step := max(1, len(squares) // 16)):
        found = max(found, column_norms(images(suspects[:, first : first + step])).max())
    return bool(found <= noise)


def _from_cholesky(tall: Design, gram: Array) -> Decomposition | None:
    """All the triplets, if the small values are small only because of their columns' units."""
    lower, _, condition = cholesky(gram, 0)
    if condition * precision_for(tall).lost > 1:
        return None
    _, values, vectors = graded_svd(lower.T * np.sqrt(gram.diagonal()))
    return Decomposition(tall, values, vectors, NAME)


def _guarded(count: int) -> int:
    """A few more vectors than are wanted, so that a near tie at the cut does no harm."""
    return (count + 5) // 4 * 4


def _float32_cost(tall: Design, count: int) -> float:
    """Of the Gram matrix in float32 and its repair, which float32 data seldom needs."""
    order, width = tall.shape[1], _guarded(count)
    if not isinstance(tall, DenseDesign) or 4 * width > order or tall.X.size < 20_000:
        return np.inf
    repair = tall.pass_cost(width) + min(_eigen_costs(order, width, steps=5))
    return tall.gram_cost(single=True) + repair * (0.3 if tall.dtype == FLOAT32 else 1.4)


def _from_float32(tall: Design, count: int) -> Decomposition | None:
    """The triplets from a Gram matrix multiplied in float32; None if that is too coarse.

    One float64 pass makes the matrix exact on its own leading subspace. What remains of its
    error then reaches the eigenvectors only through their small distance from that subspace.
    """
    tol = precision_for(tall).residual
    gram = tall.gram(single=True)
    if not gram.diagonal().any():
        return None
    squares, vectors = top_of_matrix(gram, _guarded(count), 1e-6)
    if tall.dtype == FLOAT32 and squares[count - 1] > squares[0] / 250:
        return Decomposition(tall, np.sqrt(squares[:count]), vectors[:, :count], NAME)
    gap = 1 - squares[-1] / (squares[count - 1] or 1)
    for _ in range(2 if squares[count - 1] > 1e-5 * squares[0] else 0):
        rough = vectors
        error = tall.normal(rough) - centred_product(gram, rough)
        half = error - product(rough, product(rough.T, error)) / 2
        left, right = np.hstack([half, rough]), np.hstack([rough, half])
        with blas_for(2 * gram.size * left.shape[1]):
            gram = dgemm(1, left, right, beta=1, c=gram.T, trans_b=1, overwrite_c=1).T
        squares, vectors = top_of_matrix(gram, count, tol, rough, gap)
        outside = column_norms(vectors - product(rough, product(rough.T, vectors)))
        noise = max(column_norms(error).max(), 1e-8 * squares[0])
        if (3 * noise * outside <= tol * squares).all():
            return Decomposition(tall, np.sqrt(squares), vectors, NAME)
    return None
