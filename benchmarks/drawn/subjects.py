"""Every public function and estimator: its rivals, the sizes it gets, and how it is judged."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from workloads.common import OURS, load, relative

from . import references

DENSE = ("C", "Fortran", "strided", "pandas", "polars")
ALPHAS = np.logspace(-1, 4, 8)
ROWS = 40  # of a result that are judged


@dataclass(frozen=True)
class Subject:
    calls: tuple[str, ...]  # 'solve' is a function that fits, and 'call' any other
    rivals: Callable  # from the case to {label: a maker of the estimator or function}
    answer: Callable  # from what was fitted or returned, and the data, to what is judged
    error: Callable  # from that and the data
    affordable: Callable
    target: str | None = "y"
    weighted: bool = True
    most_targets: int = 1000
    several: float = 0.4
    count: Callable = field(default=lambda k, n, p: k)
    layouts: tuple[str, ...] = (*DENSE, "CSR", "CSC")
    iterates: bool = False  # on dense data too, so is judged at the default tolerance


def made(path, **options):
    return lambda: load(path)(**options)


def estimators(name, family, intelex, *variants, **options):
    """Peers also run with each variant, in case their defaults are inexact."""
    rivals = {OURS: made(f"eigenridge.{name}", **options)}
    for variant in ({}, *variants):
        words = "".join(f" {key}={value}" for key, value in variant.items())
        rivals["scikit-learn" + words] = made(f"sklearn.{family}.{name}", **options, **variant)
    if intelex:
        rivals["intelex"] = made(f"sklearnex.{family}.{name}", **options)
    return rivals


def within(flops, sparse_order=np.inf):
    def affordable(case):
        n, p, k = case.rows, case.columns, case.targets
        if case.is_sparse:
            return n * min(60, p) * k <= flops / 3e3 and min(n, p) <= sparse_order
        return n * p * (min(n, p) + k + 30) + 10 * min(n, p) ** 3 <= flops

    return affordable


def without_sparse_savings(flops):
    return lambda c: c.rows * c.columns * (min(c.rows, c.columns) + c.targets + 100) <= flops


def classes(k, n, p):
    return max(2, min(k, n // 20))


def components(k, n, p):
    return max(1, min(k, n - 2, p - 2))


def tighter(case):
    return [{"tol": 1e-6}, {"tol": 1e-9}] if case.is_sparse else []


def first_target(model, data):
    return getattr(model, "alpha_", 1.0), np.atleast_2d(model.coef_)[0]


def ridge_error(answer, data, centre=True):
    return relative(answer[1], references.ridge(data, float(answer[0]), centre))


def logistic_error(answer, data):
    """The gradient at the answer over the gradient at zero, with the columns in standard units."""
    X, w = data.clean, np.ones(len(data.labels)) if data.weights is None else data.weights
    scores = X @ answer[0].T + answer[1]
    scores = np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores
    truth, used = np.eye(scores.shape[1])[data.labels], slice(-len(answer[0]), None)
    slopes = (load("scipy.special.softmax")(scores, axis=1) - truth)[:, used] * w[:, None]
    sizes = np.sqrt(w @ (X.power(2) if sparse.issparse(X) else X**2) + 1)[:, None]
    start = X.T @ ((truth - truth.mean(axis=0))[:, used] * w[:, None])
    return np.linalg.norm((X.T @ slopes + answer[0].T) / sizes) / np.linalg.norm(start / sizes)


def kernel_error(answer, data):
    X = data.clean.toarray() if data.case.is_sparse else data.clean
    X = X - X.mean(axis=0)
    K = np.exp(-(cdist(X, X, "sqeuclidean") if X.shape[1] < 30 else squared_gaps(X)) / X.shape[1])
    K[np.diag_indices_from(K)] += answer[0] / (1 if data.weights is None else data.weights)
    y = data.y.reshape(len(K), -1)[:, 0].astype(np.float64)
    return relative(answer[1], linalg.solve(K, y, assume_a="pos"))


def squared_gaps(X):
    products = X @ X.T
    return products.diagonal() + products.diagonal()[:, None] - 2 * products


def first_dual(model, data):
    model = getattr(model, "best_estimator_", model)
    alpha = getattr(model, "alpha_", None) or model.alpha
    return alpha, model.dual_coef_.reshape(len(model.dual_coef_), -1)[:, 0]


def values_error(values, data, centre):
    want = references.singular_values(data, len(values), centre)
    return float(np.abs(np.sort(values)[::-1] / want - 1).max())


def pca_rivals(case):
    tall, variants = case.rows > case.columns, [{"svd_solver": "arpack"}]
    if tall and case.columns < 2500:
        variants.append({"svd_solver": "covariance_eigh"})
    intelex = tall and not case.is_sparse
    return estimators("PCA", "decomposition", intelex, *variants, n_components=case.targets)


def pcr_rivals(case, search):
    def peer():
        pca = load("sklearn.decomposition.PCA")(case.targets, svd_solver="arpack")
        steps = load("sklearn.pipeline.make_pipeline")(
            pca, made("sklearn.linear_model.LinearRegression")()
        )
        grid = {"pca__n_components": range(1, case.targets + 1)}
        return load("sklearn.model_selection.GridSearchCV")(steps, grid) if search else steps

    ours = partial(load, "eigenridge.PCRCV" if search else "eigenridge.PCR")
    return {OURS: lambda: ours()(case.targets), "scikit-learn": peer}


def pcr_answer(model, data):
    model = getattr(model, "best_estimator_", model)
    return (model[0] if hasattr(model, "steps") else model).explained_variance_ratio_


def pcr_error(ratios, data):
    X = data.clean
    total = (
        (X.power(2).sum() - X.shape[0] * np.square(X.mean(axis=0)).sum())
        if sparse.issparse(X)
        else X.var(axis=0).sum() * len(X)
    )
    return values_error(np.sqrt(ratios * total), data, True)


def kernel_search(case):
    def peer():
        model = load("sklearn.kernel_ridge.KernelRidge")(kernel="rbf")
        return load("sklearn.model_selection.GridSearchCV")(model, {"alpha": ALPHAS})

    ours = made("eigenridge.KernelRidgeCV", alphas=ALPHAS, kernel="rbf", cv=5)
    return {OURS: ours, "scikit-learn": peer}


def functions(name, peer, call, *variants):
    """`call(function, data, **variant)` gives the arguments."""

    def rivals(case):
        entries = {OURS: (f"eigenridge.{name}", {})}
        for variant in ({}, *(variants[0](case) if variants else ())):
            words = "".join(f" {key}={value}" for key, value in variant.items())
            entries[("SciPy" if "scipy" in peer else "scikit-learn") + words] = (
                f"{peer}.{name}",
                variant,
            )
        return {
            label: lambda path=path, variant=variant: partial(call, load(path), **variant)
            for label, (path, variant) in entries.items()
        }

    return rivals


def path_rivals(case):
    def refits(data, **options):
        ridge = load("sklearn.linear_model.Ridge")
        return [ridge(alpha, **options).fit(data.X, data.y, data.weights).coef_ for alpha in ALPHAS]

    def ours(data):
        return load("eigenridge.ridge_path")(
            data.X, data.y, ALPHAS, sample_weight=data.weights
        ).coefs

    options = {"tol": 1e-7} if case.is_sparse else {}
    return {OURS: lambda: ours, "scikit-learn": lambda: partial(refits, **options)}


def flip(function, data):
    return function(data.X, np.ones((data.X.shape[1], 3), data.X.dtype))[1][:, 0]


PREDICTS, PROJECTS = ("fit", "predict", "score"), ("fit", "fit_transform", "transform")
SIGNED = {"target": "labels", "most_targets": 30, "count": classes}
SPECTRAL = {
    "target": None,
    "weighted": False,
    "most_targets": 100,
    "several": 1,
    "count": components,
}
FEW = SPECTRAL | {"target": "y", "most_targets": 10}
SUBJECTS = {
    "Ridge": Subject(
        ("fit", "fit", *PREDICTS),
        lambda c: estimators(
            "Ridge", "linear_model", c.rows > c.columns and not c.is_sparse, *tighter(c)
        ),
        first_target,
        ridge_error,
        within(4e10),
    ),
    "RidgeClassifier": Subject(
        PREDICTS,
        lambda c: estimators("RidgeClassifier", "linear_model", False, *tighter(c)),
        first_target,
        ridge_error,
        within(4e10),
        **SIGNED,
    ),
    "RidgeCV": Subject(
        ("fit", "fit", "predict"),
        lambda c: estimators(
            "RidgeCV", "linear_model", False, alphas=ALPHAS, cv=[None, 5][c.seed % 2]
        ),
        first_target,
        ridge_error,
        without_sparse_savings(2e9),
    ),
    "RidgeClassifierCV": Subject(
        ("fit",),
        lambda c: estimators(
            "RidgeClassifierCV", "linear_model", False, alphas=ALPHAS, cv=[None, 5][c.seed % 2]
        ),
        first_target,
        ridge_error,
        without_sparse_savings(2e9),
        **SIGNED,
    ),
    "LogisticRegression": Subject(
        ("fit", "predict"),
        lambda c: estimators(
            "LogisticRegression",
            "linear_model",
            not c.is_sparse,
            {"tol": 1e-7, "max_iter": 300},
            {
                "tol": 1e-7,
                "solver": "newton-cg" if c.columns * c.targets > 1000 else "newton-cholesky",
            },
        ),
        lambda model, data: (model.coef_, model.intercept_),
        logistic_error,
        lambda c: (
            c.rows * (min(60, c.columns) if c.is_sparse else c.columns + 20) * c.targets < 1e7
        ),
        iterates=True,
        **SIGNED,
    ),
    "KernelRidge": Subject(
        ("fit", "predict"),
        lambda c: estimators("KernelRidge", "kernel_ridge", False, kernel="rbf"),
        first_dual,
        kernel_error,
        lambda c: c.rows**2 * (c.rows + 3 * c.columns + c.targets) < 6e10,
    ),
    "KernelRidgeCV": Subject(
        ("fit",),
        kernel_search,
        first_dual,
        kernel_error,
        lambda c: c.rows**2 * (c.rows + 3 * c.columns + c.targets) < 2e9,
    ),
    "PCA": Subject(
        ("fit", *PROJECTS, "inverse_transform", "score"),
        pca_rivals,
        lambda model, data: model.singular_values_,
        partial(values_error, centre=True),
        lambda c: (
            within(3e10)(c)
            and (c.call != "score" or c.columns < 2000)
            and (c.call != "inverse_transform" or c.rows * c.columns < 4e7)
        ),
        **SPECTRAL,
    ),
    "IncrementalPCA": Subject(
        ("fit",),
        lambda c: estimators("IncrementalPCA", "decomposition", False, n_components=c.targets),
        lambda model, data: model.singular_values_,
        partial(values_error, centre=True),
        lambda c: without_sparse_savings(2e9)(c) and c.rows < 1e4 * c.columns,
        **SPECTRAL,
    ),
    "TruncatedSVD": Subject(
        PROJECTS,
        lambda c: estimators(
            "TruncatedSVD", "decomposition", False, {"algorithm": "arpack"}, n_components=c.targets
        ),
        lambda model, data: model.singular_values_,
        partial(values_error, centre=False),
        within(2e10),
        **SPECTRAL,
    ),
    "PCR": Subject(
        ("fit",), partial(pcr_rivals, search=False), pcr_answer, pcr_error, within(1e10), **FEW
    ),
    "PCRCV": Subject(
        ("fit",), partial(pcr_rivals, search=True), pcr_answer, pcr_error, within(3e8), **FEW
    ),
    "ridge_regression": Subject(
        ("solve",),
        functions(
            "ridge_regression",
            "sklearn.linear_model",
            lambda f, data, **more: f(data.X, data.y, 1.0, sample_weight=data.weights, **more),
            tighter,
        ),
        lambda coef, data: (1.0, np.atleast_2d(coef)[0]),
        partial(ridge_error, centre=False),
        within(4e10),
    ),
    "ridge_path": Subject(
        ("solve",),
        path_rivals,
        lambda coefs, data: (ALPHAS[0], np.atleast_2d(coefs[0])[0]),
        ridge_error,
        within(5e9),
        most_targets=100,
    ),
    "svds": Subject(
        ("solve",),
        functions(
            "svds",
            "scipy.sparse.linalg",
            lambda f, data, **more: f(data.X, data.case.targets, **more),
            lambda case: [{"solver": "propack"}],
        ),
        lambda triplets, data: triplets[1],
        partial(values_error, centre=False),
        within(2e10),
        layouts=("C", "Fortran", "strided", "CSR", "CSC"),
        **SPECTRAL,
    ),
    "randomized_svd": Subject(
        ("solve",),
        functions(
            "randomized_svd",
            "sklearn.utils.extmath",
            lambda f, data, **more: f(data.X, data.case.targets, **more),
            lambda case: [{"n_iter": 30}],
        ),
        lambda triplets, data: triplets[1],
        partial(values_error, centre=False),
        within(2e10),
        layouts=("C", "Fortran", "strided", "CSR", "CSC"),
        iterates=True,
        **SPECTRAL,
    ),
    "row_norms": Subject(
        ("call",),
        functions("row_norms", "sklearn.utils.extmath", lambda f, data: f(data.X)),
        lambda norms, data: norms[:ROWS],
        lambda norms, data: relative(
            norms, np.linalg.norm(sparse.csr_array(data.clean[:ROWS]).toarray(), axis=1)
        ),
        lambda c: c.dtype != "int64",
        weighted=False,
        several=0,
        layouts=("C", "Fortran", "strided", "CSR"),
    ),
    "svd_flip": Subject(
        ("call",),
        functions("svd_flip", "sklearn.utils.extmath", flip),
        lambda signs, data: np.abs(signs),
        lambda signs, data: float(np.abs(signs - 1).max()),
        lambda c: c.dtype != "int64" and c.columns <= min(c.rows, 300),
        weighted=False,
        several=0,
        layouts=("C", "Fortran"),
    ),
}
