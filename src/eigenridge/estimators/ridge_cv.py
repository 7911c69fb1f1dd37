"""Ridge regression and classification with alpha chosen by cross-validation."""

from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from .. import progress
from ..design.chunks import aligned
from ..design.inputs import FLOAT32, Matrix, as_targets, as_weights
from ..design.parameters import check_flag, check_option
from ..design.sources import samples_of
from ..linalg import Array
from ..ridge.penalty import Penalty
from ..ridge.problem import Solution
from ..selection.filters import Filters, as_grid
from ..selection.search import Plan, search_linear
from .kinds import Regressor
from .linear import LinearModel
from .ridge import Ridge, RidgeClassifier
from .scoring import ClassifierStandIn
from .search import AlphaSearchModel
from .signed import SignedClassifier, accuracies, signed_targets


class _RidgeSearch(AlphaSearchModel, LinearModel):
    fit_intercept: bool
    standardize: bool
    penalty_factor: ArrayLike | None
    verbose: int
    _takes_dask = True
    _single_model: type[Ridge | RidgeClassifier]

    def _model_of(self, filters: Filters, position: int) -> Any:
        return self._single_model(
            filters.alphas[position],
            fit_intercept=self.fit_intercept,
            standardize=self.standardize,
            penalty_factor=self.penalty_factor,
        )

    def _fit(self, given: Any, X: Matrix, y: Array, weights: Array | None, plan: Plan) -> None:
        check_flag(self.fit_intercept, "fit_intercept")
        penalty = Penalty.checked(self.standardize, self.penalty_factor, X.shape[1])
        samples = samples_of(X, y, weights)
        with progress.shown(self.verbose):
            search = search_linear(
                samples, as_grid(self.alphas), self.fit_intercept, penalty, plan, fit_best=True
            )
        self._warn_of_edges(search)
        self._record_columns(given, X)
        self._publish_alphas(search, y)
        assert search.chosen is not None
        assert search.chosen.coef is not None
        solution = Solution(search.chosen.coef, "", search.chosen.intercept)
        self._publish_solution(solution, y.ndim, self.fit_intercept)


class RidgeCV(Regressor, _RidgeSearch):
    """Ridge regression with alpha chosen by cross-validation, for about the price of a fit.

    Parameters
    ----------
    alphas : 'auto' or array-like of shape (n_alphas,), default='auto'
        'auto' spans the spectrum of X, so the choice does not depend on its units. If the best of
        your own is at either end, a warning says which way to widen them.
    fit_intercept : bool, default=True
    scoring : str or callable, optional
        By default R² on folds, and the negative mean squared error where a test set is one row.
    cv : None, 'gcv', int, splitter or iterable of (train, test), default=None
        None is exact leave-one-out, and 'gcv' is generalised cross-validation.
    gcv_mode : {'auto', 'svd', 'eigen'}, optional
        Has no effect: the factorisation follows from the shape and conditioning of X.
    store_cv_results : bool, default=False
    alpha_per_target : bool, default=False
    standardize, penalty_factor
        As for :class:`Ridge`. Folds are standardised by their own training rows; leave-one-out
        and 'gcv' by all rows.
    verbose : int, default=0
        Show a progress bar on long passes.

    Attributes
    ----------
    alpha_, best_score_ : float or ndarray of shape (n_targets,)
    alphas_ : ndarray of shape (n_alphas,)
    cv_scores_, cv_scores_se_ : ndarray of shape (n_alphas,) or (n_alphas, n_targets)
        The mean score over folds or rows, and its standard error.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        With `store_cv_results`: each row's weighted squared error when held out, or its
        prediction if `scoring` is given. The mean for a row held out several times, and NaN for
        one never held out.
    coef_, intercept_, n_features_in_, feature_names_in_
        As for :class:`Ridge`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from eigenridge import RidgeCV
    >>> RidgeCV(alphas=[1e-4, 1e-2, 1]).fit(*load_diabetes(return_X_y=True)).alpha_
    0.01
    """

    _single_model = Ridge

    def __init__(
        self,
        alphas: ArrayLike | str = "auto",
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        verbose: int = 0,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.verbose = verbose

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
        check_option(self.gcv_mode, "gcv_mode", (None, "auto", "svd", "eigen"))
        X, y, sample_weight, groups = aligned(X, y, sample_weight, groups)
        matrix = self._read(X)
        targets = as_targets(y, matrix.shape[0])
        weights = as_weights(sample_weight, matrix.shape[0])
        metadata = {"sample_weight": sample_weight, "groups": groups, **params}
        self._fit(X, matrix, targets, weights, self._plan(X, targets, weights, metadata))
        self._double_targets = targets.dtype != FLOAT32
        return self

    def predict(self, X: Any) -> Array:
        """Predicted targets, of shape (n_samples,) or (n_samples, n_targets)."""
        return self._scores(X)


class RidgeClassifierCV(SignedClassifier, _RidgeSearch):
    """:class:`RidgeClassifier` with alpha chosen by cross-validation.

    Parameters
    ----------
    alphas, fit_intercept, cv, store_cv_results, standardize, penalty_factor, verbose
        As for :class:`RidgeCV`. A number of folds is stratified by class.
    scoring : str or callable, optional
        By default accuracy on folds, and the negative mean squared error of the targets of -1
        and 1 in leave-one-out.
    class_weight : dict or 'balanced', optional
        Multiplies `sample_weight`, in fitting and in scoring.

    Attributes
    ----------
    alpha_, best_score_, alphas_, cv_scores_, cv_scores_se_, cv_results_
        As for :class:`RidgeCV`; `cv_results_` always has an axis for the targets.
    classes_, coef_, intercept_, n_features_in_, feature_names_in_
        As for :class:`RidgeClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from eigenridge import RidgeClassifierCV
    >>> model = RidgeClassifierCV(cv=5, standardize=True).fit(*load_wine(return_X_y=True))
    >>> model.best_score_ > 0.97
    True
    """

    _single_model = RidgeClassifier

    def __init__(
        self,
        alphas: ArrayLike | str = "auto",
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        class_weight: Any = None,
        store_cv_results: bool = False,
        standardize: bool = False,
        penalty_factor: ArrayLike | None = None,
        verbose: int = 0,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.class_weight = class_weight
        self.store_cv_results = store_cv_results
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Score every alpha, then fit the best to all rows. `groups` go to the splitter."""
        X, y, sample_weight, groups = aligned(X, y, sample_weight, groups)
        matrix = self._read(X)
        signed = signed_targets(y, matrix.shape[0], self.class_weight, sample_weight)
        plan = self._plan(
            X,
            signed.labels(),
            signed.weights,
            {"sample_weight": sample_weight, "groups": groups, **params},
            partial(ClassifierStandIn, signed.classes, signed.multilabel),
            lambda train, test, scores: accuracies(signed, test, scores),
        )
        self._fit(X, matrix, signed.targets, signed.weights, plan)
        self.classes_, self._multilabel = signed.classes, signed.multilabel
        return self
