import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import dense, exact_ridge, precise_logistic, relative, sparse_table
from scipy import sparse, special
from sklearn import datasets, linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from eigenridge import LogisticRegression, RidgeClassifier

SOLVERS = ["auto", "sag", "saga"]
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def labels_for(rng, X, n_classes):
    Z = (dense(X) - dense(X).mean(axis=0)) / np.maximum(dense(X).std(axis=0), 1e-300)
    scores = Z @ rng.standard_normal((Z.shape[1], n_classes)) / np.sqrt(Z.shape[1])
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def exact_logistic(X, labels, C=1.0, weights=None, intercept=True):
    """Coefficients and probabilities by plain Newton steps on the explicit Hessian."""
    X, k = dense(X), labels.max() + 1
    weights = np.ones(len(X)) if weights is None else weights
    scale = np.maximum(X.std(axis=0), 1e-3)
    Z = np.c_[(X - intercept * X.mean(axis=0)) / scale, np.full(len(X), intercept)]
    # Two classes share one coefficient vector, split evenly: that doubles the penalty on each half.
    penalty = np.tile(np.r_[1 / (C * scale**2), 0] * (2 if k == 2 else 1), k)
    theta = np.zeros((k, Z.shape[1]))
    for _ in range(60):
        P = special.softmax(Z @ theta.T, axis=1)
        gradient = ((P - np.eye(k)[labels]).T * weights @ Z).ravel() + penalty * theta.ravel()
        hessian = np.block(
            [
                [Z.T * (weights * P[:, a] * ((a == b) - P[:, b])) @ Z for b in range(k)]
                for a in range(k)
            ]
        )
        step = np.linalg.lstsq(hessian + np.diag(penalty), gradient, rcond=1e-11)[0]
        step = step.reshape(k, -1) - step.reshape(k, -1).mean(axis=0)
        theta -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-11:
            coef = (theta[:, :-1] - theta[:, :-1].mean(axis=0)) / scale
            return 2 * coef[1:] if k == 2 else coef, P
    raise AssertionError("the oracle did not converge")


@every_solver
@every_form
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("C", [0.01, 1, np.inf])
def test_logistic_reaches_the_optimum(rng, solver, form, n_classes, intercept, C):
    X = sparse_table(rng, 600, 7, 0.3).toarray() * np.logspace(-1, 4, 7)
    X[:, 2] = rng.normal(1e9 * intercept, 3, 600)
    labels, weights = labels_for(rng, X, n_classes), rng.integers(0, 4, 600) ** 3
    coef, probabilities = exact_logistic(X, labels, C, weights, intercept)
    model = LogisticRegression(C=C, solver=solver, fit_intercept=intercept)
    model.fit(form(X), labels, weights)
    assert relative(model.coef_, coef) < 2e-4
    assert_allclose(model.predict_proba(form(X)), probabilities, atol=3e-4)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    assert model.solver_ == ("newton-cholesky" if solver == "auto" else solver)


@pytest.mark.parametrize("form", ["blocks", "diagonal"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("tol", [1e-4, 1e-9])
def test_newton_cg_reaches_tol(rng, monkeypatch, form, n_classes, tol):
    monkeypatch.setattr("eigenridge.logistic.newton.choose_form", lambda *_: form)
    X = sparse_table(rng, 150, 200, 0.1) * rng.lognormal(0, 1.5, 200)
    labels = labels_for(rng, X, n_classes)
    model = LogisticRegression(tol=tol).fit(X, labels)
    assert model.solver_ == "newton-cg"
    assert relative(model.coef_, exact_logistic(X, labels)[0]) < tol


@pytest.mark.parametrize("form", ["whole", "diagonal"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_newton_steps_a_block_of_rows_at_a_time(rng, monkeypatch, form, n_classes):
    monkeypatch.setattr("eigenridge.logistic.newton.choose_form", lambda *_: form)
    monkeypatch.setattr("eigenridge.design.dense.SHARED_CACHE", 12_000)
    X, weights = rng.normal(5, [1, 2, 30, 0.1], (2000, 4)), rng.integers(0, 4, 2000)
    labels = labels_for(rng, X, n_classes)
    model = LogisticRegression(tol=1e-9).fit(X, labels, weights)
    assert relative(model.coef_, exact_logistic(X, labels, 1, weights)[0]) < 1e-9


def test_many_rows(rng):
    X = rng.standard_normal((40_000, 5))
    X[:, 4] = np.arange(40_000) % 997 == 1
    labels = labels_for(rng, X, 2)
    assert relative(LogisticRegression().fit(X, labels).coef_, exact_logistic(X, labels)[0]) < 1e-4


@every_solver
def test_logistic_without_any_signal(solver):
    X, labels = np.array([[1.0], [1], [2], [2]]), [0, 1, 0, 1]
    assert_allclose(LogisticRegression(solver=solver).fit(X, labels).predict_proba(X), 0.5)


@every_solver
def test_separable_classes_without_a_penalty_warn(solver):
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(C=np.inf, solver=solver).fit([[0], [1], [3], [4]], list("aabb"))
    assert_array_equal(model.predict([[0.5], [3.5]]), ["a", "b"])


def test_logistic_warm_start_and_solver_names(rng):
    X = rng.standard_normal((200, 5))
    labels = labels_for(rng, X, 3)
    model = LogisticRegression(warm_start=True, solver="liblinear").fit(X, labels)
    assert (model.solver_, model.n_iter_ > 1) == ("newton-cholesky", True)
    assert model.fit(X, labels).n_iter_ == 1


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"penalty": "l1"}, [0, 1, 1], "L1"),
        ({"l1_ratio": 0.5}, [0, 1, 1], "L1"),
        ({"C": 0}, [0, 1, 1], "C is 0"),
        ({"solver": "magic"}, [0, 1, 1], "solver is 'magic'"),
        ({"class_weight": {0: -1}}, [0, 1, 1], "class_weight"),
        ({"class_weight": {7: 2}}, [0, 1, 1], r"class_weight names \[7\]"),
        ({}, [1, 1, 1], "one class"),
        ({}, [0, 1], "3 and 2"),
        ({}, [0.5, 1, 1], "continuous"),
        ({}, [np.nan, 1, 1], "y contains NaN"),
        ({}, ["a", None, "b"], "missing"),
    ],
)
def test_bad_logistic_arguments(options, labels, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit([[0], [1], [2]], labels)


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_ridge_classifier_agrees_with_scikit_learn(rng, kind, class_weight):
    X = rng.standard_normal((60, 4))
    y = (X[:, :3] > 0.3) * 1 if kind == "multilabel" else labels_for(rng, X, 2 + (kind != "binary"))
    if kind == "multilabel" and isinstance(class_weight, dict):
        class_weight = None
    ours, theirs = (
        cls(class_weight=class_weight).fit(X, y)
        for cls in (RidgeClassifier, linear_model.RidgeClassifier)
    )
    for name in ("coef_", "intercept_", "classes_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12, strict=True)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), strict=True)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)


def test_balanced_classes_count_sample_weights(rng):
    X = rng.standard_normal((40, 3))
    positive, counts = X[:, 0] > 0.5, rng.integers(1, 5, 40)
    labels = pd.Series(np.where(positive, "yes", "no"), dtype="category")
    balance = counts.sum() / (2 * np.bincount(positive, counts))
    model = RidgeClassifier(class_weight="balanced").fit(X, labels, counts)
    assert_allclose(
        model.coef_, exact_ridge(X, 2 * positive - 1, 1, counts * balance[1 * positive])[0]
    )
    assert set(model.predict(X)) == {"yes", "no"}


def test_labels_with_a_period(rng):
    X, labels = rng.standard_normal((30_000, 2)), 1 * (np.arange(30_000) % 8 == 0)
    got = LogisticRegression().fit(X, labels).predict_proba(X)
    assert_allclose(got, exact_logistic(X, labels)[1], atol=1e-6)


def test_warm_start_from_other_units():
    X, labels = datasets.load_breast_cancer(return_X_y=True)
    model = LogisticRegression(warm_start=True).fit(X / X.std(axis=0), labels).fit(X, labels)
    assert relative(model.coef_, exact_logistic(X, labels)[0]) < 1e-4


@every_solver
def test_iris_converges_with_the_defaults(solver):
    X, labels = datasets.load_iris(return_X_y=True)
    X = X / X.std(axis=0)
    got = LogisticRegression(solver=solver).fit(X, labels).coef_
    assert relative(got, exact_logistic(X, labels)[0]) < 2e-4


def test_a_class_without_weight():
    X, labels = datasets.load_iris(return_X_y=True)
    got = LogisticRegression(class_weight={2: 0}).fit(X, labels).predict_proba(X[:100])
    assert_allclose(got[:, :2], exact_logistic(X[:100], labels[:100], C=2)[1], atol=1e-5)


@every_form
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("intercept", [True, False])
def test_wide_logistic_is_settled_in_the_row_space(rng, form, n_classes, intercept):
    X = rng.standard_normal((30, 150)) * rng.lognormal(0, 1.5, 150)
    labels, weights = labels_for(rng, X, n_classes), rng.integers(0, 4, 30)
    coef, _ = exact_logistic(X, labels, 1, weights, intercept)
    model = LogisticRegression(fit_intercept=intercept).fit(form(X), labels, weights)
    assert relative(model.coef_, coef) < 2e-4
    assert model.n_iter_[0] <= 2


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8"])
def test_many_small_integer_labels(rng, dtype):
    labels = rng.choice([3, 7, 120], 900).astype(dtype)
    X = (labels[:, None] == [3, 7]) + 0.01 * rng.standard_normal((900, 2))
    assert_array_equal(RidgeClassifier().fit(X, labels).predict(X), labels, strict=True)


@pytest.mark.parametrize("shape", [(5, 3000), (6, 8), (20, 2)])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("unit", "offset", "intercept"), [(1, 1e9, False), (1e6, 0, False), (1e6, 0, True)]
)
def test_logistic_with_saturated_probabilities_or_a_hidden_signal(
    rng, shape, n_classes, unit, offset, intercept
):
    X, labels = rng.standard_normal(shape) * unit + offset, np.arange(shape[0]) % n_classes
    model = LogisticRegression(fit_intercept=intercept).fit(X, labels)
    assert relative(model.coef_, precise_logistic(X, labels, intercept)) < 2e-4


@pytest.mark.parametrize("model", [LogisticRegression(tol=1e-9), RidgeClassifier()])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_empty_columns_get_zeros_and_change_nothing(rng, model, form, n_classes):
    X, hashed = sparse_table(rng, 60, 9, 0.4).toarray(), np.zeros((60, 6000))
    labels, places = labels_for(rng, X, n_classes), [0, *rng.choice(5998, 7, False) + 1, 5999]
    hashed[:, places] = X
    want, got = clone(model).fit(X, labels), clone(model).fit(form(hashed), labels)
    assert_allclose(got.coef_[..., places], want.coef_, rtol=1e-7)
    assert np.count_nonzero(got.coef_) == want.coef_.size
    assert_allclose(got.decision_function(hashed), want.decision_function(X), atol=1e-7)
