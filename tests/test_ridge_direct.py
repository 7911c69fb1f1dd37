import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import centred, exact_ridge, peak_bytes, relative, svd_ridge, with_spectrum
from scipy import optimize, sparse
from sklearn import linear_model

from eigenridge import Ridge, ridge_regression

SOLVERS = ["auto", "cholesky", "qr", "svd"]
FORMS = [np.asarray, sparse.csr_array]
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_form = pytest.mark.parametrize("form", FORMS)


def assert_exact(model, X, y, weights=None, tol=1e-12):
    coef, intercept = exact_ridge(X, y, model.alpha, weights, model.fit_intercept)
    assert relative(model.coef_, coef) < tol
    cancelling = np.abs(X).mean(axis=0) @ np.abs(coef) + np.abs(y).mean()
    assert abs(model.intercept_ - intercept) <= tol * cancelling


@given(
    st.integers(3, 25), st.integers(1, 14), st.sampled_from([0, 1e-6, 1.0, 1e9]), st.booleans(),
    st.booleans(), st.sampled_from(SOLVERS), st.sampled_from(FORMS),
)  # fmt: skip
def test_matches_exact_arithmetic(n, p, alpha, weighted, intercept, solver, form):
    rng = np.random.default_rng(n * p)
    X, y = rng.normal(2, 1, (n, p)), rng.normal(5, 1, n)
    weights = np.r_[1, 2, rng.integers(0, 4, n - 2)] / 3 if weighted else None
    model = Ridge(alpha, solver=solver, fit_intercept=intercept).fit(form(X), y, weights)
    assert_exact(model, X, y, weights)


@pytest.mark.usefixtures("simd_level")
@every_solver
@pytest.mark.parametrize(
    ("degree", "low", "high", "noise", "tol"),
    [(5, 0, 20, 0, 1e-14), (5, 0, 20, 1e7, 1e-14), (10, -9, -3, 0.01, 1e-14)],
)
def test_polynomials_keep_more_digits_than_qr(rng, solver, degree, low, high, noise, tol):
    X = np.linspace(low, high, 81)[:, None] ** np.arange(1, degree + 1)
    y = 1 + X.sum(axis=1) + noise * rng.standard_normal(81)
    coef, intercept = exact_ridge(X, y, 0)
    model = Ridge(0, solver=solver).fit(X, y)
    assert_allclose(model.coef_, coef, rtol=tol)
    assert_allclose(model.intercept_, intercept, rtol=tol)


@every_solver
@every_form
@pytest.mark.parametrize("alpha", [0, 1e-12, 1])
@pytest.mark.parametrize("n", [8, 60])
def test_least_norm_with_repeats_in_very_different_units(rng, solver, form, alpha, n):
    times = 1.7e12 + rng.integers(0, 3e10, n)
    dummies = np.eye(4)[np.arange(n) % 4]
    small = rng.integers(-9, 9, (n, 2)) * 2.0**-20
    X = np.column_stack([dummies, times, 2 * times, small, small.sum(axis=1), np.full(n, 0.3)])
    y = rng.standard_normal(n)
    got, want = Ridge(alpha, solver=solver).fit(form(X), y).coef_, exact_ridge(X, y, alpha)[0]
    assert_allclose(got, want, rtol=1e-8, atol=1e-25)


@every_solver
def test_a_column_that_repeats_another_up_to_rounding(rng, solver):
    celsius = rng.normal(15, 0.01, 200)
    y = 3 * celsius + rng.normal(0, 1e-3, 200)
    coef = Ridge(0, solver=solver).fit(np.c_[celsius, celsius + 273.15], y).coef_
    assert_allclose(coef, exact_ridge(celsius[:, None], y, 0)[0][0] / 2, rtol=1e-8)


@every_solver
def test_wide_data_beside_a_timestamp(rng, solver):
    X, y = rng.standard_normal((10, 25)), rng.standard_normal(10)
    X[:, 7] = 1.7e12 + rng.uniform(0, 3e10, 10)
    assert_allclose(Ridge(solver=solver).fit(X, y).coef_, exact_ridge(X, y, 1)[0], rtol=1e-9)


@every_solver
@every_form
@pytest.mark.parametrize("shape", [(30, 4), (5, 9)])
@pytest.mark.parametrize("unit", [1e-170, 1e-12, 1e12, 1e170])
def test_units_do_not_matter(rng, solver, form, shape, unit):
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    coef, intercept = exact_ridge(X, y, 0)
    model = Ridge(0, solver=solver).fit(form(X * unit), y * unit)
    assert relative(model.coef_, coef) < 1e-12
    assert model.intercept_ / unit == pytest.approx(intercept, rel=1e-10)


def test_tiny_data_beside_an_ordinary_alpha(rng):
    X, y = rng.standard_normal((30, 4)), rng.standard_normal(30)
    assert_allclose(Ridge().fit(X * 1e-200, y).coef_ * 1e200, centred(X).T @ y)


@every_solver
@every_form
@pytest.mark.parametrize("shape", [(300, 6), (8, 15)])
def test_offsets_do_not_matter(rng, solver, form, shape):
    X, y = rng.standard_normal(shape) + 1e9, rng.standard_normal(shape[0]) + 1e9
    assert_exact(Ridge(solver=solver).fit(form(X), y), X, y)


@every_solver
@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_weights_repeat_and_drop_rows(rng, solver, shape):
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    counts = np.arange(shape[0]) % 3
    X[counts == 0], y[counts == 0] = 1e15, -1e15
    weighted = Ridge(solver=solver).fit(X, y, counts)
    repeated = Ridge(solver=solver).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert relative(weighted.coef_, repeated.coef_) < 1e-12
    assert weighted.intercept_ == pytest.approx(repeated.intercept_, rel=1e-12)
    assert relative(Ridge(6).fit(X, y, 3).coef_, Ridge(2).fit(X, y).coef_) < 1e-9


@every_solver
@every_form
@pytest.mark.parametrize("shape", [(30, 8), (8, 20)])
@pytest.mark.parametrize("spread", [0, 9])
def test_one_alpha_per_target(rng, solver, form, shape, spread):
    X = rng.standard_normal(shape) * np.logspace(0, spread, shape[1])
    Y, alphas = rng.standard_normal((shape[0], 4)), [1e12, 0, 1e-3, 5]
    model = Ridge(alphas, solver=solver).fit(form(X), Y)
    for coef, y, alpha in zip(model.coef_, Y.T, alphas, strict=True):
        assert relative(coef, exact_ridge(X, y, alpha)[0]) < 1e-10


@pytest.mark.parametrize("shape", [(3000, 200), (200, 3000)])
@pytest.mark.parametrize("condition", [2, 200, 1e4, 1e7])
@pytest.mark.parametrize("unit", [1, 1e-25, 1e25])
def test_mixed_precision_is_as_good_as_float64(rng, shape, condition, unit):
    X = with_spectrum(rng, *shape, np.geomspace(condition, 1, 199))[0] + 1
    y = X @ rng.standard_normal(shape[1]) + rng.standard_normal(shape[0])
    coef = Ridge(unit**2).fit(X * unit, y).coef_ * unit
    assert relative(coef, svd_ridge(X, y, 1)) < 1e-13 * condition


@pytest.mark.parametrize("shape", [(900, 600), (600, 1900)])
@pytest.mark.parametrize("weakest", [0.3, 1e-2, 1e-4])
def test_a_float32_factor_is_tried_on_the_weakest_direction(rng, shape, weakest):
    X = with_spectrum(rng, *shape, np.r_[1000, 300, np.linspace(9, 3, 596), weakest])[0]
    y = X @ rng.standard_normal(shape[1]) + rng.standard_normal(shape[0])
    coef = Ridge(weakest**2, solver="cholesky").fit(X, y).coef_
    assert relative(coef, svd_ridge(X, y, weakest**2)) < 1e-12 / weakest


@pytest.mark.parametrize("condition", [1.5, 300])
def test_many_float32_targets(rng, condition):
    X = (with_spectrum(rng, 4000, 60, np.geomspace(condition, 1, 60))[0] * 60 + 5).astype("f4")
    y = (X @ rng.standard_normal((60, 120)) + rng.standard_normal((4000, 120))).astype("f4")
    got = Ridge().fit(X, y).coef_
    for target in 0, 119:
        assert relative(got[target], svd_ridge(X, y[:, target], 1)) < 3e-6


def test_auto_sees_a_weak_direction_that_an_iteration_would_not(rng):
    X = sparse.diags_array(rng.uniform(1, 2, 640)).tolil()
    X[:2, :2] = [[1, 1], [1, 1 + 2.0**-26]]
    want = rng.integers(-8, 8, 640) + 0.5
    want[:2] = 30, -30
    assert relative(Ridge(0, fit_intercept=False).fit(X, X @ want).coef_, want) < 1e-6


def test_float32_gram_does_not_hide_a_null_space(rng):
    X = np.c_[np.eye(50)[rng.integers(50, size=4000)], rng.standard_normal((4000, 150))]
    y = rng.standard_normal(4000)
    want = np.linalg.lstsq(centred(X), centred(y), rcond=1e-10)[0]
    assert relative(Ridge(0).fit(X, y).coef_, want) < 1e-12


@pytest.mark.parametrize(
    ("n", "p", "condition"), [(400_000, 3, 1), (3000, 120, 2), (3000, 120, 1e4)]
)
def test_float32_input_gets_the_answer_for_its_values(rng, n, p, condition):
    X = (with_spectrum(rng, n, p, np.geomspace(condition, 1, p))[0] * n**0.5 + 1000).astype("f4")
    y = (centred(X) @ rng.standard_normal(p)).astype("f4")
    model = Ridge().fit(X, y)
    assert model.coef_.dtype == model.predict(X).dtype == np.float32
    assert relative(model.coef_, svd_ridge(X, y, 1)) < 3e-6
    assert relative(model.predict(X), centred(X) @ model.coef_ + y.mean(dtype="f8")) < 2e-7


def test_float64_targets_keep_their_digits_beside_float32_features(rng):
    X = rng.standard_normal((100, 2)).astype("f4")
    y = 1e9 + X.astype("f8") @ [1, 2]
    assert np.abs(Ridge(0).fit(X, y).predict(X) - y).max() < 1e-5


@every_solver
@every_form
@pytest.mark.parametrize("shape", [(60, 12), (25, 20), (15, 40)])
@pytest.mark.parametrize("seed", range(3))
def test_positive_matches_lawson_and_hanson(solver, form, shape, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.standard_normal(shape).cumsum(axis=1), rng.standard_normal((shape[0], 2))
    weights, alphas = rng.random(shape[0]), [1e-3, 2]
    model = Ridge(alphas, positive=True, solver=solver).fit(form(X), Y, weights)
    for coef, y, alpha in zip(model.coef_, Y.T, alphas, strict=True):
        stacked = np.vstack([centred(X, weights), np.sqrt(alpha) * np.eye(shape[1])])
        want = optimize.nnls(stacked, np.r_[centred(y, weights), np.zeros(shape[1])])[0]
        assert_allclose(coef, want, rtol=1e-9, atol=1e-13)
        assert_array_equal(coef == 0, want == 0)


def test_positive_matches_trying_every_face(rng):
    X = rng.random((30, 1)) ** np.arange(1, 7)
    y = np.sin(5 * X[:, 0])
    faces = []
    for free in map(np.array, itertools.product([True, False], repeat=6)):
        coef = np.zeros(6)
        coef[free] = np.linalg.lstsq(X[:, free], y)[0]
        if (coef >= 0).all():
            faces.append((np.linalg.norm(X @ coef - y), coef.tolist()))
    assert_allclose(ridge_regression(X, y, 0, positive=True), min(faces)[1], atol=1e-10)


@every_solver
@pytest.mark.parametrize("X", [np.zeros((5, 3)), np.full((2, 6), 0.7), np.ones((1, 2))])
def test_constant_data_predicts_the_mean(solver, X):
    y = np.arange(len(X)) + 1.0
    model = Ridge(0, solver=solver).fit(X, y)
    assert not model.coef_.any()
    assert model.intercept_ == y.mean()


@pytest.mark.parametrize("y_shape", [(20,), (20, 1), (20, 3)])
@pytest.mark.parametrize("intercept", [True, False])
def test_shapes_and_values_are_scikit_learns(rng, y_shape, intercept):
    X, y = rng.standard_normal((20, 4)), rng.standard_normal(y_shape)
    ours, theirs = (cls(fit_intercept=intercept).fit(X, y) for cls in (Ridge, linear_model.Ridge))
    assert_allclose(ours.coef_, theirs.coef_, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, strict=True)
    assert_allclose(ours.predict(X), theirs.predict(X), strict=True)
    assert ours.solver_ == theirs.solver_
    assert Ridge(solver="cholesky").fit(X, y).n_iter_ is None
    got = ridge_regression(X, y, 1, return_n_iter=True, return_intercept=intercept)
    assert_array_equal(got[0], ours.coef_, strict=True)
    assert got[1] is None
    assert_array_equal(got[2:], [ours.intercept_] * intercept)


def test_solver_attribute_names_the_route_that_answered(rng):
    X, y = rng.standard_normal((20, 3)), rng.standard_normal(20)
    assert [Ridge(solver=s).fit(X, y).solver_ for s in SOLVERS] == ["cholesky", *SOLVERS[1:]]
    assert Ridge(0, solver="cholesky").fit(np.c_[X, X], y).solver_ == "qr"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("solver", ["auto", "qr"])
def test_no_copy_of_the_data(rng, order, dtype, solver):
    X = np.asarray(rng.normal(0, 9, (100_000, 60)), dtype, order=order)
    y = rng.standard_normal(len(X))
    assert peak_bytes(lambda: Ridge(solver=solver).fit(X, y).predict(X)) < X.nbytes / 10


@every_solver
def test_positive_with_weights_on_nearly_square_data(rng, solver):
    X = rng.standard_normal((12, 8)) + 30 * rng.standard_normal((12, 1))
    y, counts = X.sum(axis=1), np.tile([1, 2, 3], 4)
    coef = Ridge(positive=True, solver=solver).fit(X, np.c_[y, y * 1e-80], counts).coef_
    assert_allclose(coef, np.outer([1, 1e-80], exact_ridge(X, y, 1, counts)[0]), rtol=1e-11)


@every_solver
def test_a_dominant_weight_beside_an_offset(rng, solver):
    X = rng.integers(0, 2, (20, 2))[:, [0, 1, 0]] + 1e9
    y, weights = (X - 1e9) @ [1, 2, 0], np.r_[1e14, np.ones(19)]
    assert_allclose(Ridge(0, solver=solver).fit(X, y, weights).coef_, [0.5, 2, 0.5], rtol=1e-9)


def test_an_intercept_far_below_the_mean_keeps_its_digits(rng):
    X = rng.uniform(0, 1000, (40, 1))
    y = X[:, 0] - 0.01 + 1e-3 * rng.standard_normal(40)
    assert Ridge(0).fit(X, y).intercept_ == pytest.approx(exact_ridge(X, y, 0)[1], rel=1e-14, abs=0)


@pytest.mark.parametrize("shared", [0, 30])
@pytest.mark.parametrize("order", ["C", "F"])
def test_many_float32_rows_of_a_few_columns(rng, shared, order):
    X = 100 + rng.standard_normal((80_000, 24)) + shared * rng.standard_normal((80_000, 1))
    X, y = np.asarray(X, "f4", order), (X @ rng.standard_normal(24)).astype("f4")
    assert relative(Ridge().fit(X, y).coef_, svd_ridge(X.astype(float), y.astype(float), 1)) < 3e-7
