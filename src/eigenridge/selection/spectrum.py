"""The one factorisation from which every filter's model follows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._kernels.factor import complete_gram
from ..design import Design, Moments
from ..linalg import (
    EPS,
    Array,
    cholesky,
    graded_svd,
    largest_eigenpairs,
    product,
    remove_null_space,
    thin_svd,
    triangular_condition,
)
from ..ridge.penalty import Penalty
from ..svd.gram import is_null, top_of_matrix
from .filters import Filters


class Imprecise(ArithmeticError):
    """Squaring the data has lost too much; the route that squares nothing is the remedy."""


@dataclass(frozen=True, slots=True, eq=False)
class Spectrum:
    """A model's weights are vectors @ (gains * coordinates), on features or on kernel columns."""

    values: Array  # descending
    vectors: Array
    coordinates: Array  # one column per target
    # Rounding errors are EPS times `largest` in every value, or times `graded` relative to each.
    largest: float = 0
    graded: float = 1

    def condition(self, filters: Filters) -> float:
        """By how much rounding errors are magnified in the least stable of these models."""
        if not self.largest:
            return self.graded
        weakest = filters.weakest(self.values)
        return self.largest / weakest if weakest > 0 else np.inf

    @property
    def sound(self) -> int:
        """How many values stand well clear of the rounding errors."""
        return int(np.count_nonzero(self.values > 1e-9 * self.largest))

    @property
    def least_sound(self) -> float:
        return float(self.values[max(self.sound, 1) - 1])

    def least_value(self, images: Callable[[Array], Array], squares: Array) -> float:
        """The least that is not zero; `Imprecise` if rounding may hide a smaller one.

        `images` multiplies the data by vectors; `squares` are those of the data's columns.
        """
        sound, rows = self.sound, len(self.vectors)
        if 0 < sound < len(self.values) and not is_null(
            images, squares, 100 * EPS * np.sqrt(rows), self.values, self.vectors, sound
        ):
            raise Imprecise
        return self.least_sound

    def filtered(self, gains: Array, targets: slice = slice(None)) -> Array:
        """The coordinates of every model, of shape (values, models, targets)."""
        return gains[:, :, None] * self.coordinates[:, None, targets]

    def weights(self, filters: Filters) -> Array:
        """The weights of every model, of shape (rows of `vectors`, models, targets)."""
        filtered = self.filtered(filters.gains(self.values))
        flat = product(filtered.reshape(len(filtered), -1).T, self.vectors.T).T
        return flat.reshape(len(flat), *filtered.shape[1:])

    def chosen_weights(self, filters: Filters) -> Array:
        """The weights for one filter, or for one per target."""
        return product(self.vectors, filters.gains(self.values) * self.coordinates)

    def scaled(self, scale: Array) -> "Spectrum":
        return replace(self, vectors=self.vectors * scale[:, None])


def column_scale(penalty: Penalty, units: Array, norms: Array, largest_alpha: float) -> Array:
    """As `Penalty.scale`, with the free columns so large that no alpha matters to them."""
    scale, free = penalty.scale(units), penalty.free
    if free is None:
        return scale
    size = 1e12 * max(min(np.sqrt(largest_alpha), 1e130), (norms * scale).max())
    return np.divide(size, norms, out=scale, where=free & (norms > 0))


def _empty(p: int, k: int) -> Spectrum:
    return Spectrum(np.zeros(1), np.zeros((p, 1)), np.zeros((1, k)))


def _live_columns(moments: Moments, scale: Array) -> tuple[Array, Array]:
    """The columns that are not zero, and their scaled Gram matrix."""
    live = (moments.norms * scale).nonzero()[0]
    gram = moments.gram if len(live) == len(scale) else moments.gram[np.ix_(live, live)]
    gram = gram * scale[live]
    gram *= scale[live, None]
    return live, gram


def _over_all_columns(
    moments: Moments, scale: Array, live: Array, vectors: Array
) -> tuple[Array, Array]:
    whole = np.zeros((len(scale), vectors.shape[1]))
    whole[live] = vectors * scale[live, None]
    return whole, product(whole.T, moments.cross)


def from_eigenvalues(moments: Moments, scale: Array, count: int | None) -> Spectrum:
    live, gram = _live_columns(moments, scale)
    if not len(live):
        return _empty(*moments.cross.shape)
    values, vectors = top_of_matrix(gram, min(count or len(gram), len(gram)), 1e-10)
    return Spectrum(
        np.maximum(values, 0), *_over_all_columns(moments, scale, live, vectors), values[0]
    )


def from_cholesky(moments: Moments, scale: Array, shift: float, most_condition: float) -> Spectrum:
    """For values that are small only by their columns' units. `shift` is the least alpha."""
    live, gram = _live_columns(moments, scale)
    lower, norms, condition = cholesky(gram, shift)
    if condition > most_condition:
        raise Imprecise
    _, roots, vectors = graded_svd(lower.T * norms)
    values = np.maximum(roots**2 - shift, 0)
    return Spectrum(values, *_over_all_columns(moments, scale, live, vectors), graded=condition)


def from_rows(design: Design, targets: Design) -> Spectrum:
    """From the Designs of a `Summary`, at any conditioning, with the null space removed."""
    core = remove_null_space(design.rows(), targets.rows(), design.column_noise())
    if core.upper.size == 0:
        return _empty(design.shape[1], targets.shape[1])
    left, roots, right = graded_svd(core.upper)
    coordinates = roots[:, None] * product(left.T, core.projected)
    condition = triangular_condition(core.upper) ** 2
    return Spectrum(roots**2, core.expand(right), coordinates, graded=condition)


def from_kernel(
    kernel: Array, roots: Array, y: Array, centred: bool, count: int | None
) -> Spectrum:
    """From the kernel of rows whose weights have these square roots; it is overwritten.

    Centring projects out the direction of `roots`. A reflection takes that to the first axis,
    which is dropped, so no tiny alpha ever meets the null vector.
    """
    if len(kernel) <= centred:
        return _empty(len(kernel), y.shape[1])
    kernel *= roots
    kernel *= roots[:, None]
    size = float(np.abs(kernel.diagonal()).max())
    if centred:
        mirror = _mirror(roots)
        image = product(kernel, mirror)
        image -= mirror * (np.sum(mirror * image) / 2)
        complete_gram(kernel, mirror[:, 0], image[:, 0], None)
        size, kernel = max(size, abs(kernel[0, 0])), kernel[1:, 1:]
    values, vectors = largest_eigenpairs(kernel, min(count or len(kernel), len(kernel)))
    vectors = _over_all_rows(vectors, roots, centred)
    return Spectrum(values, vectors, product(vectors.T, y), max(size, np.abs(values).max()))


def from_kernel_root(upper: Array, roots: Array, y: Array, centred: bool) -> Spectrum:
    """The same from a triangle whose Gram matrix is the weighted kernel, with twice the digits."""
    if centred:
        mirror = _mirror(roots)
        upper = upper[:, 1:] - product(upper, mirror) * mirror[1:, 0]
    _, values, rotation = thin_svd(upper)
    vectors = _over_all_rows(rotation.T, roots, centred)
    condition = values[0] / values[-1] if values[-1] > 0 else np.inf
    return Spectrum(values**2, vectors, product(vectors.T, y), graded=condition)


def _mirror(roots: Array) -> Array:
    """m such that I - m mᵀ takes `roots` to the first axis."""
    mirror = (roots / np.sqrt(np.dot(roots, roots)))[:, None]
    mirror[0] += 1
    return mirror / np.sqrt(mirror[0])


def _over_all_rows(vectors: Array, roots: Array, centred: bool) -> Array:
    if centred:
        mirror, vectors = _mirror(roots), np.vstack([np.zeros(vectors.shape[1]), vectors])
        vectors -= mirror * product(mirror.T, vectors)
    return vectors * roots[:, None]
