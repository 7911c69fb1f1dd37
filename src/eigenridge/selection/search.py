"""Scoring every model of a grid, and fitting the best."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from ..design import Samples
from ..design.chunks import is_chunked
from ..design.parameters import as_alphas
from ..kernel.blocks import KernelMatrix
from ..linalg import Array
from ..ridge.dispatch import Options
from ..ridge.model import Units, fit_problem, fit_ridge
from ..ridge.penalty import Penalty
from ..ridge.problem import Problem
from .dual_kernel import KernelDual
from .errors import Wanted
from .filters import Filters
from .route import SCORE_CONDITION, Chosen, Route, Setting
from .routes import Prepared, by_best_route, is_too_large, prepare
from .scores import Scores, Scoring, score_folds, score_left_out, wanted_of_left_out
from .splits import Split, checked_splits


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """How models are judged."""

    cv: Literal["loo", "gcv"] | Callable[[], Iterable[Any]]  # or gives (train, test) pairs
    scoring: Callable[[Filters], Scoring]  # given the models, in the user's units

    def splits(self, samples: Samples) -> Iterable[Split]:
        if not callable(self.cv):
            return ()
        return checked_splits(self.cv(), len(samples.y), samples.weights)


@dataclass(frozen=True, slots=True, eq=False)
class Search:
    filters: Filters
    scores: Scores
    best: Array  # the position of the best model: one, or one per target
    chosen: Chosen | None


def search_linear(
    samples: Samples,
    filters: Filters | None,
    centred: bool,
    penalty: Penalty,
    plan: Plan,
    fit_best: bool = False,
) -> Search:
    """`filters` is None for alphas set by the data. Without `fit_best`, `chosen` may be None."""
    alphas = None if filters is None else filters.alphas
    prepared = prepare(samples, centred, penalty, alphas, SCORE_CONDITION, split=callable(plan.cv))
    count = None if filters is None else filters.most
    iterate, units = callable(plan.cv) and is_too_large(prepared.design, count), prepared.units

    def job(route: Route) -> Search:
        search, best = _search(route, filters, plan, units)
        if units == Units() and search.chosen is not None:
            return search
        return replace(search, chosen=_refit(prepared, route, best) if fit_best else None)

    splits = partial(plan.splits, samples)
    return by_best_route(prepared, job, splits, Options().tol if iterate else None)


def _refit(prepared: Prepared, route: Route, alphas: Array) -> Chosen:
    """A fit of its own, which starts from the search's Gram matrix if it can."""
    penalty, design, targets = prepared.setting.penalty, prepared.design, prepared.targets
    if penalty.plain and not is_chunked(design.X) and (formed := route.formed()):
        problem = Problem(design, targets, as_alphas(alphas, targets.shape[1]), formed=formed)
        found = fit_problem(problem, Units(), Options("cholesky"), None)
    else:
        options = Options(penalty=penalty)
        found = fit_ridge(prepared.setting.samples, alphas, prepared.setting.centred, options)
    assert found.intercept is not None
    coef = prepared.units.users_coef(found.coef, design.dtype)
    return Chosen(coef, found.intercept / prepared.units.y)


def search_kernel(
    samples: Samples, kernel: KernelMatrix, filters: Filters | None, centred: bool, plan: Plan
) -> Search:
    route = KernelDual(Setting(samples, centred, Penalty(), np.inf), plan.splits(samples), kernel)
    return _search(route, filters, plan, Units())[0]


def _search(
    route: Route, filters: Filters | None, plan: Plan, units: Units
) -> tuple[Search, Array]:
    """Also the best alphas in the units of the route."""
    samples, automatic = route.setting.samples, filters is None
    if filters is None:
        used = Filters(route.grid())
        filters = Filters(units.users_alphas(used.alphas))
    else:
        used = replace(filters, alphas=units.alphas(filters.alphas))
    scoring = plan.scoring(filters)
    if callable(plan.cv):
        folds = route.folds(used, Wanted(scoring.keeps_errors))
        scores = score_folds(folds, samples, scoring, units.y)
    else:
        if (count := route.setting.counted) < 2:
            raise ValueError(
                f"Leaving one row out needs two of positive weight, but n_samples={count}; "
                "pass more rows."
            )
        errors = route.left_out(used, wanted_of_left_out(samples, scoring), plan.cv == "gcv")
        scores = score_left_out(errors, samples, scoring, units.y)
    top = np.fmax.reduce(scores.mean)
    if np.count_nonzero(np.isnan(top)):
        raise ValueError("scoring gave NaN for every model; choose another scoring or cv.")
    # Of equal scores, the user's first wins; or on our own grid, the simplest model.
    tied = (scores.mean == top).reshape(len(used), -1)
    best = len(used) - 1 - tied[::-1].argmax(axis=0) if automatic else tied.argmax(axis=0)
    chosen = route.chosen(used[best]) if used.counts is None else None
    return Search(filters, scores, best, chosen), used.alphas[best]
