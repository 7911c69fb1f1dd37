"""Data as users hold it, and input that must be refused."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracles import output, peak_bytes
from scipy import sparse
from sklearn.exceptions import NotFittedError

from eigenridge import (
    PCA,
    PCRCV,
    IncrementalPCA,
    KernelRidge,
    KernelRidgeCV,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    TruncatedSVD,
    randomized_svd,
    ridge_regression,
    row_norms,
    svds,
)

X = np.random.default_rng(0).integers(0, 9, (30, 4)).astype(float)
y = np.random.default_rng(1).integers(0, 3, 30).astype(float)
NAMES = list("abcd")
MODELS = [
    Ridge,
    lambda: Ridge(solver="lsqr", tol=1e-12),
    lambda: Ridge(solver="saga", tol=1e-12),
    RidgeClassifier,
    lambda: LogisticRegression(tol=1e-12),
    lambda: KernelRidge(kernel="rbf"),
    lambda: PCA(2),
    TruncatedSVD,
    lambda: Ridge(standardize=True, store_covariance=True),
    RidgeCV,
    lambda: RidgeClassifierCV(cv=3),
    lambda: KernelRidgeCV(kernel="rbf", cv=3),
    lambda: IncrementalPCA(2),
    lambda: PCRCV(cv=3),
]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b" " + X.tobytes(), offset=1).reshape(X.shape)


def scrambled(X):
    """CSR with every entry stored as two halves, in descending order, with 64-bit indices."""
    M = sparse.csr_array(X[:, ::-1])
    columns = np.repeat(X.shape[1] - 1 - M.indices, 2).astype(np.int64)
    return sparse.csr_array((np.repeat(M.data / 2, 2), columns, 2 * M.indptr), shape=X.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "object": lambda X: X.astype(object),
    "longdouble": lambda X: X.astype(np.longdouble),
    "uint64": lambda X: X.astype(np.uint64),
    "float16": lambda X: X.astype(np.float16),
    "big-endian": lambda X: X.astype(">f8"),
    "read-only": read_only,
    "unaligned": unaligned,
    "unmasked": np.ma.array,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "nullable pandas": lambda X: pd.DataFrame(X, columns=NAMES).convert_dtypes(),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES),
    "scrambled": scrambled,
    "integer matrix": lambda X: sparse.csr_matrix(X.astype(np.int16)),
    **{f: getattr(sparse, f"{f}_array") for f in ("csc", "coo", "lil", "dok", "dia", "bsr")},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("make", MODELS)
def test_every_form_gives_the_same_result_and_is_left_alone(make, form):
    data = FORMS[form](X)
    before = pickle.dumps(data)
    assert_allclose(output(make().fit(data, y), data), output(make().fit(X, y), X), atol=1e-9)
    assert_allclose(ridge_regression(data, pd.Series(y), 1), ridge_regression(X, y, 1))
    for function in (svds, randomized_svd):
        assert_allclose(function(data, 2)[1], function(X, 2)[1])
    assert_allclose(row_norms(data), np.linalg.norm(X, axis=1))
    assert pickle.dumps(data) == before


@pytest.mark.parametrize("make", MODELS)
def test_read_only_memmap(make, tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    got = output(make().fit(mapped, y), mapped)
    assert type(got) is np.ndarray
    assert_allclose(got, output(make().fit(X, y), X))


def spoiled(array, value):
    array = array.copy()
    array.flat[-2] = value
    return array


def broken(form, field, position, value):
    matrix = form(X)
    getattr(matrix, field)[position] = value
    return matrix


BAD_MATRICES = [
    (spoiled(X, np.nan), "X contains NaN"),
    (spoiled(X, -np.inf), "X contains infinity"),
    (spoiled(X, np.nan).astype("f4"), "X contains NaN"),
    (sparse.csc_array(spoiled(X, np.nan)), "X contains NaN"),
    (sparse.csr_array(spoiled(X, np.inf)), "X contains infinity"),
    (np.ma.masked_greater(X, 7), "masked"),
    (X + 1j, "Complex"),
    (X[:, 0], "Reshape"),
    (X[:0], "0 sample"),
    (X.astype(str), "strings"),
    (broken(sparse.csr_array, "indices", 5, 4), "out of range"),
    (broken(sparse.csr_array, "indices", 5, -1), "out of range"),
    (broken(sparse.csc_array, "indices", 5, 10**6), "out of range"),
    (broken(sparse.csr_array, "indptr", 3, 10**6), "out of range"),
    (broken(sparse.csr_array, "indptr", -1, 10**6), "out of range"),
    (broken(sparse.coo_array, "row", 5, 10**6), "out of range"),
]


@pytest.mark.parametrize(("bad", "message"), BAD_MATRICES)
@pytest.mark.parametrize("make", MODELS)
def test_bad_matrices_are_refused_and_the_model_survives(make, bad, message):
    model = make().fit(pd.DataFrame(X[:, :3], columns=NAMES[:3]), y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(bad, y)
    assert pickle.dumps(model) == before
    with pytest.raises(ValueError, match=message):
        output(make().fit(X, y), bad)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, (spoiled(y, np.nan),), "y contains NaN"),
        ({}, (y[:-1],), "30 and 29"),
        ({}, (["a"] * 30,), "y cannot be read"),
        ({}, (np.zeros((30, 2, 2)),), "y has shape"),
        ({}, (y, spoiled(y, -1)), "sample_weight has negative"),
        ({}, (y, spoiled(y, np.inf)), "sample_weight contains infinity"),
        ({}, (y, 0), "sample_weight is zero"),
        ({}, (y, y[:-1]), "sample_weight have inconsistent"),
        ({"alpha": -1}, (y,), "alpha is -1"),
        ({"alpha": np.nan}, (y,), "alpha is nan"),
        ({"alpha": None}, (y,), "alpha is None"),
        ({"alpha": [1, 2]}, (y,), "2 values for 1 targets"),
        ({"solver": "magic"}, (y,), "solver is 'magic'"),
        ({"tol": -1}, (y,), "tol is -1"),
        ({"max_iter": 0.5}, (y,), "max_iter is 0.5"),
        ({"fit_intercept": "no"}, (y,), "fit_intercept is 'no'"),
    ],
)
def test_bad_ridge_arguments(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        Ridge(**options).fit(X, *arguments)


@pytest.mark.parametrize("n_components", [5, -1, 1.0, 0.0, "many", [2]])
def test_bad_n_components(n_components):
    with pytest.raises(ValueError, match="n_components"):
        PCA(n_components).fit(X)


@pytest.mark.parametrize("make", MODELS)
def test_columns_must_be_those_of_the_fit(make):
    frame = pd.DataFrame(X, columns=NAMES)
    with pytest.raises(NotFittedError):
        output(make(), X)
    model = make().fit(frame, y)
    with pytest.raises(ValueError, match="same order"):
        output(model, frame[NAMES[::-1]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")
    with pytest.raises(ValueError, match="expecting 4 features"):
        output(model, X[:, :3])


@pytest.mark.parametrize(
    "model", [Ridge(solver="cholesky"), Ridge(solver="svd"), PCA(svd_solver="full")]
)
def test_a_job_that_cannot_fit_is_refused(model):
    huge = sparse.eye_array(5_000_000, format="csr")
    with pytest.raises(MemoryError, match="GB of memory"):
        model.fit(huge, np.zeros(huge.shape[0]))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_mixed_types_is_converted_once(rng, library):
    columns = {"a": rng.random(50_000), "b": rng.random(50_000) < 0.5, "c": np.arange(50_000)}
    frame, clean = library.DataFrame(columns), np.column_stack([*columns.values()])
    target = clean[:, 0] + clean[:, 1]
    assert_allclose(Ridge().fit(frame, target).coef_, Ridge().fit(clean, target).coef_, atol=1e-12)
    assert peak_bytes(lambda: Ridge().fit(frame, target)) < 1.5 * clean.nbytes
