"""Every singular value, from the triangle of a Householder QR: nothing is squared."""

import numpy as np

from ..design import Design
from ..design.triangle import triangle
from ..linalg import column_norms, graded_svd, require_memory
from .result import Decomposition


def decompose_fully(tall: Design) -> Decomposition:
    n, order = tall.shape
    require_memory(
        8 * order**2,
        f"The full SVD of a {n} x {order} matrix",
        "Ask for fewer components, with the solver 'auto'.",
    )
    upper = triangle(tall)[0]
    _, values, vectors = graded_svd(upper)
    noise = tall.rank_tolerance * column_norms(vectors * column_norms(upper)[:, None])
    values[values <= noise] = 0
    descending = np.argsort(-values, kind="stable")
    return Decomposition(tall, values[descending], vectors[:, descending], "full")
