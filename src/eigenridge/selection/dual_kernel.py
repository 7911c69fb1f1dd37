"""Kernel ridge models, from the spectrum of the kernel matrix."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._kernels.factor import complete_gram
from ..kernel.blocks import KernelMatrix
from ..kernel.solve import eigenvalue_noise, warn_if_lost
from ..linalg import Array, product
from .dual import Dual
from .filters import Filters
from .route import Chosen, Setting
from .spectrum import Spectrum
from .splits import Split


class KernelDual(Dual):
    """For any kernel. As in `KernelRidge`, directions lost in its rounding errors are left out."""

    def __init__(self, setting: Setting, splits: Iterable[Split], kernel: KernelMatrix) -> None:
        super().__init__(setting, splits, "Search on a sample of the rows.")
        self._matrix = np.empty(kernel.shape)
        kernel.fill_upper(self._matrix, None)
        complete_gram(self._matrix, None, None, None)

    def chosen(self, filters: Filters) -> Chosen | None:
        if models := self._factored_whole(filters):
            return Chosen(
                None, models.level + models.offsets[0], self._spread_out(models.duals[:, 0])
            )
        fit = self._whole
        noise = eigenvalue_noise(len(fit.spectrum.values), fit.spectrum.largest)
        warn_if_lost(fit.spectrum.values, filters.alphas, noise)
        spectrum, filters = self._checked(fit.spectrum, filters)
        dual = product(spectrum.vectors, self._gains(spectrum, filters) * spectrum.coordinates)
        intercept = fit.level - np.einsum("i,ij", fit.kernel_mean, dual)
        return Chosen(None, intercept, self._spread_out(dual))

    def _kernel(self, weights: Array) -> Array:
        return self._matrix

    def _checked(self, spectrum: Spectrum, filters: Filters) -> tuple[Spectrum, Filters]:
        noise = eigenvalue_noise(len(spectrum.values), spectrum.largest)
        values = spectrum.values * (np.abs(spectrum.values) > noise)
        # Below the noise, a floor on alpha keeps noise in the vectors from being magnified.
        floor = noise * (not values.all())
        alphas = np.where(filters.alphas > floor, filters.alphas, floor)
        return replace(spectrum, values=values), Filters(alphas)

    def _gains(self, spectrum: Spectrum, filters: Filters) -> Array:
        noise = eigenvalue_noise(len(spectrum.values), spectrum.largest)
        lost = (spectrum.values[:, None] == 0) & (filters.alphas <= noise)
        return filters.gains(spectrum.values) * ~lost
