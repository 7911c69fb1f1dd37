"""What all the estimators share: reading X, remembering its columns, and stored models."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ..design.inputs import Matrix, as_matrix, largest_entry

# The version of what a pickled estimator holds. To change a fitted attribute, raise it, convert
# the older state in `__setstate__`, and add a fixture to tests/stored.
FORMAT_VERSION = 2


class Estimator(BaseEstimator):
    """A plain array skips scikit-learn's validation, which costs more than a small fit."""

    def _read(self, X: Any) -> Matrix:
        plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
        if not (plain or issparse(X) or np.ma.isMaskedArray(X)):
            X = check_array(
                X, accept_sparse=True, ensure_all_finite=False, estimator=self, input_name="X"
            )
        return as_matrix(X)

    def _record_columns(self, given: Any, X: Matrix) -> None:
        """The first change to the model in a fit, made only once the fit has succeeded."""
        if type(given) is np.ndarray:
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, given, skip_check_array=True)
        self.n_features_in_ = X.shape[1]

    def _read_new(self, given: Any) -> Matrix:
        """X for a fitted model, with the columns that it was fitted on."""
        width = self.__dict__.get("n_features_in_")
        if width is None:
            check_is_fitted(self)
        if type(given) is np.ndarray and "feature_names_in_" not in self.__dict__:
            X = self._read(given)
            if X.shape[1] == width:
                return X
        else:
            # Names first: a column that is missing or renamed explains any other fault.
            validate_data(self, given, reset=False, skip_check_array=True, ensure_2d=False)
            X = self._read(given)
        if width not in (None, X.shape[1]):
            largest_entry(X, "X")
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {width} "
                "features as input. Pass the columns that it was fitted on."
            )
        return X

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
            state = vars(type(self)()) | state
        super().__setstate__(state)
