"""Models pickled by every release load and predict the same. Run this file to add a format."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import output

import eigenridge
from eigenridge.estimators.base import FORMAT_VERSION

FOLDER = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_models_load_whole(version):
    for model, X, want in pickle.loads((FOLDER / f"format{version}.pickle").read_bytes()):
        assert_allclose(output(model, X), want, rtol=1e-5, atol=1e-6, strict=True)
        assert model.get_params().keys() == type(model)().get_params().keys()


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
    ]
    records = [(model.fit(X, np.arange(12) % 3), X, output(model, X)) for model in models]
    with (FOLDER / f"format{FORMAT_VERSION}.pickle").open("xb") as file:
        pickle.dump(records, file)
