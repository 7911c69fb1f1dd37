"""The truncated SVD of uncentred data, and the variance that it explains."""

from dataclasses import dataclass

import numpy as np

from ..design import make_design
from ..design.inputs import Matrix
from ..linalg import Array, column_norms
from .dispatch import Options, decompose
from .signs import row_signs


@dataclass(frozen=True, slots=True, eq=False)
class Truncation:
    axes: Array  # one row per component
    singular_values: Array
    deviations: Array  # the standard deviation of each score
    ratios: Array
    solver: str


def fit_truncation(X: Matrix, count: int, options: Options) -> Truncation:
    design, unit = make_design(X).in_range()
    found = decompose(design, count, options)
    axes = found.right().T
    centred = make_design(design.X, centre=True, in_range=True)
    squares = column_norms(centred.matmat(axes.T)) ** 2
    return Truncation(
        np.multiply(axes, row_signs(axes)[:, None], order="C"),
        found.values / unit,
        np.sqrt(squares / X.shape[0]) / unit,
        squares / (centred.squares.sum() or 1),
        found.solver,
    )
