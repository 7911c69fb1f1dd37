"""svds, randomized_svd and TruncatedSVD."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import dense, peak_bytes, sparse_table, with_spectrum
from scipy import sparse
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, aslinearoperator
from sklearn import decomposition

from eigenridge import PCA, SVDNoConvergence, TruncatedSVD, randomized_svd, svds

SOLVERS = ["auto", "lanczos", "arpack"]
FORMS = [np.asarray, sparse.csr_array, sparse.coo_array, aslinearoperator]
every_solver = pytest.mark.parametrize("solver", SOLVERS)


def assert_triplets(A, triplets, want, norm, tol=1e-8):
    u, s, vt = triplets
    v = vt.conj().T
    assert_allclose(s, np.sort(want), rtol=tol, atol=1e-13 * norm)
    assert np.abs(A @ v - u * s).max() <= tol * norm
    assert np.abs(A.conj().T @ u - v * s).max() <= tol * norm
    assert_allclose(u.conj().T @ u, np.eye(len(s)), atol=tol)
    assert_allclose(vt @ v, np.eye(len(s)), atol=tol)


@given(
    st.sampled_from([(9, 7), (7, 30), (150, 120), (110, 260)]), st.integers(1, 6),
    st.sampled_from(SOLVERS), st.sampled_from(FORMS), st.sampled_from(["f8", "f4", "c16", "c8"]),
    st.sampled_from(["LM", "SM"]), st.sampled_from([2, 5, 1000]),
)  # fmt: skip
def test_svds_matches_lapack(shape, k, solver, form, dtype, which, rank):
    rng = np.random.default_rng(k)
    left, right = rng.integers(-3, 4, (shape[0], rank)), rng.integers(-3, 4, (rank, shape[1]))
    if "c" in dtype:
        right = right + 1j * rng.integers(-3, 4, right.shape)
    A = left @ right
    want = np.linalg.svd(A, compute_uv=False)
    triplets = svds(form(A.astype(dtype)), k, solver=solver, which=which)
    assert triplets[0].dtype == triplets[2].dtype == dtype
    tol = 1e-4 if dtype in ("f4", "c8") else 1e-8
    assert_triplets(A, triplets, want[:k] if which == "LM" else want[-k:], want[0], tol)


@every_solver
@pytest.mark.parametrize(("copies", "k"), [(3, 5), (12, 12), (12, 14), (40, 41), (40, 10)])
def test_repeated_values(rng, solver, copies, k):
    values = np.r_[np.full(copies, 10.0), np.linspace(9.9, 1, 700)]
    A = sparse.diags_array(rng.permutation(values)).tocsr()
    assert_triplets(A, svds(A, k, solver=solver), values[:k], 10)


@every_solver
@pytest.mark.parametrize("scale", [0, 1, 1e-200, 1e200])
@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
def test_multiples_of_the_identity(solver, scale, form):
    A = sparse.eye_array(400, 300, format="csr")
    u, s, vt = svds(form(A * scale), 9, solver=solver)
    assert_triplets(A * bool(scale), (u, s / (scale or 1), vt), np.full(9, 1.0 * bool(scale)), 1)


@every_solver
def test_a_steep_spectrum(rng, solver):
    values = 0.2 ** np.arange(11)
    A = with_spectrum(rng, 500, 300, values)[0]
    assert_triplets(A, svds(A, 13, solver=solver), np.r_[values, 0, 0], 1)


@every_solver
@pytest.mark.parametrize(("n", "pieces"), [(200, 1), (3000, 1), (1000, 3), (300, 7)])
@pytest.mark.parametrize("shape", ["square", "tall", "wide"])
def test_smallest_values_of_graph_laplacians(solver, n, pieces, shape):
    step = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(n - 1, n))
    A = sparse.block_diag([step.T @ step] * pieces, format="csr")
    want = np.repeat(4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2, pieces)[: pieces + 2]
    if shape != "square":
        A, want = sparse.vstack([A, A]), want * 2**0.5
    A = A.T if shape == "wide" else A
    assert_triplets(A, svds(A, len(want), which="SM", solver=solver), want, 4)


@pytest.mark.parametrize("solver", ["lanczos", "arpack"])
def test_failure_carries_what_converged(solver):
    A = sparse.diags_array(np.r_[50, 20, np.linspace(1, 0.999, 5000)]).tocsr()
    with pytest.raises(ArpackNoConvergence, match="2 of 5") as caught:
        svds(A, 5, maxiter=1, solver=solver)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, SVDNoConvergence)
    assert_triplets(A, (error.u, error.s, error.vt), [20, 50], 50)


@pytest.mark.parametrize("solver", [*SOLVERS, "propack", "lobpcg"])
def test_options(rng, solver):
    A = sparse_table(rng, 300, 250, 0.05)
    u, s, vt = svds(A, 3, solver=solver)
    assert_array_equal(svds(A, 3, solver=solver, return_singular_vectors=False), s)
    assert svds(A, 3, solver=solver, return_singular_vectors="u")[2] is None
    assert svds(A, 3, solver=solver, return_singular_vectors="vh")[0] is None
    for options in (
        {"v0": vt[0]},
        {"ncv": 30},
        {"rng": rng},
        {"random_state": np.random.RandomState(0)},
    ):
        assert_allclose(svds(A, 3, solver=solver, **options)[0], u, atol=1e-6)
    assert_allclose(svds(A, 3, solver=solver, tol=1e-2)[1], s, rtol=1e-2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k is 0"),
        ({"k": 5, "solver": "arpack"}, "from 1 to 4"),
        ({"which": "LA"}, "which is"),
        ({"tol": -1}, "tol is"),
        ({"v0": np.ones(3)}, "v0 has shape"),
        ({"v0": np.zeros(5)}, "v0 is all zeros"),
        ({"maxiter": 0}, "maxiter is"),
        ({"solver": "magic"}, "solver is"),
        ({"return_singular_vectors": "v"}, "return_singular_vectors"),
        ({"A": np.full((5, 5), np.nan)}, "A contains NaN"),
        ({"A": LinearOperator((5, 5), lambda x: x * np.nan, lambda x: x)}, "A contains NaN"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        svds(**{"A": np.eye(5), "k": 2, **options})


@pytest.mark.parametrize("shape", [(900, 600), (500, 1200)])
@pytest.mark.parametrize("k", [1, 10, 40])
@pytest.mark.parametrize("spectrum", ["noise", "slow", "steep", "step", "spike"])
def test_randomized_adapts_to_a_thousandth(rng, shape, k, spectrum):
    index = np.arange(450)
    values = {
        "slow": 0.999**index,
        "steep": 0.7**index,
        "step": np.where(index < 25, 1, 0.95),
        "spike": np.where(index < 1, 1.02, 1 - index / 2000),
    }.get(spectrum)
    A = rng.standard_normal(shape) if values is None else with_spectrum(rng, *shape, values)[0]
    u, s, vt = randomized_svd(A, k)
    assert_allclose(s, np.linalg.svd(A, compute_uv=False)[:k], rtol=1e-3)
    assert_allclose(u.T @ u, np.eye(k), atol=1e-9)
    assert_allclose(u.T @ A @ vt.T, np.diag(s), atol=1e-9 * s[0])
    assert (u.max(axis=0) > -u.min(axis=0)).all()


def test_randomized_obeys_n_iter(rng):
    A, calls = rng.standard_normal((300, 200)), []
    counted = LinearOperator(
        A.shape, A.dot, matmat=A.dot, rmatmat=lambda U: (calls.append(1), A.T @ U)[1]
    )
    errors = []
    for n_iter in (0, 2, 30):
        calls.clear()
        errors.append(np.linalg.norm(A, 2) - randomized_svd(counted, 5, n_iter=n_iter)[1][0])
        assert len(calls) == n_iter + 1
    assert errors[0] > errors[1] > errors[2] > 0
    low_rank = A[:, :4] @ A[:4]
    u, s, vt = randomized_svd(low_rank, 6, n_iter=0)
    assert_allclose(u * s @ vt, low_rank, atol=1e-11)


@pytest.mark.parametrize("algorithm", ["full", "covariance_eigh", *SOLVERS])
@pytest.mark.parametrize("form", [dense, sparse.csr_array])
@pytest.mark.parametrize("shape", [(200, 120), (120, 200)])
def test_truncated_svd_matches_scikit_learns_arpack(rng, algorithm, form, shape):
    X = form(sparse_table(rng, *shape))
    ours, theirs = (
        TruncatedSVD(5, algorithm=algorithm),
        decomposition.TruncatedSVD(5, algorithm="arpack"),
    )
    scores = theirs.fit_transform(X)
    assert_allclose(ours.fit_transform(X), scores, atol=1e-6)
    for name in (
        "components_",
        "singular_values_",
        "explained_variance_",
        "explained_variance_ratio_",
    ):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-7)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-6)


@pytest.mark.parametrize(
    ("decay", "count", "want"),
    [(0, 3, "covariance_eigh"), (1, 3, "lanczos"), (1, 150, "covariance_eigh")],
)
def test_auto_iterates_on_a_steep_spectrum(rng, decay, count, want):
    X = rng.standard_normal((3000, 700)) / np.arange(1, 701) ** decay
    model = TruncatedSVD(count).fit(X)
    assert model.solver_ == want
    assert_allclose(model.singular_values_, np.linalg.svd(X, compute_uv=False)[:count], rtol=1e-10)
    assert_allclose(model.explained_variance_, model.transform(X).var(axis=0), rtol=1e-10)


@pytest.mark.parametrize(
    "model", [PCA(5), PCA(0.004), TruncatedSVD(5), PCA(5, svd_solver="randomized")]
)
def test_sparse_memory_follows_the_entries(rng, model):
    X = sparse.random_array((6000, 9000), density=1e-3, format="csr", rng=rng)
    X = X * (1 + 30 / np.arange(1, 9001))

    def use():
        model.fit_transform(X)
        if hasattr(model, "score"):
            model.score(X)

    assert peak_bytes(use) < 8 * 6000**2 / 10


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize(
    "values",
    [
        np.r_[1.01, np.ones(200), np.linspace(0.5, 0, 2799)],
        np.r_[1.003, np.ones(2999)],
        np.r_[1 + 2e-7, np.ones(2999)],
        np.linspace(1, 0.5, 3000),
        np.r_[np.linspace(1.02, 1.01, 8), np.linspace(1, 0, 2992)],
    ],
)
def test_values_just_above_a_crowd(values, k):
    A = sparse.diags_array(values).tocsr()
    assert_allclose(svds(A, k)[1][::-1], values[:k], rtol=1e-8)
    for seed in range(12):
        assert_allclose(randomized_svd(A, k, random_state=seed)[1], values[:k], rtol=1e-3)


@every_solver
@pytest.mark.parametrize("shape", [(900, 500), (40, 300), (400, 900)])
def test_a_nanosecond_timestamp_does_not_hide_the_other_columns(rng, solver, shape):
    X, times = sparse_table(rng, *shape, 0.02).toarray(), rng.uniform(0, 3e16, (shape[0], 1))
    basis = np.linalg.qr(np.c_[np.ones(shape[0]), times])[0]
    want = np.linalg.svd(X - basis @ (basis.T @ X), compute_uv=False)[:2]
    model = PCA(3, svd_solver=solver).fit(sparse.csr_array(np.c_[X, times]))
    assert_allclose(model.singular_values_[1:], want, rtol=1e-8)


def test_smallest_values_of_a_graded_matrix():
    values = np.logspace(0, -12, 1100)
    assert_allclose(svds(sparse.diags_array(values), 3, which="sm")[1], values[:-4:-1], rtol=1e-8)


@pytest.mark.parametrize("outlier", [1, 3, 300])
@pytest.mark.parametrize("copies", [1, 6])
def test_long_runs_stay_orthogonal(rng, outlier, copies):
    values = np.r_[outlier, np.ones(copies), np.linspace(0.999, 0, 3999 - copies)]
    A = sparse.diags_array(rng.permutation(values)).tocsr()
    assert_triplets(A, svds(A, 12, solver="lanczos"), values[:12], 1)


@pytest.mark.parametrize(("first", "want"), [(30, "lanczos"), (1.0001, "covariance_eigh")])
def test_lanczos_gives_way_once_it_has_spent_its_budget(rng, monkeypatch, first, want):
    monkeypatch.setattr("eigenridge.svd.dispatch._lanczos_budget", lambda *_: 1e7)
    A = sparse.diags_array(rng.permutation(np.r_[first, np.linspace(1, 0, 699)])).tocsr()
    model = TruncatedSVD(1).fit(A)
    assert model.singular_values_[0] == pytest.approx(first, rel=1e-10)
    assert model.solver_ == want


@pytest.mark.parametrize("solver", ["auto", "lanczos"])
@pytest.mark.parametrize("k", [1, 2])
def test_a_start_without_the_leading_vector(solver, k):
    values = np.linspace(1, 0, 1500)
    for v0 in np.eye(1, 1500, 1)[0], np.arange(1500) % 2:
        got = svds(sparse.diags_array(values), k, v0=v0, solver=solver)[1]
        assert_allclose(got[::-1], values[:k], rtol=1e-8)
