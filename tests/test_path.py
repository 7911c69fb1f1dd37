import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import centred, exact_ridge, general_ridge, relative, word_counts
from scipy import sparse

from eigenridge import ridge_path
from eigenridge.ridge import shifted
from eigenridge.selection import routes


@pytest.mark.parametrize("shape", [(50, 8), (12, 30)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("free", [0, 2])
def test_every_alpha_is_a_fit(rng, shape, form, intercept, standardize, free):
    X, y = rng.normal(3, np.arange(1, shape[1] + 1), shape), rng.standard_normal((shape[0], 2))
    w, alphas = rng.integers(0, 5, len(y)), [5.0, 0.1, 1e3]
    factors = rng.uniform(0.5, 2, shape[1]) * (np.arange(shape[1]) >= free)
    path = ridge_path(
        form(X), y, alphas, sample_weight=w, fit_intercept=intercept, standardize=standardize,
        penalty_factor=factors,
    )  # fmt: skip
    assert path.alphas.tolist() == alphas
    for j, alpha in enumerate(alphas):
        coef, level = general_ridge(X, y, alpha, w, intercept, standardize, factors)
        assert relative(path.coefs[j], coef.T) < 1e-10
        assert_allclose(path.intercepts[j], level, rtol=1e-9)
        coef, level = general_ridge(X, np.eye(len(y)), alpha, w, intercept, standardize, factors)
        assert path.df[j] == pytest.approx(np.trace(X @ coef + level) - intercept)


@pytest.mark.parametrize("shape", [(170, 110), (110, 170)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("least", [0.1, 1e-9])
def test_paths_without_eigenvectors(rng, shape, intercept, standardize, least):
    X, y = rng.normal(1, 2, shape), rng.standard_normal((shape[0], 2))
    w, alphas = rng.integers(0, 9, len(y)), [5.0, least, 1e9]
    options = {"sample_weight": w, "fit_intercept": intercept, "standardize": standardize}
    path = ridge_path(X, y, alphas, **options)
    Z = centred(X, w) if intercept else X * np.sqrt(w)[:, None]
    units = np.sqrt(np.sum(centred(X, w) ** 2, axis=0) / w.sum()) if standardize else 1
    u, s, vt = np.linalg.svd((Z / units)[w > 0], full_matrices=False)
    s[s < 1e-12] = 0
    for alpha, coef, df in zip(alphas, path.coefs, path.df, strict=True):
        targets = (centred(y, w) if intercept else y * np.sqrt(w)[:, None])[w > 0]
        assert relative(coef, (targets.T @ u * (s / (s**2 + alpha))) @ vt / units) < 1e-10
        assert df == pytest.approx(np.sum(s**2 / (s**2 + alpha)), rel=1e-9)


@pytest.mark.parametrize("shape", [(30, 6), (8, 12)])
def test_dependent_columns_beside_a_timestamp(rng, shape):
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    X[:, 0], X[:, 1] = 1.7e12 + rng.uniform(0, 3e10, len(y)), 2 * X[:, 2]
    path = ridge_path(X, y, [0, 1e-9, 1])
    for alpha, coef in zip(path.alphas, path.coefs, strict=True):
        assert_allclose(coef, exact_ridge(X, y, alpha)[0], rtol=1e-8)


def test_the_automatic_grid_runs_from_least_squares_to_nothing(rng):
    X = pd.DataFrame(rng.normal(0, [1e-4, 1, 1e4], (40, 3)), columns=list("abc")).astype("f4")
    path = ridge_path(X, rng.standard_normal(40))
    assert path.df[0] > 2.98
    assert path.df[-1] < 0.01
    assert path.coefs.shape == (len(path.alphas), 3)
    assert path.coefs.dtype == np.float32
    assert path.feature_names.tolist() == list("abc")


@pytest.mark.parametrize("shape", [(200, 500), (500, 200)])
@pytest.mark.parametrize("passes", [300, 4])
def test_large_sparse_paths_iterate(rng, monkeypatch, shape, passes):
    monkeypatch.setattr(routes, "LARGEST_SPARSE_ORDER", 50)
    monkeypatch.setattr(shifted, "PASSES_PER_ALPHA", passes)
    X, y = word_counts(rng, *shape), rng.standard_normal(shape[0])
    w = rng.uniform(1, 2, len(y))
    path = ridge_path(X, y, np.logspace(0, 8, 9), sample_weight=w, tol=1e-7)
    values = np.linalg.svd(centred(X, w), compute_uv=False) ** 2
    for alpha, coef, df in zip(path.alphas, path.coefs, path.df, strict=True):
        assert relative(coef, general_ridge(X, y, alpha, w)[0][:, 0]) < 1e-7
        want = np.sum(values / (values + alpha))
        assert abs(df - want) < 4 * np.sqrt(want / 3.5)
