"""Sparse and iterative ridge, classifiers, logistic and kernel ridge: time to a given error."""

from operator import attrgetter

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist

from .common import Workload, estimators, fit, relative, ridge_oracle
from .data import diamonds, newsgroup_counts, newsgroup_tfidf
from .direct import gaussian

# What `tol=1e-4` promises. A peer's `tol` is tightened until it gets there too.
ACCURACY = 2e-4


def halves(source):
    """The first ten groups against the rest."""

    def make(folder):
        X, labels = source(folder)
        return X, np.where(labels < 10, 1.0, -1.0)

    return make


def dense_classes(folder):
    X, y = gaussian(100_000, 100, "float64", "C")(folder)
    return X, y / 10 + np.random.default_rng(1).logistic(size=len(y)) > 0


def dual_ridge(X, Y):
    """Coefficients from a dense Cholesky factor of the centred kernel matrix."""
    kernel = np.empty((X.shape[0],) * 2)
    for top in range(0, len(kernel), 1000):
        kernel[top : top + 1000] = (X[top : top + 1000] @ X.T).toarray()
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1)[:, None]
    kernel[np.diag_indices_from(kernel)] += 1
    factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
    dual = linalg.cho_solve(factor, Y - Y.mean(axis=0), check_finite=False)
    return X.T @ (dual - dual.mean(axis=0))


def krylov_ridge(X, Y):
    """Coefficients by SciPy's conjugate gradients, to a residual of 1e-11."""
    mean = np.asarray(X.mean(axis=0)).ravel()
    normal = LinearOperator((len(mean),) * 2, lambda w: X.T @ (X @ w - mean @ w) + w, dtype=float)
    return [cg(normal, X.T @ (y - y.mean()), rtol=1e-11)[0] for y in np.atleast_2d(Y.T)]


def oracle_from(solve):
    def oracle(data):
        want = solve(*data)
        return lambda got: relative(got, want)

    return oracle


def one_against_all(X, labels):
    return krylov_ridge(X, np.where(labels[:, None] == np.unique(labels), 1.0, -1.0))


def logistic(X, labels):
    """Coefficients by plain Newton steps, each solved by SciPy's conjugate gradients."""
    classes = np.unique(labels)
    Y = labels[:, None] == (classes if len(classes) > 2 else classes[1:])
    A = (
        sparse.hstack([X, np.ones((len(Y), 1))], "csr")
        if sparse.issparse(X)
        else np.c_[X, np.ones(len(Y))]
    )
    W, penalty = np.zeros((A.shape[1], Y.shape[1])), np.r_[np.ones(X.shape[1]), 0][:, None]
    for _ in range(50):
        P = special.softmax(A @ W, axis=1) if len(classes) > 2 else special.expit(A @ W)

        def bend(v, P=P, W=W):
            change = P * (A @ v.reshape(W.shape))
            return (
                A.T @ (change - P * change.sum(axis=1)[:, None]) + penalty * v.reshape(W.shape)
            ).ravel()

        gradient = (A.T @ (P - Y) + penalty * W).ravel()
        step = cg(LinearOperator((W.size,) * 2, bend, dtype=float), gradient, rtol=1e-2)[0]
        W -= step.reshape(W.shape) / max(1, np.abs(A @ step.reshape(W.shape)).max() / 4)
        if np.linalg.norm(step) < 1e-7 * np.linalg.norm(W):
            return W[:-1].T
    raise RuntimeError("the oracle did not converge")


def rbf_dual(X, y):
    kernel = np.exp(-cdist(X, X, "sqeuclidean") / X.shape[1])
    return linalg.solve(kernel + np.eye(len(X)), y, assume_a="pos")


def linear(name, target, make, oracle, model="Ridge", intelex=False, **options):
    contenders = estimators("linear_model", model, fit, intelex, **options)
    return Workload(
        name, target, make, contenders, attrgetter("coef_"), oracle, ACCURACY, tighten=True
    )


def workloads():
    text, dense = halves(newsgroup_tfidf), gaussian(100_000, 100, "float64", "C")
    by_cg, by_newton = oracle_from(krylov_ridge), oracle_from(logistic)
    for solver in ("auto", "sparse_cg", "lsqr"):
        yield linear(f"Ridge {solver}, TF-IDF", 2, text, by_cg, solver=solver)
    yield linear(
        "RidgeClassifier, TF-IDF",
        5,
        newsgroup_tfidf,
        oracle_from(one_against_all),
        "RidgeClassifier",
    )
    yield linear("Ridge, raw counts", 10, halves(newsgroup_counts), oracle_from(dual_ridge))
    yield linear(
        "Ridge, one-hot diamonds", 5, diamonds, lambda d: ridge_oracle((d[0].toarray(), d[1]))
    )
    for solver in ("sag", "saga"):
        same = {"solver": solver, "random_state": 0, "max_iter": 1000}
        yield linear(f"Ridge {solver}, 100000x100", 5, dense, ridge_oracle, **same)
        # scikit-learn's SAGA cannot fit an intercept to sparse data, so neither side does.
        plain = oracle_from(lambda X, y: sparse.linalg.lsqr(X, y, 1, 1e-12, 1e-12)[0])
        yield linear(
            f"Ridge {solver}, TF-IDF, no intercept", 2, text, plain, fit_intercept=False, **same
        )
        model = {"model": "LogisticRegression", **same}
        yield linear(f"Logistic {solver}, 100000x100", 5, dense_classes, by_newton, **model)
        yield linear(f"Logistic {solver}, TF-IDF", 2, text, by_newton, **model)
    default = {"model": "LogisticRegression", "intelex": True, "max_iter": 1000}
    yield linear("Logistic auto, 100000x100", 2, dense_classes, by_newton, **default)
    yield linear("Logistic auto, TF-IDF", 2, text, by_newton, **default)
    yield linear("Logistic auto, TF-IDF, 20 classes", 2, newsgroup_tfidf, by_newton, **default)
    yield Workload(
        "KernelRidge RBF, 8000x50",
        2,
        gaussian(8000, 50, "float64", "C"),
        estimators("kernel_ridge", "KernelRidge", fit, intelex=False, kernel="rbf"),
        attrgetter("dual_coef_"),
        oracle_from(rbf_dual),
        accuracy=1e-11,
        memory=1.1 * 8 * 8000**2,
    )
