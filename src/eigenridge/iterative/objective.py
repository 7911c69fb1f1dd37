"""A penalised linear model with a smooth loss: its derivatives, and the size of an error in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import ClassVar, NamedTuple

import numpy as np

from .._kernels.cg import ConjugateGradients
from .._kernels.columns import combine, dots
from ..design import Design
from ..linalg import EPS, Apply, Array, repeated_one


class Terms(NamedTuple):
    """The loss of each row, near some scores."""

    expected: Array  # what the loss's second derivative follows from
    first: Array  # weighted derivatives
    second: Array  # the diagonal of the weighted second derivative
    noise: float  # the gradient's rounding errors, with each parameter in units of its column


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """Σ weight_i loss((x_i - mean) @ coef + level, y_i) + Σ alphas |coef|² / 2.

    Parameters are arrays with a column for each output: p coefficients and then the level, which
    stays zero if the design is not centred.
    """

    design: Design
    y: Array
    alphas: Array

    loss: ClassVar[str]
    most_curvature: ClassVar[float]  # of the loss, in any direction
    boldest_step: ClassVar[float] = 0.45  # of SAG, times the Lipschitz constant

    @abstractmethod
    def terms(self, scores: Array) -> Terms: ...

    @abstractmethod
    def hessian(self, terms: Terms) -> Apply:
        """Multiplication of parameters by the second derivative of the objective."""

    @cached_property
    def weights(self) -> Array:
        weights = self.design.weights
        return np.ones((len(self.y), 1)) if weights is None else weights[:, None]

    @cached_property
    def _rows(self) -> Design:
        return self.design.same_rows()

    @cached_property
    def norms(self) -> Array:
        """The weighted norm of each parameter's column."""
        level = self.design.total_weight * self.design.centred
        return np.sqrt(np.concatenate([self.design.squares, [level]]))[:, None]

    @cached_property
    def inverse_diagonal(self) -> Array:
        """One over a bound on the Hessian's diagonal; zero for a parameter that has no effect."""
        diagonal = self.most_curvature * self.norms**2 + self.alphas
        diagonal[-1] = self.most_curvature * self.norms[-1] ** 2
        return np.divide(1, diagonal, out=np.zeros(diagonal.shape), where=self.norms > 0)

    @cached_property
    def _root_inverse_diagonal(self) -> Array:
        return np.sqrt(self.inverse_diagonal).reshape(-1, 1)

    def scores(self, parameters: Array) -> Array:
        scores = np.ascontiguousarray(self._rows.matmat(parameters[:-1]))
        scores += parameters[-1]
        return scores

    def pull_back(self, derivatives: Array, parameters: Array) -> Array:
        """The gradient, given the weighted derivatives with respect to the scores."""
        return self._gradient(self._rows.rmatmat(derivatives), _sums(derivatives), parameters)

    def through_scores(
        self, change: Array, between: Callable[[Array, slice], Array], parameters: Array
    ) -> Array:
        """`pull_back` of a function of the scores of `change`, which gets some rows at a time."""
        sums = []

        def with_level(scores: Array, rows: slice) -> Array:
            scores += change[-1]
            sums.append(_sums(derivatives := between(scores, rows)))
            return derivatives

        pulled = self._rows.through(change[:-1], with_level)
        return self._gradient(pulled, sum(sums[1:], sums[0]), parameters)

    def _gradient(self, pulled: Array, sums: Array, parameters: Array) -> Array:
        gradient = np.empty(parameters.shape)
        gradient[:-1], gradient[-1] = pulled, sums if self.design.centred else 0
        combine(gradient[:-1], None, parameters[:-1], self.alphas)
        return gradient

    def relative_size(self, change: Array, parameters: Array) -> float:
        """The size of a change beside the parameters, in their own units and in the scores'."""
        return max(
            self._ratio(change[:-1], parameters[:-1], self._least_coef),
            self._ratio(change * self.norms, parameters * self.norms, self._least_scores),
        )

    @property
    def _least_scores(self) -> float:
        """Scores smaller than this could come from rounding errors in the gradient alone."""
        return 1e6 * EPS * sqrt(self.design.total_weight)

    @cached_property
    def _least_coef(self) -> float:
        sizes = self.norms[:-1] * self.inverse_diagonal[:-1]
        return max(
            self._least_scores * float(sizes.min(where=sizes > 0, initial=sizes.max())), 1e-300
        )

    def _ratio(self, change: Array, whole: Array, floor: float) -> float:
        """Of their lengths, in the worst of the independent problems."""
        return _length(change) / max(_length(whole), floor)

    def newton_step(
        self, terms: Terms, gradient: Array, precondition: Apply, slack: float, forcing: float
    ) -> tuple[Array, int, bool]:
        """The Newton step by conjugate gradients, its passes, and whether it got to stop.

        It stops when the residual has fallen by `forcing` or, if that is zero, when the error is
        surely below `slack` or half the step.
        """
        shape = gradient.shape

        def flat(function: Apply) -> Apply:
            if shape[1] == 1:
                return function
            return lambda column: function(column.reshape(shape)).reshape(-1, 1)

        hessian, precondition = flat(self.hessian(terms)), flat(precondition)
        step = np.zeros((gradient.size, 1))
        solver = ConjugateGradients(hessian, None, precondition, step, -gradient.reshape(-1, 1))
        scale, alpha = self._root_inverse_diagonal, float(self.alphas.min())
        first = _length(solver.residual * scale)
        # Below the gradient's own rounding errors a singular Hessian would send the step astray.
        least = 1e-13 if alpha else 1e-7
        enough = max(first * max(forcing, least), terms.noise)
        passes, stopped = 0, first <= enough
        while not stopped and passes < min(10 * gradient.size, 2000):
            passes += solver.run(1)
            stopped = _length(solver.residual * scale) <= enough or (
                sqrt(solver.squares[0]) <= alpha * max(slack, _length(step) / 2)
            )
        return step.reshape(shape), passes, bool(stopped)


def _sums(columns: Array) -> Array:
    return dots(columns, repeated_one(columns.shape))


def _length(columns: Array) -> float:
    return sqrt(sum(dots(columns, columns).tolist()))
