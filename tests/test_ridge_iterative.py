import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import centred, exact_ridge, peak_bytes, relative, sparse_table, svd_ridge, word_counts
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning

from eigenridge import Ridge, ridge_regression
from eigenridge.ridge.dispatch import easy_passes, first_choice

KRYLOV = ["sparse_cg", "lsqr"]
SOLVERS = [*KRYLOV, "sag", "saga"]
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
TOL = 1e-4
# SAG's and SAGA's figure is an estimate, good to a factor of two; the others' is a bound.
LIMIT = {"sparse_cg": TOL, "lsqr": TOL, "sag": 2 * TOL, "saga": 2 * TOL}


def int64_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = [np.asarray, np.asfortranarray, sparse.csc_array, sparse.coo_array, int64_indices]


@pytest.mark.usefixtures("simd_level")
@given(
    st.integers(20, 80), st.integers(1, 40), st.sampled_from(SOLVERS), st.sampled_from(FORMS),
    st.sampled_from(["f4", "f8"]), st.booleans(), st.booleans(), st.integers(1, 3),
)  # fmt: skip
def test_tol_bounds_the_error(n, p, solver, form, dtype, weighted, intercept, k):
    rng = np.random.default_rng(n * p)
    X, Y = sparse_table(rng, n, p, 0.4).toarray().astype(dtype), rng.normal(9, 1, (n, k))
    weights, alphas = rng.integers(0, 4, n) if weighted else None, [3, 0.5, 40][:k]
    model = Ridge(alphas, solver=solver, fit_intercept=intercept).fit(form(X), Y, weights)
    direct = Ridge(alphas, solver="svd", fit_intercept=intercept).fit(X, Y, weights)
    for got, want in zip(np.atleast_2d(model.coef_), np.atleast_2d(direct.coef_), strict=True):
        assert relative(got, want) <= LIMIT[solver]
    assert_allclose(model.predict(X), direct.predict(X), rtol=2e-3, atol=2e-3)
    assert (model.solver_, model.n_iter_.shape, model.coef_.dtype) == (solver, (k,), dtype)


@every_solver
@every_form
def test_tight_tol_on_unscaled_columns_offsets_and_uneven_weights(rng, solver, form):
    X = rng.standard_normal((300, 5)) * np.logspace(-2, 6, 5) + np.array([0, 1e9, 0, 0, 1.7e12])
    y, weights = centred(X) @ (1 / X.std(axis=0)) + rng.normal(1000, 1, 300), rng.pareto(1, 300)
    coef, intercept = exact_ridge(X, y, 1, weights)
    model = Ridge(solver=solver, tol=1e-9).fit(form(X), y, weights)
    assert_allclose(model.coef_, coef, rtol=1e-7)
    assert model.intercept_ == pytest.approx(intercept, rel=1e-7)


@pytest.mark.parametrize("solver", KRYLOV)
@pytest.mark.parametrize("alpha", [0, 1e-9])
def test_a_nearly_repeated_column_is_not_mistaken_for_convergence(rng, solver, alpha):
    X = rng.standard_normal((200, 30))
    X[:, 1] = X[:, 0] + 1e-4 * rng.standard_normal(200)
    y = X @ rng.standard_normal(30) + 3 * X[:, 1]
    assert relative(Ridge(alpha, solver=solver).fit(X, y).coef_, svd_ridge(X, y, alpha)) <= TOL


@every_solver
@every_form
@pytest.mark.parametrize("shape", [(80, 6), (8, 20)])
def test_least_norm_without_a_penalty(rng, solver, form, shape):
    X = rng.integers(-5, 5, shape) * 1.0
    X, y = np.c_[X, 3 * X[:, 0]], rng.standard_normal(shape[0])
    got = Ridge(0, solver=solver, max_iter=5000).fit(form(X), y).coef_
    assert relative(got, exact_ridge(X, y, 0)[0]) <= LIMIT[solver]


@every_solver
@pytest.mark.parametrize("unit", [1e-170, 1e-12, 1e12])
def test_units_do_not_matter(rng, solver, unit):
    X, y = rng.standard_normal((100, 6)), rng.standard_normal(100)
    alpha = 5 * (unit > 1e-100)
    got = Ridge(alpha * unit**2, solver=solver).fit(X * unit, y).coef_ * unit
    assert relative(got, svd_ridge(X, y, alpha)) <= LIMIT[solver]


@every_solver
@pytest.mark.parametrize("shape", [(30, 4), (4, 30)])
def test_nothing_to_fit(rng, solver, shape):
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    assert not Ridge(solver=solver).fit(X, np.full(shape[0], 2.0)).coef_.any()
    assert not Ridge(solver=solver).fit(sparse.csr_array(shape), y).coef_.any()


@pytest.mark.parametrize("solver", ["auto", "sparse_cg"])
@pytest.mark.parametrize("shape", [(900, 2500), (2500, 900)])
@pytest.mark.parametrize("k", [1, 3])
def test_raw_word_counts_converge_quickly(rng, solver, shape, k):
    X, Y = word_counts(rng, *shape), rng.standard_normal((shape[0], k))
    weights = rng.integers(0, 3, shape[0])
    model = Ridge(solver=solver).fit(X, Y, weights)
    assert relative(model.coef_, svd_ridge(X, Y, 1, weights)) <= TOL
    assert model.n_iter_.max() < 500


@pytest.mark.parametrize("shape", [(9000, 150), (150, 2000)])
def test_correlated_dense_columns_converge_quickly(rng, shape):
    X, y = rng.standard_normal(shape).cumsum(axis=1), rng.standard_normal(shape[0])
    model = Ridge(solver="sparse_cg").fit(X, y)
    assert relative(model.coef_, svd_ridge(X, y, 1)) <= TOL
    assert model.n_iter_ < 100


@every_solver
def test_the_iteration_limit_warns_with_the_error_reached(rng, solver):
    X, Y = rng.standard_normal((200, 30)).cumsum(axis=1), rng.standard_normal((200, 2))
    with pytest.warns(ConvergenceWarning, match=r"after 2 iterations .* error of \d") as caught:
        n_iter = ridge_regression(X, Y, 1, solver=solver, max_iter=2, return_n_iter=True)[1]
    assert_array_equal(n_iter, [2, 2])
    assert caught[0].filename == __file__


def test_auto_goes_direct_when_iteration_fails(rng):
    X = sparse.random_array((4000, 1500), density=0.004, format="csr", rng=rng)
    y = rng.standard_normal(4000)
    want = svd_ridge(X, y, 1)
    easy, stopped = Ridge().fit(X, y), Ridge(max_iter=1).fit(X, y)
    assert (easy.solver_, stopped.solver_) == ("sparse_cg", "cholesky")
    assert relative(easy.coef_, want) <= TOL
    assert relative(stopped.coef_, want) < 1e-13


@pytest.mark.parametrize(
    ("direct", "one_pass", "easy", "want"),
    [
        (1e6, 1e3, 20, "cholesky"),
        (1e9, 1e8, 40, "cholesky"),
        (1e11, 1e7, 40, "sparse_cg"),
        (4e9, 1e8, 60, "cholesky"),
        (4e9, 1e8, 25, "sparse_cg"),
    ],
)
def test_first_choice(direct, one_pass, easy, want):
    assert first_choice(direct, one_pass, easy) == want


@pytest.mark.parametrize("shape", [(3000, 100), (600, 300), (300, 2000)])
@pytest.mark.parametrize("damping", [0.03, 1])
def test_easy_passes_are_what_noise_takes(rng, shape, damping):
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    model = Ridge(damping * max(shape), solver="sparse_cg", tol=1e-8).fit(X, y)
    assert 0.6 < model.n_iter_[0] / easy_passes(shape, damping, 1e-8) < 1.1


@every_solver
def test_warm_start_saves_iterations(rng, solver):
    X, y = sparse_table(rng, 900, 500, 0.02), rng.standard_normal(900)
    model = Ridge(solver=solver, warm_start=True).fit(X, y)
    cold = model.n_iter_[0]
    model.set_params(alpha=1.1).fit(X, y)
    assert model.n_iter_ < cold
    assert relative(model.coef_, svd_ridge(X, y, 1.1)) <= LIMIT[solver]
    assert model.fit(X[:, :5], y).coef_.shape == (5,)


@pytest.mark.parametrize("solver", ["sag", "saga"])
def test_random_state_decides_the_path(rng, solver):
    X, y = rng.standard_normal((100, 6)), rng.standard_normal(100)
    a, b, c = (ridge_regression(X, y, 1, solver=solver, random_state=s) for s in (None, None, 1))
    assert_array_equal(a, b)
    assert (a != c).any()


@every_solver
def test_verbose_shows_the_error(rng, solver, capsys):
    ridge_regression(rng.standard_normal((50, 3)), np.arange(50), 1, solver=solver, verbose=1)
    assert "error" in capsys.readouterr().err


@pytest.mark.parametrize("solver", ["lbfgs", *SOLVERS])
def test_positive(rng, solver):
    X, y = sparse_table(rng, 30, 20), rng.standard_normal(30)
    want = optimize.nnls(np.vstack([centred(X), np.eye(20)]), np.r_[centred(y), np.zeros(20)])[0]
    assert_allclose(Ridge(solver=solver, positive=True).fit(X, y).coef_, want, atol=1e-8)


def test_lbfgs_needs_positive():
    with pytest.raises(ValueError, match="positive=True"):
        ridge_regression([[1]], [1], 1, solver="lbfgs")


@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
def test_sparse_input_is_never_made_dense(rng, solver):
    X = sparse.random_array((5000, 20_000), density=1e-3, format="csr", rng=rng)
    y = rng.standard_normal(5000)
    assert peak_bytes(lambda: Ridge(5, solver=solver).fit(X, y)) < 8e6


@every_solver
@pytest.mark.parametrize(("alpha", "earlier"), [(0, 1), (1, 1e14)])
def test_a_warm_start_leaves_no_trace(rng, solver, alpha, earlier):
    X, y = rng.standard_normal((15, 60)), rng.standard_normal(15)
    model = Ridge(alpha, solver=solver, warm_start=True).fit(rng.permuted(X, axis=0), y * earlier)
    assert relative(model.fit(X, y).coef_, exact_ridge(X, y, alpha)[0]) <= LIMIT[solver]
