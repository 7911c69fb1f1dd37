"""Families of spectral filters: ridge shrinks each direction, and PCR keeps or drops it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..design.inputs import as_numbers
from ..linalg import Array
from ..ridge.factors import ridge_gains


@dataclass(frozen=True, slots=True, eq=False)
class Filters:
    """Model j has penalty alphas[j] on the leading counts[j] directions, and drops the rest."""

    alphas: Array
    counts: Array | None = None

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, chosen: Array) -> "Filters":
        return Filters(self.alphas[chosen], None if self.counts is None else self.counts[chosen])

    @property
    def most(self) -> int | None:
        """How many leading directions the models use; None for all."""
        return None if self.counts is None else int(self.counts.max())

    @property
    def least(self) -> float:
        return float(min(self.alphas.tolist()))

    def gains(self, values: Array) -> Array:
        """What each model multiplies Vᵀ Zᵀ y by, a column each; `values` descend."""
        gains = ridge_gains(values, self.alphas)
        return gains if self.counts is None else gains * (np.c_[: len(values)] < self.counts)

    def weakest(self, values: Array) -> float:
        """The least that any model divides by."""
        return float(values[: self.most][-1]) + self.least


def as_grid(alphas: Any) -> Filters | None:
    """The user's alphas, in their order; None for 'auto'."""
    if isinstance(alphas, str) and alphas == "auto":
        return None
    numeric = np.asarray(alphas).dtype.kind in "fiuO"
    grid = np.array(as_numbers(alphas, "alphas") if numeric else [], np.float64, ndmin=1)
    if grid.ndim != 1 or not grid.size or not all(0 <= a < np.inf for a in grid.tolist()):
        raise ValueError(
            f"alphas is {alphas!r}; use 'auto', or a list of finite numbers that are zero or more."
        )
    return Filters(grid)


def spectral_grid(largest: float, smallest: float) -> Array:
    """Alphas from next to no shrinkage to next to no model, given the extreme nonzero values."""
    largest, smallest = (largest, smallest) if largest > 0 else (1, 1)
    return geometric_grid(min(1e-7 * largest, smallest / 100), 1e3 * largest, per_decade=4)


def geometric_grid(low: float, high: float, per_decade: int) -> Array:
    return np.geomspace(low, high, min(100, round(per_decade * np.log10(high / low)) + 1))
