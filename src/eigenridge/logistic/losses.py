"""The binary and multinomial log losses."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from .. import _kernels
from .._kernels.columns import combine, dots
from ..design import Design
from ..iterative.objective import Objective, Terms
from ..linalg import EPS, Apply, Array


def probabilities(scores: Array) -> Array:
    """Of each class; from one column of scores, of the second class of two."""
    return _kernels.exponentials.probabilities(scores)


def log_softmax(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.einsum("ij->i", np.exp(shifted)))[:, None]


class Trial(NamedTuple):
    change: Array  # of the scores
    terms: Terms
    slope: float  # of the loss, without the penalty
    gradient: Array


class LogLoss(Objective):
    """`y` has ones for the true class: one column if there are two classes, else one for each."""

    boldest_step = 1.0  # Few rows have the most curvature.

    def terms(self, scores: Array) -> Terms:
        return self.along(scores, scores, 0)[0]

    def along(
        self, scores: Array, change: Array, length: float, rows: slice = slice(None)
    ) -> tuple[Terms, float]:
        """The terms at scores + length * change, and the slope of the loss there."""
        expected, first, second, slope, squares = _kernels.exponentials.log_loss_terms(
            scores, change, length, self.y[rows], self.weights[rows]
        )
        return Terms(expected, first, second, 4 * EPS * sqrt(squares)), slope

    def after_step(self, parameters: Array, scores: Array, step: Array) -> Trial:
        """What a whole step from these parameters and their scores gives, in one read of X."""
        changes, found = [], []

        def derivatives(change: Array, rows: slice) -> Array:
            changes.append(change)
            found.append(self.along(scores[rows], change, 1, rows))
            return found[-1][0].first

        gradient = self.through_scores(step, derivatives, parameters + step)
        if len(found) == 1:
            return Trial(changes[0], *found[0], gradient)
        parts, slopes = zip(*found, strict=True)
        *arrays, noises = zip(*parts, strict=True)
        expected, first, second, change = map(np.concatenate, (*arrays, changes))
        return Trial(change, Terms(expected, first, second, hypot(*noises)), sum(slopes), gradient)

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
        return np.concatenate([shares, 1 - shares]) if len(shares) == 1 else shares


class BinaryLoss(LogLoss):
    loss = "logistic"
    most_curvature = 0.25

    def hessian(self, terms: Terms) -> Apply:
        """With the curvatures for weights, a product is one pass over X."""
        design, alphas, curvature = self.design, self.alphas, terms.second
        bent = design.same_rows(curvature[:, 0])
        with_level = np.zeros(self.norms.shape)
        if design.centred:
            with_level = self.pull_back(curvature, with_level)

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

    def hessian(self, terms: Terms) -> Apply:
        def bend(scores: Array, i: slice) -> Array:
            return _kernels.exponentials.bend(scores, terms.expected[i], self.y[i], self.weights[i])

        return lambda change: self.through_scores(change, bend, change)


def log_loss(design: Design, indicators: Array, alpha: float) -> LogLoss:
    outputs = indicators.shape[1]
    if outputs > 1 and design.weights is not None:
        # A class without weight has no finite optimum, so it gets a trace of every row.
        trace = 1e-8 * (np.einsum("i,ik", design.weights, indicators) == 0)
        indicators = indicators * (1 - trace.sum()) + trace
    kind = BinaryLoss if outputs == 1 else MultinomialLoss
    return kind(design, indicators, np.full(outputs, alpha))
