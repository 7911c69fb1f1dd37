"""The ways from one training set's `Moments` or `Summary` to all its models."""

from functools import cached_property

import numpy as np

from ..design import Moments, Summary
from ..design.inputs import result_dtype
from ..design.moments import standard_units
from ..linalg import Array
from . import spectrum as spectra
from .errors import Errors, Wanted
from .factored import factoring_pays, solve_each
from .family import Family, count_by_coefficients
from .filters import Filters
from .route import Setting
from .spectrum import Spectrum

Part = Moments | Summary


class TrainingSet:
    def __init__(self, part: Part, setting: Setting) -> None:
        self._part, self._setting = part, setting
        self.about = part if setting.centred else part.uncentred()  # about the model's origin

    def units(self) -> Array:
        part, dtype = self._part, result_dtype(self._setting.samples.X)
        return standard_units(part.deviations, part.centre.x_mean.high, dtype)

    def scale(self, filters: Filters | None) -> Array:
        """Without filters, free columns are left out."""
        penalty, p = self._setting.penalty, len(self._part.centre.x_mean.high)
        units = self.units() if penalty.standardize else np.ones(p)
        if penalty.free is None:
            return penalty.scale(units)
        if filters is None:
            return penalty.scale(units) * ~penalty.free
        return spectra.column_scale(penalty, units, self.about.norms, filters.alphas.max())

    @cached_property
    def rough(self) -> Spectrum:
        """The spectrum of the penalised columns, unchecked."""
        return self.spectrum(self.scale(None))

    def spectrum(self, scale: Array, count: int | None = None) -> Spectrum:
        if isinstance(self.about, Moments):
            return spectra.from_eigenvalues(self.about, scale, count)
        assert isinstance(self._part, Summary)
        design, targets = self._part.designs(self._setting.centred)
        return spectra.from_rows(design.scaled(scale), targets).scaled(scale)

    def family(self, filters: Filters) -> Family:
        scale = self.scale(filters)
        return self._family(filters, scale, self._is_graded(scale, filters))

    def factored(self, filters: Filters, scale: Array) -> tuple[Array, float] | None:
        """Coefficients and their condition number from a factor for each alpha, if that serves."""
        if not isinstance(about := self.about, Moments):
            return None
        plain = self._setting.penalty.plain
        gram = about.gram.copy() if plain else about.gram * np.outer(scale, scale)
        found = solve_each(gram, about.cross * scale[:, None], filters.alphas)
        return found and (found[0] * scale[:, None, None], found[1])

    def count_errors(self, test: Array, filters: Filters, wanted: Wanted) -> Errors:
        samples, about, scale = self._setting.samples, self.about, self.scale(filters)
        graded = self._is_graded(scale, filters)
        pays = factoring_pays(len(scale), filters, samples.y.shape[1], graded)
        if pays and (found := self.factored(filters, scale)):
            return count_by_coefficients(
                samples, test, found[0], about.centre, about.deviations, wanted
            )
        return self._family(filters, scale, graded).count_errors(samples, test, wanted)

    def _is_graded(self, scale: Array, filters: Filters) -> bool:
        """Whether the columns' units alone would make a Gram matrix's eigenvalues too inexact."""
        if filters.counts is not None or not isinstance(self.about, Moments):
            return False
        squares = (self.about.gram.diagonal() * scale**2).tolist()
        least = min(filter(None, squares), default=np.inf) + filters.least
        return bool(max(squares) > self._setting.most_condition * least)

    def _family(self, filters: Filters, scale: Array, graded: bool) -> Family:
        spectrum = self._checked_spectrum(filters, scale, graded)
        return Family(spectrum, filters, self.about.centre, self.about.deviations, self._setting)

    def _checked_spectrum(self, filters: Filters, scale: Array, graded: bool) -> Spectrum:
        about, most = self.about, self._setting.most_condition
        if not graded:
            at_hand = "rough" in vars(self) and self._setting.penalty.free is None
            spectrum = self.rough if at_hand else self.spectrum(scale, filters.most)
            if isinstance(about, Summary) or spectrum.condition(filters) <= most:
                return spectrum
        assert isinstance(about, Moments)
        return spectra.from_cholesky(about, scale, filters.least, most)
