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
        coefs, freedom = np.empty((design.shape[1], len(filters), k)), np.empty(len(filters))
        signs = both.rows()[:, k:]
        for j, coef in self._solutions(design, both, scale, filters.alphas):
            coefs[:, j] = coef[:, :k]
            # Hutchinson's estimate of the trace of the hat matrix.
            freedom[j] = column_dots(signs, design.matmat(coef[:, k:])).mean()
        return coefs, freedom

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
        coefs = np.empty((design.shape[1], len(filters), targets.shape[1]))
        for j, coef in self._solutions(design, targets, scale, filters.alphas):
            coefs[:, j] = coef
        return count_by_coefficients(samples, split.test, coefs, centre, deviations, wanted)

    def _solutions(
        self, design: Design, targets: Design, scale: Array, alphas: Array
    ) -> Iterator[tuple[int, Array]]:
        """The position and the coefficients of each alpha, in any order."""
        penalty, left = self.setting.penalty, set(range(len(alphas)))
        design = design if penalty.plain else design.scaled(scale)
        problem = Problem(design, targets, np.zeros(targets.shape[1]))
        shared = [
            j for j, alpha in enumerate(alphas) if not is_unpenalised(problem.with_alpha(alpha))
        ]
        if shared and penalty.free is None:
            for j, coef in solve_shifted(problem, alphas[shared], self._tol):
                left.remove(shared[j])
                yield shared[j], coef if penalty.plain else coef * scale[:, None]
        for j in sorted(left):
            alone = replace(problem.with_alpha(alphas[j]), free=penalty.free)
            yield j, solve(alone, Options(tol=self._tol)).coef * scale[:, None]


def leading_spectrum(design: Design, targets: Design, count: int) -> Spectrum:
    found = svd.decompose(design, min(count, *design.shape), svd.Options("auto", 0.0, None))
    vectors = found.right()
    coordinates = product(vectors.T, design.rmatmat(targets.rows()))
    return Spectrum(found.values**2, vectors, coordinates)
