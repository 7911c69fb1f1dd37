"""Householder QR of a Design, a panel at a time, and what its triangle says about rank."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .._kernels import threads
from .._kernels.factor import absorb_rows
from ..linalg import EPS, Array, blas_for, column_norms, orthonormalise, product
from .base import Design


def triangle(design: Design, targets: Design | None = None) -> tuple[Array, Array]:
    """R and QᵀY from Z = QR. R is square; Q is never stored."""
    n, p = design.shape
    k = 0 if targets is None else targets.shape[1]
    design.mean, targets and targets.mean  # noqa: B018  (measured before threads share them)
    height = max(128, (1 << 14) // (p + k)) if p <= 256 else 512

    def work(rows: tuple[int, int]) -> Array:
        top = np.zeros((p, p + k), order="F")
        for part in design.panels(height * p, slice(*rows)):
            panel = np.empty((part.stop - part.start, p + k), order="F")
            design.rows(part, panel[:, :p])
            if targets is not None:
                targets.rows(part, panel[:, p:])
            absorb_rows(top, panel)
        return top

    tops: list[Array] = []

    def combine(top: Array) -> None:
        if tops:
            absorb_rows(tops[0], top, triangular=True)
        else:
            tops.append(top)

    per_row = p * (p + 2 * k) / 2 + 8 * (p + k)
    if p > 1024 or n < 4 * p:  # Merging triangles would cost more than BLAS's threads lose.
        with blas_for(4 * n * per_row):
            combine(work((0, n)))
    else:
        with threads.serial_blas():
            threads.run(work, threads.split(n, n * per_row, p * per_row / 6), combine)
    return tops[0][:, :p], tops[0][:, p:]


def with_penalty(upper: Array, projected: Array, alpha: float) -> tuple[Array, Array]:
    """The triangle and projected targets once the rows sqrt(alpha) I are appended."""
    p = len(upper)
    if alpha == 0:
        return upper, projected
    top = np.asfortranarray(np.hstack([upper, projected]))
    penalty = np.zeros_like(top)
    np.fill_diagonal(penalty, np.sqrt(alpha))
    with blas_for(p**3):
        absorb_rows(top, penalty, triangular=True)
    return top[:, :p], top[:, p:]


def column_noise(design: Design) -> Array:
    """For each feature, the norm below which what is left of it is only rounding error."""
    return design.rank_tolerance * np.sqrt(design.squares) + EPS * design.offsets()


@dataclass(frozen=True, slots=True, eq=False)
class FullRank:
    """Z = Q @ upper @ basis.T up to noise, with `upper` a nonsingular triangle."""

    upper: Array
    projected: Array  # QᵀY
    basis: Array | None  # orthonormal columns that span the rows of Z; None for the identity


def remove_null_space(matrix: Array, projected: Array, noise: Array) -> FullRank:
    """Restrict the least-squares problem to the row space of `matrix`.

    Each column is judged against its own `noise`, so the rank does not depend on units.
    """
    p = matrix.shape[1]
    norms = column_norms(matrix)
    # Of columns that repeat each other, keep the largest: the rest are then small multiples of it.
    preference = 1 + np.argsort(np.argsort(norms, kind="stable")) / p
    scale = np.divide(preference, noise, out=np.zeros(p), where=norms > noise)
    with blas_for(4 * matrix.size * min(matrix.shape)):
        rotated, upper, order = linalg.qr_multiply(
            matrix * scale, projected.T, pivoting=True, overwrite_a=True
        )
        rank = int(np.argmin(np.append(np.abs(upper.diagonal()) > 2, False)))
        if rank == 0:
            return FullRank(np.zeros((0, 0)), projected[:0], np.zeros((p, 0)))
        kept, repeats = order[:rank], order[rank:]
        head = upper[:rank, :rank]
        recipes = linalg.solve_triangular(head, upper[:rank, rank:], check_finite=False)
        # An exact zero here stops noise in a column of one size leaking into one of another.
        recipes[np.abs(recipes) * column_norms(head)[:, None] <= 2] = 0
        units = np.divide(1, scale, out=np.zeros(p), where=scale > 0)
        by_size = np.argsort(-norms[kept], kind="stable")
        recipes = (recipes * scale[kept, None] * units[repeats])[by_size]
        span, mixing = orthonormalise(np.vstack([np.eye(rank), recipes.T]))
        basis = np.empty((p, rank))
        basis[np.concatenate([kept[by_size], repeats])] = span
        core = product((head * units[kept])[:, by_size], mixing.T)
        rotated, upper = linalg.qr_multiply(core, rotated[:, :rank])
    return FullRank(upper, rotated.T, basis)
