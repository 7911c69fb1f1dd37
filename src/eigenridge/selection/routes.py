"""Choosing the route for a search or a path, and the next one if that proves imprecise."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from .._kernels import threads
from ..design import DenseDesign, Design, Moments, OutOfRange, Samples
from ..design.chunked import is_too_wide
from ..design.chunks import is_chunked
from ..linalg import Array, fits_in_memory
from ..ridge.model import Units, measured
from ..ridge.penalty import Penalty
from .dual_linear import LinearDual, RootedDual
from .iterative import Iterative
from .primal import Primal
from .route import Route, Setting
from .spectrum import Imprecise
from .splits import Split

Result = TypeVar("Result")

# Past this order, the eigenvectors of sparse data cost more than iterating does.
LARGEST_SPARSE_ORDER = 3000


@dataclass(frozen=True, slots=True, eq=False)
class Prepared:
    """The data, measured and brought into range."""

    setting: Setting
    design: Design
    targets: Design
    units: Units
    split: bool
    moments: Moments | None  # if the pass that measured the data formed them


def prepare(
    samples: Samples,
    centred: bool,
    penalty: Penalty,
    alphas: Array | None,
    most_condition: float,
    split: bool = False,
) -> Prepared:
    """If the rows are to be `split`, the moments of the whole will come from those of its parts."""
    samples = samples.by_rows()
    largest = 0 if alphas is None else alphas.max()
    (n, p), designs, moments = samples.X.shape, samples.designs(centred), None
    # Standardising needs centred moments.
    usable = not split and (centred or not penalty.standardize)
    if usable and p < min(n, 1000) and not is_chunked(samples.X):
        with suppress(OutOfRange):
            moments = designs[0].moments(designs[1])
    design, targets, units = measured(*designs, largest, penalty)
    if units != Units():
        samples = replace(samples, X=design.X, y=targets.X)
    return Prepared(
        Setting(samples, centred, penalty, most_condition), design, targets, units, split, moments
    )


def is_too_large(design: Design, count: int | None = None) -> bool:
    """Whether to iterate, for every direction or for the leading `count`."""
    if is_chunked(design.X):
        return is_too_wide(design.X)
    order = min(design.shape)
    if count is not None and order > max(1000, 20 * count):
        return True
    sparse = not isinstance(design, DenseDesign)
    return (sparse and order > LARGEST_SPARSE_ORDER) or not fits_in_memory(8 * order**2)


@threads.fixed()
def by_best_route(
    prepared: Prepared,
    job: Callable[[Route], Result],
    splits: Callable[[], Iterable[Split]] = tuple,
    tol: float | None = None,
) -> Result:
    """Do the job; by iterating to `tol`, if that is given."""
    setting, design = prepared.setting, prepared.design
    if tol is not None:
        return job(Iterative(setting, splits(), tol))
    if design.shape[0] > design.shape[1] or is_chunked(design.X):
        with suppress(Imprecise):
            return job(Primal(setting, splits(), squared=True, whole=prepared.moments))
    elif setting.penalty.free is None:
        squared = LinearDual(setting, splits(), design)
        with suppress(Imprecise):
            return job(squared)
        if not prepared.split and squared.has_sound_root():
            with suppress(Imprecise):
                return job(RootedDual(setting, design))
    return job(Primal(setting, splits(), squared=False))
