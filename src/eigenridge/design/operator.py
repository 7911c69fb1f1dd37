"""The Design of a matrix known only by its products."""

from typing import Any

import numpy as np

from ..linalg import Array
from .base import Design, OutOfRange
from .inputs import largest_entry
from .operand import Operand


class OperatorDesign(Design):
    """A real SciPy `LinearOperator`, never centred or weighted."""

    def matmat(self, vectors: Array) -> Array:
        self.measure()
        return self._product(vectors, self.transposed)

    def rmatmat(self, images: Array) -> Array:
        self.measure()
        return self._product(images, not self.transposed)

    def operand(self, part: slice) -> Operand:
        start, stop, _ = part.indices(self.shape[0])
        return Operand(self.rmatmat(np.eye(self.shape[0], stop - start, -start)).T)

    def stored_rows(self) -> tuple[Array, Array]:
        return self.rows(), self.mean.high

    def gram_cost(self, single: bool = False) -> float:
        return self.pass_cost(self.shape[1])

    def pass_cost(self, width: int) -> float:
        return width * (1e5 + 100 * sum(self.shape))  # a guess, as for a sparse matrix

    def normalised(self, limit: float = 1e300) -> tuple[Any, float]:
        factor = 1 / self._size()
        other = OperatorDesign(self.X * factor, name=self.name, in_range=True)
        other.dtype = self.dtype
        return other, factor

    def _product(self, vectors: Array, transposed: bool) -> Array:
        # Copies both ways: the user's function may change its argument, or return it.
        multiply = self.X.rmatmat if transposed else self.X.matmat
        image = np.array(multiply(vectors.copy()), np.float64)
        largest_entry(image, f"A product with {self.name}")
        return image

    def _size(self) -> float:
        probe = np.random.default_rng(0).standard_normal((self.X.shape[1], 1))
        return float(np.abs(self._product(probe, False)).max()) or 1.0

    def _measure(self) -> None:
        if not (self._in_range or 1e-50 < self._size() < 1e50):
            raise OutOfRange
        self._squares = np.empty(0)  # They would take a product per column.

    def _products(self, targets: Design | None, single: bool) -> tuple[Array, Array]:
        p = self.shape[1]
        gram = np.hstack([self.normal(np.eye(p, min(32, p - j), -j)) for j in range(0, p, 32)])
        cross = np.empty((p, 0)) if targets is None else self.rmatmat(targets.rows())
        return np.ascontiguousarray((gram + gram.T) / 2), cross
