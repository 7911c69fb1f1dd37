"""Samples that are the same on every run."""

from functools import lru_cache

import numpy as np

from ..linalg import Array


@lru_cache(16)
def spread_fractions(count: int) -> Array:
    """Between zero and one: spread evenly, but with no period for the data to share."""
    return np.modf(np.arange(1, count + 1) * 0.6180339887498949)[0]


@lru_cache(16)
def spread_positions(size: int, count: int) -> Array:
    return (spread_fractions(count) * size).astype(np.intp)


@lru_cache(16)
def random_signs(count: int) -> Array:
    return np.random.default_rng(0).choice([-1.0, 1.0], count)
