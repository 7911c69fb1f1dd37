"""What `Ridge.summary` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ..linalg import Array
from ..tables import Table, Tabular
from .inference import Inference


@dataclass(frozen=True, eq=False, repr=False)
class RidgeSummary(Tabular):
    """What :meth:`Ridge.summary` returns. It prints as a table for each target.

    With several targets, every attribute but `feature_names` and `level` gains a first axis.

    Attributes
    ----------
    feature_names, coef, std_error : ndarray of shape (n_features,)
    interval : ndarray of shape (n_features, 2)
        Student's intervals at `level`.
    intercept, intercept_std_error : float
        Zero if no intercept is fitted.
    intercept_interval : ndarray of shape (2,)
    df : float
        The effective degrees of freedom: the trace of the hat matrix H, less the intercept's one.
    residual_df : float
        The trace of (I - H)², by which the residual sum of squares is divided.
    residual_variance, r2 : float
        Without an intercept, R² is about zero instead of the mean.
    condition_number : float
        Of the centred, weighted and scaled X, stacked on sqrt(alpha) I.
    level : float
    """

    feature_names: Array
    coef: Array
    std_error: Array
    interval: Array
    intercept: Array
    intercept_std_error: Array
    intercept_interval: Array
    df: Array
    residual_df: Array
    residual_variance: Array
    r2: Array
    condition_number: Array
    level: float

    def _tables(self) -> list[Table]:
        if self.coef.ndim == 1:
            return [self._table("Ridge coefficients", ())]
        return [self._table(f"Ridge coefficients, target {t}", t) for t in range(len(self.coef))]

    def _table(self, title: str, t: int | tuple[()]) -> Table:
        first = 0 if np.any(self.intercept) or np.any(self.intercept_std_error) else 1
        bounds = np.vstack([self.intercept_interval[t], self.interval[t]])[first:]
        columns = {
            "coef": np.append(self.intercept[t], self.coef[t])[first:],
            "std error": np.append(self.intercept_std_error[t], self.std_error[t])[first:],
            f"{50 - 50 * self.level:g}%": bounds[:, 0],
            f"{50 + 50 * self.level:g}%": bounds[:, 1],
        }
        notes = {
            "effective degrees of freedom": self.df[t],
            "residual degrees of freedom": self.residual_df[t],
            "residual variance": self.residual_variance[t],
            "R-squared": self.r2[t],
            "condition number": self.condition_number[t],
        }
        return Table(title, ["(intercept)", *self.feature_names][first:], columns, notes)


def ridge_summary(
    inference: Inference, names: Array, coef: Array, intercept: Array, level: float
) -> RidgeSummary:
    covariance = inference.covariance
    errors = np.vstack(
        [covariance.fitted_errors(np.zeros((1, len(coef)))), covariance.coef_errors()]
    ).T
    estimates = np.vstack([intercept, coef]).T
    reach = stdtrit(inference.residual_df, (1 + level) / 2)[:, None] * errors
    bounds = estimates[:, :, None] + reach[:, :, None] * [-1, 1]
    by_target = (
        *(part[:, 1:] for part in (estimates, errors, bounds)),
        *(part[:, 0] for part in (estimates, errors, bounds)),
        inference.df, inference.residual_df, covariance.noise**2, inference.r2, inference.condition,
    )  # fmt: skip
    fields: Any = [values[0] if len(values) == 1 else values for values in by_target]
    fields.append(level)
    return RidgeSummary(names, *fields)
