"""Models from the spectrum of the columns: of merged `Moments`, or of a merged `Summary`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np

from ..design import Moments, Samples, Summary
from ..design.inputs import result_dtype
from ..design.moments import standard_units
from ..linalg import EPS, Array, require_memory
from ..ridge.penalty import Penalty
from ..ridge.problem import intercept_for
from ..ridge.refine import is_exact_enough
from . import spectrum as spectra
from .errors import Errors, Wanted
from .factored import factoring_pays, solve_each
from .family import Family, count_by_coefficients
from .filters import Filters, spectral_grid
from .leverage import count_left_out, count_without_room
from .route import Chosen, Route, Setting, degrees_of_freedom
from .spectrum import Imprecise, Spectrum
from .splits import Partition, Split, partitions

Part = Moments | Summary
Kind = TypeVar("Kind", bound=Part)


class Primal(Route):
    """With `squared`, the quick route through Gram matrices, which may raise `Imprecise`."""

    def __init__(self, setting: Setting, splits: Iterable[Split], squared: bool) -> None:
        super().__init__(setting, splits)
        self._squared = squared
        (n, p), k = setting.samples.X.shape, setting.samples.y.shape[1]
        size = min(n, p) * (p + k)
        require_memory(
            8 * size,
            f"The spectrum of a {n} x {p} matrix",
            "Give cv a number of folds, or fit Ridge for each alpha.",
        )
        self._partitions = partitions(splits, n, int(np.clip(3e7 / size, 6, 32)))
        self._first = next(self._partitions)
        self._first_parts = self._parts(self._first)
        self._whole = _merged(self._first_parts, np.ones(len(self._first_parts), int))
        self._family: Family | None = None
        self._uncentred: tuple[Part, Part] | None = None

    def grid(self) -> Array:
        spectrum = self._rough
        least = spectrum.least_sound
        if self._squared and spectrum.sound < len(spectrum.values):
            # With columns of one length, only a near dependence can still hide a value.
            scale = self._scale(self._whole, None)
            norms = self._about(self._whole).norms * scale
            even = self._first_try(self._whole, scale / np.where(norms > 0, norms, 1))
            design = self.setting.samples.design(self.setting.centred, in_range=True)
            even_least = even.least_value(design.matmat, np.ones(1))
            if even.sound > spectrum.sound:
                least = even_least * norms[norms > 0].min() ** 2
        return spectral_grid(spectrum.values[0], least)

    def folds(self, filters: Filters, wanted: Wanted) -> Iterator[tuple[Split, Errors]]:
        for partition in chain([self._first], self._partitions):
            parts = self._first_parts if partition is self._first else self._parts(partition)
            for split, counts in zip(partition.splits, partition.table.T, strict=True):
                yield split, self._count_errors(_merged(parts, counts), split.test, filters, wanted)

    def left_out(self, filters: Filters, wanted: Wanted, generalised: bool) -> Errors:
        setting, family = self.setting, self._whole_family(filters)
        # Rows that nearly fit themselves magnify the spectrum's errors.
        least_room = 1e-5 + self._squared * 1e-9 * family.spectrum.condition(filters)
        errors = count_left_out(setting, family, wanted, generalised, least_room)
        if not errors.doubtful:
            return errors
        if self._squared:
            raise Imprecise
        counted, others = count_without_room(
            setting, family, np.concatenate(errors.doubtful), wanted, generalised
        )
        errors = errors.merge(counted) if counted else errors
        if len(others):
            # As for the other rows, standardising is by all of them.
            scale = setting.penalty.scale(self._units(self._whole)) ** -2.0
            scale *= 1 if setting.penalty.free is None else ~setting.penalty.free
            fixed = replace(setting, penalty=Penalty(False, scale))
            everyone = np.arange(len(setting.samples.y))
            refits = Primal(
                fixed,
                (Split(1 * (everyone != row), np.array([row])) for row in others),
                squared=False,
            )
            for _, fold in refits.folds(filters, wanted):
                errors = errors.merge(fold)
        return errors

    def path(self, filters: Filters) -> tuple[Array, Array]:
        spectrum = self._whole_family(filters).spectrum
        return spectrum.weights(filters), degrees_of_freedom(spectrum.values, filters)

    def chosen(self, filters: Filters) -> Chosen | None:
        dtype, centre = result_dtype(self.setting.samples.X), self._about(self._whole).centre
        for coef, condition in self._fits_of_whole(filters):
            if is_exact_enough(dtype, EPS * condition):
                coef = coef.astype(dtype, copy=False)
                return Chosen(coef, intercept_for(centre.x_mean, centre.y_mean, coef))
        return None

    def _fits_of_whole(self, filters: Filters) -> Iterator[tuple[Array, float]]:
        """Coefficients and their condition number, by the cheapest way first."""
        if self._family:
            spectrum = self._family.spectrum
            yield spectrum.chosen_weights(filters), spectrum.condition(filters)
        # A factor is blind to the units of the columns, so it may serve where a spectrum does not.
        if len(filters) == 1 and (found := self._factored(self._whole, filters, at_any_cost=True)):
            yield found[0][:, 0], found[1]
        elif not self._family:
            with suppress(Imprecise):
                spectrum = self._fit(self._whole, filters).spectrum
                yield spectrum.chosen_weights(filters), spectrum.condition(filters)

    def _count_errors(self, part: Part, test: Array, filters: Filters, wanted: Wanted) -> Errors:
        samples, about = self.setting.samples, self._about(part)
        if (found := self._factored(part, filters)) is None:
            return self._fit(part, filters).count_errors(samples, test, wanted)
        return count_by_coefficients(
            samples, test, found[0], about.centre, about.deviations, wanted
        )

    def _factored(
        self, part: Part, filters: Filters, at_any_cost: bool = False
    ) -> tuple[Array, float] | None:
        """Coefficients and their condition number, where a factor for each alpha serves best."""
        if not isinstance(about := self._about(part), Moments):
            return None
        pays = partial(factoring_pays, len(about.gram), filters, about.cross.shape[1])
        if not (at_any_cost or pays(True)):
            return None
        scale = self._scale(part, filters)
        if not (at_any_cost or pays(self._is_graded(about, scale, filters))):
            return None
        gram = about.gram if self.setting.penalty.plain else about.gram * scale * scale[:, None]
        found = solve_each(gram, about.cross * scale[:, None], filters.alphas)
        return found and (found[0] * scale[:, None, None], found[1])

    def _is_graded(self, about: Moments, scale: Array, filters: Filters) -> bool:
        """Whether the columns' units alone would make the eigenvalues too inexact."""
        squares = about.gram.diagonal() * scale**2
        least = squares.min(where=squares > 0, initial=np.inf) + filters.alphas.min()
        return filters.counts is None and squares.max() > self.setting.most_condition * least

    def _parts(self, partition: Partition) -> list[Any]:
        """The Moments or Summary of each part; None for one without weight."""
        samples = self.setting.samples
        labels = partition.labels
        if samples.weights is not None and not samples.weights.all():
            labels = np.where(samples.weights > 0, labels, np.int32(-1))
        work: Any = Samples.moments if self._squared else Samples.summary
        merge: Any = Moments.merge if self._squared else Summary.merge
        every = (np.flatnonzero(labels == part) for part in range(len(partition.table)))
        return [samples.reduce(work, merge, rows) if len(rows) else None for rows in every]

    def _about(self, part: Kind) -> Kind:
        """The part about the model's origin. The latest is kept, since each fit asks often."""
        if self.setting.centred:
            return part
        if self._uncentred is None or self._uncentred[0] is not part:
            self._uncentred = part, part.uncentred()
        return cast(Kind, self._uncentred[1])

    def _units(self, part: Part) -> Array:
        dtype = result_dtype(self.setting.samples.X)
        return standard_units(part.deviations, part.centre.x_mean.high, dtype)

    def _scale(self, part: Part, filters: Filters | None) -> Array:
        """Without filters, free columns are left out."""
        penalty = self.setting.penalty
        units = self._units(part) if penalty.standardize else np.ones(len(part.centre.x_mean.high))
        if penalty.free is None:
            return penalty.scale(units)
        if filters is None:
            return penalty.scale(units) * ~penalty.free
        return spectra.column_scale(penalty, units, self._about(part).norms, filters.alphas.max())

    @cached_property
    def _rough(self) -> Spectrum:
        return self._first_try(self._whole, self._scale(self._whole, None))

    def _first_try(self, part: Part, scale: Array, count: int | None = None) -> Spectrum:
        if isinstance(part, Moments):
            return spectra.from_eigenvalues(self._about(part), scale, count)
        design, targets = part.designs(self.setting.centred)
        return spectra.from_rows(design.scaled(scale), targets).scaled(scale)

    def _fit(self, part: Part, filters: Filters) -> Family:
        scale, about = self._scale(part, filters), self._about(part)
        most, spectrum = self.setting.most_condition, None
        if not (isinstance(about, Moments) and self._is_graded(about, scale, filters)):
            reusable = part is self._whole and self.setting.penalty.free is None
            spectrum = self._rough if reusable else self._first_try(part, scale, filters.most)
        if isinstance(about, Moments) and (not spectrum or spectrum.condition(filters) > most):
            spectrum = spectra.from_cholesky(about, scale, filters.alphas.min(), most)
        assert spectrum
        return Family(spectrum, filters, about.centre, about.deviations, self.setting)

    def _whole_family(self, filters: Filters) -> Family:
        self._family = self._fit(self._whole, filters)
        return self._family


def _merged(parts: list[Any], counts: Array) -> Part:
    first, *others = (p for p, count in zip(parts, counts, strict=True) if p for _ in range(count))
    return first.merge(*others)
