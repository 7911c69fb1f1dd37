"""Every estimator among scikit-learn's tools."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from oracles import output
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

import eigenridge
from eigenridge._kernels import threads

PUBLIC = [getattr(eigenridge, name) for name in eigenridge.__all__]
MODELS = [model() for model in PUBLIC if hasattr(model, "fit")]
TRANSFORMERS = [clone(m).set_params(n_components=2) for m in MODELS if hasattr(m, "transform")]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcd"))
y = 1 * (X.a + X.b > 0).to_numpy()


@every_model
def test_pipelines_and_stored_copies(model, tmp_path):
    pipeline = make_pipeline(StandardScaler(), clone(model)).fit(X, y)
    scaled = StandardScaler().fit_transform(X)
    want = output(clone(model).fit(scaled, y), scaled)
    joblib.dump(pipeline, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for copy in pipeline, pickle.loads(pickle.dumps(pipeline)), mapped:
        assert_allclose(output(copy, X), want, atol=1e-12)
    assert type(model).__name__ in pipeline._repr_html_()


@pytest.mark.parametrize("model", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize("library", [pd, pl])
def test_column_transformer_with_frames(model, library):
    columns = ColumnTransformer([("few", clone(model), list("abc"))], remainder="passthrough")
    got = columns.set_output(transform=library.__name__).fit_transform(
        library.DataFrame(X.to_dict("list"))
    )
    prefix = f"few__{type(model).__name__.lower()}"
    assert list(got.columns) == [f"{prefix}0", f"{prefix}1", "remainder__d"]
    assert_allclose(got.to_numpy()[:, :2], clone(model).fit_transform(X[list("abc")]))


@every_model
def test_parallel_search(model):
    steps = [model, eigenridge.Ridge()] if hasattr(model, "transform") else [model]
    grid = {"standardscaler__with_std": [True, False]}
    search = GridSearchCV(make_pipeline(StandardScaler(), *steps), grid, cv=2, error_score="raise")
    serial, parallel = (clone(search).set_params(n_jobs=n).fit(X, y).cv_results_ for n in (1, 2))
    assert_allclose(parallel["mean_test_score"], serial["mean_test_score"])


def test_parallel_searches_share_the_cores():
    search = GridSearchCV(
        eigenridge.Ridge(), {"alpha": [1, 2]}, n_jobs=2, scoring=lambda *_: threads.thread_count()
    )
    assert 2 * search.fit(X, y).best_score_ <= max(2, joblib.cpu_count())


@pytest.mark.parametrize(
    "model", [m for m in MODELS if has_fit_parameter(m, "sample_weight")], ids=repr
)
def test_routed_weights(model):
    weights = 1 + np.arange(len(y)) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(clone(model).set_fit_request(sample_weight="mass"))
        pipeline.fit(X, y, mass=weights)
    assert_array_equal(output(pipeline, X), output(clone(model).fit(X, y, weights), X))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_pickles_hold_no_rows_and_no_square(rng, model):
    rows, model = rng.standard_normal((1000, 200)), clone(model)
    name = type(model).__name__
    if "n_components" in model.get_params() or name == "PCRCV":
        model.set_params(**{"max_components" if name == "PCRCV" else "n_components": 3})
    # A kernel model predicts from its rows, and IncrementalPCA may be given more.
    needed = rows.size if "Kernel" in name else 200**2 * (name == "IncrementalPCA")
    assert len(pickle.dumps(model.fit(rows, rows[:, 0] > 0))) < 8 * needed + 20_000


@every_model
def test_reordered_or_renamed_columns_are_caught(model):
    fitted = clone(model).fit(X, y)
    for wrong in X[list("bacd")], X.rename(columns={"a": "z"}):
        for frame in wrong, pl.DataFrame(wrong.to_dict("list")):
            with pytest.raises(ValueError, match="feature names should match"):
                output(fitted, frame)
