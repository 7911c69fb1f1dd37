"""The Gaussian model of probabilistic PCA (Tipping and Bishop, 1999)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..design import Mean, make_design
from ..design.affine import affine_map
from ..design.inputs import FLOAT64, Matrix
from ..design.norms import row_norms
from ..linalg import Array, column_dots, orthonormalise, product
from .residuals import distances_squared


@dataclass(frozen=True, eq=False)
class Gaussian:
    """`variances` along the rows of `axes`, and `noise` in every other direction."""

    mean: Array
    axes: Array
    variances: Array
    noise: float

    @cached_property
    def _basis(self) -> Array:
        basis = self.axes.T.astype(np.float64)
        # Float32 axes are not orthogonal enough to separate small noise from a large signal.
        return orthonormalise(basis)[0] if self.axes.dtype != FLOAT64 and basis.size else basis

    @cached_property
    def _spectrum(self) -> tuple[Array, float]:
        """The variances and the noise, with zeros raised to the level of rounding errors."""
        largest = max(float(self.variances.max(initial=0)), float(self.noise)) or 1.0
        floor = largest * float(np.finfo(self.axes.dtype).eps) ** 2
        variances = self.variances.astype(np.float64)
        return np.where(variances > 0, variances, floor), float(self.noise) or floor

    def _matrix(self, along: Array, elsewhere: float) -> Array:
        p, k = self._basis.shape
        elsewhere = elsewhere if k < p else 0
        matrix = product(self._basis * (along - elsewhere), self._basis.T)
        matrix[np.diag_indices(p)] += elsewhere
        return matrix.astype(self.axes.dtype, copy=False)

    def covariance(self) -> Array:
        return self._matrix(self.variances.astype(np.float64), float(self.noise))

    def precision(self) -> Array:
        variances, noise = self._spectrum
        return self._matrix(1 / variances, 1 / noise)

    def log_density(self, X: Matrix) -> Array:
        (p, k), (variances, noise) = self._basis.shape, self._spectrum
        scores = affine_map(X, self._basis, FLOAT64, mean=self.mean).T
        squares = column_dots(scores, scores / variances[:, None])
        if k < p:
            squares += self._outside(X, column_dots(scores, scores)) / noise
        log_determinant = np.log(variances).sum() + (p - k) * np.log(noise)
        return -(squares + log_determinant + p * np.log(2 * np.pi)) / 2

    def _outside(self, X: Matrix, inside: Array) -> Array:
        """Squared distances from the subspace, by Pythagoras where that does not cancel."""
        design = make_design(X).about(Mean.at(self.mean))
        if isinstance(X, np.ndarray):
            panels = (design.rows(part) for part in design.panels(1 << 15))
            whole = terms = np.concatenate([row_norms(rows, squared=True) for rows in panels])
        else:
            terms = row_norms(X.astype(np.float64), squared=True) + np.dot(self.mean, self.mean)
            whole = terms - 2 * affine_map(X, self.mean[:, None], FLOAT64)[:, 0]
        outside = whole - inside
        doubtful = outside < 1e-5 * terms
        for part in design.panels() if doubtful.any() else ():
            if doubtful[part].any():
                outside[part] = distances_squared(design, self._basis, part)
        return outside
