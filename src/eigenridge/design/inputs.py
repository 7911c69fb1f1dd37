"""Turning what users pass into what kernels can read, or into an error that says why not.

Finiteness of X is not checked here: the first pass over it notices, and calls `largest_entry`.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .. import _kernels
from ..linalg import Array

# A two-dimensional ndarray, or a SciPy CSR or CSC array.
Matrix: TypeAlias = Any

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
READ_IN_PLACE = frozenset(
    map(np.dtype, ("f8", "f4", "f2", "i8", "u8", "i4", "u4", "i2", "u2", "i1", "u1"))
)


class Weightless(ValueError):
    def __str__(self) -> str:
        return "sample_weight is zero for every row; at least one must be positive."


def result_dtype(X: Matrix) -> np.dtype[Any]:
    return FLOAT32 if X.dtype == FLOAT32 else FLOAT64


def as_numbers(values: Any, name: str) -> Array:
    """A real ndarray of a type that the kernels read, without a copy if it already is one."""
    if type(values) is np.ndarray and values.dtype in READ_IN_PLACE and values.flags.aligned:
        return values
    if sparse.issparse(values):
        raise TypeError(f"{name} is sparse, but must be dense; pass {name}.toarray().")
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill them or drop their rows.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "b":
            return array.view(np.uint8)
        if array.dtype.kind in "iufOUS":
            native = array.dtype.newbyteorder("=")
            return np.require(array, native if native in READ_IN_PLACE else FLOAT64, "A")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} cannot be read as an array of numbers ({error}); "
            "encode text and fill missing values first."
        ) from error
    cause = "Complex data not supported: " if array.dtype.kind == "c" else ""
    raise ValueError(f"{cause}{name} has dtype {array.dtype}; convert it to real numbers.")


def as_matrix(X: Any, name: str = "X", *, allow_empty: bool = False) -> Matrix:
    """A dense array, or a CSR or CSC array with sorted indices and no duplicates."""
    is_sparse = type(X) is not np.ndarray and sparse.issparse(X)
    if not is_sparse:
        X = as_numbers(X, name)
    if X.ndim != 2:
        raise ValueError(
            f"{name} must have two dimensions, but has shape {X.shape}. Reshape your data: "
            "reshape(-1, 1) makes one feature, and reshape(1, -1) one sample."
        )
    if 0 in X.shape and not allow_empty:
        raise ValueError(f"{name} has shape {X.shape}; it needs at least one row and one column.")
    if not is_sparse:
        return X
    try:
        return _as_compressed(X, name)
    except IndexError as error:
        raise ValueError(
            f"{name} is not a valid sparse matrix of shape {X.shape}: {error}. "
            "Check the code that built or edited it."
        ) from error


def as_rows(X: Matrix) -> Matrix:
    """The matrix in a form whose rows can be taken cheaply."""
    return X.tocsr() if sparse.issparse(X) else X


def column_labels(X: Any) -> list[Any]:
    columns = getattr(X, "columns", [])
    return np.asarray(columns, object).tolist() if hasattr(columns, "dtype") else list(columns)


def column_names(X: Any) -> Array | None:
    """The names of a data frame's columns, if all are strings."""
    names = column_labels(X)
    return np.array(names, object) if set(map(type, names)) == {str} else None


def compressed_rows(X: Matrix) -> "_kernels.sparse.Rows":
    """The checked rows of a CSR matrix, or the columns of a CSC one."""
    if (rows := vars(X).get("_checked_rows")) is not None:
        return rows
    major, minor = X.shape if X.format == "csr" else X.shape[::-1]
    return _kernels.sparse.Rows(X.data, X.indices, X.indptr, major, minor)


def readable(values: Array, dtype: Any) -> Array:
    values = np.ascontiguousarray(values, dtype)
    return values if values.flags.aligned else values.copy()


def _as_compressed(X: Any, name: str) -> Matrix:
    # SciPy's conversions trust the indices, so they are checked before any conversion.
    if X.format == "bsr":
        X = X.tocoo()
    if X.format == "coo":
        for positions, size in zip(X.coords, X.shape, strict=True):
            if positions.size and not 0 <= positions.min() <= positions.max() < size:
                raise IndexError("its indices are out of range")
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    values = as_numbers(X.data, name)
    narrow = X.indices.dtype == X.indptr.dtype == np.int32
    # A new object, because SciPy tidies a matrix in place and the caller's must not change.
    checked = object.__new__(sparse.csr_array if X.format == "csr" else sparse.csc_array)
    checked.__dict__.update(vars(X))  # The constructor would take longer than a small product.
    checked.data = readable(values, result_dtype(values))
    checked.indices = readable(X.indices, np.int32 if narrow else np.int64)
    checked.indptr = readable(X.indptr, checked.indices.dtype)
    checked._checked_rows = None
    checked._checked_rows = compressed_rows(checked)
    if not checked._checked_rows.canonical:
        checked = type(checked)((checked.data, checked.indices, checked.indptr), X.shape, copy=True)
        checked.sum_duplicates()
    checked.has_canonical_format = True
    return checked


def largest_entry(X: Matrix, name: str) -> float:
    """The largest absolute value in X; a ValueError if X is not finite."""
    values = X.data[: X.nnz] if sparse.issparse(X) else X
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    if largest != largest:
        raise ValueError(f"{name} contains NaN; impute the missing values or drop their rows.")
    if largest == np.inf:
        raise ValueError(f"{name} contains infinity; replace those values or drop their rows.")
    return largest


def as_targets(y: Any, n_rows: int) -> Array:
    """Targets with one or two dimensions and one row for each row of X."""
    check_present(y)
    targets = as_numbers(y, "y")
    check_target_shape(targets, n_rows)
    return targets


def check_target_shape(targets: Array, n_rows: int) -> None:
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(f"y has shape {targets.shape}; pass a vector, or a column per target.")
    check_length(targets, n_rows, "y")


def as_columns(y: Array) -> Array:
    return y[:, None] if y.ndim == 1 else y


def check_present(y: Any) -> None:
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")


def check_length(values: Array, n_rows: int, name: str) -> None:
    if len(values) != n_rows:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {n_rows} and {len(values)}. "
            "They need one row each per sample."
        )


def as_weights(sample_weight: Any, n_rows: int, allow_zero: bool = False) -> Array | None:
    """One finite, non-negative float64 weight per row; not all zero, unless that is allowed."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.broadcast_to(weights, n_rows)
    if weights.ndim != 1:
        raise ValueError(
            f"sample_weight has shape {weights.shape}; pass a scalar or one weight per row."
        )
    check_length(weights, n_rows, "sample_weight")
    if largest_entry(weights, "sample_weight") == 0 and not allow_zero:
        raise Weightless
    if weights.min() < 0:
        raise ValueError("sample_weight has negative values; weights must be zero or more.")
    return np.ascontiguousarray(weights, FLOAT64)
