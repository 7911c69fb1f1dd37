"""What a search asks of a way of fitting many models at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..design import Samples
from ..design.inputs import FLOAT32
from ..linalg import Array, repeated_one
from ..ridge.penalty import Penalty
from .errors import Errors, Wanted
from .filters import Filters
from .splits import Split

# Scores from a Gram or kernel matrix of this condition number are good to about 1e-8.
SCORE_CONDITION = 5e7


@dataclass(frozen=True, slots=True, eq=False)
class Setting:
    samples: Samples
    centred: bool
    penalty: Penalty
    most_condition: float  # beyond this, a route that squares the data raises `Imprecise`

    @property
    def single(self) -> bool:
        """Whether float32 products are as exact as the data."""
        return bool(self.samples.X.dtype == self.samples.y.dtype == FLOAT32)

    @property
    def weights(self) -> Array:
        samples = self.samples
        return repeated_one((len(samples.y),)) if samples.weights is None else samples.weights

    @property
    def counted(self) -> int:
        """The rows that have any weight."""
        weights = self.samples.weights
        return len(self.samples.y) if weights is None else int(np.count_nonzero(weights))


@dataclass(frozen=True, slots=True, eq=False)
class Chosen:
    """The models that were chosen, fitted to all rows."""

    coef: Array | None  # (features, targets)
    intercept: Array
    dual: Array | None = None  # (rows, targets)


class Route(ABC):
    def __init__(self, setting: Setting, splits: Iterable[Split] = ()) -> None:
        self.setting, self.splits = setting, splits

    @abstractmethod
    def grid(self) -> Array:
        """The alphas for 'auto'."""

    @abstractmethod
    def folds(self, filters: Filters, wanted: Wanted) -> Iterator[tuple[Split, Errors]]:
        """The errors on each split's test rows."""

    def left_out(self, filters: Filters, wanted: Wanted, generalised: bool) -> Errors:
        """The error on each row of the fit to the others, or its approximation by GCV."""
        raise NotImplementedError

    def path(self, filters: Filters) -> tuple[Array, Array]:
        """Coefficients (features, models, targets), and each model's degrees of freedom."""
        raise NotImplementedError

    def chosen(self, filters: Filters) -> Chosen | None:
        """The fit for one filter, or one per target; None if a fit of its own would be better."""
        return None

    def formed(self) -> tuple[Array, Array | None] | None:
        """What `Problem.formed` holds for all rows and a plain penalty, if the route has it."""
        return None


def degrees_of_freedom(values: Array, filters: Filters) -> Array:
    return np.einsum("i,ij", values, filters.gains(values))
