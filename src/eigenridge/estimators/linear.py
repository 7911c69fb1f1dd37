"""Prediction from `coef_` and `intercept_`."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..design.affine import affine_map
from ..design.inputs import FLOAT32, FLOAT64
from ..linalg import Array
from ..ridge.problem import Solution
from .base import Estimator


class LinearModel(Estimator):
    coef_: Array
    intercept_: Any
    # Float32 predictions would round away the digits of a float64 target such as a timestamp.
    _double_targets = False

    def _publish_solution(self, solution: Solution, y_ndim: int, fit_intercept: bool) -> None:
        self.coef_, intercept = solution.published(y_ndim)
        self.intercept_ = intercept if fit_intercept else 0.0

    def _dense_coef(self) -> Array:
        coef: Any = self.coef_
        return coef.toarray() if issparse(coef) else np.asarray(coef)

    def _scores(self, X: Any) -> Array:
        """X @ coef_.T + intercept_, with one dimension if `coef_` has one."""
        X = self._read_new(X)
        coef = self._dense_coef()
        vectors = coef[:, None] if coef.ndim == 1 else coef.T
        offset = np.empty(vectors.shape[1])
        offset[:] = self.intercept_
        single = X.dtype == coef.dtype == FLOAT32 and not self._double_targets
        scores = affine_map(X, vectors, FLOAT32 if single else FLOAT64, offset=offset)
        return scores[:, 0] if coef.ndim == 1 else scores
