"""How ridge coefficients and predictions would vary over repeated draws of the noise."""

from dataclasses import dataclass

import numpy as np

from ..design import Mean, Samples, Summary
from ..design.affine import centred_product
from ..design.inputs import Matrix, as_rows, largest_entry
from ..linalg import Array, column_dots, product
from ..ridge.factors import ridge_gains
from ..ridge.model import measured
from ..ridge.penalty import Penalty
from .spectrum import column_scale, from_rows


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of the coefficients of target t: vectors @ diag(spreads[:, t]²) @ vectorsᵀ."""

    vectors: Array
    spreads: Array
    mean: Mean
    deviations: Array  # of the columns
    noise: Array  # the standard deviation of a target about the model, at weight one
    level_error: Array  # of the prediction at the mean

    def coef_errors(self) -> Array:
        return _root_sums(self.vectors, self.spreads)

    def fitted_errors(self, X: Matrix) -> Array:
        """The standard error of the model at each row, for each target."""
        largest_entry(X, "X")
        X, height = as_rows(X), max(256, (1 << 18) // self.vectors.shape[1])
        blocks = (X[top : top + height] for top in range(0, X.shape[0], height))
        features = (centred_product(B, self.vectors, self.mean, self.deviations) for B in blocks)
        slopes = np.vstack([_root_sums(F, self.spreads) for F in features])
        return np.hypot(slopes, self.level_error)

    def predictive_deviations(self, X: Matrix) -> Array:
        return np.hypot(self.fitted_errors(X), self.noise)


def _root_sums(rows: Array, spreads: Array) -> Array:
    """sqrt(rows² @ spreads²), scaled so that the squares stay in range."""
    sizes = np.abs(rows).max() or 1, np.abs(spreads).max() or 1
    return np.sqrt(product((rows / sizes[0]) ** 2, (spreads / sizes[1]) ** 2)) * sizes[0] * sizes[1]


@dataclass(frozen=True, eq=False)
class Inference:
    covariance: Covariance
    df: Array
    residual_df: Array
    r2: Array
    condition: Array


def infer(
    rows: Samples | Summary, coef: Array, alphas: Array, centred: bool, penalty: Penalty
) -> Inference:
    """For coefficients (features, targets) that were fitted to these rows."""
    summary = rows if isinstance(rows, Summary) else rows.summary()
    about = summary if centred else summary.uncentred()
    design, targets, units = measured(*summary.designs(centred), alphas.max(), penalty)
    alphas, norms = units.alphas(alphas), np.sqrt(design.squares)
    scale = column_scale(penalty, design.units(), norms, alphas.max())
    spectrum = from_rows(design.scaled(scale), targets).scaled(scale * units.x)
    gains = ridge_gains(spectrum.values, alphas)
    shrinkage = gains * spectrum.values[:, None]
    spare = summary.census.observations - centred - np.count_nonzero(spectrum.values)
    shortfall = gains * alphas * (spectrum.values[:, None] > 0)
    residual_df = spare + column_dots(shortfall, shortfall)

    y_norms = about.y_norms * units.y
    if spare == 0:  # Least squares would leave nothing, so residuals from the rows would cancel.
        misfit = shortfall * spectrum.coordinates / np.sqrt(spectrum.values.clip(1e-300))[:, None]
        squares = column_dots(misfit, misfit)
    elif isinstance(rows, Summary):  # The rows are gone, so this is exact only to 1e-8 of y.
        misfit = design.matmat(coef * (units.y / units.x)) - targets.rows()
        squares = np.maximum(y_norms**2 - targets.squares, 0) + column_dots(misfit, misfit)
    else:
        squares = _residual_squares(rows, about, coef, units.y)
    noise = np.sqrt(squares / np.where(residual_df > 0, residual_df, np.nan)) / units.y

    values = spectrum.values
    if penalty.free is not None:
        values = from_rows(design.scaled(penalty.scale(design.units())), targets).values
    weakest = alphas + values[-1] * (len(values) == len(coef))
    with np.errstate(divide="ignore", invalid="ignore"):
        condition, r2 = np.sqrt((values[0] + alphas) / weakest), 1 - squares / y_norms**2
    root_weight = np.sqrt(summary.centre.weight)
    covariance = Covariance(
        spectrum.vectors,
        np.sqrt(gains * shrinkage) * noise,
        about.centre.x_mean,
        about.deviations,
        noise,
        centred * noise / root_weight,
    )
    return Inference(covariance, shrinkage.sum(axis=0), residual_df, r2, condition)


def _residual_squares(samples: Samples, about: Summary, coef: Array, unit: float) -> Array:
    centre, deviations = about.centre, about.deviations

    def work(block: Samples) -> Array:
        errors = block.y - centre.y_mean.high - centre.y_mean.low
        errors -= centred_product(block.X, coef, centre.x_mean, deviations)
        errors *= unit if block.weights is None else unit * np.sqrt(block.weights)[:, None]
        return column_dots(errors, errors)

    return samples.by_rows().reduce(work, np.add, height=max(256, (1 << 16) // coef.shape[1]))
