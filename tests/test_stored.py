"""Models pickled by every release load and predict the same. Run this file to add a format."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import output
from sklearn.base import clone

import eigenridge
from eigenridge.estimators.base import FORMAT_VERSION

FOLDER = Path(__file__).parent / "stored"
Y = np.arange(12) % 3


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_models_load_whole(version):
    for model, X, want in pickle.loads((FOLDER / f"format{version}.pickle").read_bytes()):
        assert_allclose(output(model, X), want, rtol=1e-5, atol=1e-6, strict=True)
        assert model.get_params().keys() == type(model)().get_params().keys()
        fresh = clone(model).fit(X, Y)
        assert all(hasattr(model, name) for name in vars(fresh) if name.endswith("_"))
        if hasattr(model, "partial_fit"):
            twice = fresh.fit(np.vstack([X, X]), np.r_[Y, Y])
            assert_allclose(output(model.partial_fit(X, Y), X), output(twice, X), atol=1e-5)


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("eigenridge.estimators.base.FORMAT_VERSION", FORMAT_VERSION + 1)
        stored = pickle.dumps(eigenridge.Ridge())
    with pytest.raises(ValueError, match="Upgrade eigenridge"):
        pickle.loads(stored)


if __name__ == "__main__":
    X = np.random.default_rng(0).normal(5, 1, (12, 3)).astype(np.float32)
    models = [
        eigenridge.Ridge(),
        eigenridge.RidgeClassifier(),
        eigenridge.LogisticRegression(),
        eigenridge.KernelRidge(kernel="rbf", fit_intercept=True),
        eigenridge.PCA(2, whiten=True),
        eigenridge.TruncatedSVD(),
        eigenridge.Ridge(standardize=True, penalty_factor=[0, 1, 2], store_covariance=True),
        eigenridge.RidgeCV(store_cv_results=True),
        eigenridge.RidgeClassifierCV(cv=2),
        eigenridge.KernelRidgeCV(kernel="rbf"),
        eigenridge.PCA(2, whiten="zca", standardize=True),
        eigenridge.IncrementalPCA(2),
        eigenridge.PCR(2),
        eigenridge.PCRCV(cv=2),
    ]
    records = [(model.fit(X, Y), X, output(model, X)) for model in models]
    # Streams that are yet to be solved.
    for model, options in [
        (eigenridge.Ridge(), {}),
        (eigenridge.RidgeClassifier(), {"classes": [0, 1, 2]}),
        (eigenridge.PCA(2), {}),
    ]:
        records.append((model.partial_fit(X, Y, **options), X, output(copy.copy(model), X)))
    with (FOLDER / f"format{FORMAT_VERSION}.pickle").open("xb") as file:
        pickle.dump(records, file)
