"""Separating a matrix from its null space, whatever the units of its columns."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from .blas import Array, blas_for, column_norms, product, solve_upper
from .decompositions import orthonormalise, triangular_condition
from .patience import interruptibly


@dataclass(frozen=True, slots=True, eq=False)
class FullRank:
    """A matrix as Q @ upper @ basis.T up to noise, with `upper` a nonsingular triangle."""

    upper: Array
    projected: Array  # Qᵀ times the right sides
    basis: Array | None  # orthonormal columns that span the rows; None for the identity

    def expand(self, coordinates: Array) -> Array:
        return coordinates if self.basis is None else product(self.basis, coordinates)


def remove_null_space(matrix: Array, right_sides: Array, noise: Array) -> FullRank:
    """Restrict a least-squares problem to the row space of a square triangle or a wide matrix.

    What is left of a column after the others are taken out is judged against its own `noise`.
    """
    (height, p), norms = matrix.shape, column_norms(matrix)
    if height == p and norms.all() and (norms > 4 * triangular_condition(matrix) * noise).all():
        return FullRank(matrix, right_sides, None)
    # Of columns that repeat each other, prefer the largest; it saves exchanges below.
    preference = 1 + np.argsort(np.argsort(norms, kind="stable")) / p
    scale = np.divide(preference, noise, out=np.zeros(p), where=norms > noise)
    with blas_for(4 * matrix.size * height, eager=True):
        rotated, upper, order = interruptibly(
            10 * matrix.size * height,  # Pivoting runs at the speed of memory.
            lambda: linalg.qr_multiply(
                matrix * scale, right_sides.T, pivoting=True, overwrite_a=True
            ),
        )
        rank = int(np.argmin(np.append(np.abs(upper.diagonal()) > 2, False)))
        if rank == 0:
            return FullRank(np.zeros((0, 0)), right_sides[:0], np.zeros((p, 0)))
        # Column order[rank + j] is the mix recipes[:, j] of the first `rank` in that order.
        recipes = solve_upper(upper[:rank, :rank], upper[:rank, rank:])
        # An exact zero here stops noise in a column of one size leaking into one of another.
        recipes[np.abs(recipes) * column_norms(upper[:rank, :rank])[:, None] <= 2] = 0
        scale = scale[order]
        units = np.divide(1, scale, out=np.zeros(p), where=scale > 0)
        recipes *= scale[:rank, None] * units[rank:]
        kept, repeats = _exchange_for_larger(recipes)
        # Largest first, so that below each column is mixed only with smaller ones.
        by_size = np.argsort(-norms[order[kept]], kind="stable")
        kept = kept[by_size]
        span, mixing = orthonormalise(np.vstack([np.eye(rank), recipes[by_size].T]))
        basis = np.empty((p, rank))
        basis[order[np.concatenate([kept, repeats])]] = span
        core = product(upper[:rank, kept] * units[kept], mixing.T)
        rotated, upper = interruptibly(
            2 * rank**3, partial(linalg.qr_multiply, core, rotated[:, :rank])
        )
    return FullRank(upper, rotated.T, basis)


def _exchange_for_larger(recipes: Array) -> tuple[Array, Array]:
    """Swap kept columns with repeats, in place, until none is a large multiple of a kept one.

    Returns the positions of the kept columns and of the repeats. Each swap multiplies the
    volume of the kept columns by over a hundred, so there are few.
    """
    rank, extra = recipes.shape
    kept, repeats = np.arange(rank), rank + np.arange(extra)
    while extra:
        i, j = np.unravel_index(np.abs(recipes).argmax(), recipes.shape)
        pivot = recipes[i, j]
        if not abs(pivot) > 100:
            break
        row, column = recipes[i] / pivot, recipes[:, j].copy()
        recipes -= np.outer(column, row)
        recipes[i], recipes[:, j] = row, -column / pivot
        recipes[i, j] = 1 / pivot
        kept[i], repeats[j] = repeats[j], kept[i]
    return kept, repeats
