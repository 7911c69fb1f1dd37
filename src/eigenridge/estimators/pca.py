"""Principal component analysis as an estimator."""

from typing import Any, Self

from numpy.typing import ArrayLike

from .. import progress
from ..design import Summary
from ..design.chunks import aligned
from ..design.inputs import Matrix
from ..design.parameters import check_flag, check_option
from ..design.sources import read_rows
from ..linalg import Array
from ..svd.dispatch import SOLVERS, Options
from ..svd.pca import check_count, fit_components
from .components import ComponentModel
from .streaming import unless_fitted_at_once


class PCA(ComponentModel):
    """Principal component analysis of dense or sparse data, centred implicitly.

    Parameters
    ----------
    n_components : int, float, 'auto', 'mle' or None, default=None
        A number; a fraction of the variance to exceed; 'auto' for those above the threshold of
        Gavish and Donoho, and at least one; 'mle' for Minka's choice; None for all.
    copy : bool, default=True
        Has no effect: X is never changed.
    whiten : bool or 'zca', default=False
        Scale the scores to unit variance; 'zca' then turns them back to the axes of the features.
        Components that hold only rounding errors score zero.
    svd_solver : str, default='auto'
        'covariance_eigh', 'full', 'lanczos' and 'arpack' are exact, and 'auto' takes the cheapest.
        'randomized' is approximate.
    tol : float, default=0.0
        For 'lanczos' and 'arpack', the relative accuracy that suffices for the singular values.
    iterated_power : int or 'auto', default='auto'
        Power iterations for 'randomized'; 'auto' iterates until the values are good to 1e-3.
    n_oversamples : int, default=10
        Vectors that 'randomized' carries beyond those asked for, if `iterated_power` is a number.
        If they would span the whole space, the result is exact.
    power_iteration_normalizer : str, default='auto'
        Has no effect: the vectors are always orthonormalised.
    random_state : int, Generator or RandomState, optional
        Seeds the starting vectors. None is a fixed seed.
    standardize : bool, default=False
        Divide each column by its standard deviation, implicitly: the PCA of the correlations.
    verbose : int, default=0
        Show a progress bar on long passes.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The largest entry of each is positive.
    singular_values_, explained_variance_, explained_variance_ratio_ : ndarray
    mean_ : ndarray of shape (n_features,)
    scale_ : ndarray of shape (n_features,) or None
        With `standardize`, the sample standard deviations.
    loadings_ : ndarray of shape (n_features, n_components)
        With `standardize`, the correlation of each feature with each component.
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_, n_samples_, n_features_in_ : int
    solver_ : str
        The solver that gave the answer.
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X has string column names.

    Examples
    --------
    >>> from eigenridge import PCA
    >>> PCA(1).fit([[0, 0], [3, 4], [6, 8]]).components_.round(6)
    array([[0.6, 0.8]])
    """

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool | str = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        standardize: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.standardize = standardize
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the components of X. A weight of 2 counts a row twice; a weight of 0 drops it."""
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Array:
        """The same as `fit` followed by `transform`."""
        return self._project(self._fit(X, sample_weight))

    @unless_fitted_at_once
    def partial_fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch of any size. The result is that of `fit` on all the batches."""
        X, sample_weight = aligned(X, sample_weight)
        solver, matrix = self._options().solver, self._read_batch(X)
        check_count(self.n_components, (matrix.shape[1],) * 2, solver)
        self._absorb(X, read_rows(matrix, sample_weight, batch=True))
        return self

    def _options(self) -> Options:
        self._check_whiten()
        check_flag(self.standardize, "standardize")
        check_option(self.svd_solver, "svd_solver", SOLVERS)
        return Options(
            self.svd_solver, self.tol, self.random_state, self.n_oversamples, self.iterated_power
        )

    def _fit(self, X: Any, sample_weight: ArrayLike | None) -> Matrix:
        X, sample_weight = aligned(X, sample_weight)
        options, matrix = self._options(), self._read(X)
        samples = read_rows(matrix, sample_weight)
        with progress.shown(self.verbose):
            found = fit_components(samples, self.n_components, options, self.standardize)
        self._record_columns(X, matrix)
        self._publish(found)
        return matrix

    def _solve(self, rows: Summary) -> None:
        self._publish(
            fit_components(
                rows, self.n_components, self._options(), self.standardize, unfinished=True
            )
        )
