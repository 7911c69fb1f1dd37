"""Models from the spectrum of the columns: of merged `Moments`, or of a merged `Summary`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ..design import Moments, Samples, Summary
from ..design.inputs import result_dtype
from ..linalg import EPS, Array, require_memory
from ..ridge.penalty import Penalty
from ..ridge.problem import intercept_for
from ..ridge.refine import is_exact_enough
from .errors import Errors, Wanted
from .family import Family
from .filters import Filters, spectral_grid
from .leverage import count_left_out, count_without_room
from .route import Chosen, Route, Setting, degrees_of_freedom
from .spectrum import Imprecise
from .splits import Partition, Split, partitions
from .training import TrainingSet


class Primal(Route):
    """With `squared`, the quick route through Gram matrices, which may raise `Imprecise`.

    `whole` are the Moments of all rows, if they are at hand and there are no splits.
    """

    def __init__(
        self, setting: Setting, splits: Iterable[Split], squared: bool, whole: Moments | None = None
    ) -> None:
        super().__init__(setting, splits)
        self._squared = squared
        (n, p), k = setting.samples.X.shape, setting.samples.y.shape[1]
        size = min(n, p) * (p + k)
        require_memory(
            8 * size,
            f"The spectrum of a {n} x {p} matrix",
            "Give cv a number of folds, or fit Ridge for each alpha.",
        )
        self._family: Family | None = None
        if whole is not None:
            self._whole = TrainingSet(whole, setting)
            return
        self._partitions = partitions(splits, n, int(min(max(3e7 / size, 6), 32)))
        self._first = next(self._partitions)
        self._first_parts = self._parts(self._first)
        self._whole = self._merged(self._first_parts, [1] * len(self._first_parts))

    def grid(self) -> Array:
        spectrum = self._whole.rough
        least = spectrum.least_sound
        if self._squared and spectrum.sound < len(spectrum.values):
            # With columns of one length, only a near dependence can still hide a value.
            scale = self._whole.scale(None)
            norms = self._whole.about.norms * scale
            even = self._whole.spectrum(scale / np.where(norms > 0, norms, 1))
            design = self.setting.samples.design(self.setting.centred, in_range=True)
            even_least = even.least_value(design.matmat, np.ones(1))
            if even.sound > spectrum.sound:
                least = even_least * norms[norms > 0].min() ** 2
        return spectral_grid(spectrum.values[0], least)

    def folds(self, filters: Filters, wanted: Wanted) -> Iterator[tuple[Split, Errors]]:
        for partition in chain([self._first], self._partitions):
            parts = self._first_parts if partition is self._first else self._parts(partition)
            for split, counts in zip(partition.splits, partition.table.T, strict=True):
                yield split, self._merged(parts, counts).count_errors(split.test, filters, wanted)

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
            scale = setting.penalty.scale(self._whole.units()) ** -2.0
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
        dtype, centre = result_dtype(self.setting.samples.X), self._whole.about.centre
        for coef, condition in self._fits_of_whole(filters):
            if is_exact_enough(dtype, EPS * condition):
                coef = coef.astype(dtype, copy=False)
                return Chosen(coef, intercept_for(centre.x_mean, centre.y_mean, coef))
        return None

    def formed(self) -> tuple[Array, Array] | None:
        whole = self._whole.about
        return (whole.gram.copy(), whole.cross) if isinstance(whole, Moments) else None

    def _fits_of_whole(self, filters: Filters) -> Iterator[tuple[Array, float]]:
        """Coefficients and their condition number, by the cheapest way first."""
        if self._family:
            spectrum = self._family.spectrum
            yield spectrum.chosen_weights(filters), spectrum.condition(filters)
        # A factor is blind to the units of the columns, so it may serve where a spectrum does not.
        if len(filters) == 1 and (
            found := self._whole.factored(filters, self._whole.scale(filters))
        ):
            yield found[0][:, 0], found[1]
        elif not self._family:
            with suppress(Imprecise):
                spectrum = self._whole.family(filters).spectrum
                yield spectrum.chosen_weights(filters), spectrum.condition(filters)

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

    def _whole_family(self, filters: Filters) -> Family:
        self._family = self._whole.family(filters)
        return self._family

    def _merged(self, parts: list[Any], counts: Iterable[int]) -> TrainingSet:
        first, *others = (p for p, n in zip(parts, counts, strict=True) if p for _ in range(n))
        return TrainingSet(first.merge(*others), self.setting)
