"""Standardising and penalty factors, both of which only rescale the columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..design.inputs import as_numbers
from ..design.parameters import check_flag
from ..linalg import Array


@dataclass(frozen=True, slots=True, eq=False)
class Penalty:
    """alpha * sum(factors * (units * coef)**2), where the units are ones unless standardised."""

    standardize: bool = False
    factors: Array | None = None

    @staticmethod
    def checked(standardize: Any, penalty_factor: Any, n_features: int) -> "Penalty":
        check_flag(standardize, "standardize")
        if penalty_factor is None:
            return Penalty(standardize)
        factors = as_numbers(penalty_factor, "penalty_factor").astype(np.float64)
        if factors.shape != (n_features,):
            raise ValueError(
                f"penalty_factor has shape {factors.shape}; pass one factor for each of the "
                f"{n_features} features."
            )
        if not ((factors == 0) | (factors >= 1e-50) & (factors <= 1e50)).all():
            raise ValueError(
                "penalty_factor has a negative, missing or extreme value; use 0 for no penalty, "
                "or a factor from 1e-50 to 1e50."
            )
        return Penalty(standardize, factors)

    @property
    def plain(self) -> bool:
        return not self.standardize and self.factors is None

    @property
    def free(self) -> Array | None:
        """Which columns have no penalty, if any."""
        return None if self.factors is None or self.factors.all() else self.factors == 0

    def scale(self, units: Array) -> Array:
        """The factors for the columns that make the penalty plain, but for the free columns."""
        scale = 1 / units if self.standardize else np.ones(len(units))
        if self.factors is None:
            return scale
        return scale / np.sqrt(np.where(self.factors > 0, self.factors, 1))
