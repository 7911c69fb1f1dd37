"""Conjugate gradients for many alphas in one Krylov space (Frommer and Maass, 1999).

The residuals of systems that differ by a multiple of the identity are parallel, so the passes
for the smallest alpha serve all. No preconditioner keeps that property.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._kernels import threads
from .._kernels.columns import combine
from ..linalg import Array, column_dots, ratio
from .bounds import Bound, DualBound, PrimalBound, prefers_dual
from .problem import Problem

# Past this many passes for each alpha that is left, a preconditioned solve for each is quicker.
PASSES_PER_ALPHA = 300


@dataclass(eq=False)
class _Shifted:
    """The iterate for one alpha, whose residual is `zeta` times that of the smallest."""

    shift: float
    bound: Bound
    x: Array
    direction: Array
    zeta: Array
    last_ratio: Array  # of zeta to its value a step before
    converged: bool = False

    def step(self, residual: Array, length: Array, turn: Array, last_length: Array) -> None:
        combine(self.direction, turn * self.last_ratio**2, residual, self.zeta)
        self.last_ratio = 1 / (
            1 + length * (self.shift + ratio(turn * (1 - self.last_ratio), last_length))
        )
        combine(self.x, None, self.direction, length * self.last_ratio)
        self.zeta = self.zeta * self.last_ratio


def solve_shifted(problem: Problem, alphas: Array, tol: float) -> Iterator[tuple[int, Array]]:
    """The position and the coefficients of each alpha that reaches `tol`."""
    design, k, least = problem.design, problem.targets.shape[1], alphas.min()
    dual = prefers_dual(design, least)
    A = design.T if dual else design
    residual = problem.y.copy() if dual else np.array(design.rmatmat(problem.y), order="C")
    systems = [
        _Shifted(
            alpha - least,
            (DualBound if dual else PrimalBound)(problem.with_alpha(alpha)),
            *np.zeros((2, *residual.shape)),
            *np.ones((2, k)),
        )
        for alpha in alphas
    ]
    direction, energy, length = np.zeros(residual.shape), np.zeros(k), np.zeros(k)
    active, passes = systems, 0
    while active and passes < PASSES_PER_ALPHA * len(active):
        previous, energy, last_length = energy, column_dots(residual, residual), length
        turn = ratio(energy, previous)
        combine(direction, turn, residual, None)
        image = A.normal(direction)
        image += least * direction
        length = ratio(energy, column_dots(direction, image))
        image *= length
        passes += 1

        def advance(system: _Shifted) -> None:
            system.step(residual, length, turn, last_length)  # noqa: B023
            if passes % 4 == 0:  # noqa: B023
                left = (residual - image) * system.zeta  # noqa: B023
                system.converged = bool((system.bound(left, system.x, np.ones(k)) <= tol).all())

        threads.run(advance, active)
        residual -= image
        active = [system for system in active if not system.converged]
    for position, system in enumerate(systems):
        if system.converged:
            yield position, design.rmatmat(system.x) if dual else system.x
