"""From errors to scores: their mean over folds or rows, and its standard error."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..design import DenseDesign, Samples
from ..design.inputs import as_numbers
from ..linalg import Array, column_dots
from .errors import Errors, Wanted
from .splits import Split

# From the training rows (None in leave-one-out), the test rows and their predictions, of shape
# (rows, models, targets), to a score for each model, or for each model and target.
Scorer = Callable[[Array | None, Array, Array], Array]
JACKKNIFE_GROUPS = 5


@dataclass(frozen=True, slots=True, eq=False)
class Scoring:
    """'auto' is R² on folds, but the squared error on single rows, which have no R²."""

    rule: Literal["auto", "r2", "neg_mean_squared_error"] | Scorer
    per_target: bool = False
    store: Literal["errors", "predictions"] | None = None

    @property
    def keeps_errors(self) -> bool:
        return callable(self.rule) or self.store is not None


@dataclass(frozen=True, slots=True, eq=False)
class Scores:
    mean: Array  # (models,) or (models, targets)
    error: Array  # the standard error of the mean
    results: Array | None  # (rows, targets, models)
    unit: float = 1  # what `mean` and `error` are to be multiplied by, twice


def score_folds(
    folds: Iterable[tuple[Split, Errors]], samples: Samples, scoring: Scoring, y_unit: float
) -> Scores:
    """`samples.y` is the user's times `y_unit`."""
    scores, squares, lone_rows = [], [], False
    n, results = len(samples.y), None
    visits = np.zeros(n if scoring.store else 0)
    for split, errors in folds:
        test = samples.without_features().take(split.test)
        if scoring.keeps_errors:
            kept = errors.of_rows(split.test)
        if scoring.store:
            results = np.zeros((n, *kept.shape[:0:-1])) if results is None else results
            np.add.at(results, split.test, _results(test, kept, scoring, y_unit))
            np.add.at(visits, split.test, 1)
        if callable(scoring.rule):
            train = np.repeat(np.arange(n), split.counts)
            scores.append(scoring.rule(train, split.test, _predictions(test, kept, y_unit)))
            continue
        targets = _centred(test)
        lone_rows |= bool(
            np.count_nonzero(np.ones(len(test.y)) if test.weights is None else test.weights) < 2
        )
        squares.append(_combined(-errors.sums[0] / targets.total_weight, scoring))
        scores.append(_combined(_r2(errors.sums[0], targets), scoring))
    if not scores:
        raise ValueError(
            "cv gave no split with a test row of positive weight; choose other splits."
        )
    if scoring.rule == "r2" and lone_rows:
        raise ValueError("scoring is 'r2', which needs two test rows a fold; leave it at None.")
    squared = scoring.rule == "neg_mean_squared_error" or lone_rows
    table = np.array(squares if squared else scores)
    # A fold that has no score for any model, as for the AUC of one class, tells nothing.
    table = table[~np.isnan(table).reshape(len(table), -1).all(axis=1)]
    if results is not None:
        results /= np.where(visits > 0, visits, np.nan)[:, None, None]
    mean = table.mean(axis=0) if len(table) else np.full(table.shape[1:], np.nan)
    error = _spread(table) / np.sqrt(len(table) or 1)
    return Scores(mean, error, results, 1 / y_unit if squared else 1)


def wanted_of_left_out(samples: Samples, scoring: Scoring) -> Wanted:
    k = samples.y.shape[1]
    shares = _per_variance(_centred(samples)) if scoring.rule == "r2" else np.ones(k)
    return Wanted(scoring.keeps_errors, None if callable(scoring.rule) else shares / k)


def score_left_out(errors: Errors, samples: Samples, scoring: Scoring, y_unit: float) -> Scores:
    n = len(samples.y)
    if scoring.keeps_errors:
        rows = np.arange(n)
        kept = errors.of_rows(rows)
    results = _results(samples, kept, scoring, y_unit) if scoring.store else None
    if callable(scoring.rule):
        predictions = _predictions(samples, kept, y_unit)
        mean = scoring.rule(None, rows, predictions)
        return Scores(mean, _jackknife(scoring.rule, predictions, mean), results)
    # As in scikit-learn, the default divides by the number of rows, whatever their weights.
    size = n if scoring.rule == "auto" or samples.weights is None else samples.weights.sum()
    squares, targets = errors.sums[0], _centred(samples) if scoring.rule == "r2" else None
    shares = _per_variance(targets) if targets else 1
    fourths = errors.sums[1] * shares**2 if scoring.per_target else errors.pooled
    spread = np.maximum(fourths - _combined(squares * shares, scoring) ** 2 / n, 0)
    error = np.sqrt(spread * n / (n - 1)) / size
    if targets:
        return Scores(_combined(_r2(squares, targets), scoring), error, results)
    return Scores(_combined(-squares / size, scoring), error, results, 1 / y_unit)


def r2_of(y: Array, predictions: Array, weights: Array | None) -> float:
    """Averaged over the columns. ValueError if y is not finite."""
    targets, unit = DenseDesign(as_numbers(y, "y"), weights, centre=True, name="y").in_range()
    squares = np.zeros(y.shape[1])
    for rows in targets.panels(1 << 15):
        errors = np.subtract(y[rows], predictions[rows], dtype=np.float64)
        if weights is not None or unit != 1:
            errors *= unit if weights is None else unit * np.sqrt(weights[rows])[:, None]
        squares += column_dots(errors, errors)
    return float(_r2(squares, targets).mean())


def _jackknife(scorer: Scorer, predictions: Array, score: Array) -> Array:
    """The standard error of a score of all rows, from leaving out a few groups of them in turn."""
    n = len(predictions)
    groups = np.random.default_rng(0).permutation(n) % (count := min(n, JACKKNIFE_GROUPS))
    subsets = (np.flatnonzero(groups != group) for group in range(count))
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            table = np.array([scorer(None, rows, predictions[rows]) for rows in subsets])
    except ValueError:  # The score needs a class, or more rows, that some subset lacks.
        return np.full(score.shape, np.nan)
    return _spread(table) * (count - 1) / np.sqrt(count)


def _spread(table: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return table.std(axis=0, ddof=1) if len(table) > 1 else np.full(table.shape[1:], np.nan)


def _centred(samples: Samples) -> DenseDesign:
    return DenseDesign(samples.y, samples.weights, centre=True, in_range=True)


def _per_variance(targets: DenseDesign) -> Array:
    squares = targets.squares
    return np.divide(targets.total_weight, squares, out=0 * squares, where=squares > 0)


def _r2(squares: Array, targets: DenseDesign) -> Array:
    """A constant target scores 1 if it is predicted exactly, and otherwise 0."""
    explained = 1 - squares * (_per_variance(targets) / targets.total_weight)
    return np.where(targets.squares > 0, explained, squares == 0)


def _combined(by_target: Array, scoring: Scoring) -> Array:
    return by_target if scoring.per_target else np.add.reduce(by_target, 1) / by_target.shape[1]


def _predictions(samples: Samples, errors: Array, y_unit: float) -> Array:
    return (samples.y[:, None, :] - errors) / y_unit


def _results(samples: Samples, errors: Array, scoring: Scoring, y_unit: float) -> Array:
    if scoring.store == "predictions":
        return _predictions(samples, errors, y_unit).transpose(0, 2, 1)
    roots = 1 if samples.weights is None else np.sqrt(samples.weights)[:, None, None]
    return np.square(errors * (roots / y_unit)).transpose(0, 2, 1)
