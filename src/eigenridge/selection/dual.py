"""Models from the spectrum of the rows: of blocks of one kernel matrix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..design.affine import centred_product
from ..linalg import Array, product, require_memory
from .errors import Errors, Wanted, by_features, by_weights, count_errors
from .factored import factoring_pays, solve_each_dual
from .filters import Filters, spectral_grid
from .leverage import count_interpolated
from .route import Route, Setting
from .spectrum import Spectrum, from_kernel
from .splits import Split


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    spectrum: Spectrum  # its vectors have a row for each of `rows`
    rows: Array
    kernel_mean: Array  # of the kernel's rows, over the training set
    level: Array  # the mean of the targets


class _Models(NamedTuple):
    """Predictions are level + offsets + kernel[:, rows] @ duals."""

    rows: Array
    duals: Array  # (rows, models, targets)
    level: Array  # the mean of the targets
    offsets: Array  # (models, targets)
    condition: float


def _block(kernel: Array, rows: Array, columns: Array) -> Array:
    if rows is columns and len(rows) == len(kernel):
        return kernel.copy()
    block = np.empty((len(rows), len(columns)))
    for top in range(0, len(rows), 64):  # Indexing both ways at once is several times slower.
        kernel[rows[top : top + 64]].take(columns, 1, block[top : top + 64], "clip")
    return block


class Dual(Route):
    def __init__(self, setting: Setting, splits: Iterable[Split], remedy: str) -> None:
        super().__init__(setting, splits)
        n = len(setting.weights)
        require_memory(5 * n * n, f"The spectrum of the kernel matrix of {n} rows", remedy)

    def _kernel(self, weights: Array) -> Array:
        """The kernel of all rows, for a training set with these weights."""
        raise NotImplementedError

    def _checked(self, spectrum: Spectrum, filters: Filters) -> tuple[Spectrum, Filters]:
        """The spectrum and filters to use, if they are accurate enough."""
        raise NotImplementedError

    def grid(self) -> Array:
        spectrum = self._whole.spectrum
        return spectral_grid(spectrum.values[0], spectrum.least_sound)

    def folds(self, filters: Filters, wanted: Wanted) -> Iterator[tuple[Split, Errors]]:
        for split in self.splits:
            weights = split.weights(self.setting.weights)
            kernel = self._kernel(weights)
            if models := self._factored(kernel, weights, filters):
                yield split, self._count_factored(kernel, models, split.test, wanted)
            else:
                fit = self._fit(kernel, weights, filters.most)
                yield split, self._count_errors(kernel, fit, split.test, filters, wanted)

    def left_out(self, filters: Filters, wanted: Wanted, generalised: bool) -> Errors:
        fit, setting = self._whole, self.setting
        spectrum, used = self._checked(fit.spectrum, filters)
        block = setting.samples.without_features().take(fit.rows)
        features = spectrum.vectors / setting.weights[fit.rows, None]
        # An alpha of zero beside a value of zero still has a limit.
        gains = replace(used, alphas=np.maximum(used.alphas, 1e-100)).gains(spectrum.values)
        gains /= np.abs(gains).max(axis=0)
        errors = count_interpolated(
            block, features, spectrum, gains, wanted, generalised, setting.single
        )
        if wanted.errors and len(idle := np.flatnonzero(setting.weights == 0)):
            kernel = self._kernel(setting.weights)
            errors = errors.merge(self._count_errors(kernel, fit, idle, filters, wanted))
        return errors

    @cached_property
    def _whole(self) -> Fit:
        return self._fit(self._kernel(self.setting.weights), self.setting.weights)

    def _training_set(self, weights: Array) -> tuple[Array, Array, Array, Array]:
        """Its rows, their shares of the mean, their centred targets and the level."""
        rows, centred = np.flatnonzero(weights), self.setting.centred
        shares = weights[rows] * (centred / weights.sum())
        y = self.setting.samples.y[rows].astype(np.float64, copy=False)
        level = np.zeros(y.shape[1])
        for _ in range(2 * centred):
            step = np.einsum("i,ij", shares, y)
            y -= step
            level += step
        return rows, shares, y, level

    def _fit(self, kernel: Array, weights: Array, count: int | None = None) -> Fit:
        rows, shares, y, level = self._training_set(weights)
        block = _block(kernel, rows, rows)
        kernel_mean = np.einsum("i,ij", shares, block)
        spectrum = from_kernel(block, np.sqrt(weights[rows]), y, self.setting.centred, count)
        return Fit(spectrum, rows, kernel_mean, level)

    def _factored(self, kernel: Array, weights: Array, filters: Filters) -> _Models | None:
        order, k = int(np.count_nonzero(weights)), self.setting.samples.y.shape[1]
        if not factoring_pays(order, filters, k):
            return None
        rows, _, y, level = self._training_set(weights)
        block = _block(kernel, rows, rows)
        found = solve_each_dual(
            block, np.sqrt(weights[rows]), y, self.setting.centred, filters.alphas
        )
        return found and _Models(rows, found[0], level, *found[1:])

    def _factored_whole(self, filters: Filters) -> _Models | None:
        """The one chosen model, unless the spectrum is at hand."""
        if len(filters) > 1 or "_whole" in vars(self):
            return None
        return self._factored(self._kernel(self.setting.weights), self.setting.weights, filters)

    def _count_factored(
        self, kernel: Array, models: _Models, test: Array, wanted: Wanted
    ) -> Errors:
        between = _block(kernel, test, models.rows)

        without_offsets = by_weights(partial(centred_product, between), models.duals)

        def predict(targets: slice) -> Array:
            return without_offsets(targets) + models.offsets[:, targets]

        block = self.setting.samples.without_features().take(test)
        return count_errors(block, predict, models.level, len(models.offsets), wanted)

    def _count_errors(
        self, kernel: Array, fit: Fit, test: Array, filters: Filters, wanted: Wanted
    ) -> Errors:
        spectrum, filters = self._checked(fit.spectrum, filters)
        between = _block(kernel, test, fit.rows) - fit.kernel_mean
        gains = self._gains(spectrum, filters)
        # In these units float32 has the range.
        size = spectrum.largest or 1
        features = product(spectrum.vectors.T, between.T).T / size
        predict = by_features(features, spectrum, gains * size, self.setting.single)
        block = self.setting.samples.without_features().take(test)
        return count_errors(block, predict, fit.level, len(filters), wanted)

    def _gains(self, spectrum: Spectrum, filters: Filters) -> Array:
        return filters.gains(spectrum.values)

    def _spread_out(self, dual: Array) -> Array:
        """Dual coefficients with zeros for the rows that have no weight."""
        every = np.zeros((len(self.setting.weights), *dual.shape[1:]))
        every[self.setting.weights > 0] = dual
        return every
