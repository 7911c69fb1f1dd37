"""Scores against brute-force refits, which share nothing with the package."""

import numpy as np
import pytest
import sklearn.pipeline
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    dense,
    exact_ridge,
    peak_bytes,
    refit_predictions,
    relative,
    with_spectrum,
    word_counts,
)
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as splitters
from sklearn.metrics.pairwise import pairwise_kernels

from eigenridge import KernelRidge, KernelRidgeCV, Ridge, RidgeClassifierCV, RidgeCV
from eigenridge.selection import routes

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha")
ALPHAS = [0.01, 3.0, 100.0]
TALL, WIDE = (40, 6), (18, 30)


def problem(rng, shape, k=2):
    X = (2 + rng.standard_normal(shape)) * (rng.random(shape) < 0.7)
    return X, X @ rng.standard_normal((shape[1], k)) + 3 * rng.standard_normal((shape[0], k)) + 5


def one_at_a_time(n):
    return list(splitters.LeaveOneOut().split(np.empty(n)))


def left_out(X, y, alphas, **options):
    """Predictions (rows, targets, alphas) from a refit without each row."""
    folds = one_at_a_time(X.shape[0])
    return np.concatenate([refit_predictions(X, y, alphas, *fold, **options) for fold in folds])


def exactly_left_out(X, y, alphas, weights=None):
    errors = np.empty((len(y), len(alphas)))
    for train, (row,) in one_at_a_time(len(y)):
        for j, alpha in enumerate(alphas):
            w = None if weights is None else weights[train]
            coef, intercept = exact_ridge(X[train] - X[0], y[train], alpha, w)
            errors[row, j] = y[row] - (X[row] - X[0]) @ coef - intercept
    return errors**2 * (1 if weights is None else weights[:, None])


@pytest.mark.parametrize("shape", [TALL, WIDE, (13, 12), (12, 12)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_leave_one_out(rng, shape, form, intercept, weighted):
    X, y = problem(rng, shape)
    w = rng.integers(0, 4, len(y)) if weighted else None
    want = left_out(X, y, ALPHAS, weights=w, intercept=intercept)
    options = {"fit_intercept": intercept, "store_cv_results": True}
    model = RidgeCV(ALPHAS, scoring="neg_mean_absolute_error", **options).fit(form(X), y, w)
    assert relative(model.cv_results_, want) < 1e-9
    errors = np.abs(want - y[:, :, None]).mean(axis=1)
    assert_allclose(model.cv_scores_, -np.average(errors, 0, w), rtol=1e-9)

    model = RidgeCV(ALPHAS, **options).fit(form(X), y, w)
    squares = (want - y[:, :, None]) ** 2 * (w[:, None, None] if weighted else 1)
    assert relative(model.cv_results_, squares) < 1e-9
    by_row = squares.mean(axis=1)
    assert_allclose(model.cv_scores_, -by_row.mean(axis=0), rtol=1e-9)
    assert_allclose(model.cv_scores_se_, by_row.std(axis=0, ddof=1) / len(y) ** 0.5, rtol=1e-8)
    assert model.alpha_ == ALPHAS[by_row.mean(axis=0).argmin()]
    coef, level = exact_ridge(X, y[:, 1], model.alpha_, w, intercept)
    assert relative(model.coef_[1], coef) < 1e-11
    assert np.broadcast_to(model.intercept_, 2)[1] == pytest.approx(level, rel=1e-10)


def timestamps(rng, X):
    X[:, 1] = 1.7e12 + rng.uniform(0, 3e10, len(X))


def offset(rng, X):
    X += 1e9


def singletons(rng, X):
    X[:, :2] = np.eye(len(X), 2)


def repeated_column(rng, X):
    X[:, 0] = X[:, 1]


def repeated_row(rng, X):
    X[3] = X[4]


def outlier(rng, X):
    X[5, 2] = 1e7


@pytest.mark.parametrize("shape", [(14, 4), (8, 7), (7, 10)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "spoil", [timestamps, offset, singletons, repeated_column, repeated_row, outlier]
)
def test_leave_one_out_on_hard_data(rng, shape, form, spoil):
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    spoil(rng, X)
    alphas = [0, 1e-12, 1]
    got = RidgeCV(alphas, store_cv_results=True).fit(form(X), y).cv_results_
    assert_allclose(got, exactly_left_out(X, y, alphas), rtol=1e-6)


def test_leave_one_out_beside_a_dominant_weight(rng):
    X, y, w = rng.standard_normal((12, 3)), rng.standard_normal(12), np.ones(12)
    w[4] = 1e12
    got = RidgeCV([0.1, 10], store_cv_results=True).fit(X, y, w).cv_results_
    assert_allclose(got, exactly_left_out(X, y, [0.1, 10], w), rtol=1e-7)


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_generalised(rng, shape):
    X, y = problem(rng, shape, 1)
    n, Z = len(y), X - X.mean(axis=0)
    hats = [1 / n + Z @ np.linalg.solve(Z.T @ Z + a * np.eye(shape[1]), Z.T) for a in ALPHAS]
    want = [-np.mean((y - H @ y) ** 2) / (1 - H.trace() / n) ** 2 for H in hats]
    assert_allclose(RidgeCV(ALPHAS, cv="gcv").fit(X, y).cv_scores_, want, rtol=1e-8)


def bootstrap(n):
    draws = np.random.default_rng(1).integers(n, size=(3, n))
    return [(rows, np.setdiff1d(np.arange(n), rows)) for rows in draws]


SPLITTERS = [
    splitters.KFold(4),
    splitters.GroupKFold(3),
    splitters.TimeSeriesSplit(3, gap=1),
    splitters.ShuffleSplit(9, test_size=0.3, random_state=0),
    splitters.RepeatedKFold(n_splits=3, n_repeats=4, random_state=0),
    bootstrap,
]


@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cv", SPLITTERS, ids=range(len(SPLITTERS)))
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"standardize": True}], ids=str)
def test_any_splitter(rng, shape, form, cv, options):
    X, y = problem(rng, shape)
    w, groups = rng.uniform(0.5, 2, len(y)), None
    if isinstance(cv, splitters.GroupKFold):
        groups = np.arange(len(y)) % 7
    cv = cv(len(y)) if callable(cv) else cv
    scores, totals, visits = [], np.zeros((*y.shape, 3)), np.zeros((len(y), 1, 1))
    for train, test in splitters.check_cv(cv).split(X, y, groups):
        guesses = refit_predictions(
            X, y, ALPHAS, train, test, w, options.get("fit_intercept", True),
            options.get("standardize", False),
        )  # fmt: skip
        totals[test] += (guesses - y[test, :, None]) ** 2 * w[test, None, None]
        visits[test] += 1
        scores.append([
            metrics.r2_score(y[test], guess, sample_weight=w[test], multioutput="raw_values")
            for guess in guesses.transpose(2, 0, 1)
        ])  # fmt: skip
    model = RidgeCV(ALPHAS, cv=cv, alpha_per_target=True, store_cv_results=True, **options)
    model.fit(form(X), y, w, groups=groups)
    assert_allclose(model.cv_scores_, np.mean(scores, axis=0), rtol=1e-8)
    assert_allclose(model.cv_scores_se_, np.std(scores, 0, ddof=1) / len(scores) ** 0.5, rtol=1e-7)
    assert_allclose(model.cv_results_, totals / np.where(visits, visits, np.nan), rtol=1e-7)
    assert_array_equal(model.alpha_, np.take(ALPHAS, np.mean(scores, axis=0).argmax(axis=0)))
    assert relative(model.coef_, Ridge(model.alpha_, **options).fit(X, y, w).coef_) < 1e-11


@given(st.integers(4, 25), st.integers(1, 25), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_one_row_folds_equal_leave_one_out(n, p, k, intercept, seed):
    X, y = problem(np.random.default_rng(seed), (n, p), k)
    one, other = (
        RidgeCV([0, *ALPHAS], cv=cv, fit_intercept=intercept).fit(X, y)
        for cv in (None, one_at_a_time(n))
    )
    assert_allclose(one.cv_scores_, other.cv_scores_, rtol=1e-6)


@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("cv", [None, 3])
def test_penalty_factors(rng, shape, cv):
    X, y = problem(rng, shape)
    factors = rng.uniform(0.2, 5, shape[1]) * (np.arange(shape[1]) > 1)
    folds = list(splitters.check_cv(cv or len(y)).split(X))
    want = np.concatenate([refit_predictions(X, y, ALPHAS, *f, factors=factors) for f in folds])
    model = RidgeCV(ALPHAS, cv=cv, scoring="r2", store_cv_results=True, penalty_factor=factors)
    assert relative(model.fit(X, y).cv_results_, want) < 1e-8
    assert relative(model.coef_, Ridge(model.alpha_, penalty_factor=factors).fit(X, y).coef_) < 1e-9


def test_many_rows_and_targets_cross_the_tiles(rng):
    X, y = problem(rng, (5000, 7), 300)
    folds = list(splitters.KFold(2, shuffle=True, random_state=0).split(X))
    errors = [refit_predictions(X, y, ALPHAS, *fold) - y[fold[1], :, None] for fold in folds]
    model = RidgeCV(ALPHAS, cv=folds, scoring="neg_mean_squared_error", alpha_per_target=True)
    want = -np.mean(np.square(errors), axis=(0, 1)).T
    assert_allclose(model.fit(X, y).cv_scores_, want, rtol=1e-10)
    assert_allclose(model.fit(X.astype("f4"), y.astype("f4")).cv_scores_, want, rtol=1e-5)


@pytest.mark.parametrize("shape", [(150, 300), (300, 100)])
@pytest.mark.parametrize("standardize", [False, True])
def test_large_sparse_folds_share_a_krylov_space(rng, monkeypatch, shape, standardize):
    monkeypatch.setattr(routes, "LARGEST_SPARSE_ORDER", 50)
    X, y = word_counts(rng, *shape), rng.standard_normal((shape[0], 2))
    folds, alphas = list(splitters.KFold(3).split(X)), [30, 0.5, 1e4]
    want = [refit_predictions(X, y, alphas, *fold, standardize=standardize) for fold in folds]
    model = RidgeCV(alphas, cv=3, scoring="r2", store_cv_results=True, standardize=standardize)
    assert relative(model.fit(X, y).cv_results_, np.concatenate(want)) < 1e-4
    assert np.isfinite(RidgeCV(cv=3).fit(X, y).cv_scores_).all()


@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("cv", [None, 4])
@pytest.mark.parametrize("unit", [1e-12, 1e12, 1e-120, 1e120])
def test_the_automatic_grid_ignores_units(rng, shape, cv, unit):
    X, y = problem(rng, shape)
    plain, scaled = RidgeCV(cv=cv).fit(X, y), RidgeCV(cv=cv).fit(X * unit, y * unit)
    assert_allclose(scaled.alphas_, plain.alphas_ * unit**2, rtol=1e-8)
    assert_allclose(scaled.cv_scores_, plain.cv_scores_ * (1 if cv else unit**2), rtol=1e-7)
    assert_allclose(scaled.predict(X * unit), plain.predict(X) * unit, rtol=1e-8)


@pytest.mark.filterwarnings("error:The best alpha")
def test_a_best_alpha_at_the_edge_warns(rng):
    X, y = problem(rng, TALL, 1)
    with pytest.warns(UserWarning, match="Add smaller") as caught:
        RidgeCV([1e5, 1e4]).fit(X, y)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="Add larger"):
        RidgeCV([1e-4, 1e-3]).fit(X, rng.standard_normal(len(y)))
    assert RidgeCV([0, 1e4]).fit(X, y).alpha_ == 0


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro"])
def test_classifier(rng, n_classes, cv, scoring):
    X = rng.standard_normal((60, 4))
    labels = np.array(list("abc"))[(X[:, :n_classes] + rng.normal(size=(60, n_classes))).argmax(1)]
    classes, w = np.unique(labels), rng.uniform(1, 2, 60)
    y = np.where(labels[:, None] == classes, 1.0, -1.0)
    metric = metrics.accuracy_score if scoring == "accuracy" else macro_f1

    def scores(rows, margins):
        return [
            metric(labels[rows], classes[m.argmax(0)], sample_weight=w[rows]) for m in margins.T
        ]

    if cv is None:
        want = scores(slice(None), left_out(X, y, ALPHAS, weights=w))
    else:
        folds = splitters.StratifiedKFold(cv).split(X, labels)
        want = np.mean([scores(b, refit_predictions(X, y, ALPHAS, a, b, w)) for a, b in folds], 0)
    model = RidgeClassifierCV(ALPHAS, cv=cv, scoring=scoring).fit(X, labels, w)
    assert_allclose(model.cv_scores_, want, rtol=1e-12)
    assert (model.cv_scores_se_ < 0.3).all()
    assert model.score(X, labels) > 0.6


def macro_f1(*arguments, **options):
    return metrics.f1_score(*arguments, average="macro", **options)


def test_a_scorer_may_use_the_model_and_the_rows(rng):
    X, y = problem(rng, TALL, 1)

    def scorer(model, X, y):
        return model.score(X, y) - np.abs(model.coef_).sum() + model.predict(2 * X).mean()

    search = splitters.GridSearchCV(Ridge(), {"alpha": ALPHAS}, scoring=scorer, cv=3).fit(X, y)
    model = RidgeCV(ALPHAS, scoring=scorer, cv=3).fit(X, y)
    assert_allclose(model.cv_scores_, search.cv_results_["mean_test_score"], rtol=1e-10)
    with pytest.raises(ValueError, match="Give cv a splitter"):
        RidgeCV(ALPHAS, scoring=scorer).fit(X, y)


def test_metadata_routing(rng):
    X, y = problem(rng, TALL, 1)
    w, groups, cv = rng.uniform(1, 9, len(y)), np.arange(len(y)) % 5, splitters.GroupKFold(3)
    want = RidgeCV(ALPHAS, cv=cv).fit(X, y, w, groups=groups).cv_scores_
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = metrics.get_scorer("r2").set_score_request(sample_weight="importance")
        model = RidgeCV(ALPHAS, cv=cv, scoring=scorer).set_fit_request(sample_weight=True)
        pipeline = sklearn.pipeline.make_pipeline(model)
        pipeline.fit(X, y, sample_weight=w, groups=groups, importance=w)
    assert_allclose(model.cv_scores_, want, rtol=1e-10)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("cv", [None, 3])
def test_kernel(rng, kernel, shape, intercept, cv):
    X, y = problem(rng, shape)
    w = rng.integers(0, 4, len(y))
    K = pairwise_kernels(X, metric="linear" if kernel == "linear" else "rbf")
    values, vectors = np.linalg.eigh(K)
    features = vectors * np.sqrt(np.maximum(values, 0))
    folds = splitters.check_cv(cv or len(y)).split(X)
    want = np.concatenate([refit_predictions(features, y, ALPHAS, *f, w, intercept) for f in folds])
    X = K if kernel == "precomputed" else X
    options = {"kernel": kernel, "fit_intercept": intercept}
    model = KernelRidgeCV(
        ALPHAS, cv=cv, scoring="r2", store_cv_results=True, alpha_per_target=True, **options
    ).fit(X, y, w)
    assert relative(model.cv_results_, want) < 1e-8
    single = KernelRidge(model.alpha_, **options).fit(X, y, w)
    assert relative(model.dual_coef_, single.dual_coef_) < 1e-9
    assert relative(model.predict(X), single.predict(X)) < 1e-9


@pytest.mark.parametrize("form", [dense, sparse.csr_array])
@pytest.mark.parametrize("cv", [None, 5])
def test_memory_is_a_fraction_of_the_data(rng, form, cv):
    X = rng.standard_normal((100_000, 100)) * (rng.random((100_000, 100)) < 0.05)
    y, given = rng.standard_normal(len(X)), form(X)
    assert peak_bytes(lambda: RidgeCV(cv=cv).fit(given, y)) < X.nbytes / 4


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"alphas": [1, -1]}, {}, "alphas is"),
        ({"alphas": []}, {}, "alphas is"),
        ({"alphas": "all"}, {}, "alphas is"),
        ({"cv": "loo"}, {}, "cv is 'loo'"),
        ({"cv": [([0, 1], [99])]}, {}, "does not index"),
        ({"cv": [([], [1])]}, {}, "no training row"),
        ({"cv": []}, {}, "no split"),
        ({"scoring": "best"}, {}, "scoring is"),
        ({"scoring": lambda *_: np.nan}, {}, "NaN for every"),
        ({}, {"groups": np.arange(40)}, "GroupKFold"),
        ({"cv": 3}, {"colour": 1}, "enable_metadata_routing"),
    ],
)
def test_bad_settings_leave_the_model_as_it_was(rng, options, arguments, message):
    X, y = problem(rng, TALL)
    model = RidgeCV().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X[:, :3], y, **arguments)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("extra", [0, 70])
def test_the_automatic_grid_reaches_values_that_squaring_hides(rng, extra):
    start, duration = 1.7e9 + 3e7 * rng.random(60), 600 * rng.random(60)
    X = np.c_[start, start + duration, rng.standard_normal((60, extra))]
    assert RidgeCV().fit(X, duration).score(X, duration) > 0.999
    X = np.c_[rng.standard_normal((60, 2)), 1e9 * start, np.eye(3)[np.arange(60) % 3]]
    assert RidgeCV(cv=3).fit(X, X[:, 0] + X[:, 3]).best_score_ > 0.99


def test_one_large_column_does_not_lift_the_grid_of_a_sparse_search(rng, monkeypatch):
    monkeypatch.setattr(routes, "LARGEST_SPARSE_ORDER", 50)
    X = rng.random((900, 300)) * (rng.random((900, 300)) < 0.03)
    y = X @ rng.standard_normal(300)
    X[:, 0] = 1e5 * rng.random(900)
    assert RidgeCV(cv=3).fit(sparse.csr_array(X), y).best_score_ > 0.95


def test_an_outlier_that_is_nearly_but_not_exactly_fitted():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(16, 15)), rng.normal(size=16)
    X[:, 1] = 0.1
    X[7] *= 1e5
    got = RidgeCV([1e-6], store_cv_results=True).fit(X, y).cv_results_
    assert_allclose(got, exactly_left_out(X, y, [1e-6]), rtol=1e-5)


def test_routing_without_metadata_and_a_scorer_without_weights(rng):
    X, y = problem(rng, TALL, 1)
    want = RidgeCV(ALPHAS, cv=3).fit(X, y).cv_scores_
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(RidgeCV(ALPHAS, cv=3, scoring="r2").fit(X, y).cv_scores_, want)
    model = RidgeCV(ALPHAS, cv=3, scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(UserWarning, match="not weighted|best alpha"):
        assert_allclose(model.fit(X, y, np.ones(len(y))).cv_scores_, want)


def test_alphas_beyond_the_range_of_floats(rng):
    X, y = problem(rng, TALL, 1)
    assert_allclose(RidgeCV().fit(X * 1e170, y).coef_ * 1e170, RidgeCV().fit(X, y).coef_)


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_kernel_with_an_offset_and_no_penalty(rng, kernel):
    X, y = problem(rng, TALL, 1)
    given = X + 100 if kernel == "linear" else (X + 100) @ (X + 100).T
    for model in KernelRidge(0), KernelRidgeCV([0]):
        model.set_params(kernel=kernel, fit_intercept=True).fit(given, y)
        assert_allclose(model.predict(given)[:, 0], Ridge(0).fit(X, y).predict(X), atol=1e-6)
        coef = (X + 100).T @ model.dual_coef_[:, 0]
        assert_allclose(coef, Ridge(0).fit(X, y).coef_, atol=1e-6)


def test_a_row_may_be_tested_twice(rng):
    (X, y), train, test = problem(rng, TALL, 1), np.arange(30), np.array([35, 31, 35, 39])
    want = -np.abs(refit_predictions(X, y, ALPHAS, train, test) - y[test, None]).mean(axis=(0, 1))
    model = RidgeCV(ALPHAS, cv=[(train, test)], scoring="neg_mean_absolute_error")
    assert_allclose(model.fit(X, y).cv_scores_, want)


@pytest.mark.parametrize("shape", [(400, 130), (170, 260)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("factored", [True, False])
def test_folds_by_a_factor_for_each_alpha_or_by_the_spectrum(
    rng, monkeypatch, shape, form, intercept, factored
):
    for module in "training", "dual":
        monkeypatch.setattr(f"eigenridge.selection.{module}.factoring_pays", lambda *_: factored)
    (X, y), w = problem(rng, shape), rng.integers(0, 4, shape[0])
    X *= rng.lognormal(0, 1, shape[1])
    folds, options = list(splitters.KFold(3).split(X)), {"weights": w, "intercept": intercept}
    want = np.concatenate([refit_predictions(X, y, ALPHAS, *fold, **options) for fold in folds])
    model = RidgeCV(
        ALPHAS, fit_intercept=intercept, cv=folds, scoring="r2", store_cv_results=True
    ).fit(form(X), y, w)
    assert relative(model.cv_results_, want) < 1e-8
    everyone = np.arange(len(y))
    fitted = refit_predictions(X, y, [model.alpha_], everyone, everyone, **options)
    assert relative(model.predict(X), fitted[:, :, 0]) < 1e-10


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_ill_conditioned_wide_leave_one_out_needs_no_summary(rng, monkeypatch, weighted, form):
    monkeypatch.setattr(routes, "Primal", None)
    X, y = 7 + with_spectrum(rng, 9, 14, np.logspace(0, -6, 8))[0], rng.standard_normal(9)
    w, alphas = rng.uniform(0.5, 2, 9) if weighted else None, [1e-14, 1e-9, 1e-3]
    model = RidgeCV(alphas, store_cv_results=True).fit(form(X), y, w)
    assert_allclose(model.cv_results_, exactly_left_out(X, y, alphas, w), rtol=1e-8)
    assert relative(model.coef_, exact_ridge(X, y, model.alpha_, w)[0]) < 1e-9


@pytest.mark.parametrize("shape", [(60, 12), (12, 20)])
@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_final_fit_is_refined_from_the_search_s_matrix(rng, monkeypatch, shape, cv, intercept):
    monkeypatch.setattr("eigenridge.ridge.cholesky._normal_equations", None)
    X, w = with_spectrum(rng, *shape, np.logspace(0, -3, 11))[0], rng.uniform(0.5, 2, shape[0])
    y = rng.standard_normal(shape[0])
    model = RidgeCV([1e-7], cv=cv, fit_intercept=intercept).fit(X, y, w)
    assert relative(model.coef_, exact_ridge(X, y, 1e-7, w, intercept)[0]) < 1e-12
