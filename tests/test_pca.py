import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    axis_error,
    centred,
    exact_singular_values,
    peak_bytes,
    sparse_table,
    with_spectrum,
)
from scipy import sparse, stats
from sklearn import decomposition
from sklearn.datasets import load_digits

from eigenridge import PCA

SOLVERS = ["auto", "full", "covariance_eigh", "lanczos", "arpack"]
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def assert_orthonormal(rows, tol=1e-12):
    assert_allclose(rows @ rows.T, np.eye(len(rows)), rtol=0, atol=tol)


@every_solver
def test_digits_published_figures(solver):
    model = PCA(32, svd_solver=solver).fit(load_digits().data)
    want = [567.0065665, 542.25185421, 504.63059421, 87.33494649]
    assert_allclose(model.singular_values_[[0, 1, 2, 31]], want, rtol=1e-9)
    assert model.explained_variance_ratio_[0] == pytest.approx(0.14890594, abs=1e-8)
    assert model.explained_variance_ratio_.sum() == pytest.approx(0.9663542069634707, rel=1e-13)


@given(st.integers(3, 40), st.integers(2, 40), st.sampled_from(SOLVERS), st.booleans(), st.data())
def test_every_attribute_is_scikit_learns(n, p, solver, is_sparse, data):
    k = data.draw(st.integers(1, min(n - 2, p - 1)))
    rng = np.random.default_rng(n * p)
    X, new = rng.normal(3, 1, (n, p)), rng.normal(3, 1, (4, p))
    form = sparse.csc_array if is_sparse else np.asarray
    ours, theirs = PCA(k, svd_solver=solver), decomposition.PCA(k, svd_solver="full").fit(X)
    assert_allclose(ours.fit_transform(form(X)), theirs.transform(X), atol=1e-8, strict=True)
    for name in vars(theirs):
        if name.endswith("_"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-9, 1e-9, strict=True)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision(), theirs.get_precision(), 1e-7, 1e-7)
    assert_allclose(ours.score_samples(form(new)), theirs.score_samples(new), rtol=1e-8)
    scores = rng.standard_normal((3, k))
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@every_solver
@every_form
@pytest.mark.parametrize("shape", [(60, 12), (13, 30)])
def test_values_that_squaring_would_lose(rng, solver, form, shape):
    X = with_spectrum(rng, *shape, np.logspace(0, -7, 12))[0]
    model = PCA(11, svd_solver=solver).fit(form(X))
    assert_allclose(model.singular_values_, exact_singular_values(X)[:11], rtol=1e-8)
    assert_orthonormal(model.components_)


@pytest.mark.parametrize("solver", SOLVERS[:3])
@pytest.mark.parametrize("repeat", [False, True])
def test_columns_in_very_different_units(rng, solver, repeat):
    X = rng.standard_normal((80, 30)) * rng.permutation(np.logspace(10, -10, 30))
    X = np.c_[X, X[:, :2]] if repeat else X
    values = PCA(svd_solver=solver).fit(X).singular_values_
    assert_allclose(values[:30], exact_singular_values(X)[:30], rtol=1e-8)
    assert not values[30:].any()


@every_solver
@every_form
@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 1e9), (1e-12, 0), (1e12, 0), (1e-170, 0), (1e170, 0)]
)
def test_offsets_and_units_do_not_matter(rng, solver, form, unit, offset):
    X = rng.standard_normal((50, 30)) + offset
    model = PCA(3, svd_solver=solver, whiten=True).fit(form(X * unit))
    _, values, axes = np.linalg.svd(centred(X))
    assert_allclose(model.singular_values_ / unit, values[:3], rtol=1e-12)
    assert axis_error(model.components_, axes[:3]) < 1e-8
    assert_allclose(np.cov(model.transform(X * unit).T), np.eye(3), atol=1e-9)


@every_solver
@pytest.mark.parametrize("shape", [(400, 150), (150, 400)])
def test_repeated_values_are_all_found(rng, solver, shape):
    values = np.r_[np.full(9, 10.0), np.linspace(9.9, 1, 100)]
    model = PCA(10, svd_solver=solver).fit(with_spectrum(rng, *shape, values)[0])
    assert_allclose(model.singular_values_, values[:10], rtol=1e-10)
    assert_orthonormal(model.components_)


@pytest.mark.parametrize("shape", [(20_000, 300), (300, 20_000), (5000, 1200)])
@pytest.mark.parametrize("decay", [0.9995, 0.8, 0.2])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_mixed_precision_meets_the_contract(rng, shape, decay, dtype):
    X = (rng.standard_normal((shape[0], 250)) * decay ** np.arange(250)) @ np.linalg.qr(
        rng.standard_normal((shape[1], 250))
    )[0].T
    X = (X + 1).astype(dtype)
    model, Z = PCA(6).fit(X), centred(X)
    values, axes = model.singular_values_.astype("f8"), model.components_.astype("f8").T
    gram = Z.T @ Z if shape[0] > shape[1] else Z @ Z.T
    tol = 1e-8 if dtype == "f8" else 1e-4
    assert_allclose(values, np.sqrt(np.linalg.eigvalsh(gram)[::-1][:6]), rtol=tol)
    residuals = np.linalg.norm(Z.T @ (Z @ axes) - axes * values**2, axis=0)
    assert residuals.max() < (1e-9 if dtype == "f8" else 3e-6) * values[0] ** 2
    assert model.components_.dtype == model.transform(X[:5]).dtype == dtype


@every_solver
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("shape", [(300, 10), (12, 40)])
def test_whitening_leaves_empty_directions_at_zero(rng, solver, dtype, shape):
    X = (with_spectrum(rng, *shape, [90, 70, 40, 20])[0] + 30).astype(dtype)
    model = PCA(8, whiten=True, svd_solver=solver).fit(X)
    scores = model.transform(X)
    assert_allclose(np.cov(scores[:, :4].T), np.eye(4), atol=1e-5)
    assert not scores[:, 4:].any()
    assert_allclose(model.inverse_transform(scores), X, rtol=1e-5)
    assert_orthonormal(model.components_, 1e-6)


@every_solver
@pytest.mark.parametrize("shape", [(50, 6), (4, 30)])
def test_constant_data(solver, shape):
    model = PCA(2, svd_solver=solver, whiten=True).fit(np.full(shape, 0.1))
    assert not np.r_[model.explained_variance_ratio_, model.singular_values_].any()
    assert not model.transform(np.full(shape, 0.1)).any()
    assert_orthonormal(model.components_)


@every_solver
@every_form
@pytest.mark.parametrize("k", [1, 9, 30])
def test_fraction_keeps_the_fewest_components_that_reach_it(rng, solver, form, k):
    X = sparse_table(rng, 200, 50).toarray()
    ratios = np.cumsum(np.linalg.svd(centred(X))[1] ** 2) / np.sum(centred(X) ** 2)
    assert PCA(ratios[k - 1] - 1e-6, svd_solver=solver).fit(form(X)).n_components_ == k


def minka_evidence(spectrum, k, n):
    """Equation 30 of Minka (2000), term by term."""
    p, noise = len(spectrum), spectrum[k:].mean()
    fitted, m = np.r_[spectrum[:k], np.full(p - k, noise)], p * k - k * (k + 1) / 2
    total = (
        -n / 2 * np.log(fitted).sum() + (m + k) / 2 * math.log(2 * math.pi) - k / 2 * math.log(n)
    )
    for i in range(k):
        total += math.lgamma((p - i) / 2) - (p - i) / 2 * math.log(math.pi) - math.log(2)
        for j in range(i + 1, p):
            total -= math.log((1 / fitted[j] - 1 / fitted[i]) * (spectrum[i] - spectrum[j]) * n) / 2
    return total


@given(st.integers(2, 15), st.integers(20, 200))
def test_mle_maximises_the_evidence(p, n):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, p)) * np.maximum(1, rng.uniform(-1, 2.5, p))
    spectrum = np.linalg.svd(centred(X))[1] ** 2
    want = max(range(1, p), key=lambda k: minka_evidence(spectrum, k, n))
    assert PCA("mle").fit(X).n_components_ == want


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_mle_finds_an_exact_rank(rng, dtype, unit):
    X = with_spectrum(rng, 300, 12, [50, 40, 30, 20, 10])[0] + 7
    assert PCA("mle").fit((X * unit).astype(dtype)).n_components_ == 5


@every_solver
@every_form
def test_faint_noise_beside_a_strong_signal(rng, solver, form):
    X = with_spectrum(rng, 60, 8, [3e6, 2e6, 1, 0.9, 0.8, 0.7, 0.6, 0.5])[0]
    model, values = PCA(2, svd_solver=solver).fit(form(X)), exact_singular_values(X)
    noise = np.mean(values[2:] ** 2) / 59
    assert model.noise_variance_ == pytest.approx(noise, rel=1e-8)
    scores = centred(X) @ np.linalg.svd(centred(X))[2].T
    deviations = np.sqrt(np.r_[values[:2] ** 2 / 59, np.full(6, noise)])
    want = stats.norm.logpdf(scores, scale=deviations).sum(axis=1)
    assert_allclose(model.score_samples(form(X)), want, rtol=1e-7)


def test_whitening_does_not_change_the_model(rng):
    X = rng.standard_normal((40, 5)) * [9, 5, 3, 2, 1]
    assert_allclose(PCA(whiten=True).fit(X).get_covariance(), np.cov(X.T), atol=1e-12)
    assert PCA(2, whiten=True).fit(X).score(X) == PCA(2).fit(X).score(X)


def test_no_components(rng):
    X = rng.standard_normal((20, 3))
    model = PCA(0).fit(X)
    assert model.transform(X).shape == (20, 0)
    assert_allclose(model.get_covariance(), np.eye(3) * X.var(axis=0, ddof=1).mean())
    want = stats.norm.logpdf(centred(X), scale=np.sqrt(model.noise_variance_)).sum(axis=1)
    assert_allclose(model.score_samples(X), want)


@pytest.mark.parametrize("seed", range(10))
def test_solvers_agree_on_tied_signs(seed):
    X = np.random.default_rng(seed).standard_normal((80, 2)) @ [[1, -1], [0, 1]]
    axes = [PCA(1, svd_solver=s).fit(X / X.std(axis=0)).components_ for s in SOLVERS]
    assert_allclose(axes, [[[0.5**0.5, -(0.5**0.5)]]] * len(SOLVERS))


@every_solver
def test_unseeded_fits_are_identical(rng, solver):
    X = rng.poisson(1.0, (300, 220))
    first = PCA(5, svd_solver=solver).fit_transform(X)
    assert_array_equal(first, PCA(5, svd_solver=solver).fit(X).transform(X))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_no_copy_of_the_data(rng, order, dtype):
    X = np.asarray(rng.standard_normal((100_000, 100), dtype), order=order)
    assert peak_bytes(lambda: PCA(2).fit_transform(X)) < X.nbytes / 10


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("shape", "rank"), [((200, 60), 3), ((100, 100), 24), ((30, 90), 1)])
def test_arpack_asked_for_a_null_space(seed, shape, rank):
    rng = np.random.default_rng(seed)
    X = rng.integers(-5, 5, (shape[0], rank)) @ rng.integers(-5, 5, (rank, shape[1]))
    model, want = PCA(svd_solver="arpack").fit(X), np.linalg.svd(centred(X))[1][:-1]
    assert_allclose(model.singular_values_, want, rtol=1e-9, atol=1e-12 * want[0])
    assert_orthonormal(model.components_)


def test_float32_scores_are_centred_beside_an_offset(rng):
    X = (rng.standard_normal((50, 4)) + 1e6).astype("f4")
    assert np.abs(PCA(2).fit_transform(X).mean(axis=0)).max() < 1e-6


def test_edits_to_a_fitted_model_take_effect(rng):
    X = rng.standard_normal((50, 4)).astype("f4")
    models = [cls(whiten=True).fit(X) for cls in (PCA, decomposition.PCA)]
    for model in models:
        model.components_, model.mean_ = model.components_[:2], model.mean_ + 1
        model.explained_variance_ = model.explained_variance_[:2] + 10
    assert_allclose(models[0].transform(X), models[1].transform(X), atol=1e-4)


@pytest.mark.parametrize("solver", [*SOLVERS, "randomized"])
@every_form
@pytest.mark.parametrize("shape", [(40, 12), (12, 40)])
def test_weights_repeat_and_drop_rows(rng, solver, form, shape):
    X, counts = rng.standard_normal(shape), np.arange(shape[0]) % 4
    X[counts == 0] = 1e12
    weighted = PCA(3, svd_solver=solver).fit(form(X), sample_weight=counts)
    repeated = decomposition.PCA(3, svd_solver="full").fit(X.repeat(counts, axis=0))
    for name in vars(repeated):
        if name.endswith("_"):
            assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-9, atol=1e-9)


def test_weights_that_sum_to_one(rng):
    X, weights = rng.standard_normal((30, 4)), rng.dirichlet(np.ones(30))
    got = PCA().fit(X, sample_weight=weights).get_covariance()
    assert_allclose(got, np.cov(X.T, aweights=weights))


@pytest.mark.parametrize("solver", ["auto", "lanczos", "randomized"])
def test_fraction_of_a_large_sparse_matrix(rng, solver):
    X = sparse.random_array((1300, 1200), density=0.01, format="csr", rng=rng) * 0.99 ** np.arange(
        1200
    )
    ratios = np.cumsum(np.linalg.svd(centred(X), compute_uv=False) ** 2) / np.sum(centred(X) ** 2)
    assert PCA(ratios[38:40].mean(), svd_solver=solver).fit(X).n_components_ == 40


@pytest.mark.parametrize(("shape", "count", "decades"), [((300, 8), 8, 21), ((600, 300), 100, 49)])
def test_lanczos_over_many_decades_of_units(rng, shape, count, decades):
    X = rng.standard_normal(shape) * np.logspace(9 - decades, 9, shape[1])
    got, want = (PCA(count, svd_solver=s).fit(X).singular_values_ for s in ("lanczos", "full"))
    assert_allclose(got[want > 1e-14 * want[0]], want[want > 1e-14 * want[0]], rtol=1e-9)


@pytest.mark.parametrize(("dtype", "power"), [("f4", -83), ("f4", 67), ("f8", -560), ("f8", 530)])
def test_likelihood_where_variances_leave_the_range(rng, dtype, power):
    X = rng.standard_normal((300, 20)).astype(dtype)
    want = PCA(3).fit(X).score_samples(X) - 20 * power * np.log(2)
    X = np.ldexp(X, power)
    assert_allclose(PCA(3).fit(X).score_samples(X), want, rtol=1e-7)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("decades", [2, 4, 7])
@pytest.mark.parametrize("count", [2, 5])
def test_the_noise_of_columns_in_very_different_units(rng, dtype, decades, count):
    X = (rng.standard_normal((50, 7)) * np.logspace(0, -decades, 7)).astype(dtype)
    want = np.mean(exact_singular_values(centred(X))[count:] ** 2) / 49
    got = PCA(count).fit(X).noise_variance_
    assert got == pytest.approx(want, rel=1e-8 if dtype == "f8" else 1e-4, abs=0)
