import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    axis_error,
    centred,
    exact_ridge,
    exact_singular_values,
    general_ridge,
    output,
    relative,
    with_spectrum,
)
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from eigenridge import PCA, IncrementalPCA, Ridge, RidgeClassifier, RidgeCV, TruncatedSVD
from eigenridge.estimators import incremental_pca, ridge


def feed(model, cuts, X, y=None, weights=None, **options):
    """Every other batch is sparse."""
    for number, rows in enumerate(np.split(np.arange(len(X)), cuts)):
        named = options | ({} if weights is None else {"sample_weight": weights[rows]})
        batch = sparse.csc_array(X[rows]) if number % 2 else X[rows]
        model.partial_fit(batch, None if y is None else y[rows], **named)
    return model


@given(
    st.integers(2, 200), st.integers(1, 20), st.booleans(), st.booleans(), st.booleans(), st.data()
)
def test_any_batches_equal_one_fit(n, p, weighted, intercept, standardize, data):
    rng = np.random.default_rng(n * p)
    X = rng.standard_normal((n, p)) + np.linspace(0, 20, n)[:, None] * rng.standard_normal(p)
    y, w = rng.standard_normal((n, 2)), None
    if weighted:
        w = np.r_[1, 2, rng.integers(0, 4, n - 2)][rng.permutation(n)]
    cuts = sorted(data.draw(st.sets(st.integers(1, n - 1), max_size=12)))
    model = Ridge(0.5, fit_intercept=intercept, standardize=standardize)
    coef, level = general_ridge(X, y, 0.5, w, intercept, standardize)
    feed(model, cuts, X, y, w)
    assert relative(model.coef_, coef.T) < 1e-10
    assert_allclose(model.intercept_ + 0 * level, level, atol=1e-9)

    whole = PCA(1, standardize=standardize).fit(X, sample_weight=w)
    streamed = feed(clone(whole), cuts, X, weights=w)
    for name in ("explained_variance_", "explained_variance_ratio_", "mean_", "noise_variance_"):
        assert_allclose(getattr(streamed, name), getattr(whole, name), rtol=1e-10, atol=1e-20)
    assert axis_error(streamed.components_, whole.components_) < 1e-9


@pytest.mark.parametrize("size", [1, 7, 100])
def test_an_ill_conditioned_stream_is_not_squared(rng, size):
    X = np.vander(np.sort(rng.uniform(1, 3, 200)), 8, increasing=True)[:, 1:]
    y, cuts = X.sum(axis=1), np.arange(size, 200, size)
    assert relative(feed(Ridge(0), cuts, X, y).coef_, exact_ridge(X, y, 0)[0]) < 1e-7
    assert_allclose(feed(PCA(), cuts, X).singular_values_, exact_singular_values(X), rtol=1e-7)


@pytest.mark.parametrize("shape", [(90, 5), (9, 14)])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_offsets_units_and_dependent_columns(rng, shape, unit):
    X, y = rng.integers(-99, 99, shape) + 1e9, rng.standard_normal(shape[0])
    X[:, 0] = X[:, 1] + 273
    model = feed(Ridge(0), [1, 4, 6], X * 2.0 ** round(np.log2(unit)), y)
    assert relative(model.coef_ * 2.0 ** round(np.log2(unit)), exact_ridge(X, y, 0)[0]) < 1e-10


@pytest.mark.parametrize("solver", ["qr", "svd", "sparse_cg", "saga", "lbfgs"])
def test_every_solver_takes_a_stream(rng, solver):
    X, y = rng.normal(3, 1, (80, 6)), rng.standard_normal(80)
    model = Ridge(solver=solver, positive=solver == "lbfgs", tol=1e-9)
    assert relative(feed(clone(model), [30, 31], X, y).coef_, model.fit(X, y).coef_) < 1e-7


def test_classes(rng):
    X, labels = rng.standard_normal((60, 4)), np.repeat(list("bca"), 20)
    model = RidgeClassifier(class_weight={"a": 2, "b": 1, "c": 0.5})
    streamed = feed(clone(model), [1, 20, 41], X, labels, classes=list("abc"))
    assert relative(streamed.coef_, model.fit(X, labels).coef_) < 1e-12
    assert_array_equal(streamed.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="not among the classes"):
        streamed.partial_fit(X[:1], ["d"])
    with pytest.raises(ValueError, match="cannot change"):
        streamed.partial_fit(X[:1], ["a"], classes=list("ab"))
    with pytest.raises(ValueError, match="first call"):
        clone(model).partial_fit(X, labels)
    table = X[:, :3] > 0
    streamed = feed(RidgeClassifier(), [9], X, table)
    assert relative(streamed.coef_, RidgeClassifier().fit(X, table).coef_) < 1e-12


def test_the_solve_happens_once_with_the_last_batch_s_parameters(rng, monkeypatch):
    X, y, calls = rng.standard_normal((50, 3)), rng.standard_normal(50), []
    want, solve = Ridge(2.0).fit(X, y).predict(X), ridge.fit_ridge
    monkeypatch.setattr(ridge, "fit_ridge", lambda *a: calls.append(1) or solve(*a))
    model = feed(Ridge(2.0), [10, 20], X, y).set_params(alpha=99)
    assert not calls
    assert_allclose(model.predict(X), want)
    assert model.coef_.shape == (3,)
    assert len(calls) == 1


@pytest.mark.parametrize("model", [Ridge(), PCA(2), IncrementalPCA(2)], ids=repr)
def test_refused_batches_change_nothing_and_pickles_resume(rng, model):
    X, y = pd.DataFrame(rng.standard_normal((40, 3)), columns=list("abc")), rng.normal(size=40)
    model = clone(model).partial_fit(X[:15], y[:15])
    output(model, X)
    for bad in X.where(X < 1), X[list("cba")], X[list("ab")]:
        with pytest.raises(ValueError, match=r"NaN|names"):
            model.partial_fit(bad, y)
    resumed = pickle.loads(pickle.dumps(model)).partial_fit(X[15:], y[15:])
    assert_allclose(output(resumed, X), output(clone(model).fit(X, y), X), atol=1e-12)


def test_fit_and_partial_fit_never_lose_rows_silently(rng):
    X, y = rng.standard_normal((40, 3)), rng.standard_normal(40)
    model = Ridge().partial_fit(X[:5], y[:5]).fit(X, y)
    assert_array_equal(model.coef_, Ridge().fit(X, y).coef_)
    with pytest.raises(ValueError, match="Give every batch to partial_fit"):
        model.partial_fit(X, y)
    continued = IncrementalPCA(2).fit(X[:10]).partial_fit(X[10:])
    assert_allclose(continued.components_, PCA(2).fit(X).components_)
    assert_allclose(continued.var_, X.var(axis=0))
    assert (continued.n_samples_seen_, continued.variance_error_) == (40, 0)


def test_fewer_rows_than_components_so_far(rng):
    model = IncrementalPCA(4).partial_fit(rng.standard_normal((2, 6)))
    assert_allclose(model.components_ @ model.components_.T, np.eye(4), atol=1e-14)
    assert np.count_nonzero(model.singular_values_) == 1


def test_the_low_rank_update_keeps_within_its_bound(rng, monkeypatch):
    monkeypatch.setattr(incremental_pca, "fits_in_memory", lambda size: False)
    X = with_spectrum(rng, 900, 500, 1 / np.arange(1, 500))[0] + 5
    model = feed(IncrementalPCA(5), [1, 300, 310], X)
    want = np.linalg.svd(centred(X), compute_uv=False) ** 2 / 899
    shortfall = want[:5] - model.explained_variance_
    assert (shortfall >= 0).all()
    assert (shortfall <= model.variance_error_).all()
    assert model.variance_error_ < want[4] / 100
    assert_allclose(model.explained_variance_ratio_, want[:5] / want.sum(), rtol=1e-4)
    assert_allclose(model.var_, X.var(axis=0), rtol=1e-10)
    assert len(pickle.dumps(model)) < X.nbytes / 3


@pytest.mark.parametrize("model", [Ridge(), RidgeCV(), PCA(2), TruncatedSVD()], ids=repr)
def test_verbose_shows_long_passes(rng, capsys, model):
    X = rng.standard_normal((200_000, 30))
    model.fit(X, X[:, 0])
    assert not capsys.readouterr().err
    clone(model).set_params(verbose=True).fit(X, X[:, 0])
    assert "pass over X" in capsys.readouterr().err


CAPPED = """
import re, resource, sys
import numpy as np
from eigenridge import PCA, Ridge, RidgeCV
X = np.memmap(sys.argv[1], sys.argv[2], "r").reshape(-1, 256)
y = X[:, 0] - 2.0 * X[:, 1]
models = [model.fit(X[:9000], y[:9000]) for model in (Ridge(), RidgeCV([0, 1], cv=2), PCA(2))]
used = 1024 * int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1])
resource.setrlimit(resource.RLIMIT_DATA, (used + X.nbytes // 4,) * 2)
for model in models[:2]:
    assert np.abs(model.fit(X, y).predict(X) - y).max() < 1e-3
scores = models[2].fit(X).transform(X)[:, 0]
assert abs(scores.var(dtype=float) / models[2].explained_variance_[0] - 1) < 1e-4
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on data memory")
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_file_four_times_the_memory_allowed(rng, tmp_path, dtype):
    block = rng.integers(256, size=(4096, 256)).astype(dtype)
    with (tmp_path / "X").open("wb") as file:
        for _ in range(320_000_000 // block.nbytes):
            block.tofile(file)
    subprocess.run([sys.executable, "-c", CAPPED, tmp_path / "X", dtype], check=True)
    (tmp_path / "X").unlink()


def test_a_stream_that_turns_ill_conditioned(rng):
    X = rng.standard_normal((400, 3))
    X[200:] += 1e7 * rng.standard_normal((200, 1))
    y = X @ [1, -2, 1] + 1e-3 * rng.standard_normal(400)
    assert relative(feed(Ridge(0), [100, 200, 300], X, y).coef_, exact_ridge(X, y, 0)[0]) < 1e-8


def test_what_is_not_yet_known_is_an_attribute_error(rng):
    X, alpha = rng.standard_normal((30, 8)), np.ones(1)
    assert not hasattr(PCA("mle").partial_fit(X[:3]), "components_")
    model = RidgeClassifier(alpha).partial_fit(X, X[:, 0] > 0, [False, True], sample_weight=0)
    with pytest.raises(NotFittedError):
        model.predict(X)
    model.partial_fit(X, X[:, 0] > 0)
    alpha[:] = 1e9
    assert_allclose(model.coef_, RidgeClassifier().fit(X, X[:, 0] > 0).coef_)
