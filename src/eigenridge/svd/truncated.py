"""The truncated SVD of uncentred data, and the variance that it explains."""

from dataclasses import dataclass

import numpy as np

from ..design import DenseDesign, Design, Samples, Summary
from ..linalg import Array, column_norms
from .dispatch import Options, decompose
from .signs import flipped_rows


@dataclass(frozen=True, slots=True, eq=False)
class Truncation:
    axes: Array  # one row per component
    singular_values: Array
    deviations: Array  # the standard deviation of each score
    ratios: Array
    solver: str


def fit_truncation(samples: Samples, count: int, options: Options) -> Truncation:
    rows = samples.condensed(options.solver)
    design: Design
    if isinstance(rows, Summary):
        design, unit = rows.designs(False, least_rows=min(count + 1, rows.n_features))[0].in_range()
        centred: Design = DenseDesign(rows.designs()[0].X * unit, in_range=True)
        found = decompose(design, count, options)
    else:
        design, unit, found = rows.design(centre=False).try_in_range(
            lambda design, unit: (design, unit, decompose(design, count, options))
        )
        centred = type(design)(design.X, centre=True, in_range=True)
    axes = found.right().T
    exact = isinstance(rows, Samples) and not options.tol and found.solver != "randomized"
    squares = np.zeros(len(axes))
    if exact:
        levels = np.einsum("ij,j", axes, centred.mean.high)
        squares = found.values**2 - centred.total_weight * levels**2
    # Where the mean explains most of a value, or the value is rough, the scores must be formed.
    if (doubtful := squares <= found.values**2 / 2).any():
        squares[doubtful] = column_norms(centred.matmat(axes[doubtful].T)) ** 2
    return Truncation(
        np.ascontiguousarray(flipped_rows(axes)[0]),
        found.values / unit,
        np.sqrt(squares / samples.X.shape[0]) / unit,
        squares / (centred.squares.sum() or 1),
        found.solver,
    )
