"""Kernel ridge regression with alpha chosen by cross-validation."""

from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from ..design import Samples
from ..design.inputs import FLOAT64, as_columns, as_targets, as_weights, largest_entry
from ..design.parameters import as_alphas, check_flag
from ..linalg import Array
from ..ridge.penalty import Penalty
from ..selection.filters import Filters, as_grid
from ..selection.search import search_kernel, search_linear
from .kernel_ridge import KernelModel, KernelRidge
from .search import AlphaSearchModel


class KernelRidgeCV(AlphaSearchModel, KernelModel):
    """:class:`KernelRidge` with alpha chosen by cross-validation. The kernel is evaluated once.

    Parameters
    ----------
    alphas, scoring, cv, store_cv_results, alpha_per_target
        As for :class:`RidgeCV`.
    kernel, gamma, degree, coef0, kernel_params, fit_intercept
        As for :class:`KernelRidge`.

    Attributes
    ----------
    alpha_, best_score_, alphas_, cv_scores_, cv_scores_se_, cv_results_
        As for :class:`RidgeCV`.
    dual_coef_, intercept_, X_fit_, n_features_in_, feature_names_in_
        As for :class:`KernelRidge`.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenridge import KernelRidgeCV
    >>> X = np.linspace(0, 6, 30)[:, None]
    >>> KernelRidgeCV(kernel="rbf").fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(3)
    array([1.])
    """

    def __init__(
        self,
        alphas: ArrayLike | str = "auto",
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool = False,
        scoring: Any = None,
        cv: Any = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Score every alpha, then fit the best to all rows. `groups` go to the splitter."""
        check_flag(self.fit_intercept, "fit_intercept")
        matrix, grid = self._read(X), as_grid(self.alphas)
        targets = as_targets(y, matrix.shape[0])
        largest_entry(targets, "y")
        weights = as_weights(sample_weight, len(targets))
        metadata = {"sample_weight": sample_weight, "groups": groups, **params}
        plan, kernel = (
            self._plan(X, targets, weights, metadata),
            self._kernel_matrix(matrix, matrix),
        )
        samples = Samples(matrix, as_columns(targets), weights)
        if self.kernel == "linear":
            search = search_linear(samples, grid, self.fit_intercept, Penalty(), plan)
        else:
            search = search_kernel(samples, kernel, grid, self.fit_intercept, plan)
        self._warn_of_edges(search)
        if (chosen := search.chosen) is not None and chosen.dual is not None:
            coef = None if chosen.coef is None else chosen.coef.astype(FLOAT64, copy=False)
            self._publish(X, matrix, targets, chosen.dual, chosen.intercept, coef)
        else:
            alphas = as_alphas(search.filters.alphas[search.best], samples.y.shape[1])
            self._publish(X, matrix, targets, *self._solve(kernel, samples, alphas))
        self._publish_alphas(search, targets)
        return self

    def _model_of(self, filters: Filters, position: int) -> KernelRidge:
        shared = KernelRidge().get_params().keys() - {"alpha"}
        return KernelRidge(
            filters.alphas[position], **{name: getattr(self, name) for name in shared}
        )

    def _rows_of(self, X: Any, train: Array, rows: Array) -> Any:
        part = super()._rows_of(X, train, rows)
        return _safe_indexing(part, train, axis=1) if self.kernel == "precomputed" else part
