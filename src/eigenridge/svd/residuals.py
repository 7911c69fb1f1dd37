"""How far rows lie from a subspace."""

import numpy as np

from ..design import Design
from ..linalg import Array, column_dots, product


def distances_squared(design: Design, vectors: Array, part: slice = slice(None)) -> Array:
    """Squared distances of rows of Z from the span of orthonormal `vectors`, without cancelling."""
    distances = []
    for panel in design.panels(1 << 15, part):
        rows = design.rows(panel).T
        rows -= product(vectors, product(vectors.T, rows))
        distances.append(column_dots(rows, rows))
    return np.concatenate(distances)
