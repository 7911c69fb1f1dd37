"""The binary and multinomial log losses."""

import numpy as np

from ..iterative.cg import times
from ..iterative.objective import Objective
from ..linalg import Apply, Array


def sigmoid(scores: Array) -> Array:
    with np.errstate(over="ignore"):  # Several times faster than SciPy's `expit`.
        return 1 / (1 + np.exp(-scores))


def log_softmax(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.einsum("ij->i", np.exp(shifted)))[:, None]


def softmax(scores: Array) -> Array:
    masses = np.exp(scores - scores.max(axis=1, keepdims=True))
    masses /= np.einsum("ij->i", masses)[:, None]
    return masses


class LogLoss(Objective):
    """`y` has ones for the true class: one column if there are two classes, else one for each."""

    boldest_step = 1.0  # Few rows have the most curvature.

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

    def own_curvature(self, prediction: Array) -> Array:
        """The diagonal of the second derivative of each row's weighted loss."""
        return self.weights * prediction * (1 - prediction)


class BinaryLoss(LogLoss):
    loss = "logistic"
    most_curvature = 0.25

    def prediction(self, scores: Array) -> Array:
        return sigmoid(scores)

    def curvature(self, prediction: Array) -> Apply:
        return times(self.own_curvature(prediction))


class MultinomialLoss(LogLoss):
    loss = "multinomial"
    most_curvature = 0.5

    def prediction(self, scores: Array) -> Array:
        return softmax(scores)

    def curvature(self, prediction: Array) -> Apply:
        weighted = self.weights * prediction

        def bend(change: Array) -> Array:
            change -= np.einsum("ik,ik->i", change, prediction)[:, None]
            change *= weighted
            return change

        return bend
