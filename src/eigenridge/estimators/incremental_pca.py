"""Principal component analysis of a stream, with scikit-learn's signature."""

from typing import Any, Self

from .. import progress
from ..design import Samples, Summary
from ..design.chunks import is_chunked
from ..design.parameters import as_count
from ..design.sources import samples_of
from ..design.stream import Stream
from ..linalg import fits_in_memory
from ..svd.dispatch import Options
from ..svd.pca import Components, fit_components
from ..svd.sketch import absorb_at_rank, sketch_rank
from .components import ComponentModel
from .projection import squared


class IncrementalPCA(ComponentModel):
    """:class:`PCA` of batches of rows; exact wherever a few p x p arrays fit in memory.

    For wider data it keeps the leading ``2 * n_components + 100`` directions, and reports a
    bound on what that costs. `partial_fit` may follow `fit`, so the model always holds its summary
    of up to p x p numbers.

    Parameters
    ----------
    n_components : int, optional
        By default all. It may change between batches.
    whiten, copy, verbose
        As for :class:`PCA`.
    batch_size : int, optional
        Has no effect: X is read in place, in panels that suit the cache.

    Attributes
    ----------
    var_ : ndarray of shape (n_features,)
    n_samples_seen_ : int
    batch_size_ : int
        After `fit`: `batch_size`, or five times the number of features.
    variance_error_ : float
        No explained variance is too large, and none too small by more than this. Zero if exact.
    components_, explained_variance_, explained_variance_ratio_, singular_values_, loadings_
        As for :class:`PCA`.
    mean_, noise_variance_, n_components_, n_features_in_, feature_names_in_
        As for :class:`PCA`.

    Examples
    --------
    >>> from eigenridge import IncrementalPCA
    >>> model = IncrementalPCA(1).partial_fit([[0, 0]]).partial_fit([[3, 4], [6, 8]])
    >>> model.components_.round(6)
    array([[0.6, 0.8]])
    """

    _RESULTS = (*ComponentModel._RESULTS, "var_", "n_samples_seen_", "variance_error_")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        whiten: bool | str = False,
        copy: bool = True,
        batch_size: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Forget earlier batches, and find the components of X."""
        if self.batch_size is not None:
            as_count(self.batch_size, "batch_size", 1)
        matrix = self._read(X)
        stream = self._extended(Stream(0), samples_of(matrix), min(matrix.shape))
        summary = stream.summary()
        found = self._components(summary)
        self._record_columns(X, matrix)
        self._keep(X, matrix, stream)
        self._publish_with(found, summary)
        self.batch_size_ = self.batch_size or 5 * matrix.shape[1]
        return self

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Add a batch of any size, dense or sparse. `check_input` has no effect."""
        matrix = self._read_batch(X)
        stream = self._extended(self._stream or Stream(0), samples_of(matrix), matrix.shape[1])
        self._keep(X, matrix, stream)
        return self

    def _extended(self, stream: Stream, batch: Samples, most: int) -> Stream:
        self._check_whiten()
        p, count = batch.X.shape[1], self.n_components
        if count is not None:
            count = as_count(count, f"n_components (n_features={p})", 1, most)
        exact = count is None or stream.sums or is_chunked(batch.X) or fits_in_memory(4 * p * p)
        with progress.shown(self.verbose):
            if exact:
                return stream.plus(batch)
            rank = sketch_rank(count or 0)
            return Stream(0, absorb_at_rank(stream.triangular, batch.by_rows(), rank))

    def _components(self, summary: Summary) -> Components:
        count = self.n_components and int(self.n_components)
        return fit_components(summary, count, Options("auto", 0.0, None), unfinished=True)

    def _solve(self, rows: Summary) -> None:
        self._publish_with(self._components(rows), rows)

    def _publish_with(self, found: Components, summary: Summary) -> None:
        self._publish(found)
        self.n_samples_seen_ = summary.census.rows
        self.var_ = squared(summary.deviations, summary.dtype)
        self.variance_error_ = summary.loss.bound / summary.census.freedom
