"""Dense ridge and PCA with default settings, large and small."""

from operator import attrgetter

import numpy as np

from .common import Workload, dense_ridge, estimators, fit, load, pca_oracle, relative, ridge_oracle

SHAPES = [
    # rows, columns, dtype, order, target
    (1_000_000, 20, "float64", "C", 2),
    (500_000, 100, "float64", "C", 2),
    (500_000, 100, "float64", "F", 2),
    (500_000, 100, "float32", "C", 2),
    (500_000, 100, "float32", "F", 2),
    (100_000, 500, "float64", "C", 2),
    (2000, 20_000, "float64", "C", 2),
    (20_000, 2000, "float32", "C", 1.3),
]


def gaussian(n, p, dtype, order):
    def make(folder):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((n, p), dtype)
        y = X @ rng.standard_normal(p, dtype) + rng.standard_normal(n, dtype)
        return np.asarray(X, order=order), y

    return make


def correlated(n, p, dtype):
    """Each column is 0.9 times the one before, plus noise."""

    def make(folder):
        X, y = gaussian(n, p, dtype, "F")(folder)
        for j in range(1, p):
            X[:, j] += 0.9 * X[:, j - 1]
        return np.ascontiguousarray(X), y

    return make


def bundled(name):
    return lambda folder: load(f"sklearn.datasets.load_{name}")(return_X_y=True)


def one_row(method):
    def use(model, data):
        call, row = getattr(model.fit(*data), method), data[0][:1].copy()
        return lambda: call(row)

    return use


def prediction_oracle(data):
    X, y = data
    want = (X[0] - X.mean(axis=0)) @ dense_ridge(X, y) + y.mean()
    return lambda got: relative(got, want)


def scores_oracle(data):
    Z = data[0] - data[0].mean(axis=0)
    want = np.abs(np.linalg.svd(Z, full_matrices=False)[2][:32] @ Z[0])
    return lambda got: relative(np.abs(got), want)


def ridge(name, target, make, accuracy=1e-12, memory=np.inf, intelex=True):
    contenders = estimators("linear_model", "Ridge", fit, intelex)
    coef = attrgetter("coef_")
    return Workload(name, target, make, contenders, coef, ridge_oracle, accuracy, memory)


def pca(name, target, make, accuracy, memory=np.inf, intelex=True, **options):
    contenders = estimators("decomposition", "PCA", fit, intelex, **options)
    values = attrgetter("singular_values_")
    return Workload(name, target, make, contenders, values, pca_oracle, accuracy, memory)


def workloads():
    for n, p, dtype, order, target in SHAPES:
        make, single = gaussian(n, p, dtype, order), dtype == "float32"
        shape = f"{n}x{p} {dtype}{' Fortran' * (order == 'F')}"
        memory = n * p * np.dtype(dtype).itemsize / 10 if p == 100 else np.inf
        # On wide data intelex forms the 20000 x 20000 matrix, and takes minutes.
        yield ridge(f"Ridge {shape}", target, make, 1e-4 if single else 1e-12, memory, n > p)
        yield pca(
            f"PCA(10) {shape}", target, make, 1e-4 if single else 1e-8, memory, n > p,
            n_components=10,
        )  # fmt: skip
    # Independent columns flatter `auto`, which can then do without the Gram matrix.
    yield ridge(
        "Ridge 20000x2000 float32, correlated", 1.3, correlated(20_000, 2000, "float32"), 1e-4
    )
    digits, diabetes = bundled("digits"), bundled("diabetes")
    yield pca("PCA(32) digits", 2, digits, 1e-8, n_components=32)
    yield pca("PCA(32) digits, arpack", 3, digits, 1e-8, n_components=32, svd_solver="arpack")
    yield ridge("Ridge diabetes", 4, diabetes)
    contenders = estimators("linear_model", "Ridge", one_row("predict"))
    yield Workload(
        "Ridge.predict one row", 5, diabetes, contenders, np.array, prediction_oracle, 1e-12
    )
    contenders = estimators("decomposition", "PCA", one_row("transform"), n_components=32)
    yield Workload("PCA.transform one row", 5, digits, contenders, np.array, scores_oracle, 1e-8)
