"""Leave-one-out errors from one fit: each residual over its room, which is 1 - leverage."""

import operator

import numpy as np

from ..design import Samples
from ..design.affine import centred_product
from ..linalg import EPS, Array, column_norms, product
from .errors import Errors, Wanted, by_features, count_errors, positions
from .family import Family
from .route import Setting, degrees_of_freedom
from .spectrum import Spectrum


def count_left_out(
    setting: Setting, family: Family, wanted: Wanted, generalised: bool, least_room: float
) -> Errors:
    """Rows with less room than `least_room` are not counted, but listed as doubtful."""
    filters, centre, gains = family.filters, family.centre, family.gains
    for_mean, loosest = setting.centred / centre.weight, filters.alphas.argmin()

    def work(block: Samples) -> Errors:
        features = None
        if generalised:
            used = setting.centred + degrees_of_freedom(family.spectrum.values, filters)
            rooms = np.tile(1 - used / setting.counted, (len(block.y), 1))
        elif block.weights is None:
            features = family.features(block)
            rooms = centred_product(np.square(features), -gains)
            rooms += 1 - for_mean
        else:
            features = family.features(block)
            weighted = features * np.sqrt(block.weights)[:, None]
            rooms = centred_product(np.square(weighted, out=weighted), -gains)
            rooms += 1 - for_mean * block.weights[:, None]
        cramped = rooms[:, loosest] < least_room
        if block.weights is not None:
            cramped &= block.weights > 0
        if any_cramped := np.count_nonzero(cramped):
            rooms[cramped] = np.inf
        predict = family.predictor(block, features)
        errors = count_errors(block, predict, centre.y_mean.high, len(filters), wanted, rooms)
        if any_cramped:
            assert block.index is not None
            errors.doubtful.append(positions(block.index)[cramped])
        return errors

    return setting.samples.reduce(work, Errors.merge, height=family.height)


def count_without_room(
    setting: Setting, family: Family, rows: Array, wanted: Wanted, generalised: bool
) -> tuple[Errors | None, Array]:
    """Count those of `rows` that least squares fits exactly, and return the others.

    Such a row's residual and room are both alpha times a sum that does not cancel.
    """
    samples, spectrum = setting.samples, family.spectrum
    features = samples.reduce(family.features, lambda a, b: np.vstack([a, b]), rows, family.height)
    inverse = np.divide(1, spectrum.values, out=0 * spectrum.values, where=spectrum.values > 0)
    exact = _is_fitted_exactly(setting, family, rows, features, inverse)
    gains = family.gains * inverse[:, None]
    exact &= ~_has_cancelled(family, features, gains, setting.weights[rows])
    if not exact.any():
        return None, rows
    block = samples.without_features().take(rows[exact])
    errors = count_interpolated(block, features[exact], spectrum, gains, wanted, generalised, False)
    return errors, rows[~exact]


def count_interpolated(
    block: Samples,
    features: Array,
    spectrum: Spectrum,
    gains: Array,
    wanted: Wanted,
    generalised: bool,
    single: bool,
) -> Errors:
    """Errors of rows whose residuals are in proportion to features @ (gains * coordinates)."""
    rooms = centred_product(np.square(features), gains)
    if block.weights is not None:
        rooms *= block.weights[:, None]
    if generalised:
        rooms[:] = rooms.mean(axis=0)
    predict = by_features(features, spectrum, gains, single)
    return count_errors(block, predict, None, gains.shape[1], wanted, rooms)


def _has_cancelled(family: Family, features: Array, gains: Array, weights: Array) -> Array:
    """Which rows are so far out that their features along the weak directions are mostly error."""
    loosest = family.filters.alphas.argmin()
    sums = np.einsum("ij,ij,j->i", features, features, gains[:, loosest])
    noise = column_norms(family.spectrum.vectors * family.deviations[:, None]) ** 2
    doubt = EPS**2 * family.centre.weight * np.dot(noise, gains[:, loosest])
    return (doubt > 1e-16 * sums) & (weights * sums < 1e-6 * family.gains[:, loosest].max())


def _is_fitted_exactly(
    setting: Setting, family: Family, rows: Array, features: Array, inverse: Array
) -> Array:
    """The hat matrix is a projection, so a row's room is the squares of its other entries."""
    weights, for_mean = setting.weights, setting.centred / family.centre.weight
    if np.count_nonzero(inverse) + setting.centred >= np.count_nonzero(weights):
        return np.ones(len(rows), bool)
    pulls = (features * inverse).T

    def work(block: Samples) -> Array:
        assert block.index is not None
        entries = product(family.features(block), pulls) + for_mean
        entries[positions(block.index)[:, None] == rows] = 0
        if block.weights is not None:
            entries *= np.sqrt(block.weights)[:, None]
        return np.einsum("ij,ij->j", entries, entries)

    rooms = weights[rows] * setting.samples.reduce(work, operator.add, height=family.height)
    return rooms <= min(1e-24, (100 * EPS) ** 2 * (len(inverse) + family.spectrum.graded))
