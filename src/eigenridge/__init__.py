"""Ridge regression, PCA and truncated SVD: right by default, fast, and without a copy of X."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .config import __version__ as __version__
    from .config import show_config as show_config
    from .design.norms import row_norms as row_norms
    from .estimators.incremental_pca import IncrementalPCA as IncrementalPCA
    from .estimators.kernel_ridge import KernelRidge as KernelRidge
    from .estimators.kernel_ridge_cv import KernelRidgeCV as KernelRidgeCV
    from .estimators.logistic import LogisticRegression as LogisticRegression
    from .estimators.pca import PCA as PCA
    from .estimators.pcr import PCR as PCR
    from .estimators.pcr import PCRCV as PCRCV
    from .estimators.ridge import Ridge as Ridge
    from .estimators.ridge import RidgeClassifier as RidgeClassifier
    from .estimators.ridge_cv import RidgeClassifierCV as RidgeClassifierCV
    from .estimators.ridge_cv import RidgeCV as RidgeCV
    from .estimators.truncated_svd import TruncatedSVD as TruncatedSVD
    from .ridge.regression import ridge_regression as ridge_regression
    from .selection.path import RidgePath as RidgePath
    from .selection.path import ridge_path as ridge_path
    from .selection.report import RidgeSummary as RidgeSummary
    from .svd.deflation import SVDNoConvergence as SVDNoConvergence
    from .svd.diagnostics import PCASummary as PCASummary
    from .svd.functions import randomized_svd as randomized_svd
    from .svd.functions import svds as svds
    from .svd.signs import svd_flip as svd_flip

# Each name is imported on first use, so that the functions do not wait for scikit-learn.
_HOMES = {
    "IncrementalPCA": "estimators.incremental_pca",
    "KernelRidge": "estimators.kernel_ridge",
    "KernelRidgeCV": "estimators.kernel_ridge_cv",
    "LogisticRegression": "estimators.logistic",
    "PCA": "estimators.pca",
    "PCASummary": "svd.diagnostics",
    "PCR": "estimators.pcr",
    "PCRCV": "estimators.pcr",
    "Ridge": "estimators.ridge",
    "RidgeCV": "estimators.ridge_cv",
    "RidgeClassifier": "estimators.ridge",
    "RidgeClassifierCV": "estimators.ridge_cv",
    "RidgePath": "selection.path",
    "RidgeSummary": "selection.report",
    "SVDNoConvergence": "svd.deflation",
    "TruncatedSVD": "estimators.truncated_svd",
    "__version__": "config",
    "randomized_svd": "svd.functions",
    "ridge_path": "selection.path",
    "ridge_regression": "ridge.regression",
    "row_norms": "design.norms",
    "show_config": "config",
    "svd_flip": "svd.signs",
    "svds": "svd.functions",
}
__all__ = [name for name in _HOMES if not name.startswith("_")]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module(f"{__name__}.plot")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return list(_HOMES)
