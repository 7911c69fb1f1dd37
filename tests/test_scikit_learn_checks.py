import pytest
from sklearn.utils import estimator_checks

from eigenridge import (
    PCA,
    PCR,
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
)

ESTIMATORS = [
    Ridge(),
    Ridge(solver="qr"),
    Ridge(solver="svd"),
    Ridge(solver="sparse_cg", tol=1e-10),
    Ridge(solver="lsqr", tol=1e-10),
    RidgeClassifier(),
    RidgeCV(),
    RidgeCV(cv=3, standardize=True),
    RidgeClassifierCV(),
    KernelRidgeCV(kernel="rbf"),
    LogisticRegression(),
    KernelRidge(),
    KernelRidge(kernel="rbf", fit_intercept=True),
    KernelRidge(kernel="precomputed"),
    PCA(),
    PCA(1, svd_solver="randomized"),
    TruncatedSVD(),
    IncrementalPCA(),
    PCR(),
    PCRCV(cv=3),
    PCA(whiten="zca", standardize=True),
    Ridge(standardize=True, store_covariance=True),
    PCA(whiten=True, svd_solver="full"),
]


def expected_failures(estimator):
    if getattr(estimator, "solver", None) in ("qr", "svd"):
        return {"check_non_transformer_estimators_n_iter": "n_iter_ is None, as in scikit-learn"}
    return {}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if hasattr(e, "transform")], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
def test_transformer_output(estimator, check):
    check(type(estimator).__name__, estimator)
