"""What PCA and TruncatedSVD share: mapping between rows and their scores on `components_`."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from ..design.affine import affine_map
from ..design.chunks import as_chunked_matrix, is_chunked
from ..design.inputs import FLOAT32, FLOAT64, Matrix, as_matrix
from ..linalg import Array
from .base import Estimator


def squared(deviations: Array, dtype: np.dtype[Any]) -> Array:
    """Variances, which overflow to infinity long before the deviations do."""
    with np.errstate(over="ignore"):
        return np.square(deviations).astype(dtype, copy=False)


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    components_: Array
    _takes_dask = True

    def _mean(self) -> Array | None:
        return None

    def _units(self) -> Array | None:
        """What each score is divided by; a zero sets the score to zero."""
        return None

    def _scale(self) -> Array | None:
        """What each feature is divided by."""
        return None

    def _result_dtype(self, X: Matrix) -> np.dtype[Any]:
        return FLOAT32 if X.dtype == self.components_.dtype == FLOAT32 else FLOAT64

    def _project(self, X: Matrix, components: Any = slice(None)) -> Array:
        vectors, units = self.components_.T, self._units()
        if units is not None:
            vectors = vectors / np.where(units > 0, units, np.inf)
        if (scale := self._scale()) is not None:
            vectors = vectors / scale[:, None]
        return affine_map(X, vectors[:, components], self._result_dtype(X), mean=self._mean())

    def inverse_transform(self, X: Any) -> Array:
        """The points in the span of the components that have these scores."""
        self._check_fitted()
        one_row = np.ndim(X) == 1
        scores, units = self._read_scores(np.reshape(X, (1, -1)) if one_row else X), self._units()
        axes = self.components_ if units is None else self.components_ * units[:, None]
        if (scale := self._scale()) is not None:
            axes = axes * scale
        points = affine_map(
            scores, axes, self._result_dtype(scores), offset=self._mean(), of_scores=True
        )
        return points[0] if one_row else points

    def _read_scores(self, X: Any) -> Matrix:
        return self._read_width(X, len(self.components_), "components")

    def _read_width(self, X: Any, width: int, columns: str) -> Matrix:
        matrix = as_chunked_matrix(X, sized=False) if is_chunked(X) else as_matrix(X)
        if matrix.shape[1] != width:
            raise ValueError(
                f"X has {matrix.shape[1]} columns, but needs one for each of the {width} "
                f"{columns}; pass what `transform` returns."
            )
        return matrix

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
