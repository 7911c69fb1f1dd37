"""The Gaussian model of probabilistic PCA (Tipping and Bishop, 1999)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..design import Mean, make_design
from ..design.affine import affine_map, centred_product
from ..design.inputs import FLOAT64, Matrix
from ..design.norms import row_norms
from ..design.products import row_squares
from ..linalg import Array, column_dots, complete_basis, orthonormalise, product
from .residuals import distances_squared


@dataclass(frozen=True, eq=False)
class Gaussian:
    """`variances` along the rows of `axes`, and `noise` in every other direction.

    With a `scale`, that is the model of the columns divided by it.
    """

    mean: Array
    axes: Array
    variances: Array
    noise: float
    scale: Array | None = None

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

    def _matrix(self, along: Array, elsewhere: float, power: int) -> Array:
        p, k = self._basis.shape
        elsewhere = elsewhere if k < p else 0
        matrix = product(self._basis * (along - elsewhere), self._basis.T)
        matrix[np.diag_indices(p)] += elsewhere
        if self.scale is not None:
            matrix *= np.outer(self.scale**power, self.scale**power)
        return matrix.astype(self.axes.dtype, copy=False)

    def covariance(self) -> Array:
        return self._matrix(self.variances.astype(np.float64), float(self.noise), 1)

    def precision(self) -> Array:
        variances, noise = self._spectrum
        return self._matrix(1 / variances, 1 / noise, -1)

    def log_density(self, X: Matrix) -> Array:
        (p, k), (variances, noise) = self._basis.shape, self._spectrum
        squares = self._weighted_squares(X, 1 / variances, 1 / noise)
        log_determinant = np.log(variances).sum() + (p - k) * np.log(noise)
        if self.scale is not None:
            log_determinant += 2 * np.log(self.scale).sum()
        return -(squares + (log_determinant + p * np.log(2 * np.pi))) / 2

    def hotelling(self, deviations: Array, X: Matrix) -> Array:
        """Components without variance do not count."""
        scores = (
            self._scores(X, self._basis).T / np.where(deviations > 0, deviations, np.inf)[:, None]
        )
        return column_dots(scores, scores)

    def outside(self, X: Matrix) -> Array:
        return self._weighted_squares(X, np.zeros(len(self.axes)), 1)

    def _scores(self, X: Matrix, basis: Array) -> Array:
        vectors = basis if self.scale is None else basis / self.scale[:, None]
        return affine_map(X, vectors, FLOAT64, mean=self.mean)

    def _weighted_squares(self, X: Matrix, along: Array, elsewhere: float) -> Array:
        (p, k), basis = self._basis.shape, self._basis
        if 0 < p - k <= 4 and X.shape[0] > 1000:  # A few more scores cost less than distances.
            basis, along = complete_basis(basis, p), np.append(along, np.full(p - k, elsewhere))
        squares = self._scores(X, basis)
        np.square(squares, out=squares)
        sums = np.zeros((len(squares), 2))
        if len(along):
            sums = centred_product(squares, np.column_stack([along, np.ones(len(along))]))
        whole_space = len(along) == len(self.mean)
        return sums[:, 0] + (0 if whole_space else elsewhere * self._outside(X, sums[:, 1]))

    def _outside(self, X: Matrix, inside: Array) -> Array:
        """Squared distances from the subspace, by Pythagoras where that does not cancel."""
        design = make_design(X).about(Mean.at(self.mean))
        inverse = np.ones(len(self.mean)) if self.scale is None else 1 / self.scale
        design = design if self.scale is None else design.scaled(inverse)
        if isinstance(X, np.ndarray):
            whole = terms = row_squares(design.operand(slice(None)))
        else:
            mean = self.mean * inverse
            terms = row_norms(X * inverse, squared=True) + np.dot(mean, mean)
            whole = terms - 2 * affine_map(X, (mean * inverse)[:, None], FLOAT64)[:, 0]
        outside = whole - inside
        doubtful = outside < 1e-5 * terms
        for part in design.panels() if doubtful.any() else ():
            if doubtful[part].any():
                outside[part] = distances_squared(design, self._basis, part)
        return outside
