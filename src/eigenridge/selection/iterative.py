"""Models of data too large for a whole spectrum: from a Krylov space, or its leading vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..design import DenseDesign, Design, Samples
from ..design.moments import Centre
from ..linalg import Array, column_dots, product
from ..ridge.bounds import is_unpenalised
from ..ridge.dispatch import Options, solve
from ..ridge.problem import Problem
from ..ridge.shifted import solve_shifted
from ..svd import dispatch as svd
from .errors import Errors, Wanted
from .family import Family, count_by_coefficients
from .filters import Filters, geometric_grid
from .route import Route, Setting
from .spectrum import Spectrum
from .splits import Split

PROBES = 7  # random targets from whose fits the degrees of freedom are estimated


class Iterative(Route):
    def __init__(self, setting: Setting, splits: Iterable[Split], tol: float) -> None:
        super().__init__(setting, splits)
        self._tol = tol

    def grid(self) -> Array:
        design, _, scale = self._designs(self.setting.samples)
        free = self.setting.penalty.free
        design = design.scaled(scale if free is None else scale * ~free)
        largest = svd.decompose(design, 1, svd.Options("lanczos", 1e-2, 0)).values[0] ** 2 or 1.0
        # Smaller alphas than this hardly change the fit, but would take most of the passes.
        squares = design.squares[design.squares > 0]
        ordinary = np.minimum(squares, 1e3 * np.median(squares)) if len(squares) else squares
        typical = ordinary.sum() / min(design.shape) or 1.0
        return geometric_grid(typical / 100, 100 * largest, per_decade=3)

    def folds(self, filters: Filters, wanted: Wanted) -> Iterator[tuple[Split, Errors]]:
        for split in self.splits:
            yield split, self._fold(split, filters, wanted)

    def path(self, filters: Filters) -> tuple[Array, Array]:
        design, targets, scale = self._designs(self.setting.samples)
        (n, k), roots = targets.shape, design.root_weights
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (n, PROBES))
        if roots is not None:
            probes = np.divide(probes, roots[:, None], out=0 * probes, where=roots[:, None] > 0)
        both = DenseDesign(
            np.hstack([targets.X, probes]), design.weights, centre=design.centred, in_range=True
        )
        coefs = self._coefficients(design, both, scale, filters.alphas)
        pulls = design.rmatmat(both.rows()[:, k:])
        # Hutchinson's estimate of the trace of the hat matrix.
        freedom = [column_dots(pulls, coefs[:, j, k:]).mean() for j in range(len(filters))]
        return coefs[:, :, :k], np.array(freedom)

    def _designs(self, samples: Samples) -> tuple[Design, Design, Array]:
        design, targets = samples.designs(self.setting.centred, in_range=True)
        penalty = self.setting.penalty
        design.measure()
        units = design.units() if penalty.standardize else np.ones(design.shape[1])
        return design, targets, penalty.scale(units)

    def _fold(self, split: Split, filters: Filters, wanted: Wanted) -> Errors:
        samples = self.setting.samples
        design, targets, scale = self._designs(
            samples.reweighted(split.weights(self.setting.weights))
        )
        centre, deviations = (
            Centre(design.total_weight, design.mean, targets.mean),
            design.deviations(),
        )
        if filters.most is not None:
            spectrum = leading_spectrum(design.scaled(scale), targets, filters.most)
            family = Family(spectrum.scaled(scale), filters, centre, deviations, self.setting)
            return family.count_errors(samples, split.test, wanted)
        coefs = self._coefficients(design, targets, scale, filters.alphas)
        return count_by_coefficients(samples, split.test, coefs, centre, deviations, wanted)

    def _coefficients(self, design: Design, targets: Design, scale: Array, alphas: Array) -> Array:
        penalty, (p, k) = self.setting.penalty, (design.shape[1], targets.shape[1])
        design = design if penalty.plain else design.scaled(scale)
        problem = Problem(design, targets, np.zeros(k))
        shared = np.array([not is_unpenalised(problem.with_alpha(alpha)) for alpha in alphas])
        shared &= penalty.free is None
        if shared.all():
            coefs, done = solve_shifted(problem, alphas, self._tol)
        else:
            coefs, done = np.zeros((p, len(alphas), k)), np.zeros(len(alphas), bool)
            if shared.any():
                coefs[:, shared], done[shared] = solve_shifted(problem, alphas[shared], self._tol)
        for j in np.flatnonzero(~done):
            alone = replace(problem.with_alpha(alphas[j]), free=penalty.free)
            coefs[:, j] = solve(alone, Options(tol=self._tol)).coef
        if not penalty.plain:
            coefs *= scale[:, None, None]
        return coefs


def leading_spectrum(design: Design, targets: Design, count: int) -> Spectrum:
    found = svd.decompose(design, min(count, *design.shape), svd.Options("auto", 0.0, None))
    vectors = found.right()
    coordinates = product(vectors.T, design.rmatmat(targets.rows()))
    return Spectrum(found.values**2, vectors, coordinates)
