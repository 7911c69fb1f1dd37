"""Right answers, by methods that share nothing with the package."""

import tracemalloc

import mpmath
import numpy as np
from scipy import sparse


def dense(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def centred(X, weights=None):
    """Weighted, centred X, with the mean taken twice so that an offset does not matter."""
    X = dense(X)
    for _ in range(2):
        X = X - np.average(X, axis=0, weights=weights)
    return X if weights is None else (X.T * np.sqrt(weights)).T


def relative(got, want):
    assert np.shape(got) == np.shape(want)
    return np.linalg.norm(np.asarray(got, np.float64) - want) / np.linalg.norm(want)


def exact_ridge(X, y, alpha, weights=None, intercept=True):
    """Coefficients and intercept to 150 digits. A vanishing penalty picks the least norm."""
    with mpmath.workdps(150):
        exact = np.vectorize(mpmath.mpf, otypes=[object])
        X, y = exact(dense(X)), exact(dense(y))
        w = exact(np.ones(len(y)) if weights is None else dense(weights))
        x_mean, y_mean = (w @ X / w.sum(), w @ y / w.sum()) if intercept else (0 * X[0], 0)
        Z = X - x_mean
        penalty = mpmath.mpf(alpha) or mpmath.mpf(10) ** -70
        gram = mpmath.matrix((Z.T * w) @ Z) + penalty * mpmath.eye(Z.shape[1])
        coef = np.array(list(mpmath.lu_solve(gram, mpmath.matrix((Z.T * w) @ (y - y_mean)))))
        return coef.astype(float), float(y_mean - x_mean @ coef)


def svd_ridge(X, y, alpha, weights=None):
    """Coefficients for data too large for `exact_ridge`; one row per target."""
    U, s, Vt = np.linalg.svd(centred(X, weights), full_matrices=False)
    return (centred(y, weights).T @ U * (s / (s**2 + np.reshape(alpha, (-1, 1)))) @ Vt).squeeze()


def exact_singular_values(X):
    with mpmath.workdps(80):
        X = np.vectorize(mpmath.mpf, otypes=[object])(dense(X))
        Z = mpmath.matrix(X - X.sum(axis=0) / len(X))
        return np.sort([float(s) for s in mpmath.svd_r(Z, compute_uv=False)])[::-1]


def with_spectrum(rng, n, p, values):
    """A matrix with centred columns and these singular values, and its right vectors in rows."""
    left = np.linalg.qr(centred(rng.standard_normal((n, len(values)))))[0]
    right = np.linalg.qr(rng.standard_normal((p, len(values))))[0]
    return (left * values) @ right.T, right.T


def axis_error(got, want):
    """The largest distance between matching rows, whatever their signs."""
    return np.linalg.norm(got - want * np.sign(np.sum(got * want, axis=1))[:, None], axis=1).max()


def sparse_table(rng, n, p, density=0.2):
    return sparse.csr_array(rng.uniform(0.5, 1.5, (n, p)) * (rng.random((n, p)) < density))


def output(model, X):
    """Whatever numbers this kind of model gives for X."""
    method = next(m for m in ("transform", "decision_function", "predict") if hasattr(model, m))
    return getattr(model, method)(X)


def peak_bytes(action):
    action()  # Imports and caches are not the action's own.
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def word_counts(rng, n, p):
    """Documents of very uneven length over a Zipf vocabulary, some quoting the one before."""
    lengths = np.ceil(rng.lognormal(4, 1.2, n)).astype(int)
    frequencies = 1 / np.arange(1, p + 1)
    words = rng.choice(p, lengths.sum(), p=frequencies / frequencies.sum())
    X = sparse.csr_array((np.ones(len(words)), (np.repeat(np.arange(n), lengths), words)), (n, p))
    return X + sparse.diags_array(1.0 * (rng.random(n - 1) < 0.3), offsets=-1) @ X


def general_ridge(X, y, alpha, weights=None, intercept=True, standardize=False, factors=1):
    """Coefficients (features, targets) and intercepts, by least squares on the stacked system."""
    X, y = dense(X), dense(y).reshape(len(y), -1)
    w = np.ones(len(y)) if weights is None else dense(weights)
    x_mean, y_mean = (intercept * np.average(A, 0, w) for A in (X, y))
    deviations = np.sqrt(np.sum(centred(X, w) ** 2, axis=0) / w.sum())
    units = np.where(deviations > 1e-14, deviations, 1) if standardize else np.ones(X.shape[1])
    A = np.vstack([(X - x_mean) * np.sqrt(w)[:, None], np.diag(np.sqrt(alpha * factors) * units)])
    B = np.vstack([(y - y_mean) * np.sqrt(w)[:, None], np.zeros((X.shape[1], y.shape[1]))])
    coef = np.linalg.lstsq(A, B)[0]
    return coef, y_mean - x_mean @ coef


def refit_predictions(X, y, alphas, train, test, weights=None, *options, **named):
    """Predictions (test rows, targets, alphas) from a fit to the training rows for each alpha."""
    X, w = dense(X), None if weights is None else weights[train]
    fits = [general_ridge(X[train], y[train], alpha, w, *options, **named) for alpha in alphas]
    return np.stack([X[test] @ coef + intercept for coef, intercept in fits], axis=2)


def precise_logistic(X, labels, intercept):
    """The coefficients at C=1, by Newton's method in 60 digits on a basis of the rows."""
    with mpmath.workdps(60):
        exact, exp = np.vectorize(mpmath.mpf, otypes=[object]), np.vectorize(mpmath.exp)
        X, k = exact(X), labels.max() + 1
        basis = exact(np.eye(X.shape[1])) if len(X) >= X.shape[1] else None
        if basis is None:
            basis = np.array((mpmath.cholesky(mpmath.matrix(X @ X.T)) ** -1).tolist()) @ X
        Z, truth = np.c_[X @ basis.T, exact(np.full(len(X), 1.0 * intercept))], np.eye(k)[labels]
        # Two classes share one coefficient vector, split evenly.
        penalty = np.r_[np.full(len(basis), 2 if k == 2 else 1), 1e-35]
        theta = exact(np.zeros((k, len(penalty))))

        def loss(theta):
            scores = Z @ theta.T
            logs = map(mpmath.log, exp(scores).sum(axis=1))
            return sum(logs) - (scores * truth).sum() + (theta**2 * penalty).sum() / 2

        while True:
            P = exp(Z @ theta.T)
            P /= P.sum(axis=1)[:, None]
            gradient = ((P - truth).T @ Z + theta * penalty).ravel()
            blocks = [
                [Z.T * (P[:, a] * (int(a == b) - P[:, b])) @ Z for b in range(k)] for a in range(k)
            ]
            hessian = mpmath.matrix(np.block(blocks) + np.diag(np.tile(penalty, k)))
            step = np.reshape(list(mpmath.lu_solve(hessian, mpmath.matrix(gradient))), theta.shape)
            if gradient @ step.ravel() < 1e-16 * loss(theta):
                coef = (theta[:, :-1] @ basis).astype(float)
                return 2 * coef[1:] if k == 2 else coef
            theta = min((theta - step * 2.0**power for power in range(-4, 4)), key=loss)
