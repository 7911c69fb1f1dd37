"""The triangular factor of a Design, by Householder QR a panel at a time or by Cholesky."""

from collections.abc import Callable

import numpy as np

from .. import progress
from .._kernels import threads
from .._kernels.blas_threads import serial_blas
from .._kernels.factor import absorb_rows
from ..linalg import Array, blas_for, cholesky, solve_upper
from .base import Design
from .moments import Moments


def triangle(design: Design, targets: Design | None = None) -> tuple[Array, Array]:
    """R and QᵀY from Z = QR. R is square; Q is never stored."""
    n, p = design.shape
    k = 0 if targets is None else targets.shape[1]
    design.measure()  # before threads share them
    if targets is not None:
        targets.measure()
    height = max(128, (1 << 14) // (p + k)) if p <= 256 else 512

    def work(rows: tuple[int, int], step: Callable[[], object] = lambda: None) -> Array:
        top = np.zeros((p, p + k), order="F")
        for part in design.panels(height * p, slice(*rows)):
            panel = np.empty((part.stop - part.start, p + k), order="F")
            design.rows(part, panel[:, :p])
            if targets is not None:
                targets.rows(part, panel[:, p:])
            absorb_rows(top, panel)
            step()
        return top

    tops: list[Array] = []

    def combine(top: Array) -> None:
        if tops:
            absorb_rows(tops[0], top, triangular=True)
        else:
            tops.append(top)

    per_row = p * (p + 2 * k) / 2 + 8 * (p + k)
    if p > 1024 or n < 4 * p:  # Merging triangles would cost more than BLAS's threads lose.
        with blas_for(4 * n * per_row), progress.bar(-(-n // height)) as step:
            combine(work((0, n), step))
    else:
        with serial_blas():
            threads.run(work, threads.split(n, n * per_row, p * per_row / 6), combine)
    return tops[0][:, :p], tops[0][:, p:]


def triangle_from_gram(moments: Moments) -> tuple[Array, Array, float]:
    """The same from the Gram matrix, and the condition number by which that is less exact."""
    lower, norms, condition = cholesky(moments.gram, 0)
    projected = solve_upper(lower.T, moments.cross / norms[:, None], transposed=True)
    return lower.T * moments.norms, projected, condition


def quick_triangle(
    design: Design, targets: Design | None, most_condition: float
) -> tuple[Array, Array]:
    """From the Gram matrix, which costs a quarter as much, unless that is too ill-conditioned."""
    upper, projected, condition = triangle_from_gram(design.moments(targets))
    return (upper, projected) if condition <= most_condition else triangle(design, targets)


def with_penalty(upper: Array, projected: Array, alpha: float) -> tuple[Array, Array]:
    """The triangle and projected targets once the rows sqrt(alpha) I are appended."""
    p = len(upper)
    if alpha == 0:
        return upper, projected
    top = np.asfortranarray(np.hstack([upper, projected]))
    bottom = np.zeros_like(top)
    np.fill_diagonal(bottom, np.sqrt(alpha))
    # Small rows keep their digits only below large ones.
    if alpha > np.abs(upper.diagonal()).max() ** 2:
        top, bottom = bottom, top
    with blas_for(p**3):
        absorb_rows(top, bottom, triangular=True)
    return top[:, :p], top[:, p:]
