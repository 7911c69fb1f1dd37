"""Ridge regression as an estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from ..design.inputs import FLOAT32, as_targets, as_weights, check_flag
from ..linalg import Array
from ..ridge.dispatch import Options, fit_ridge
from .linear import LinearModel


class Ridge(MultiOutputMixin, RegressorMixin, LinearModel):
    """Least squares with a penalty on the squared size of the coefficients."""

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of X, which is read in place and never changed."""
        check_flag(self.fit_intercept, "fit_intercept")
        options = Options(self.solver, self.positive, self.tol, self.max_iter)
        matrix = self._read(X)
        targets = as_targets(y, matrix.shape[0])
        weights = as_weights(sample_weight, matrix.shape[0])
        solution = fit_ridge(matrix, targets, self.alpha, weights, self.fit_intercept, options)
        self._record_columns(X, matrix)
        self.coef_, intercept = solution.published(targets)
        self.intercept_ = intercept if self.fit_intercept else 0.0
        # With 'auto' the data picks the solver, so the count is there whichever it is.
        self.n_iter_ = np.ones(len(solution.coef.T), np.int32) if self.solver == "auto" else None
        self.solver_ = solution.solver
        self._double_targets = targets.dtype != FLOAT32
        return self

    def predict(self, X: Any) -> Array:
        """Predicted targets, of shape (n_samples,) or (n_samples, n_targets)."""
        return self._scores(X)
