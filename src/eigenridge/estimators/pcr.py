"""Principal component regression as estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import LeaveOneOut

from ..design import Samples
from ..design.inputs import FLOAT32
from ..design.parameters import as_count, check_flag
from ..design.sources import read_samples
from ..linalg import Array
from ..ridge.penalty import Penalty
from ..selection.filters import Filters
from ..selection.pcr import fit_pcr
from ..selection.search import search_linear
from ..svd.dispatch import Options
from .kinds import Regressor
from .linear import LinearModel
from .search import SearchModel


class _ComponentRegression(Regressor, LinearModel):
    standardize: bool

    def _fit(self, given: Any, samples: Samples, y_ndim: int, n_components: Any) -> None:
        found, solution = fit_pcr(
            samples, n_components, self.standardize, Options("auto", 0.0, None)
        )
        self._record_columns(given, samples.X)
        self._publish_solution(solution, y_ndim, fit_intercept=True)
        self.n_components_ = len(found.axes)
        self.components_ = found.axes.astype(found.dtype, copy=False)
        self.explained_variance_ratio_ = found.ratios.astype(found.dtype)
        self._double_targets = samples.y.dtype != FLOAT32

    def predict(self, X: Any) -> Array:
        """Predicted targets, of shape (n_samples,) or (n_samples, n_targets)."""
        return self._scores(X)


class PCR(_ComponentRegression):
    """Least squares on the leading principal components of X.

    Parameters
    ----------
    n_components : int, float, 'auto', 'mle' or None, default=None
        As for :class:`PCA`. All components give least squares.
    standardize : bool, default=False
        Take the components of the correlation matrix.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        Of the features, in their own units.
    intercept_, n_features_in_, feature_names_in_
        As for :class:`Ridge`.
    n_components_, components_, explained_variance_ratio_
        As for :class:`PCA`.

    Examples
    --------
    >>> from eigenridge import PCR
    >>> PCR(1).fit([[0, 0], [3, 4], [6, 8]], [0, 5, 10]).coef_.round(6)
    array([0.6, 0.8])
    """

    def __init__(
        self, n_components: float | str | None = None, *, standardize: bool = False
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the components of X, and regress y on them."""
        check_flag(self.standardize, "standardize")
        self._fit(X, *read_samples(self._read(X), y, sample_weight), self.n_components)
        return self


class PCRCV(SearchModel, _ComponentRegression):
    """:class:`PCR` with the number of components chosen by cross-validation.

    One factorisation of each training set scores every number.

    Parameters
    ----------
    max_components : int, optional
        Every number from 1 to this is tried. By default all, or 100 if X has over 1000 rows and
        over 1000 columns.
    cv : int, splitter, iterable of (train, test) or None, default=5
        None is leave-one-out, which here takes a factorisation for each row.
    scoring, store_cv_results, standardize
        As for :class:`RidgeCV`.

    Attributes
    ----------
    n_components_ : int
        The best number; the smallest, of several as good.
    component_counts_ : ndarray of shape (max_components,)
    best_score_, cv_scores_, cv_scores_se_, cv_results_
        As for :class:`RidgeCV`, with a number of components in place of each alpha.
    coef_, intercept_, components_, explained_variance_ratio_, n_features_in_, feature_names_in_
        As for :class:`PCR`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from eigenridge import PCRCV
    >>> PCRCV().fit(*load_diabetes(return_X_y=True)).n_components_
    7
    """

    _leaves_one_out = False

    def __init__(
        self,
        max_components: int | None = None,
        *,
        cv: Any = 5,
        scoring: Any = None,
        store_cv_results: bool = False,
        standardize: bool = False,
    ) -> None:
        self.max_components = max_components
        self.cv = cv
        self.scoring = scoring
        self.store_cv_results = store_cv_results
        self.standardize = standardize

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Score every number, then fit the best to all rows. `groups` go to the splitter."""
        samples, y_ndim = read_samples(self._read(X), y, sample_weight)
        targets, order = samples.y if y_ndim == 2 else samples.y[:, 0], min(samples.X.shape)
        most = order if order <= 1000 else 100
        if self.max_components is not None:
            most = min(order, as_count(self.max_components, "max_components", 1))
        metadata = {"sample_weight": sample_weight, "groups": groups, **params}
        plan, counts = self._plan(X, targets, samples.weights, metadata), np.arange(1, most + 1)
        penalty = Penalty.checked(self.standardize, None, 0)
        search = search_linear(samples, Filters(np.zeros(most), counts), True, penalty, plan)
        self._fit(X, samples, y_ndim, int(counts[search.best[0]]))
        self._publish_scores(search, targets)
        self.component_counts_ = counts
        return self

    def _splitter(self, y: Array) -> Any:
        if isinstance(self.cv, str):
            raise ValueError(f"cv is {self.cv!r}; use None, a number of folds or a splitter.")
        return LeaveOneOut() if self.cv is None else super()._splitter(y)

    def _model_of(self, filters: Filters, position: int) -> PCR:
        return PCR(position + 1, standardize=self.standardize)
