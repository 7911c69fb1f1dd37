"""A dense matrix with its centring and scales, as the kernels read it."""

from typing import NamedTuple, Self

import numpy as np

from .. import _kernels
from ..linalg import Array


class Operand(NamedTuple):
    """diag(sample_scale) (values - shift - shift_low) diag(feature_scale), or its transpose."""

    values: Array
    shift: Array | None = None
    shift_low: Array | None = None
    sample_scale: Array | None = None
    feature_scale: Array | None = None
    transposed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[::-1] if self.transposed else self.values.shape

    @property
    def T(self) -> Self:
        return type(self)(*self[:5], not self.transposed)

    def rows(self, part: slice) -> Self:
        return self._cut(part, of_samples=not self.transposed)

    def columns(self, part: slice) -> Self:
        return self._cut(part, of_samples=self.transposed)

    def _cut(self, part: slice, of_samples: bool) -> Self:
        def cut(factors: Array | None) -> Array | None:
            return None if factors is None else np.ascontiguousarray(factors[part])

        X, shift, low, weights, scale, transposed = self
        if of_samples:
            return type(self)(X[part], shift, low, cut(weights), scale, transposed)
        return type(self)(X[:, part], cut(shift), cut(low), weights, cut(scale), transposed)

    @property
    def runs_along_rows(self) -> bool:
        down, across = self.values.strides[:: -1 if self.transposed else 1]
        return abs(across) <= abs(down)

    def write_to(self, out: Array) -> Array:
        """Form the matrix in `out`, which is float64 in either order."""
        by_columns = out.flags.contiguous if out.shape[1] <= 1 else out.strides[1] != out.itemsize
        if by_columns:
            _kernels.dense64.write_rows(self.T, out.T)
        else:
            _kernels.dense64.write_rows(self, out)
        return out
