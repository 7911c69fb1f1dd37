import os
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from oracles import general_ridge, output, relative
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from eigenridge import PCA, Ridge, RidgeClassifier, RidgeCV, TruncatedSVD
from eigenridge.design import chunked

MODELS = [
    Ridge(),
    Ridge(fit_intercept=False, standardize=True, penalty_factor=[0] + [1] * 11),
    RidgeClassifier(),
    RidgeCV(),
    RidgeCV([0.1, 10, 1000], cv=3, scoring="neg_mean_absolute_error"),
    PCA(3, standardize=True),
    TruncatedSVD(3),
]
pytestmark = pytest.mark.filterwarnings("ignore:The best alpha")


@pytest.fixture
def data(rng):
    X = rng.normal(3, np.arange(1, 13), (300, 12)) * (rng.random((300, 12)) < 0.6)
    return X, np.digitize(X[:, 0] + X[:, 5] + rng.normal(size=300), [1, 6])


def forms(X):
    blocks = da.from_array(X, chunks=((1, 0, 99, 150, 50), 5))
    yield blocks
    yield blocks.rechunk({1: -1}).map_blocks(sparse.csr_array)
    yield dd.from_pandas(pd.DataFrame(X), 4)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("form", range(3))
def test_same_as_in_memory(data, model, form):
    (X, y), lazy = data, list(forms(data[0]))[form]
    fitted, want = clone(model).fit(lazy, da.from_array(y, chunks=70)), clone(model).fit(X, y)
    got = output(fitted, lazy)
    assert isinstance(got, da.Array)
    assert relative(got.compute(), output(want, X)) < 1e-10
    for name in ("cv_scores_", "explained_variance_ratio_", "noise_variance_"):
        if hasattr(want, name):
            assert_allclose(getattr(fitted, name), getattr(want, name), rtol=1e-9)
    if hasattr(want, "predict"):
        assert_allclose(fitted.predict(lazy).compute(), want.predict(X), rtol=1e-9)
    else:
        assert (
            relative(fitted.inverse_transform(got).compute(), want.inverse_transform(got.compute()))
            < 1e-10
        )


@pytest.mark.parametrize("model", [*MODELS[:3], *MODELS[4:], Ridge(solver="lsqr")], ids=repr)
@pytest.mark.parametrize("form", range(2))
def test_very_many_columns_iterate(data, monkeypatch, model, form):
    monkeypatch.setattr(chunked, "MOST_COLUMNS", {False: 4, True: 4})
    (X, y), lazy = data, list(forms(data[0]))[form]
    with dask.config.set(scheduler="synchronous"):
        fitted = clone(model).fit(lazy, y)
    assert relative(output(fitted, X), output(clone(model).fit(X, y), X)) < 1e-4


def test_wide_blocks_iterate_in_the_dual(rng):
    X, y = rng.normal(1e6, 1, (40, 5000)), rng.standard_normal(40)
    lazy, w = da.from_array(X, chunks=(15, -1)), rng.uniform(1, 2, 40)
    model = Ridge(tol=1e-10).fit(lazy, y, w)
    assert model.solver_ == "sparse_cg"
    assert relative(model.coef_, Ridge().fit(X, y, w).coef_) < 1e-9
    assert relative(PCA(2).fit(lazy).components_, PCA(2).fit(X).components_) < 1e-7


def test_weights_groups_and_names(data, rng):
    X, y = data
    frame = pd.DataFrame(X, columns=list("abcdefghijkl")).assign(y=y, w=np.arange(300) // 100)
    lazy, groups = dd.from_pandas(frame, 6), np.arange(300) % 7
    columns = lazy[list("abcdefghijkl")]
    model = Ridge(store_covariance=True).fit(columns, lazy.y, lazy.w)
    assert relative(model.coef_, general_ridge(X, y, 1, frame.w)[0][:, 0]) < 1e-12
    assert_array_equal(model.feature_names_in_, frame.columns[:12])
    local = clone(model).fit(X, y, frame.w)
    assert_allclose(model.predict(columns, True)[1].compute(), local.predict(X, True)[1])
    with pytest.raises(ValueError, match="names"):
        model.predict(lazy[list("bacdefghijkl")])
    search = RidgeCV(cv=GroupKFold(3))
    want = clone(search).fit(X, y, frame.w, groups=groups).cv_scores_
    assert_allclose(search.fit(columns, lazy.y, lazy.w, groups=groups).cv_scores_, want)


def test_results_are_lazy_and_errors_reach_the_caller(data):
    X, y = data
    model, spoiled = Ridge().fit(X, y), da.from_array(np.where(X > 20, np.nan, X), chunks=(50, -1))
    lazy = model.predict(spoiled)
    with pytest.raises(ValueError, match="X contains NaN"):
        lazy.compute()
    with pytest.raises(ValueError, match="X contains NaN"):
        model.fit(spoiled, y)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.fit(spoiled, da.ones(7))


def test_verbose(data, capsys):
    PCA(2, verbose=True).fit(da.from_array(data[0], chunks=(50, -1)))
    assert "pass over X" in capsys.readouterr().err


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_worker_processes_and_the_loss_of_one(data, client, tmp_path, capsys):
    X, y = data
    blocks, caller = da.from_array(X, chunks=(20, -1)), os.getpid()

    def load(block, block_id=None):
        assert os.getpid() != caller
        if block_id[0] == 9 and (tmp_path / "armed").exists():
            (tmp_path / "armed").unlink()
            time.sleep(0.2)  # Other blocks' results are lost with the worker.
            os._exit(1)
        return block

    lazy = blocks.map_blocks(load, meta=X[:0])
    for model in Ridge(), RidgeCV(cv=3), PCA(3, verbose=True), Ridge(solver="sparse_cg", tol=1e-9):
        want = output(clone(model).fit(lazy, y), lazy).compute()
        assert relative(want, output(clone(model).fit(X, y), X)) < 1e-8
        if not hasattr(model, "cv") and getattr(model, "solver", "auto") == "auto":
            (tmp_path / "armed").touch()
            assert_array_equal(output(clone(model).fit(lazy, y), lazy).compute(), want)
            assert not (tmp_path / "armed").exists()
    assert "pass over X" in capsys.readouterr().err


def test_rows_of_a_merged_frame_stay_together(rng):
    table = pd.DataFrame(rng.standard_normal((4000, 2)), columns=["a", "b"])
    table = table.assign(y=table.a + 2 * table.b, key=rng.permutation(4000))
    table["label"] = np.where(table.y > 0, "up", "down")
    left, right = table[["a", "b", "key"]], table[["key", "y", "label"]]
    merged = dd.from_pandas(left, 4).merge(dd.from_pandas(right, 3), on="key")
    X = merged[["a", "b"]]
    for _ in range(2):
        for model in Ridge(0), RidgeCV([0], cv=2):
            assert_allclose(model.fit(X, merged.y).coef_, [1, 2])
            assert model.score(X, merged.y) == pytest.approx(1)
        assert RidgeClassifier().fit(X, merged.label).score(X, merged.label) > 0.98


def test_half_precision_and_batches_without_weight(data):
    X, y = da.from_array(data[0].astype("f2"), chunks=(100, -1)), data[1]
    model = Ridge().partial_fit(X, y, da.zeros(300)).partial_fit(X, y).partial_fit(X, y, 0)
    assert_allclose(model.predict(X).compute(), Ridge().fit(X.compute(), y).predict(X.compute()))
