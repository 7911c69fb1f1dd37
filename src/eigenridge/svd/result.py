"""What every SVD solver is asked for, and what it returns."""

from dataclasses import dataclass

import numpy as np

from ..design import Design
from ..design.inputs import FLOAT32
from ..linalg import Array, complete_basis, orthonormalise


@dataclass(frozen=True, slots=True)
class Precision:
    """How exact a result must be, as ratios of eigenvalues of ZᵀZ."""

    residual: float  # the residual allowed to an eigenpair, over its value
    lost: float  # below this fraction of the largest, rounding in ZᵀZ spoils a value


def precision_for(design: Design) -> Precision:
    return Precision(1e-6, 1e-10) if design.dtype == FLOAT32 else Precision(1e-9, 1e-6)


@dataclass(frozen=True, slots=True, eq=False)
class Decomposition:
    """Singular values, descending, and the right singular vectors of the tall form."""

    tall: Design
    values: Array
    vectors: Array
    solver: str
    rest: float | None = None  # the sum of the other values' squares, if the solver knows it well

    def leading(self, count: int) -> "Decomposition":
        rest = 0.0 if len(self.values) == self.tall.shape[1] else self.rest
        if rest is not None:
            rest += float(np.dot(self.values[count:], self.values[count:]))
        values, vectors = self.values[:count], self.vectors[:, :count]
        return Decomposition(self.tall, values, vectors, self.solver, rest)

    def right(self) -> Array:
        """The right singular vectors of Z itself, in columns."""
        return self._long_vectors() if self.tall.transposed else self.vectors

    def left(self) -> Array:
        return self.vectors if self.tall.transposed else self._long_vectors()

    def _long_vectors(self) -> Array:
        rank = int(np.count_nonzero(self.values))
        if rank == 0:
            return complete_basis(np.empty((self.tall.shape[0], 0)), len(self.values))
        images = self.tall.matmat(self.vectors[:, :rank] / self.values[:rank])
        # Dividing by a small value magnifies what its vector holds of the larger ones.
        if self.values[rank - 1] < self.values[0] / 30:
            images = orthonormalise(images)[0]
        return complete_basis(images, len(self.values))
