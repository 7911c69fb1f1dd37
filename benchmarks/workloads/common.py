"""The description of a workload, the libraries that compete, and the oracles that judge them."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from scipy import linalg

OURS = "eigenridge"


@dataclass(frozen=True)
class Workload:
    name: str
    target: float  # the ratio to the fastest peer that reaches `accuracy`
    make: Callable  # from the data folder, or None, to the data
    contenders: dict[str, Callable]  # from the data to the call that is timed
    extract: Callable  # from that call's result to what is judged
    oracle: Callable  # from the data to a function that gives the error
    accuracy: float
    memory: float = np.inf  # the most extra bytes that eigenridge may take
    memory_share: float = np.inf  # the same, as a share of the peer's
    tighten: bool = False  # whether a peer that misses `accuracy` tries again with a smaller tol


def load(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def estimators(family, name, use, intelex=True, **options):
    """The estimator of this name from each library; `use(model, data)` gives the timed call."""
    paths = {OURS: f"eigenridge.{name}", "scikit-learn": f"sklearn.{family}.{name}"}
    if intelex:
        paths["intelex"] = f"sklearnex.{family}.{name}"
    return {library: estimator(path, use, **options) for library, path in paths.items()}


def estimator(path, use, **options):
    return lambda data, **more: use(load(path)(**options, **more), data)


def fit(model, data):
    return lambda: model.fit(*data)


def relative(got, want):
    return float(np.linalg.norm(np.ravel(got) - np.ravel(want)) / np.linalg.norm(want))


def centred(X):
    X = np.array(X, np.float64)
    for _ in range(2):
        X -= X.mean(axis=0)
    return X


def dense_ridge(X, y, alpha=1.0, centre=True):
    """Coefficients by the float64 normal equations, refined against X until they settle."""
    Z, y = (centred(X), centred(y)) if centre else (X, y)
    tall = Z.shape[0] >= Z.shape[1]
    factor = linalg.cho_factor((Z.T @ Z if tall else Z @ Z.T) + alpha * np.eye(min(Z.shape)))
    x = np.zeros((min(Z.shape), *y.shape[1:]))
    for _ in range(4):
        x += linalg.cho_solve(
            factor, (Z.T @ (y - Z @ x) if tall else y - Z @ (Z.T @ x)) - alpha * x
        )
    return (x if tall else Z.T @ x).T


def ridge_oracle(data):
    want = dense_ridge(*data)
    return lambda got: relative(got, want)


def values_oracle(gram):
    """The largest relative error in the leading singular values, for well-separated scales."""
    want = np.sqrt(np.abs(linalg.eigvalsh(gram)[::-1]))
    return lambda got: float(np.abs(np.sort(got)[::-1] / want[: len(got)] - 1).max())


def pca_oracle(data):
    Z = centred(data[0])
    return values_oracle(Z.T @ Z if Z.shape[0] >= Z.shape[1] else Z @ Z.T)
