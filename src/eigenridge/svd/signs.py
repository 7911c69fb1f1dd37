"""A fixed choice among the signs that a singular vector may have."""

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import threads
from .._kernels.signs import deciding_entries
from ..design.inputs import FLOAT32, FLOAT64
from ..linalg import Array


def row_signs(rows: Array) -> Array:
    """The sign of each row's largest entry; of entries tied in size, the first."""
    if rows.shape[1] == 0:
        return np.ones(len(rows), rows.dtype)
    if _is_readable(rows):
        return deciding_entries(rows, None, (1, 1))[1]
    sizes = np.abs(rows).astype(np.float64)
    entries = rows[np.arange(len(rows)), deciding_entries(sizes, None, (1, 1))[0]]
    return np.sign(entries + (entries == 0))


def flipped_rows(rows: Array) -> tuple[Array, Array]:
    """A copy of the rows times their signs, and those signs."""
    if not (rows.size and _is_readable(rows) and rows.strides[1] == rows.itemsize):
        signs = row_signs(rows)
        return rows * signs.conj()[:, None], signs
    out = np.empty(rows.shape, rows.dtype)
    return out, deciding_entries(rows, out, threads.team(rows.nbytes / 3))[1]


def _is_readable(rows: Array) -> bool:
    return (rows.dtype == FLOAT64 or rows.dtype == FLOAT32) and rows.flags.aligned


def svd_flip(
    u: ArrayLike | None, v: ArrayLike | None, u_based_decision: bool = True
) -> tuple[Array | None, Array | None]:
    """Flip singular vectors so that the largest entry of each is positive.

    Entries within a millionth of the largest count as tied, and the first of them decides, so
    rounding errors do not. New arrays are returned.

    Parameters
    ----------
    u : ndarray of shape (m, k), or None if `v` decides
    v : ndarray of shape (k, n), or None if `u` decides
    u_based_decision : bool, default=True
        Whether the columns of `u` decide, or the rows of `v`.

    Examples
    --------
    >>> from eigenridge import svd_flip
    >>> svd_flip([[0.6], [-0.8]], [[1.0, 2.0]])[1]
    array([[-1., -2.]])
    """
    columns = None if u is None else _signed(u).T
    rows = None if v is None else _signed(v)
    deciding, name = (columns, "u") if u_based_decision else (rows, "v")
    if deciding is None or deciding.ndim != 2:
        raise ValueError(f"{name} decides the signs, so it must be a two-dimensional array.")
    if any(side is not None and side.shape[:-1] != deciding.shape[:1] for side in (columns, rows)):
        raise ValueError(
            f"u has shape {np.shape(u)} and v has shape {np.shape(v)}; "  # type: ignore[arg-type]
            "u needs a column for each row of v."
        )
    decided, signs = flipped_rows(deciding)
    other = rows if u_based_decision else columns
    other = None if other is None else other * signs[:, None]
    columns, rows = (decided, other) if u_based_decision else (other, decided)
    return None if columns is None else columns.T, rows


def _signed(vectors: ArrayLike) -> Array:
    """Booleans have no signs, and the least integer of a type has no negative."""
    array = np.asarray(vectors)
    return array.astype(np.float64) if array.dtype.kind in "biu" else array
