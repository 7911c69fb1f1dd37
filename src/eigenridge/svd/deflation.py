"""Rerunning a Krylov eigensolver on what it has not found, until nothing is missing.

One run misses two things: copies of a value repeated more often than its block is wide, and
values so small that rounding errors from the large ones swamp them.
"""

from typing import Any, Protocol

import numpy as np
from numpy.linalg import LinAlgError
from scipy.sparse.linalg import ArpackNoConvergence

from ..design.passes import project_out
from ..linalg import (
    EPS,
    Apply,
    Array,
    column_norms,
    complete_basis,
    largest_eigenpairs,
    orthonormalise,
    product,
)
from .lanczos import Eigenpairs


class Eigensolver(Protocol):
    @property
    def tol(self) -> float: ...

    def copies_seen(self, order: int, count: int) -> int:
        """How many copies of one value a run is sure to find."""

    def __call__(self, apply: Apply, order: int, count: int, noise: float) -> Eigenpairs:
        """The largest pairs; a residual below `noise` counts as converged."""


class SVDNoConvergence(ArpackNoConvergence, LinAlgError):
    """The iteration limit was reached. Handlers of either of SciPy's errors catch it.

    Attributes
    ----------
    u, s, vt : ndarray
        From `svds`, the singular triplets that did converge, ascending.
    eigenvalues, eigenvectors : ndarray
        The same as eigenpairs of the smaller Gram matrix, as in SciPy.
    """

    u: Array | None = None
    s: Array | None = None
    vt: Array | None = None

    def __init__(self, message: str, eigenvalues: Array, eigenvectors: Array) -> None:
        RuntimeError.__init__(self, message)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.eigenvalues, self.eigenvectors), self.__dict__


def leading_eigenpairs(
    first: Eigensolver,
    again: Eigensolver,
    apply: Apply,
    order: int,
    count: int,
    lost: float,
    finest: float = np.inf,
) -> tuple[Array, Array]:
    """The `count` largest eigenvalues and their vectors; `again` does every run but the first.

    Values below `lost` times the largest of a run are left to the next run, which is right only
    if `apply` multiplies by Z and Zᵀ in turn. For an explicit matrix, pass zero. `finest` is the
    smallest squared norm of a column of Z: values far below the largest may then still be real.
    """
    values, vectors = np.empty(0), np.empty((order, 0))

    def deflated(block: Array) -> Array:
        block = np.array(block, order="C")
        project_out(vectors, block)
        image = np.ascontiguousarray(apply(block))
        for _ in range(2):
            project_out(vectors, image)
        return image

    solver, wanted, complete, runs = first, count, True, 0
    floor = (64 * EPS) ** 2 if lost else 64 * EPS
    while wanted := min(wanted, order - len(values)):
        if len(values):
            probe = np.cos(np.arange(order) ** 2.0)[:, None]
            rest, zero = column_norms(deflated(probe))[0], floor * values[0]
            noise = 64 * EPS * (np.sqrt(values[0] * rest) if lost else values[0])
            if 1e16 * finest < values[0]:  # Rounding goes by columns, so measure it instead.
                noise = 16 * column_norms(deflated(probe * 0.7) / 0.7 - deflated(probe))[0]
                zero = max(floor * 1e16 * finest, noise)
            if rest <= zero:
                break
            found = solver(deflated, order, wanted, noise)
        else:
            found = solver(apply, order, wanted, 0)
            zero = floor * found.values.max(initial=0)
        if found.exhausted or (len(found.values) == 0 and wanted == 1):
            values = np.append(values, found.values)
            raise SVDNoConvergence(
                f"Only {min(len(values), count)} of {count} singular values converged, or could "
                "be shown to be the ones wanted, within the iteration limit; raise maxiter or tol.",
                values,
                np.hstack([vectors, found.vectors]),
            )
        complete &= len(found.values) == wanted
        if len(found.values) == 0:
            solver, wanted = again, wanted // 2
            continue
        keep = found.values > max(lost * found.values[0], zero)
        if len(values) >= count:
            keep &= found.values > values[count - 1] * (1 + max(solver.tol, 1e-10))
        if not keep.any():
            break
        fresh = np.ascontiguousarray(found.vectors[:, : np.count_nonzero(keep)])
        if len(values) + fresh.shape[1] < count:
            # One more product clears these of the small directions that the next run is after.
            image = deflated(fresh) if len(values) else apply(fresh)
            fresh = np.ascontiguousarray(image / found.values[keep])
        if len(values):
            project_out(vectors, fresh)
        values, runs = np.append(values, found.values[keep]), runs + 1
        fresh = orthonormalise(fresh)[0]
        descending = np.argsort(-values, kind="stable")
        vectors = np.hstack([vectors, fresh])[:, descending] if runs > 1 else fresh
        values = values[descending]

        seen = solver.copies_seen(order, wanted)
        if len(values) < count:
            wanted = count - len(values)
        elif not complete:
            wanted, complete = 1, True
        elif _may_hide_copies(found.values[keep], values[count - 1], seen, solver.tol):
            wanted = seen if solver is first else min(2 * wanted, count)
        else:
            break
        solver = again
    if runs > 1 and first.tol > 1e-7 and values[-1] > 1e-6 * values[0]:
        # Rough vectors of different runs are orthogonal, but their images are not yet.
        values, rotation = largest_eigenpairs(product(vectors.T, apply(vectors)), len(values))
        vectors = product(vectors, rotation)
    values = np.concatenate([values, np.zeros(count)])[:count]
    return values, complete_basis(vectors[:, :count], count)


def _may_hide_copies(values: Array, cutoff: float, seen: int, tol: float) -> bool:
    """Whether `seen` of the values are tied with each other, above the last one wanted."""
    above = values[values > cutoff * (1 + max(tol, 1e-10))]
    if len(above) < seen:
        return False
    firsts, lasts = above[: len(above) - seen + 1], above[seen - 1 :]
    return bool((lasts >= firsts * (1 - np.clip(1000 * tol, 1e-8, 1e-2))).any())
