import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import exact_ridge, peak_bytes, relative
from scipy import sparse
from scipy.linalg import LinAlgWarning
from sklearn.metrics.pairwise import pairwise_kernels

from eigenridge import KernelRidge, KernelRidgeCV


def gaussian(A, B, gamma):
    return np.exp(-gamma * np.sum((A[:, None] - B) ** 2, axis=2))


def triangular(a, b, width=1):
    return np.maximum(0, 1 - np.abs(a - b) / width).prod()


@pytest.mark.parametrize(
    "kernel", ["linear", "rbf", "poly", "sigmoid", "cosine", "laplacian", "chi2", "additive_chi2"]
)
def test_named_kernels_with_weights_and_an_alpha_per_target(rng, kernel):
    X, new, Y = rng.random((40, 3)), rng.random((5, 3)), rng.standard_normal((40, 2))
    weights, alphas = rng.integers(0, 3, 40), [0.1, 3]
    K = pairwise_kernels(X, metric=kernel)
    dual = [
        np.linalg.solve(weights[:, None] * K + alpha * np.eye(40), weights * y)
        for alpha, y in zip(alphas, Y.T, strict=True)
    ]
    want = pairwise_kernels(new, X, kernel) @ np.transpose(dual)
    assert (
        relative(KernelRidge(alphas, kernel=kernel).fit(X, Y, weights).predict(new), want) < 1e-10
    )
    given = KernelRidge(alphas, kernel="precomputed").fit(K, Y, weights)
    assert relative(given.predict(pairwise_kernels(new, X, kernel)), want) < 1e-10


def test_callable_kernel(rng):
    X, y = rng.random((15, 2)), rng.standard_normal(15)
    K = np.array([[triangular(a, b, 0.5) for b in X] for a in X])
    model = KernelRidge(kernel=triangular, kernel_params={"width": 0.5}).fit(X, y)
    assert_allclose(model.dual_coef_, np.linalg.solve(K + np.eye(15), y))


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("span", [600, 3e7])
def test_rbf_on_timestamps(rng, form, span):
    X = 1.7e9 + rng.uniform(0, 60, (100, 1)) + span * rng.integers(0, 4, (100, 1))
    y, K = rng.standard_normal(80), gaussian(X, X[:80], 0.005)
    model = KernelRidge(0.01, kernel="rbf", gamma=0.005).fit(form(X[:80]), y)
    want = K[80:] @ np.linalg.solve(K[:80] + 0.01 * np.eye(80), y)
    assert relative(model.predict(form(X[80:])), want) < 1e-10


@pytest.mark.parametrize("n", [700, 2200])
@pytest.mark.parametrize(("alpha", "tol"), [(1, 1e-12), (1e-3, 1e-9), (1e-7, 1e-5)])
def test_float32_factor_gives_float64_answers(rng, n, alpha, tol):
    X, Y = rng.standard_normal((n, 3)), rng.standard_normal((n, 1 + n // 2000))
    want = np.linalg.solve(gaussian(X, X, 0.3) + alpha * np.eye(n), Y)
    assert relative(KernelRidge(alpha, kernel="rbf", gamma=0.3).fit(X, Y).dual_coef_, want) < tol


@pytest.mark.parametrize("alpha", [0, 2])
@pytest.mark.parametrize("intercept", [True, False])
def test_linear_kernel_is_ridge(rng, alpha, intercept):
    X, y, weights = rng.normal(2, 1, (30, 4)), rng.normal(50, 1, 30), rng.integers(0, 3, 30)
    coef, constant = exact_ridge(X, y, alpha, weights, intercept)
    model = KernelRidge(alpha, fit_intercept=intercept).fit(X, y, weights)
    assert_allclose(model.predict(X + 1), (X + 1) @ coef + constant, rtol=1e-10)


def test_many_alphas_share_an_eigendecomposition(rng):
    X, y, alphas = rng.standard_normal((30, 3)), rng.standard_normal(30), np.logspace(-2, 2, 40)
    model = KernelRidge(alphas, kernel="rbf", gamma=1).fit(X, np.tile(y, (40, 1)).T)
    want = [np.linalg.solve(gaussian(X, X, 1) + alpha * np.eye(30), y) for alpha in alphas]
    assert_allclose(model.dual_coef_.T, want, rtol=1e-9)


def test_the_model_does_not_follow_the_callers_array(rng):
    X = rng.standard_normal((10, 2))
    model, new = KernelRidge(kernel="rbf").fit(X, X[:, 0]), X.copy()
    before = model.predict(new)
    X[:] = 0
    assert_allclose(model.predict(new), before)


def test_one_square_array_at_peak(rng):
    X = rng.standard_normal((3000, 5))
    model = KernelRidge(kernel="rbf")
    assert peak_bytes(lambda: model.fit(X, X[:, 0])) < 1.5 * 8 * 3000**2
    assert peak_bytes(lambda: model.predict(X)) < 0.5 * 8 * 3000**2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "magic"}, "kernel is 'magic'"),
        ({"kernel": "precomputed"}, "precomputed kernel must be"),
        ({"kernel": "poly", "degree": 1e4}, "NaN or infinity"),
        ({"gamma": -1}, "gamma is -1"),
        ({"alpha": -1}, "alpha is -1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        KernelRidge(**options).fit([[1, 2], [3, 4], [5, 6]], [1, 2, 3])


def test_a_kernel_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"200,000\.0 GB"):
        KernelRidge(kernel="rbf").fit(np.zeros((5_000_000, 1)), np.zeros(5_000_000))


def test_linear_kernel_beside_an_offset_and_a_large_column(rng):
    X = np.c_[rng.standard_normal((60, 3)) + 1e9, 1.7e7 + rng.uniform(0, 3e5, 60)]
    y = rng.standard_normal(60)
    coef, intercept = exact_ridge(X, y, 1)
    model = KernelRidge(fit_intercept=True).fit(X, y)
    assert_allclose(model.predict(X), X @ coef + intercept, atol=1e-6)
    assert_allclose(model.dual_coef_, y - X @ coef - intercept, atol=1e-6)


@pytest.mark.parametrize("model", [KernelRidge(), KernelRidgeCV([1])])
def test_an_alpha_lost_in_rounding_warns(rng, model):
    with pytest.warns(LinAlgWarning, match="Raise alpha"):
        model.set_params(kernel="poly").fit(rng.normal(1e5, 1, (30, 2)), np.arange(30))


@pytest.mark.parametrize("fitted", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("given", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_gaussian_kernel_between_any_forms_in_several_blocks(rng, fitted, given):
    X, new = (rng.standard_normal((n, 9)) * (rng.random((n, 9)) < 0.3) for n in (530, 490))
    y = rng.standard_normal(530)
    want = gaussian(new, X, 0.3) @ np.linalg.solve(gaussian(X, X, 0.3) + np.eye(530), y)
    model = KernelRidge(kernel="rbf", gamma=0.3).fit(fitted(X), y)
    assert relative(model.predict(given(new)), want) < 1e-11
