"""A fixed choice among the signs that a singular vector may have."""

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import threads
from .._kernels.signs import deciding_entries
from ..linalg import Array


def row_signs(rows: Array) -> Array:
    """The sign of each row's largest entry; of entries tied in size, the first."""
    if rows.shape[1] == 0:
        return np.ones(len(rows), rows.dtype)
    readable = rows.dtype in (np.float32, np.float64) and rows.flags.aligned
    positions = deciding_entries(rows if readable else np.abs(rows).astype(np.float64))
    signs = np.sign(rows[np.arange(len(rows)), positions])
    signs[signs == 0] = 1
    return signs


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
    columns = None if u is None else np.asarray(u).T
    rows = None if v is None else np.asarray(v)
    deciding, name = (columns, "u") if u_based_decision else (rows, "v")
    if deciding is None or deciding.ndim != 2:
        raise ValueError(f"{name} decides the signs, so it must be a two-dimensional array.")
    if any(side is not None and side.shape[:-1] != deciding.shape[:1] for side in (columns, rows)):
        raise ValueError(
            f"u has shape {np.shape(u)} and v has shape {np.shape(v)}; "  # type: ignore[arg-type]
            "u needs a column for each row of v."
        )
    signs = row_signs(deciding)
    u_signs = signs.conj() if u_based_decision else signs
    return (
        None if columns is None else _scaled(columns, u_signs).T,
        None if rows is None else _scaled(rows, u_signs.conj()),
    )


def _scaled(rows: Array, signs: Array) -> Array:
    if rows.size < 1e5:
        return rows * signs[:, None]
    out = np.empty_like(rows, np.result_type(rows, signs))

    def work(columns: tuple[int, int]) -> None:
        np.multiply(rows[:, slice(*columns)], signs[:, None], out=out[:, slice(*columns)])

    threads.run(work, threads.split(rows.shape[1], 2 * rows.size, overhead=rows.size / 10))
    return out
