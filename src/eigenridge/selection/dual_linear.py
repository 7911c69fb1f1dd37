"""Linear models of wide data, from the spectrum of its rows."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from .._kernels.factor import complete_gram
from ..design import Design, Mean, make_design
from ..design.inputs import result_dtype
from ..design.triangle import triangle
from ..linalg import EPS, Array
from ..ridge.problem import intercept_for
from ..ridge.refine import is_exact_enough
from .dual import Dual, Fit
from .filters import Filters, spectral_grid
from .route import Chosen, Setting, degrees_of_freedom
from .spectrum import Imprecise, Spectrum, from_kernel_root
from .splits import Split


class LinearDual(Dual):
    """For more columns than rows. Raises `Imprecise` where the kernel has lost too much."""

    def __init__(self, setting: Setting, splits: Iterable[Split], design: Design) -> None:
        super().__init__(setting, splits, "Give cv a number of folds, or fit Ridge for each alpha.")
        self._design = design
        self._rows = make_design(design.X, in_range=True).about(design.mean, design.deviations())

    def grid(self) -> Array:
        spectrum, scale = self._whole.spectrum, self._whole_scale
        least = spectrum.least_value(
            lambda duals: self._rows.rmatmat(self._spread_out(duals)) * scale[:, None],
            self._design.squares * scale**2,
        )
        return spectral_grid(spectrum.values[0], least)

    def path(self, filters: Filters) -> tuple[Array, Array]:
        spectrum, _ = self._checked(self._whole.spectrum, filters)
        duals = self._spread_out(spectrum.weights(filters))
        coefs = self._coefficients(duals.reshape(len(duals), -1))
        return coefs.reshape(-1, *duals.shape[1:]), degrees_of_freedom(spectrum.values, filters)

    def chosen(self, filters: Filters) -> Chosen | None:
        if models := self._factored_whole(filters):
            dual, level, condition = models.duals[:, 0], models.level, models.condition
        else:
            spectrum, level = self._whole.spectrum, self._whole.level
            dual, condition = spectrum.chosen_weights(filters), spectrum.condition(filters)
        design, dual = self._design, self._spread_out(dual)
        if not is_exact_enough(design.dtype, EPS * condition):
            return None
        coef = self._coefficients(dual).astype(result_dtype(design.X), copy=False)
        return Chosen(coef, intercept_for(design.mean, Mean.at(level), coef), dual)

    def formed(self) -> tuple[Array, None] | None:
        design = self._design
        # A square fit takes the columns, and a row without weight may have overflowed.
        if not self.setting.counted == design.shape[0] < design.shape[1]:
            return None
        kernel = self._shared_kernel
        del self._shared_kernel
        complete_gram(kernel, None, None, design.root_weights)
        return kernel, None

    def has_sound_root(self) -> bool:
        """Whether `RootedDual` stands a chance, as far as the kernel's own values tell."""
        spectrum = self._whole.spectrum
        return bool(spectrum.largest < self.setting.most_condition**2 * spectrum.values[-1])

    def _coefficients(self, duals: Array) -> Array:
        coefs = self._rows.rmatmat(duals)
        if not self.setting.penalty.plain:
            coefs *= self._whole_scale[:, None] ** 2
        return coefs

    def _scale(self, weights: Array) -> Array:
        penalty = self.setting.penalty
        if not penalty.standardize:
            return penalty.scale(np.ones(self._design.shape[1]))
        return penalty.scale(self._design.reweighted(np.array(weights)).units())

    @cached_property
    def _whole_scale(self) -> Array:
        return self._scale(self.setting.weights)

    @cached_property
    def _shared_kernel(self) -> Array:
        plain = self.setting.penalty.plain
        return (self._rows if plain else self._rows.scaled(self._whole_scale)).kernel()

    def _kernel(self, weights: Array) -> Array:
        if self.setting.penalty.standardize:
            return self._rows.scaled(self._scale(weights)).kernel()
        return self._shared_kernel

    def _checked(self, spectrum: Spectrum, filters: Filters) -> tuple[Spectrum, Filters]:
        if spectrum.condition(filters) > self.setting.most_condition:
            raise Imprecise
        return spectrum, filters


class RootedDual(LinearDual):
    """For all the rows at once, from a QR of Zᵀ: slower than the kernel, but it squares nothing.

    Raises `Imprecise` if rows repeat each other.
    """

    def __init__(self, setting: Setting, design: Design) -> None:
        super().__init__(setting, (), design)
        if not 2 < setting.counted == design.shape[0]:
            raise Imprecise

    @cached_property
    def _whole(self) -> Fit:
        setting, design = self.setting, self._design
        upper = triangle((design if setting.penalty.plain else design.scaled(self._whole_scale)).T)
        rows, _, y, level = self._training_set(setting.weights)
        spectrum = from_kernel_root(upper[0], np.sqrt(setting.weights), y, setting.centred)
        if spectrum.graded > setting.most_condition:
            raise Imprecise
        return Fit(spectrum, rows, np.empty(0), level)
