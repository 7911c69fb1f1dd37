"""All the filters' models of one training set, as functions of rows of X."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..design import Samples
from ..design.affine import centred_product
from ..design.inputs import result_dtype
from ..design.moments import Centre
from ..linalg import Array
from ..svd.pca import above_rounding
from .errors import Errors, Predict, Wanted, block_height, by_features, by_weights, count_errors
from .filters import Filters
from .route import Setting
from .spectrum import Spectrum


class Family:
    def __init__(
        self,
        spectrum: Spectrum,
        filters: Filters,
        centre: Centre,
        deviations: Array,
        setting: Setting,
    ) -> None:
        if filters.counts is not None:  # PCR passes over components that are only rounding.
            sizes = np.sqrt(centre.weight) * (deviations + np.abs(centre.x_mean.high))
            dtype, roots = result_dtype(setting.samples.X), np.sqrt(spectrum.values)
            kept = above_rounding(roots, spectrum.vectors.T, sizes, dtype)
            spectrum = replace(spectrum, coordinates=spectrum.coordinates * kept[:, None])
        self.spectrum, self.filters, self.centre = spectrum, filters, centre
        self.deviations, self.single = deviations, setting.single
        self.gains = filters.gains(spectrum.values)
        rank, k = spectrum.coordinates.shape
        self.height = block_height(rank, len(filters), k)
        # With very many coefficients it pays to rotate the rows instead.
        self._coefs = spectrum.weights(filters) if len(filters) * k <= max(rank, 256) else None

    def features(self, block: Samples) -> Array:
        """The rows in the basis of the spectrum."""
        return centred_product(block.X, self.spectrum.vectors, self.centre.x_mean, self.deviations)

    def predictor(self, block: Samples, features: Array | None = None) -> Predict:
        if self._coefs is not None:
            return _by_coefficients(block, self._coefs, self.centre, self.deviations)
        features = self.features(block) if features is None else features
        return by_features(features, self.spectrum, self.gains, self.single)

    def count_errors(self, samples: Samples, rows: Array, wanted: Wanted) -> Errors:
        return _count(
            samples, rows, self.predictor, self.centre, len(self.filters), wanted, self.height
        )


def count_by_coefficients(
    samples: Samples, rows: Array, coefs: Array, centre: Centre, deviations: Array, wanted: Wanted
) -> Errors:
    """The errors on some rows of coefficients of shape (features, models, targets)."""
    predictor = partial(_by_coefficients, coefs=coefs, centre=centre, deviations=deviations)
    height = block_height(0, *coefs.shape[1:])
    return _count(samples, rows, predictor, centre, coefs.shape[1], wanted, height)


def _count(
    samples: Samples,
    rows: Array,
    predictor: Callable[[Samples], Predict],
    centre: Centre,
    n_models: int,
    wanted: Wanted,
    height: int,
) -> Errors:
    def work(block: Samples) -> Errors:
        return count_errors(block, predictor(block), centre.y_mean.high, n_models, wanted)

    return samples.reduce(work, Errors.merge, rows, height)


def _by_coefficients(block: Samples, coefs: Array, centre: Centre, deviations: Array) -> Predict:
    multiply = partial(centred_product, block.X, mean=centre.x_mean, deviations=deviations)
    return by_weights(multiply, coefs)
