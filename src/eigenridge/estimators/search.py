"""What the cross-validated estimators share: splitters, scorers, routing and the results."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing

from ..design.chunks import as_array, is_chunked
from ..design.parameters import check_flag, check_option
from ..linalg import Array
from ..selection.filters import Filters
from ..selection.scores import Scorer, Scoring
from ..selection.search import Plan, Search
from ..warn import warn_user
from .base import Estimator
from .scoring import ExternalScorer, StandIn


class SearchModel(Estimator):
    cv: Any
    scoring: Any
    store_cv_results: bool
    alpha_per_target = False
    # `groups` is for the splitter, which asks for it itself.
    __metadata_request__fit: ClassVar = {"groups": UNUSED}

    def _model_of(self, filters: Filters, position: int) -> Any:
        """The unfitted estimator that a position in the grid stands for."""
        raise NotImplementedError

    def _rows_of(self, X: Any, train: Array, rows: Array) -> Any:
        if is_chunked(X):
            return as_array(X, sized=True)[rows]
        return _safe_indexing(indexable(X)[0], rows)

    @property
    def _leaves_one_out(self) -> bool:
        return self.cv is None or (isinstance(self.cv, str) and self.cv == "gcv")

    def _plan(
        self,
        X: Any,
        y: Array,
        weights: Array | None,
        metadata: dict[str, Any],
        stand_in: Callable[..., StandIn] = StandIn,
        accuracy: Scorer | None = None,
    ) -> Plan:
        """`metadata` is what `fit` was given besides X and y; `weights` include the classes'."""
        check_flag(self.store_cv_results, "store_cv_results")
        check_flag(self.alpha_per_target, "alpha_per_target")
        per_target = self.alpha_per_target and y.ndim == 2 and y.shape[1] > 1
        routing = get_config()["enable_metadata_routing"]
        for_splitter, for_scorer = self._routed(metadata, weights, routing)
        store: Any = "errors" if self.scoring is None else "predictions"

        def scoring(filters: Filters) -> Scoring:
            def refit(position: int, train: Array, target: int | slice) -> Any:
                targets = y[train] if isinstance(target, slice) else y[train, target]
                chosen = None if weights is None else weights[train]
                model = self._model_of(filters, position)
                return model.fit(self._rows_of(X, train, train), targets, sample_weight=chosen)

            rule = self._own_rule(accuracy, routing) or ExternalScorer(
                self._scorer(), for_scorer, y, per_target, partial(stand_in, self),
                None if isinstance(self.scoring, str) else partial(self._rows_of, X), refit,
            )  # fmt: skip
            return Scoring(rule, per_target, store if self.store_cv_results else None)

        if self._leaves_one_out:
            return Plan(self.cv or "loo", scoring)
        rows = np.empty((len(y), 0)) if is_chunked(X) else X
        return Plan(partial(self._splitter(y).split, rows, y, **for_splitter), scoring)

    def _splitter(self, y: Array) -> Any:
        if isinstance(self.cv, str):
            raise ValueError(
                f"cv is {self.cv!r}; use None, 'gcv', a number of folds or a splitter."
            )
        return check_cv(self.cv, y, classifier=is_classifier(self))

    def _own_rule(self, accuracy: Scorer | None, routing: bool) -> Any:
        """The scoring, if it needs no call to a scorer for each alpha."""
        if self.scoring is None:
            return "auto" if accuracy is None or self._leaves_one_out else accuracy
        if routing or not isinstance(self.scoring, str):
            return None
        if accuracy is not None:
            return accuracy if self.scoring == "accuracy" else None
        return self.scoring if self.scoring in ("r2", "neg_mean_squared_error") else None

    def _scorer(self) -> Any:
        if not callable(self.scoring):
            check_option(self.scoring, "scoring", get_scorer_names())
            if any(word in self.scoring for word in ("log_loss", "brier", "_ovr", "_ovo")):
                raise ValueError(
                    f"scoring is {self.scoring!r}, which needs probabilities; ridge gives none. "
                    "Use 'accuracy', 'roc_auc' or another score of labels or margins."
                )
        return check_scoring(self, self.scoring)

    def _routed(
        self, metadata: dict[str, Any], weights: Array | None, routing: bool
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments for the splitter, and for the scorer."""
        metadata = {name: value for name, value in metadata.items() if value is not None}
        if "groups" in metadata and self._leaves_one_out:
            raise ValueError(
                f"groups was given, but cv={self.cv!r} would leave out single rows. "
                "Set cv to GroupKFold or LeaveOneGroupOut."
            )
        if routing:
            routed = process_routing(self, "fit", **metadata)
            splitter, scorer = routed.get("splitter", {}), routed.get("scorer", {})
            return splitter.get("split", {}), scorer.get("score", {})
        if unknown := sorted(metadata.keys() - {"groups", "sample_weight"}):
            raise ValueError(
                f"fit was given {unknown}, which is only supported if "
                "enable_metadata_routing=True; set that with sklearn.set_config."
            )
        for_splitter = {"groups": metadata["groups"]} if "groups" in metadata else {}
        return for_splitter, {} if weights is None else {"sample_weight": weights}

    def get_metadata_routing(self) -> MetadataRouter:
        """Where `fit` sends its metadata: to the splitter and to the scorer."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if self.scoring is not None:
            mapping = MethodMapping().add(caller="fit", callee="score")
            router.add(scorer=self._scorer(), method_mapping=mapping)
        if hasattr(self.cv, "get_n_splits"):
            mapping = MethodMapping().add(caller="fit", callee="split")
            router.add(splitter=self.cv, method_mapping=mapping)
        return router

    def _publish_scores(self, search: Search, targets: Array) -> None:
        scores = search.scores
        with np.errstate(over="ignore"):
            self.cv_scores_ = scores.mean * scores.unit * scores.unit
            self.cv_scores_se_ = scores.error * scores.unit * scores.unit
        best = np.fmax.reduce(self.cv_scores_)
        self.best_score_ = best if best.ndim else float(best)
        self.__dict__.pop("cv_results_", None)
        if scores.results is not None:
            self.cv_results_ = scores.results[:, 0] if targets.ndim == 1 else scores.results


class AlphaSearchModel(SearchModel):
    alphas: Any

    def _warn_of_edges(self, search: Search) -> None:
        alphas = search.filters.alphas.tolist()
        if isinstance(self.alphas, str) or min(alphas) == max(alphas):
            return
        best = search.filters.alphas[search.best].tolist()
        for edge, which, way in (
            (min(alphas), "smallest", "smaller"),
            (max(alphas), "largest", "larger"),
        ):
            if edge > 0 and (count := best.count(edge)):
                some = f" for {count} of {len(best)} targets" if len(best) > 1 else ""
                warn_user(
                    f"The best alpha{some} is {edge:g}, the {which} that was tried. "
                    f"Add {way} values to alphas, or use alphas='auto'.",
                    UserWarning,
                )

    def _publish_alphas(self, search: Search, targets: Array) -> None:
        self._publish_scores(search, targets)
        self.alphas_ = search.filters.alphas
        best = self.alphas_[search.best]
        self.alpha_ = best if self.cv_scores_.ndim == 2 else float(best[0])
