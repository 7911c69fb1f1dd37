"""Standardising, penalty factors and standard errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import general_ridge, peak_bytes, relative
from scipy import optimize, sparse

from eigenridge import Ridge


@pytest.mark.parametrize("solver", ["auto", "qr", "svd", "sparse_cg", "lsqr", "sag", "saga"])
@pytest.mark.parametrize("shape", [(60, 7), (15, 25)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("free", [0, 2])
def test_every_solver_standardises_and_takes_factors(rng, solver, shape, form, free):
    X = rng.normal(2, 1, shape) * np.geomspace(1e-3, 1e3, shape[1]) * (rng.random(shape) < 0.8)
    X[:, 3] = 0.1
    y, w = rng.standard_normal((shape[0], 2)), rng.integers(1, 4, shape[0])
    factors = rng.uniform(0.5, 2, shape[1]) * (np.arange(shape[1]) >= free)
    model = Ridge([3, 20], solver=solver, tol=1e-8, standardize=True, penalty_factor=factors)
    model.fit(form(X), y, w)
    for j, alpha in enumerate(model.alpha):
        coef, level = general_ridge(X, y[:, j], alpha, w, True, True, factors)
        assert relative(model.coef_[j] * X.std(axis=0), coef[:, 0] * X.std(axis=0)) < 1e-7
        assert model.intercept_[j] == pytest.approx(level[0], rel=1e-6)
    assert_allclose(model.coef_[:, 3], 0, atol=1e-12)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e200])
def test_standardising_ignores_units(rng, intercept, unit):
    X, y = rng.normal(1, 1, (30, 4)), rng.standard_normal(30)
    model = Ridge(5, standardize=True, fit_intercept=intercept).fit(X * unit, y)
    assert (
        relative(model.coef_ * unit, general_ridge(X, y, 5, None, intercept, True)[0].T[0]) < 1e-12
    )


def test_a_column_that_is_constant_but_for_rounding_is_not_magnified(rng):
    shares = rng.dirichlet(np.ones(3), 50)
    X, y = np.c_[shares[:, 0], shares.sum(axis=1)], rng.standard_normal(50)
    assert np.ptp(X[:, 1]) > 0
    assert abs(Ridge(standardize=True).fit(X, y).coef_[1]) < 1e-12


def test_standardising_copies_nothing(rng):
    X, y = rng.standard_normal((100_000, 40)), rng.standard_normal(100_000)
    assert peak_bytes(lambda: Ridge(standardize=True).fit(X, y)) < X.nbytes / 10


def test_free_columns_that_repeat_or_must_be_positive(rng):
    X, factors = rng.standard_normal((40, 5)), np.array([0, 0, 1, 1, 4.0])
    y = X @ [1, -1, 1, -1, 1] + rng.standard_normal(40)
    model = Ridge(9, penalty_factor=factors, positive=True, fit_intercept=False).fit(X, y)
    want = optimize.nnls(np.vstack([X, np.diag(3 * factors**0.5)]), np.r_[y, np.zeros(5)])[0]
    assert relative(model.coef_, want) < 1e-10
    X[:, 1] = X[:, 0]
    want = general_ridge(X, y, 9, factors=factors)[0][:, 0]
    assert relative(Ridge(9, penalty_factor=factors).fit(X, y).coef_, want) < 1e-10


@pytest.mark.parametrize("factors", [[1, 1], [1, -1, 1], [1, np.nan, 1], "high"])
def test_bad_factors(rng, factors):
    with pytest.raises(ValueError, match="penalty_factor"):
        Ridge(penalty_factor=factors).fit(rng.standard_normal((9, 3)), np.arange(9))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_least_squares_agrees_with_statsmodels(rng, intercept, weighted, form):
    X = rng.normal(5, [1, 1e3, 1e-2], (40, 3))
    y, w = X @ [1, 0.01, 3] + rng.standard_normal(40), rng.uniform(0.5, 2, 40) if weighted else None
    A = sm.add_constant(X) if intercept else X
    want = sm.WLS(y, A, weights=w if weighted else 1.0).fit()
    model = Ridge(0, fit_intercept=intercept, store_covariance=True).fit(form(X), y, w)
    got = model.summary(form(X), y, w, level=0.9)
    assert_allclose(np.r_[got.intercept_std_error, got.std_error][-len(A.T) :], want.bse, 1e-9)
    bounds = np.vstack([got.intercept_interval, got.interval])
    assert_allclose(bounds[-len(A.T) :], want.conf_int(0.1), 1e-8)
    assert_allclose(
        [got.df, got.residual_df, got.residual_variance, got.r2],
        [3, want.df_resid, want.scale, want.rsquared],
    )
    assert_allclose(model.predict(form(X), True)[1], want.get_prediction(A, weights=1.0).se_obs)


@pytest.mark.parametrize("shape", [(30, 4), (12, 20)])
def test_errors_are_those_of_the_linear_estimator(rng, shape):
    X, y = rng.normal(2, 1, shape), rng.standard_normal((shape[0], 2))
    factors, new = np.arange(shape[1]), rng.standard_normal((5, shape[1]))
    model = Ridge([2, 30], standardize=True, penalty_factor=factors, store_covariance=True)
    got, deviations = model.fit(X, y).summary(X, y), model.predict(new, return_std=True)[1]
    for j, alpha in enumerate(model.alpha):
        maps, levels = general_ridge(X, np.eye(len(X)), alpha, None, True, True, factors)
        left = np.eye(len(X)) - X @ maps - levels
        variance = np.sum((left @ y[:, j]) ** 2) / np.sum(left**2)
        assert_allclose(got.std_error[j] ** 2, variance * np.sum(maps**2, axis=1))
        assert_allclose(got.intercept_std_error[j] ** 2, variance * levels @ levels)
        assert_allclose(got.df[j], len(X) - left.trace() - 1)
        assert_allclose(
            deviations[:, j] ** 2, variance * (1 + np.sum((new @ maps + levels) ** 2, 1))
        )
    streamed = type(model)(**model.get_params()).partial_fit(X[:5], y[:5]).partial_fit(X[5:], y[5:])
    assert_allclose(streamed.predict(new, return_std=True)[1], deviations)


def test_whole_weights_are_repeats_and_units_do_not_matter(rng):
    X, y, w = rng.standard_normal((20, 3)), rng.standard_normal(20), rng.integers(0, 4, 20)
    rows = np.repeat(np.arange(20), w)
    want = Ridge(0).fit(X[rows], y[rows]).summary(X[rows], y[rows])
    got = Ridge(0).fit(X * 1e100, y, w).summary(X * 1e100, y, w)
    assert_allclose(got.std_error * 1e100, want.std_error)
    assert got.condition_number == pytest.approx(np.linalg.cond(X[rows] - X[rows].mean(axis=0)))


def test_the_table_shows_names_as_text(rng):
    names = ["<script>alert(1)</script>", "$a$ & b", *(f"c{j}" for j in range(98))]
    X, y = pd.DataFrame(rng.standard_normal((200, 100)), columns=names), rng.normal(size=200)
    summary = Ridge().fit(X, y).summary(X, y)
    assert names[0] in str(summary)
    assert f"{summary.std_error[1]:.6g}" in str(summary).splitlines()[4]
    assert "(41 more)" in str(summary)
    assert "<script>" not in summary._repr_html_()
    assert "$a$ &amp; b" in summary._repr_html_()


def test_refusals(rng):
    X, y = rng.standard_normal((20, 3)), rng.standard_normal(20)
    with pytest.raises(ValueError, match="store_covariance=True"):
        Ridge().fit(X, y).predict(X, return_std=True)
    with pytest.raises(ValueError, match="positive is True"):
        Ridge(positive=True).fit(X, y).summary(X, y)
    with pytest.raises(ValueError, match="level is"):
        Ridge().fit(X, y).summary(X, y, level=95)
    with pytest.raises(ValueError, match="y has 3 targets"):
        Ridge().fit(X, y).summary(X, X)
    assert np.isnan(Ridge(0).fit(X[:4], y[:4]).summary(X[:4], y[:4]).std_error).all()


def test_errors_of_wide_data_have_a_limit_as_alpha_vanishes(rng):
    X, y = rng.standard_normal((20, 50)), rng.standard_normal(20)
    small, tiny = (Ridge(alpha).fit(X, y).summary(X, y).std_error for alpha in (1e-4, 1e-14))
    assert_allclose(tiny, small, rtol=1e-4, equal_nan=False)
