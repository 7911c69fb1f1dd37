"""The function forms of the truncated SVD: `svds` and `randomized_svd`."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ..design import Design, make_design
from ..design.inputs import as_matrix, as_numbers, largest_entry
from ..design.operator import OperatorDesign
from ..design.parameters import as_count, check_option
from ..linalg import Array
from .complex import complex_triplets, real_form, split
from .deflation import SVDNoConvergence
from .dispatch import Options, decompose
from .result import Decomposition
from .signs import flipped_rows, row_signs
from .smallest import smallest_triplets

Triplets = tuple[Array, Array, Array]


class _Matrix:
    """A real or complex matrix or operator, as a real Design that is `unit` times its real form."""

    def __init__(self, A: Any, name: str) -> None:
        if not (type(A) is np.ndarray or issparse(A) or np.ma.isMaskedArray(A)):
            A = aslinearoperator(A) if hasattr(A, "matvec") else np.asarray(A)
        self.copies = 2 if np.dtype(A.dtype).kind == "c" else 1
        A = real_form(A) if self.copies == 2 else A
        if isinstance(A, LinearOperator):
            design: Design = OperatorDesign(A, name=name)
        else:
            design = make_design(as_matrix(A, name), name=name)
        self.design, self.unit = design, 1.0
        self.order = min(design.shape) // self.copies

    def triplets(self, count: int, options: Options, smallest: bool = False) -> Triplets:
        """U, s and Vᴴ, descending."""

        def job(design: Design, unit: float) -> Triplets:
            self.design, self.unit = design, unit
            return self._triplets(count, options, smallest)

        return self.design.try_in_range(job)

    def _triplets(self, count: int, options: Options, smallest: bool) -> Triplets:
        design, real_count = self.design, count * self.copies
        if smallest:
            tall = design.tall()
            left, values, right = smallest_triplets(tall, real_count, options)
            left, right = (right, left) if tall.transposed else (left, right)
        else:
            try:
                found = decompose(design, real_count, options)
            except SVDNoConvergence as stopped:
                raise self._with_triplets(stopped) from None
            left, values, right = found.left(), found.values, found.right()
        return self._publish(left, values, right, smallest)

    def _publish(
        self, left: Array, values: Array, right: Array, smallest: bool = False
    ) -> Triplets:
        real = dtype = self.design.dtype
        if self.copies == 2:
            dtype, count = np.result_type(real, np.complex64), len(values) // 2
            if count:
                left, values, right = complex_triplets(self.design, left, right, count, smallest)
            else:
                left, values, right = left[::2, :0], values[:0], right[::2, :0]
        return (
            left.astype(dtype, copy=False),
            (values / self.unit).astype(real),
            right.conj().T.astype(dtype),
        )

    def _with_triplets(self, stopped: SVDNoConvergence) -> SVDNoConvergence:
        descending = np.argsort(-stopped.eigenvalues)
        values = np.sqrt(np.maximum(stopped.eigenvalues[descending], 0))
        tall = self.design if len(stopped.eigenvectors) == self.design.shape[1] else self.design.T
        found = Decomposition(tall, values, stopped.eigenvectors[:, descending], "")
        stopped.u, stopped.s, stopped.vt = _ascending(
            *self._publish(found.left(), values, found.right())
        )
        return stopped


def _ascending(u: Array, s: Array, vt: Array) -> Triplets:
    """Reversed, with the largest entry of each right vector made positive."""
    signs = row_signs(vt)[::-1]
    return u[:, ::-1] * signs, s[::-1].copy(), vt[::-1] * signs.conj()[:, None]


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Any = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "auto",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """The `k` largest or smallest singular values, ascending, and their vectors.

    Parameters
    ----------
    A : array-like, sparse matrix or LinearOperator of shape (m, n)
        Real or complex.
    k : int, default=6
        At most ``min(m, n)``; with 'arpack', less than that.
    ncv : int, optional
        The size of ARPACK's basis.
    tol : float, default=0
        The relative accuracy that suffices for the values. Zero means 1e-8 or better.
    which : 'LM' or 'SM', default='LM'
        The largest or the smallest values. 'SM' factors A, so an operator must fit in memory
        as an array.
    v0 : array-like of shape (min(m, n),), optional
        A first vector for an iterative solver.
    maxiter : int, optional
        The limit on an iterative solver's restarts.
    return_singular_vectors : True, False, 'u' or 'vh', default=True
        With 'u' or 'vh', None takes the place of the other side.
    solver : str, default='auto'
        'auto', 'lanczos' or 'arpack'. 'propack' and 'lobpcg' mean 'auto'.
    rng, random_state : int, Generator or RandomState, optional
        Seeds the starting vectors. None is a fixed seed.
    options : dict, optional
        Has no effect.

    Returns
    -------
    u : ndarray of shape (m, k)
    s : ndarray of shape (k,)
    vh : ndarray of shape (k, n)

    Raises
    ------
    SVDNoConvergence
        If `maxiter` is reached. Its `u`, `s` and `vt` hold the triplets that did converge.

    Examples
    --------
    >>> from eigenridge import svds
    >>> svds([[3, 0, 0], [0, 1, 0], [0, 0, 2]], k=2, return_singular_vectors=False)
    array([2., 3.])
    """
    solver, which = str(solver).lower(), str(which).upper()
    check_option(solver, "solver", ("auto", "lanczos", "arpack", "propack", "lobpcg"))
    check_option(which, "which", ("LM", "SM"))
    if return_singular_vectors not in (True, False, "u", "vh"):
        raise ValueError(
            f"return_singular_vectors is {return_singular_vectors!r}; use True, False, 'u' or 'vh'."
        )
    if rng is not None and random_state is not None:
        raise TypeError("rng and random_state are two names for one argument; pass only rng.")
    matrix = _Matrix(A, "A")
    k = as_count(k, "k", 1, matrix.order - (solver == "arpack"))
    settings = Options(
        solver if solver in ("lanczos", "arpack") else "auto",
        tol,
        random_state if rng is None else rng,
        max_restarts=None if maxiter is None else as_count(maxiter, "maxiter", 1),
    )
    if ncv is not None and solver == "arpack":
        settings = replace(
            settings, basis_size=matrix.copies * as_count(ncv, "ncv", k + 1, matrix.order)
        )
    # PROPACK's starting vector is on the left, whichever side is shorter.
    if v0 is not None and not (solver == "propack" and np.shape(v0) != (matrix.order,)):
        settings = replace(settings, start=_as_start(v0, matrix))
    u, s, vt = _ascending(*matrix.triplets(k, settings, smallest=which == "SM"))
    if not return_singular_vectors:
        return s
    return (
        None if return_singular_vectors == "vh" else u,
        s,
        None if return_singular_vectors == "u" else vt,
    )


def _as_start(v0: Any, matrix: _Matrix) -> Array:
    if np.shape(v0) != (matrix.order,):
        raise ValueError(f"v0 has shape {np.shape(v0)}; it must have shape {(matrix.order,)}.")
    start = as_numbers(split(np.asarray(v0)) if matrix.copies == 2 else np.real(v0), "v0")
    if not (largest := largest_entry(start, "v0")):
        raise ValueError("v0 is all zeros; pass another vector, or None.")
    return start[:, None] / np.float64(largest)


def randomized_svd(
    M: Any,
    n_components: int,
    *,
    n_oversamples: int = 10,
    n_iter: int | str = "auto",
    power_iteration_normalizer: str = "auto",
    transpose: bool | str = "auto",
    flip_sign: bool = True,
    random_state: Any = None,
    svd_lapack_driver: str = "gesdd",
) -> Triplets:
    """An approximate truncated SVD, with the values descending.

    Parameters
    ----------
    M : array-like, sparse matrix or LinearOperator of shape (m, n)
    n_components : int
        No more than ``min(m, n)`` are returned.
    n_oversamples : int, default=10
        Vectors carried beyond those asked for, if `n_iter` is a number.
    n_iter : int or 'auto', default='auto'
        The number of power iterations. 'auto' iterates until the values are good to 1e-3.
    flip_sign : bool, default=True
        Make the largest entry of each left vector positive.
    random_state : int, Generator or RandomState, optional
        None is a fixed seed.
    power_iteration_normalizer, transpose, svd_lapack_driver
        Have no effect: the shorter side is iterated on, and always orthonormalised.

    Returns
    -------
    u : ndarray of shape (m, n_components)
    s : ndarray of shape (n_components,)
    vh : ndarray of shape (n_components, n)

    Examples
    --------
    >>> from eigenridge import randomized_svd
    >>> randomized_svd([[3, 0, 0], [0, 1, 0], [0, 0, 2]], 2)[1].round(6)
    array([3., 2.])
    """
    options = Options("randomized", 0, random_state, n_oversamples, n_iter)
    matrix = _Matrix(M, "M")
    u, s, vt = matrix.triplets(
        min(as_count(n_components, "n_components", 1), matrix.order), options
    )
    if flip_sign:
        columns, signs = flipped_rows(u.T)
        u, vt = columns.T, vt * signs[:, None]
    return u, s, vt
