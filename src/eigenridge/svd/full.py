"""Every singular value, from the triangle of a Householder QR: nothing is squared."""

import numpy as np

from ..design import Design
from ..design.triangle import triangle
from ..linalg import column_norms, complete_basis, graded_svd, remove_null_space, require_memory
from .result import Decomposition


def decompose_fully(tall: Design) -> Decomposition:
    n, order = tall.shape
    require_memory(
        8 * order**2,
        f"The full SVD of a {n} x {order} matrix",
        "Ask for fewer components, with the solver 'auto'.",
    )
    upper = triangle(tall)[0]
    noise = tall.rank_tolerance * column_norms(upper)
    core = remove_null_space(upper, np.zeros((order, 1)), noise)
    values, vectors = np.zeros(order), np.empty((order, 0))
    if rank := len(core.upper):
        _, values[:rank], vectors = graded_svd(core.upper)
        vectors = core.expand(vectors)
    return Decomposition(tall, values, complete_basis(vectors, order), "full")
