"""How far rows lie from a subspace."""

import numpy as np

from ..design import Design
from ..design.affine import centred_product
from ..design.norms import row_norms
from ..linalg import Array


def distances_squared(design: Design, vectors: Array, part: slice = slice(None)) -> Array:
    """Squared distances of rows of Z from the span of orthonormal `vectors`, without cancelling."""
    distances = []
    for panel in design.panels(1 << 15, part):
        rows = design.rows(panel)
        rows -= centred_product(centred_product(rows, vectors), vectors.T) if vectors.size else 0
        distances.append(row_norms(rows, squared=True))
    return np.concatenate(distances)
