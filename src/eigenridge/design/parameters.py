"""Checking the parameters of a model or a function."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from ..linalg import Array
from .inputs import as_numbers


def as_alphas(alpha: Any, n_targets: int) -> Array:
    """One penalty per target."""
    if isinstance(alpha, float | int) and 0 <= alpha < 1e308:
        return np.full(n_targets, float(alpha))
    alphas = as_numbers(alpha, "alpha").astype(np.float64).ravel()
    if not ((alphas >= 0) & (alphas < np.inf)).all():
        raise ValueError(f"alpha is {alpha!r}; penalties must be finite and zero or more.")
    if len(alphas) not in (1, n_targets):
        raise ValueError(
            f"alpha has {len(alphas)} values for {n_targets} targets; pass one, or one per target."
        )
    return np.resize(alphas, n_targets)


def check_option(value: Any, name: str, options: Collection[Any]) -> None:
    if not (value is None or isinstance(value, str)) or value not in options:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(map(repr, options))}.")


def check_flag(value: Any, name: str) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value!r}; use True or False.")


def check_number(value: Any, name: str, least: float = 0) -> None:
    if not (isinstance(value, float | Real) and least <= float(value) < np.inf):
        raise ValueError(f"{name} is {value!r}; use a finite number that is at least {least}.")


def as_count(value: Any, name: str, least: int, most: float = np.inf) -> int:
    """A whole number in a range; 3.0 counts as 3."""
    if not (isinstance(value, Real) and least <= float(value) <= most and float(value) % 1 == 0):
        bound = f"at least {least}" if most == np.inf else f"from {least} to {most}"
        raise ValueError(f"{name} is {value!r}; use an integer {bound}.")
    return int(float(value))


def as_generator(random_state: Any, name: str = "random_state") -> np.random.Generator:
    """A generator from a seed or either kind of NumPy generator. None is a fixed seed."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(0 if random_state is None else random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} is {random_state!r}; use None, a non-negative integer or a NumPy generator."
        ) from error
