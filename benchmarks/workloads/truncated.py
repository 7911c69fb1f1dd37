"""Truncated SVD and PCA, against each of the peers' solvers."""

from functools import partial
from operator import attrgetter, itemgetter

import numpy as np
from scipy import sparse

from .common import OURS, Workload, estimator, fit, load, pca_oracle, relative, values_oracle
from .data import cell_counts, fashion_images, newsgroup_tfidf

VALUES = attrgetter("singular_values_")


def with_spectrum(kind):
    def make(folder):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((5000, 4000))
        if kind == "decaying":  # singular values near 1 / j
            X = (X / np.arange(1, 4001)) @ rng.standard_normal((4000, 4000))
        return (X,)

    return make


def uncentred_oracle(data):
    X = data[0]
    if not sparse.issparse(X):
        return values_oracle(X.T @ X)
    # Too large to diagonalise; ARPACK at machine precision stands in.
    want = np.sort(sparse.linalg.svds(X, 100, rng=0, return_singular_vectors=False))[::-1]
    return lambda got: float(np.abs(np.sort(got)[::-1] / want[: len(got)] - 1).max())


def function(path, *arguments, **options):
    return lambda data: partial(load(path), data[0], *arguments, **options)


def scipy_solvers(k):
    return {
        f"SciPy {solver}": function("scipy.sparse.linalg.svds", k, solver=solver, rng=0, **options)
        for solver, options in (("arpack", {}), ("propack", {"maxiter": 2000}))
    }


def svds(name, target, make, k):
    contenders = {OURS: function("eigenridge.svds", k), **scipy_solvers(k)}
    contenders["scikit-learn randomized"] = function("sklearn.utils.extmath.randomized_svd", k)
    return Workload(name, target, make, contenders, itemgetter(1), uncentred_oracle, 1e-8)


def pca(name, target, make, k, solvers, oracle=pca_oracle, accuracy=1e-8):
    contenders = {OURS: estimator("eigenridge.PCA", fit, n_components=k)}
    for solver in solvers:
        peer = estimator("sklearn.decomposition.PCA", fit, n_components=k, svd_solver=solver)
        contenders[f"scikit-learn {solver}"] = peer
    contenders["intelex"] = estimator("sklearnex.decomposition.PCA", fit, n_components=k)
    return Workload(name, target, make, contenders, VALUES, oracle, accuracy)


def truncated(name, target, make, k):
    contenders = {OURS: estimator("eigenridge.TruncatedSVD", fit, n_components=k)}
    for algorithm in ("arpack", "randomized"):
        peer = estimator(
            "sklearn.decomposition.TruncatedSVD", fit, n_components=k, algorithm=algorithm
        )
        contenders[f"scikit-learn {algorithm}"] = peer
    contenders["SciPy propack"] = scipy_solvers(k)["SciPy propack"]

    def extract(result):
        return result[1] if isinstance(result, tuple) else result.singular_values_

    return Workload(name, target, make, contenders, extract, uncentred_oracle, 1e-8)


def randomized(name, make, iterations):
    peer = "sklearn.utils.extmath.randomized_svd"
    contenders = {OURS: function("eigenridge.randomized_svd", 20)}
    for n_iter in ("auto", *iterations):
        contenders[f"scikit-learn n_iter={n_iter}"] = function(
            peer, 20, n_iter=n_iter, random_state=0
        )
    return Workload(name, 2, make, contenders, itemgetter(1), uncentred_oracle, 1e-3)


def noisy_rank_twenty(folder):
    rng = np.random.default_rng(0)
    return (
        rng.standard_normal((5000, 20)) @ rng.standard_normal((20, 500))
        + rng.standard_normal((5000, 500)),
    )


def workloads():
    def text(folder):
        return newsgroup_tfidf(folder)[:1]

    yield pca(
        "PCA(50), cell counts",
        3,
        cell_counts,
        50,
        ["arpack"],
        lambda d: pca_oracle([d[0].toarray()]),
    )
    yield truncated("TruncatedSVD(100), TF-IDF", 3, text, 100)
    yield svds("svds(20), TF-IDF", 3, text, 20)
    for dtype, accuracy in (("float64", 1e-8), ("float32", 1e-4)):

        def images(folder, dtype=dtype):
            return (fashion_images(folder).astype(dtype),)

        yield pca(
            f"PCA(50), Fashion-MNIST {dtype}",
            2,
            images,
            50,
            ["auto", "randomized"],
            accuracy=accuracy,
        )
    for kind in ("decaying", "flat"):
        make = with_spectrum(kind)
        yield svds(f"svds(10), 5000x4000 {kind}", 2, make, 10)
        yield pca(f"PCA(20), 5000x4000 {kind}", 2, make, 20, ["arpack", "randomized"])
        yield randomized(
            f"randomized_svd(20), 5000x4000 {kind}", make, [4] if kind == "decaying" else [40, 80]
        )
    yield randomized("randomized_svd(20), TF-IDF", text, [10, 14])
    contenders = {
        library: estimator(f"{module}.PCA", fit, n_components="mle")
        for library, module in ((OURS, "eigenridge"), ("scikit-learn", "sklearn.decomposition"))
    }
    yield Workload(
        "PCA('mle'), 5000x500", 10, noisy_rank_twenty, contenders, attrgetter("n_components_"),
        lambda data: partial(relative, want=20), 0,
    )  # fmt: skip
