"""A penalised linear model with a smooth loss: its derivatives, and the size of an error in it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import ClassVar

import numpy as np

from ..design import Design
from ..linalg import EPS, Apply, Array, column_dots
from .cg import ConjugateGradients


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
    def prediction(self, scores: Array) -> Array:
        """What the loss's derivatives follow from; unless `residuals` differs, the expected y."""

    def residuals(self, prediction: Array) -> Array:
        """The expected y minus y, which is the derivative of the loss."""
        return prediction - self.y

    def gradient_noise(self, prediction: Array) -> float:
        """The rounding errors of the gradient, with each parameter in units of its column."""
        return EPS * float(np.sqrt(self.design.total_weight))

    @abstractmethod
    def hessian(self, prediction: Array) -> Apply:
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
        return np.sqrt(np.append(self.design.squares, level))[:, None]

    @cached_property
    def inverse_diagonal(self) -> Array:
        """One over a bound on the Hessian's diagonal; zero for a parameter that has no effect."""
        diagonal = self.most_curvature * self.norms**2 + self.alphas
        diagonal[-1] = self.most_curvature * self.norms[-1] ** 2
        return np.divide(1, diagonal, out=np.zeros(diagonal.shape), where=self.norms > 0)

    def scores(self, parameters: Array) -> Array:
        scores = self._rows.matmat(parameters[:-1])
        scores += parameters[-1]
        return scores

    def pull_back(self, derivatives: Array, parameters: Array) -> Array:
        """The gradient, given the weighted derivatives with respect to the scores."""
        gradient = np.empty(parameters.shape)
        gradient[:-1] = self._rows.rmatmat(derivatives)
        gradient[:-1] += self.alphas * parameters[:-1]
        gradient[-1] = np.einsum("ij->j", derivatives) * self.design.centred
        return gradient

    def _through_scores(self, bend: Apply) -> Apply:
        """The Hessian, given multiplication by each row's weighted second derivative."""
        return lambda change: self.pull_back(bend(self.scores(change)), change)

    def relative_size(self, change: Array, parameters: Array) -> float:
        """The size of a change beside the parameters, in their own units and in the scores'."""
        pairs = [(change[:-1], parameters[:-1]), (change * self.norms, parameters * self.norms)]
        floors = [self._least_coef, self._least_scores]
        return max(self._ratio(*pair, floor) for pair, floor in zip(pairs, floors, strict=True))

    @property
    def _least_scores(self) -> float:
        """Scores smaller than this could come from rounding errors in the gradient alone."""
        return 1e6 * EPS * float(np.sqrt(self.design.total_weight))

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
        self, prediction: Array, gradient: Array, precondition: Apply, slack: float, forcing: float
    ) -> tuple[Array, int, bool]:
        """The Newton step by conjugate gradients, its passes, and whether it got to stop.

        It stops when the residual has fallen by `forcing` or, if that is zero, when the error is
        surely below `slack` or half the step.
        """
        shape = gradient.shape

        def flat(function: Apply) -> Apply:
            return lambda column: function(column.reshape(shape)).reshape(-1, 1)

        hessian = flat(self.hessian(prediction))
        step = np.zeros((gradient.size, 1))
        solver = ConjugateGradients(hessian, flat(precondition), step, -gradient.reshape(-1, 1))
        scale = np.sqrt(self.inverse_diagonal).reshape(-1, 1)
        first = _length(solver.residual * scale)
        # Below the gradient's own rounding errors a singular Hessian would send the step astray.
        least = 1e-13 if self.alphas.min() else 1e-7
        enough = max(first * max(forcing, least), self.gradient_noise(prediction))
        passes, stopped, alpha = 0, first <= enough, self.alphas.min()
        while not stopped and passes < min(10 * gradient.size, 2000):
            solver.step()
            passes += 1
            stopped = _length(solver.residual * scale) <= enough or (
                _length(solver.residual) <= alpha * max(slack, _length(step) / 2)
            )
        return step.reshape(shape), passes, bool(stopped)


def _length(columns: Array) -> float:
    return sqrt(sum(column_dots(columns, columns).tolist()))
