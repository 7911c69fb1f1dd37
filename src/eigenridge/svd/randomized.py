"""Randomised SVD by a set number of power iterations (Halko, Martinsson and Tropp, 2011)."""

import numpy as np

from ..design import Design
from ..linalg import graded_svd, orthonormalise, product
from .result import Decomposition


def decompose_by_power(
    tall: Design, count: int, extra: int, n_iter: int, rng: np.random.Generator
) -> Decomposition:
    """Iterate on `extra` more vectors than are wanted."""
    order = tall.shape[1]
    width = min(order, count + extra)
    vectors = rng.standard_normal((order, width))
    for _ in range(n_iter):
        vectors = orthonormalise(tall.normal(vectors))[0]
    vectors = graded_svd(tall.rmatmat(orthonormalise(tall.matmat(vectors))[0]))[0][:, :count]
    # Rotated so that their images are orthogonal, as those of singular vectors must be.
    _, values, rotation = graded_svd(orthonormalise(tall.matmat(vectors))[1])
    return Decomposition(tall, values, product(vectors, rotation), "randomized")
