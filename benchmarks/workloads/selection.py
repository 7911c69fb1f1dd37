"""Choosing alpha. Each library is judged by its coefficients at the alpha that it chose."""

import numpy as np
from scipy import linalg

from .common import OURS, Workload, centred, dense_ridge, estimator, estimators, fit, load, relative
from .data import gasoline, newsgroup_tfidf
from .direct import gaussian
from .iterative import ACCURACY, krylov_ridge

ALPHAS = np.logspace(-2, 5, 20)


def choice(model):
    return model.alpha_, model.coef_


def choice_oracle(data):
    return lambda got: relative(got[1], dense_ridge(data[0], data[1], got[0]))


def search(name, target, make, use=fit, alphas=ALPHAS, share=np.inf, **options):
    contenders = estimators("linear_model", "RidgeCV", use, False, alphas=alphas, **options)
    return Workload(name, target, make, contenders, choice, choice_oracle, 1e-8, memory_share=share)


def fit_grouped(model, data):
    groups = np.random.default_rng(1).integers(500, size=len(data[1]))
    model.set_params(cv=list(load("sklearn.model_selection.GroupKFold")(5).split(*data, groups)))
    return fit(model, data)


def many_targets(n, p, k=5000):
    """Targets from pure noise to nearly pure signal, as in the voxels of a brain scan."""

    def make(folder):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((n, p))
        signal = X @ rng.standard_normal((p, k)) * np.geomspace(0.1, 10, k) / np.sqrt(p)
        return X, signal + rng.standard_normal((n, k))

    return make


def first_predictions(model, data):
    """The fit, then the alpha and a few predictions of every hundredth target."""

    def action():
        model.fit(*data)
        alphas = model.alpha_ if hasattr(model, "alpha_") else model.best_alphas_
        return alphas[::100], model.predict(data[0][:8])[:, ::100]

    return action


def predictions_oracle(data):
    X, y = data[0], data[1][:, ::100]
    left, values, _ = linalg.svd(X, full_matrices=False)
    squares = values[:, None] ** 2
    return lambda got: relative(got[1], left[:8] @ (squares / (squares + got[0]) * (left.T @ y)))


def per_target(name, module, n, p):
    shared = {"alphas": ALPHAS, "cv": 5, "fit_intercept": False}
    contenders = {
        OURS: estimator(f"eigenridge.{name}", first_predictions, alpha_per_target=True, **shared),
        "himalaya": estimator(f"himalaya.{module}.{name}", first_predictions, **shared),
    }
    title = f"{name} 5-fold {n}x{p}, 5000 targets"
    return Workload(title, 2, many_targets(n, p), contenders, tuple, predictions_oracle, 1e-8)


def classifier_oracle(data):
    X, labels = data
    signs = np.where(labels[:, None] == np.unique(labels), 1.0, -1.0)
    return lambda got: relative(
        got[1], np.array(krylov_ridge(X / got[0] ** 0.5, signs)) / got[0] ** 0.5
    )


def path_oracle(data):
    Z = centred(data[0])
    want = linalg.solve(Z.T @ Z + np.eye(Z.shape[1]), Z.T @ data[1])
    return lambda got: relative(got, want)


def workloads():
    for n, p in (1_000_000, 20), (500_000, 100), (100_000, 500):
        yield search(f"RidgeCV {n}x{p}", 15, gaussian(n, p, "float64", "C"), share=0.1)
    yield search("RidgeCV 2000x20000", 2, gaussian(2000, 20_000, "float64", "C"))
    yield search("RidgeCV gasoline", 2, gasoline, alphas=np.logspace(-6, 2, 20))
    make = gaussian(100_000, 200, "float64", "C")
    yield search("RidgeCV 5-fold 100000x200", 30, make, cv=5)
    yield search("RidgeCV grouped 100000x200", 30, make, fit_grouped)
    yield per_target("RidgeCV", "ridge", 3000, 1000)
    yield per_target("KernelRidgeCV", "kernel_ridge", 1000, 5000)
    contenders = estimators(
        "linear_model", "RidgeClassifierCV", fit, False, alphas=np.logspace(-1, 2.5, 8), cv=5
    )
    yield Workload(
        "RidgeClassifierCV 5-fold TF-IDF", 10, newsgroup_tfidf, contenders, choice,
        classifier_oracle, ACCURACY,
    )  # fmt: skip
    grid = np.geomspace(1, 1e7, 100)
    contenders = {
        OURS: lambda data: lambda: load("eigenridge.ridge_path")(*data, grid).coefs[0],
        "one Ridge.fit": lambda data: lambda: load("eigenridge.Ridge")().fit(*data).coef_,
    }
    make = gaussian(100_000, 500, "float64", "C")
    yield Workload("ridge_path 100000x500", 0.5, make, contenders, np.array, path_oracle, 1e-12)
