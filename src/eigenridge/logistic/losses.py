"""The binary and multinomial log losses."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from .. import _kernels
from .._kernels.columns import combine, dots
from ..design import Design
from ..iterative.objective import Objective
from ..linalg import EPS, Apply, Array


def probabilities(scores: Array) -> Array:
    """Of each class; from one column of scores, of the second class of two."""
    return _kernels.exponentials.probabilities(np.ascontiguousarray(scores, np.float64))


def log_softmax(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.einsum("ij->i", np.exp(shifted)))[:, None]


class LogLoss(Objective):
    """`y` has ones for the true class: one column if there are two classes, else one for each.

    A probability near one has lost its distance from one, so the true class's is never used.
    """

    boldest_step = 1.0  # Few rows have the most curvature.

    def gradient_noise(self, prediction: Array) -> float:
        residuals = self.residuals(prediction)
        return 4 * EPS * float(np.sqrt(np.einsum("ij,ik,ik->", self.weights, residuals, residuals)))

    def value(self, parameters: Array) -> float:
        scores = self.scores(parameters)
        normaliser = np.logaddexp.reduce(
            scores, axis=1, keepdims=True, initial=0 if scores.shape[1] == 1 else -np.inf
        )
        losses = normaliser - np.einsum("ik,ik->i", scores, self.y)[:, None]
        return float(np.sum(self.weights * losses) + np.sum(self.alphas * parameters[:-1] ** 2) / 2)

    def class_shares(self, rows: slice = slice(None)) -> Array:
        """The fraction of these rows' weight that each class has, the first class of two last."""
        totals = np.einsum("ij,ik->k", self.weights[rows], self.y[rows])
        shares = totals / (self.weights[rows].sum() or np.inf)
        return np.append(shares, 1 - shares) if len(shares) == 1 else shares

    @abstractmethod
    def own_curvature(self, prediction: Array) -> Array:
        """The diagonal of the second derivative of each row's weighted loss."""


class BinaryLoss(LogLoss):
    """Its prediction is the probability of the wrong class."""

    loss = "logistic"
    most_curvature = 0.25

    @cached_property
    def _wrong_way(self) -> Array:
        return 1 - 2 * self.y

    def prediction(self, scores: Array) -> Array:
        return probabilities(scores * self._wrong_way)

    def residuals(self, prediction: Array) -> Array:
        return prediction * self._wrong_way

    def own_curvature(self, prediction: Array) -> Array:
        return self.weights * prediction * (1 - prediction)

    def hessian(self, prediction: Array) -> Apply:
        """With the curvatures for weights, a product is one pass over X."""
        design, alphas, curvature = self.design, self.alphas, self.own_curvature(prediction)
        bent = design.same_rows(curvature[:, 0])
        with_level = self.pull_back(curvature, np.zeros(self.norms.shape)) * design.centred

        def multiply(change: Array) -> Array:
            image = with_level * change[-1, 0]
            image[:-1] += bent.normal(change[:-1])
            combine(image[:-1], None, change[:-1], alphas)
            image[-1] = dots(with_level, change)
            return image

        return multiply


class MultinomialLoss(LogLoss):
    loss = "multinomial"
    most_curvature = 0.5

    @cached_property
    def _true_class(self) -> Array:
        """Its place among all the entries."""
        return np.arange(0, self.y.size, self.y.shape[1]) + self.y.argmax(axis=1)

    def _balanced(self, rows: Array) -> Array:
        """Rows that add up to zero, with the true class's entry taken from the others."""
        rows.put(self._true_class, 0)
        rows.put(self._true_class, -np.einsum("ij->i", rows))
        return rows

    def prediction(self, scores: Array) -> Array:
        return probabilities(scores)

    def residuals(self, prediction: Array) -> Array:
        return self._balanced(prediction - self.y)

    def own_curvature(self, prediction: Array) -> Array:
        rest = 1 - prediction
        rest.put(self._true_class, -self._balanced(prediction.copy()).take(self._true_class))
        return self.weights * prediction * rest

    def hessian(self, prediction: Array) -> Apply:
        weighted = self.weights * prediction

        def bend(change: Array) -> Array:
            change -= np.einsum("ik,ik->i", change, prediction)[:, None]
            change *= weighted
            return self._balanced(change)

        return self._through_scores(bend)


def log_loss(design: Design, indicators: Array, alpha: float) -> LogLoss:
    outputs = indicators.shape[1]
    if outputs > 1 and design.weights is not None:
        # A class without weight has no finite optimum, so it gets a trace of every row.
        trace = 1e-8 * (np.einsum("i,ik", design.weights, indicators) == 0)
        indicators = indicators * (1 - trace.sum()) + trace
    kind = BinaryLoss if outputs == 1 else MultinomialLoss
    return kind(design, indicators, np.full(outputs, alpha))
