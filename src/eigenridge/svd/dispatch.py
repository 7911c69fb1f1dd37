"""Choosing and running an SVD solver."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..design import Design
from ..design.inputs import as_generator, check_number
from ..linalg import Array
from .arpack import Arpack
from .full import decompose_fully
from .gram import decompose_by_gram
from .krylov import decompose_by_arpack
from .result import Decomposition, tall_form

SOLVERS = ("auto", "full", "covariance_eigh", "arpack")


@dataclass(frozen=True, eq=False)
class Options:
    solver: str
    tol: float
    random_state: Any

    def __post_init__(self) -> None:
        check_number(self.tol, "tol")

    @cached_property
    def rng(self) -> np.random.Generator:
        return as_generator(self.random_state)


def decompose(design: Design, count: int, options: Options) -> Decomposition:
    """The leading `count` singular triplets."""
    tall = tall_form(design)
    if options.solver == "full":
        return decompose_fully(tall).leading(count)
    if options.solver == "arpack":
        return decompose_by_arpack(tall, count, Arpack(options.tol, options.rng))
    return decompose_by_gram(tall, count)


def decompose_fraction(design: Design, fraction: float, options: Options) -> Decomposition:
    """The fewest leading triplets whose squares sum to more than this fraction of all."""

    def needed(squares: Array) -> int:
        goal = fraction * design.squares.sum()
        enough = int(np.searchsorted(np.cumsum(squares), goal, side="right")) + 1
        return min(enough, max(1, int(np.count_nonzero(squares > 0))))

    most = min(design.shape)
    if options.solver in ("auto", "covariance_eigh"):
        return decompose_by_gram(tall_form(design), most, needed)
    most -= options.solver == "arpack"
    count = most if options.solver == "full" else min(most, 16)
    while True:
        found = decompose(design, count, options)
        squares = found.values**2
        missing = fraction * design.squares.sum() - squares.sum()
        if missing < 0 or count == most or squares[-1] == 0:
            return found.leading(needed(squares))
        # No later value is larger than the last, which bounds the count from below.
        count = int(min(most, max(2 * count, count + 1.5 * missing / squares[-1])))
