"""Principal components: from a matrix to the quantities that describe its fitted model."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..design import Design, Samples, Summary
from ..linalg import Array, complete_basis
from .dispatch import Options, decompose, decompose_fraction
from .rank import minka_rank, threshold_rank
from .residuals import distances_squared
from .result import Decomposition, precision_for
from .signs import flipped_rows


@dataclass(frozen=True, slots=True, eq=False)
class Components:
    """The arrays are float64."""

    mean: Array
    axes: Array  # one row per component
    singular_values: Array
    deviations: Array  # the standard deviation of each score
    ratios: Array
    noise_deviation: float
    resolved: Array  # which components are more than the rounding errors of the data
    n_samples: int
    solver: str
    dtype: np.dtype[Any]  # of the results
    scale: Array | None  # what standardising divided each column by


def fit_components(
    rows: Samples | Summary | Design,
    n_components: Any,
    options: Options,
    standardize: bool = False,
    unfinished: bool = False,
) -> Components:
    """An `unfinished` stream may have fewer rows than components; the rest are then empty."""
    if not isinstance(rows, Summary):
        check_count(n_components, rows.X.shape, options.solver)
    if isinstance(rows, Samples):
        rows = rows.condensed(options.solver)
    if isinstance(rows, Summary):
        count = int(n_components) if isinstance(n_components, Integral) else 0
        n, p = max(rows.census.rows, unfinished * (count + 1)), rows.n_features
        check_count(n_components, (n, p), options.solver)
        design: Design = rows.designs(least_rows=min(n, p, count + 1 if count else p))[0]
    else:
        design = rows.design() if isinstance(rows, Samples) else rows
    return design.try_in_range(lambda Z, unit: _fit(Z, unit, n_components, options, standardize))


def check_count(n_components: Any, shape: tuple[int, int], solver: str) -> None:
    most = min(shape) - (solver == "arpack")
    if isinstance(n_components, str):
        valid = n_components in ("mle", "auto")
        if valid and solver == "arpack":
            raise ValueError(
                f"n_components={n_components!r} needs the whole spectrum, which "
                "svd_solver='arpack' cannot give. Pass a number, or use another solver."
            )
        if n_components == "mle" and shape[0] < shape[1]:
            raise ValueError(
                "n_components='mle' needs at least as many samples as features. "
                "Pass a number, or 'auto'."
            )
    elif isinstance(n_components, Integral):
        valid = 0 <= int(n_components) <= most
    else:
        valid = n_components is None or (
            isinstance(n_components, Real) and 0 < float(n_components) < 1
        )
    if not valid or most == 0:
        raise ValueError(
            f"n_components={n_components!r} is not possible with n_samples={shape[0]}, "
            f"n_features={shape[1]} and svd_solver={solver!r}. Use an integer from 0 to {most}, "
            "a fraction of the variance between 0 and 1, 'auto', 'mle' or None."
        )


def _fit(
    design: Design, unit: float, n_components: Any, options: Options, standardize: bool
) -> Components:
    """The components of a Design that is `unit` times the centred data."""
    census = design.census
    n, freedom = round(census.repeats), census.freedom
    most, scale, data_unit = min(n, design.shape[1]), None, unit
    if standardize:
        scale = design.units() * np.sqrt(census.weight / freedom)
        design, scale, unit = design.scaled(1 / scale), scale / unit, 1
    if n_components is None or isinstance(n_components, str):
        every = max(1, min(most, design.shape[0]) - (options.solver == "arpack"))
        found = decompose(design, every, options)
    elif isinstance(n_components, Integral):
        found = decompose(design, max(1, int(n_components)), options).leading(int(n_components))
    else:
        found = decompose_fraction(design, n_components, options)
    axes, all_values = found.right().T, found.values
    if n_components is None and design.shape[0] < most <= 8 * design.shape[0]:
        # Weights stand for repeated rows, which would have brought more (empty) components.
        axes = complete_basis(axes[all_values > 0].T, most).T
        all_values = np.pad(all_values, (0, most - len(all_values)))
        found = replace(found, values=all_values)
    sizes = np.sqrt(design.squares) + design.offsets()
    resolved = above_rounding(found.values, axes, sizes, design.dtype)
    if isinstance(n_components, str):
        count = max(1, _choose_count(n_components, design, all_values * resolved, n))
        found, axes, resolved = found.leading(count), axes[:count], resolved[:count]

    lost = design.origin.lost if design.origin else 0
    values, total = found.values, design.squares.sum()
    root_freedom = np.sqrt(freedom)
    left_out = max(0, most - len(values))
    noise = np.sqrt((_discarded(design, found, total) + lost) / left_out) if left_out else 0.0
    return Components(
        design.level / data_unit,
        np.ascontiguousarray(flipped_rows(axes)[0]),
        values / unit,
        values / (unit * root_freedom),
        values**2 / (total + lost or 1),
        noise / (unit * root_freedom),
        resolved,
        n,
        found.solver,
        design.dtype,
        scale,
    )


def _choose_count(rule: str, design: Design, values: Array, n: int) -> int:
    if rule == "mle":  # Exact zeros make the evidence infinite at the rank of the data.
        return minka_rank(values**2, n) if values.all() else int(np.count_nonzero(values))
    # Centring takes a row's worth of noise away, and a constant column holds none.
    shape = max(n - 1, 1), max(int(np.count_nonzero(design.squares)), 1)
    return threshold_rank(values[: min(shape)], shape)


def above_rounding(values: Array, axes: Array, sizes: Array, dtype: np.dtype[Any]) -> Array:
    """Which values exceed what rounding columns of these norms to this precision would give."""
    half_ulp = float(np.finfo(dtype).eps) / 2
    if len(values) and values[-1] > half_ulp * sizes.max():
        return np.ones(len(values), bool)
    return values > half_ulp * np.sqrt(np.einsum("ij,ij,j->i", axes, axes, sizes * sizes))


def _discarded(design: Design, found: Decomposition, total: float) -> float:
    """The sum of the squared singular values that were not kept."""
    rest = total - np.dot(found.values, found.values)
    if len(found.values) and found.values[-1] == 0:
        return 0.0
    if found.rest is not None:
        return found.rest
    # The subtraction is only as good as the values are.
    if rest >= 100 * precision_for(design).residual * total:
        return rest
    return distances_squared(found.tall, found.vectors).sum()
