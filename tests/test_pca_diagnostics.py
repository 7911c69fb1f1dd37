"""Correlation PCA, outlier scores, ZCA, the optimal threshold, and regression on components."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import axis_error, centred, peak_bytes, relative, word_counts
from scipy import linalg, sparse, stats
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

from eigenridge import PCA, PCR, PCRCV
from eigenridge.svd.rank import threshold_rank


def table(rng, n=60, p=6):
    X = rng.standard_normal((n, p)) @ rng.standard_normal((p, p)) + 3
    return X * np.geomspace(1e-2, 1e2, p) * (rng.random((n, p)) < 0.8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("solver", ["auto", "full", "lanczos"])
@pytest.mark.parametrize("shape", [(60, 6), (12, 30)])
def test_correlation_pca(rng, form, solver, shape):
    X = table(rng, *shape)
    Z = stats.zscore(X, ddof=1)
    values, vectors = (part[..., ::-1][..., :3] for part in np.linalg.eigh(np.corrcoef(X.T)))
    model = PCA(3, standardize=True, svd_solver=solver).fit(form(X))
    scores = model.transform(form(X))
    assert_allclose(model.explained_variance_, values)
    assert axis_error(model.components_, vectors.T) < 1e-7
    assert_allclose(scores, Z @ model.components_.T, atol=1e-10)
    assert_allclose(model.loadings_, np.corrcoef(X.T, scores.T)[: shape[1], -3:], atol=1e-7)
    rebuilt = Z @ vectors @ vectors.T
    assert relative(model.inverse_transform(scores), rebuilt * X.std(0, ddof=1) + X.mean(0)) < 1e-7
    assert_allclose(model.reconstruction_error(form(X)), np.sum((Z - rebuilt) ** 2, axis=1), 1e-6)
    assert_allclose(model.hotelling_t2(form(X)), np.sum((Z @ vectors) ** 2 / values, axis=1), 1e-6)
    gaussian = stats.multivariate_normal(
        X.mean(axis=0), stats.Covariance.from_precision(model.get_precision())
    )
    assert_allclose(model.score_samples(form(X)), gaussian.logpdf(X))


def test_all_components_undo_the_standardising(rng):
    X = np.c_[table(rng), np.full(60, 0.1)]
    model = PCA(standardize=True).fit(X * 1e150)
    assert model.explained_variance_.sum() == pytest.approx(6)
    assert_allclose(model.inverse_transform(model.transform(X * 1e150)) / 1e150, X, atol=1e-10)
    assert_allclose(PCA(standardize=True).fit(X).get_covariance(), np.cov(X.T), atol=1e-9)


def test_zca(rng):
    X = pd.DataFrame(table(rng), columns=list("abcdef"))
    model = PCA(whiten="zca").set_output(transform="pandas")
    whitened = model.fit_transform(X)
    assert_allclose(whitened, centred(X) @ linalg.inv(linalg.sqrtm(np.cov(X.T))), atol=1e-6)
    assert_array_equal(whitened.columns, X.columns)
    assert_allclose(model.inverse_transform(whitened), X, atol=1e-9)
    assert np.linalg.matrix_rank(PCA(2, whiten="zca").fit_transform(X), 1e-9) == 2


@pytest.mark.parametrize("shape", [(400, 100), (100, 400), (200, 200)])
def test_auto_finds_the_planted_rank(rng, shape):
    signal = rng.standard_normal((shape[0], 7)) @ rng.standard_normal((7, shape[1]))
    noise = rng.standard_normal(shape)
    assert [PCA("auto").fit(X).n_components_ for X in (signal + noise, signal, noise)] == [7, 7, 1]


@pytest.mark.parametrize(("beta", "omega"), [(1, 2.8584), (0.5, 2.1711), (0.1, 1.6089)])
def test_the_threshold_is_the_published_multiple_of_the_median(beta, omega):
    values = np.array([omega + 1e-3, omega - 1e-3, 1, 1, 1])
    assert threshold_rank(values, (1000, int(1000 * beta))) == 1


def test_summary(rng):
    model = PCA(2).fit(pd.DataFrame(table(rng), columns=["<b>", *"bcdef"]))
    summary = model.summary()
    assert_allclose(summary.standard_deviation**2, model.explained_variance_)
    assert f"{model.explained_variance_ratio_.sum():.6g}" in str(summary)
    assert "&lt;b&gt;" in summary._repr_html_()


def regress_on_components(X, y, count, w, standardize):
    X = X.toarray() if sparse.issparse(X) else X
    units = np.linalg.norm(centred(X, w), axis=0) if standardize else np.ones(X.shape[1])
    left, values, right = np.linalg.svd(centred(X, w) / units, full_matrices=False)
    count = min(count, np.sum(values > 1e-12 * values[0]))
    coef = (right[:count].T / values[:count]) @ left[:, :count].T @ centred(y, w) / units[:, None]
    return coef, np.average(y, 0, w) - np.average(X, 0, w) @ coef


@pytest.mark.parametrize("shape", [(60, 6), (15, 20)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_pcr_and_its_search_equal_refits(rng, shape, form, standardize):
    X, w = table(rng, *shape), rng.uniform(1, 3, shape[0])
    y = X[:, -2:] / 100 + rng.standard_normal((shape[0], 2))
    want = np.zeros(min(shape))
    for train, test in KFold(3).split(X):
        for j in range(len(want)):
            coef, level = regress_on_components(X[train], y[train], j + 1, w[train], standardize)
            want[j] += r2_score(y[test], X[test] @ coef + level, sample_weight=w[test]) / 3
    search = PCRCV(cv=3, standardize=standardize).fit(form(X), y, w)
    assert_allclose(search.cv_scores_, want, rtol=1e-7)
    assert search.n_components_ == want.argmax() + 1
    for model in search, PCR(standardize=standardize).fit(form(X), y, w):
        coef, level = regress_on_components(X, y, model.n_components_, w, standardize)
        assert relative(model.coef_, coef.T) < 1e-9
        assert relative(model.intercept_, level) < 1e-9


def test_large_data_is_searched_on_its_leading_components(rng):
    X, y = word_counts(rng, 1020, 1010), rng.standard_normal((1020, 1))
    train, test = np.arange(400), np.arange(400, 1020)
    fits = [regress_on_components(X[train], y[train], k, None, False) for k in (1, 2)]
    want = [r2_score(y[test], X[test] @ coef + level) for coef, level in fits]
    assert_allclose(PCRCV(2, cv=[(train, test)]).fit(X, y).cv_scores_, want, rtol=1e-6)


def test_the_search_passes_over_components_that_are_only_rounding(rng):
    X, y = rng.standard_normal((60, 4)), rng.standard_normal(60)
    scores = PCRCV(cv=3).fit(np.c_[X, X @ X[:4]].astype(np.float32), y).cv_scores_
    assert_allclose(scores[4:], scores[3], rtol=1e-12)


def test_outlier_scores_are_formed_in_panels(rng):
    X = rng.integers(256, size=(200_000, 50), dtype=np.uint8)
    model = PCA(40).fit(X)
    for method in model.hotelling_t2, model.reconstruction_error, model.score_samples:
        assert peak_bytes(partial(method, X)) < 8 * X.size / 4
