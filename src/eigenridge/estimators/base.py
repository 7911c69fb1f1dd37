"""What all the estimators share: reading X, remembering its columns, and stored models."""

from inspect import signature
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ..design.chunks import as_chunked_matrix, is_chunked
from ..design.inputs import Matrix, as_matrix, column_labels, column_names, largest_entry
from ..linalg import Array

# The version of what a pickled estimator holds. To change a fitted attribute, raise it, convert
# the older state in `_upgrade`, and add a fixture to tests/stored.
FORMAT_VERSION = 2


class Estimator(BaseEstimator):
    """Arrays and numeric frames skip scikit-learn's validation, which outlasts a small fit."""

    _takes_dask = False  # Otherwise a Dask collection is collected, like any array-like.

    def _read(self, X: Any, sized: bool = True) -> Matrix:
        """If `sized`, the number of rows is found even where that takes a pass."""
        plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
        if not plain and self._takes_dask and is_chunked(X):
            return as_chunked_matrix(X, sized)
        if not plain and _is_frame(X) and (values := _numbers_of(X)) is not None:
            return as_matrix(values)
        if not (plain or issparse(X) or np.ma.isMaskedArray(X)):
            X = check_array(
                X, accept_sparse=True, ensure_all_finite=False, estimator=self, input_name="X"
            )
        return as_matrix(X)

    def _record_columns(self, given: Any, X: Matrix) -> None:
        """The first change to the model in a fit, made only once the fit has succeeded."""
        names = column_names(given) if _is_frame(given) else None
        if type(given) is np.ndarray or issparse(given):
            self.__dict__.pop("feature_names_in_", None)
        elif names is not None and len(set(names)) == len(names):
            self.feature_names_in_ = names
        else:
            validate_data(self, _header(given), skip_check_array=True)
        self.n_features_in_ = X.shape[1]

    def _read_new(self, given: Any, sized: bool = False) -> Matrix:
        """X for a fitted model, with the columns that it was fitted on."""
        self._check_fitted()
        width = self.__dict__.get("n_features_in_")
        names = self.__dict__.get("feature_names_in_")
        if (
            type(given) is np.ndarray or issparse(given)
            if names is None
            else _is_frame(given) and column_labels(given) == names.tolist()
        ):
            X = self._read(given)
            if X.shape[1] == width:
                return X
        else:
            # Names first: a column that is missing or renamed explains any other fault.
            validate_data(self, _header(given), reset=False, skip_check_array=True, ensure_2d=False)
            if names is not None and _is_frame(given) and column_names(given) is not None:
                raise ValueError(  # Older scikit-learn cannot read the names of newer polars.
                    "The feature names should match those that were passed during fit. "
                    f"Pass the columns {names.tolist()}, in that order."
                )
            X = self._read(given, sized)
        if width not in (None, X.shape[1]):
            if not is_chunked(X):
                largest_entry(X, "X")
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {width} "
                "features as input. Pass the columns that it was fitted on."
            )
        return X

    def _check_fitted(self) -> None:
        if "n_features_in_" not in self.__dict__:
            check_is_fitted(self)

    def _names(self) -> Array:
        default = np.array([f"x{j}" for j in range(self.n_features_in_)], object)
        return getattr(self, "feature_names_in_", default)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {version}, and this release of "
                f"eigenridge reads formats up to {FORMAT_VERSION}. Upgrade eigenridge."
            )
        if version < FORMAT_VERSION:  # Parameters added since then change nothing by default.
            defaults = signature(type(self)).parameters.values()
            state = {p.name: p.default for p in defaults if p.default is not p.empty} | state
            self._upgrade(state, version)
        super().__setstate__(state)

    def _upgrade(self, state: dict[str, Any], version: int) -> None:
        """Bring the fitted attributes of an older format up to date."""


def _is_frame(X: Any) -> bool:
    return type(X).__name__ == "DataFrame" and type(X).__module__.startswith(("pandas", "polars"))


def _numbers_of(frame: Any) -> Array | None:
    """The values of a frame that holds only plain numbers, and some."""
    if 0 in frame.shape:
        return None
    if type(frame).__module__.startswith("polars"):
        values = frame.to_numpy()
        return values if values.dtype.kind in "fiub" else None
    dtypes = set(frame.dtypes.to_numpy())
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
    # Unless it is told the type, pandas makes objects of booleans beside floats.
    return frame.to_numpy(np.result_type(*dtypes)) if plain else None


def _header(X: Any) -> Any:
    """X, or for a Dask collection an empty frame or array with its columns."""
    return X._meta if is_chunked(X) else X
