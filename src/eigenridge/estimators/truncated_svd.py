"""The truncated SVD as an estimator."""

from typing import Any, Self

from .. import progress
from ..design.inputs import Matrix, result_dtype
from ..design.parameters import as_count, check_option
from ..design.sources import samples_of
from ..linalg import Array
from ..svd.dispatch import SOLVERS, Options
from ..svd.truncated import fit_truncation
from .projection import Projection, squared


class TruncatedSVD(Projection):
    """Projection on the leading singular vectors of X, without centring.

    Parameters
    ----------
    n_components : int, default=2
        At most the number of features. No more than the number of rows are kept.
    algorithm : str, default='auto'
        Any `svd_solver` of :class:`PCA`. 'auto' is exact.
    n_iter : int or 'auto', default='auto'
        Power iterations for 'randomized'; 'auto' iterates until the values are good to 1e-3.
    n_oversamples, power_iteration_normalizer, random_state, tol, verbose
        As for :class:`PCA`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
    singular_values_ : ndarray of shape (n_components,)
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components,)
        The variance of each score, and its share of the variance of X.
    solver_, n_features_in_, feature_names_in_
        As for :class:`PCA`.

    Examples
    --------
    >>> from eigenridge import TruncatedSVD
    >>> TruncatedSVD(1).fit_transform([[3, 4], [6, 8]]).round(6).tolist()
    [[5.0], [10.0]]
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "auto",
        n_iter: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        tol: float = 0.0,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, which is read in place and never changed."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """The same as `fit` followed by `transform`."""
        return self._project(self._fit(X))

    def transform(self, X: Any) -> Array:
        """The scores of the rows of X, of shape (n_samples, n_components)."""
        return self._project(self._read_new(X))

    def _fit(self, X: Any) -> Matrix:
        check_option(self.algorithm, "algorithm", SOLVERS)
        options = Options(
            self.algorithm, self.tol, self.random_state, self.n_oversamples, self.n_iter
        )
        matrix = self._read(X)
        most = min(matrix.shape) - 1 if self.algorithm == "arpack" else matrix.shape[1]
        count = as_count(self.n_components, f"n_components (n_features={matrix.shape[1]})", 1, most)
        with progress.shown(self.verbose):
            found = fit_truncation(samples_of(matrix), min(count, matrix.shape[0]), options)
        dtype = result_dtype(matrix)
        self._record_columns(X, matrix)
        self.components_ = found.axes.astype(dtype, copy=False)
        self.singular_values_ = found.singular_values.astype(dtype)
        self.explained_variance_ = squared(found.deviations, dtype)
        self.explained_variance_ratio_ = found.ratios.astype(dtype)
        self.solver_ = found.solver
        return matrix
