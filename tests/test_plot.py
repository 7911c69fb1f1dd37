from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from eigenridge import PCA, PCRCV, Ridge, RidgeCV, plot, ridge_path

matplotlib.use("agg")


@pytest.fixture
def data(rng):
    X = rng.standard_normal((6000, 3)) @ rng.standard_normal((3, 80)) + rng.normal(size=(6000, 80))
    yield pd.DataFrame(X, columns=[f"_$\\bad{j}^$" for j in range(80)]), X[:, :2] + 1
    pyplot.close("all")


def assert_readable(ax, names):
    """Rendering would fail on these names if they were read as mathematics."""
    ax.figure.canvas.draw()
    assert {text.get_text() for text in ax.texts} == set(names)
    boxes = [Text.get_window_extent(text).padded(-1) for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("count", [3, None])
def test_scree(data, count):
    pca, ax = PCA(count).fit(data[0]), pyplot.subplots()[1]
    assert plot.scree(pca, ax=ax) is ax
    assert_allclose([bar.get_height() for bar in ax.patches], pca.explained_variance_ratio_)
    assert_allclose(ax.lines[0].get_ydata(), pca.explained_variance_ratio_.cumsum())


@pytest.mark.parametrize("rows", [50, 6000])
def test_biplot(data, rows):
    X, pca = data[0][:rows], PCA(3).fit(data[0])
    ax = plot.biplot(pca, X, components=(2, 0))
    assert_readable(ax, X.columns[np.argsort(-np.hypot(*pca.loadings_[:, [2, 0]].T))[:10]])
    assert ax.get_xlabel().startswith("PC3")
    if rows == 50:
        assert_allclose(ax.collections[0].get_offsets(), pca.transform(X)[:, [2, 0]])


@pytest.mark.parametrize("alphas", ["auto", [10, 0, 1e4]])
def test_ridge_trace(data, alphas):
    path = ridge_path(*data, alphas)
    ax = plot.ridge_trace(path, target=1)
    assert_readable(ax, data[0].columns[np.argsort(-np.abs(path.coefs[:, 1]).max(axis=0))[:10]])
    assert_allclose(ax.lines[0].get_ydata(), path.coefs[np.argsort(path.alphas), 1, 1])
    assert len(ax.collections[0].get_segments()) == 70


def test_cv_curve(data):
    model = RidgeCV(alpha_per_target=True).fit(*data)
    curve, best = plot.cv_curve(model, target=1).lines
    assert_allclose(curve.get_xydata(), np.c_[model.alphas_, model.cv_scores_[:, 1]])
    assert best.get_xdata()[0] == model.alpha_[1]
    model = PCRCV().fit(*data)
    assert_allclose(plot.cv_curve(model).lines[0].get_ydata(), model.cv_scores_)


def test_refusals(data):
    with pytest.raises(NotFittedError):
        plot.scree(PCA())
    with pytest.raises(TypeError, match="model is a Ridge"):
        plot.cv_curve(Ridge())
    with pytest.raises(ValueError, match="two components"):
        plot.biplot(PCA(1).fit(data[0]), data[0])
    assert not pyplot.get_fignums()
