"""What every Design shares: its weights, its scale, and how its mean is found."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from math import frexp, ldexp
from typing import NamedTuple, Self, TypeVar

import numpy as np

from .._kernels.means import recentre
from ..linalg import EPS, Array, require_memory
from .census import Census
from .inputs import Matrix, as_matrix, largest_entry, result_dtype
from .moments import Centre, Mean, Moments, standard_units
from .operand import Operand

Result = TypeVar("Result")
NO_TARGETS = Mean(np.empty(0), np.empty(0))


class OutOfRange(ArithmeticError):
    """Squares of the data overflow or underflow; `Design.normalised` is the remedy."""


class Origin(NamedTuple):
    """What a Design of a `Summary` cannot tell of the rows that it stands for."""

    census: Census
    mean: Array
    units: Array
    lost: float  # the squares that a Summary of limited rank has dropped


class Design(ABC):
    """Z = diag(weights)^½ (X - mean) diag(scale), or its transpose, never formed.

    The mean and the column norms are found by the first pass over X, whichever that is. The same
    pass raises ValueError if X is not finite.
    """

    def __init__(
        self,
        X: Matrix,
        weights: Array | None = None,
        *,
        centre: bool = False,
        name: str = "X",
        in_range: bool = False,
        origin: Origin | None = None,
        beside: "Design | None" = None,  # one with the same weights, to share their roots
    ) -> None:
        if (p := X.shape[1]) > 1e7:
            require_memory(16 * p, f"A model of {p} columns", "Drop or hash the rare ones.")
        self.X = X
        self.origin = origin
        self.name = name
        self.dtype = result_dtype(X)
        self.shape: tuple[int, int] = X.shape
        self.weights = weights
        self.root_weights: Array | None = None
        self.total_weight = float(X.shape[0])
        if beside:
            self.root_weights, self.total_weight = beside.root_weights, beside.total_weight
        elif weights is not None:
            self.root_weights, self.total_weight = np.sqrt(weights), float(weights.sum())
        self.centred = centre
        self.scale: Array | None = None
        self.transposed = False
        zeros = np.zeros(X.shape[1])
        self._mean = Mean(zeros, zeros)  # a guess until the squares are known
        self._squares: Array | None = None
        self._in_range = in_range  # if so, OutOfRange is never raised

    @abstractmethod
    def matmat(self, vectors: Array) -> Array:
        """Z @ vectors."""

    @abstractmethod
    def rmatmat(self, images: Array) -> Array:
        """Zᵀ @ images."""

    def normal(self, vectors: Array, targets: Array | None = None) -> Array:
        """Zᵀ (Z @ vectors - targets). Subclasses do it in one pass over X where they can."""
        image = self.matmat(vectors)
        return self.rmatmat(image if targets is None else image - targets)

    def through(self, vectors: Array, between: Callable[[Array, slice], Array]) -> Array:
        """Zᵀ between(Z @ vectors, rows), for a function that may be given some rows at a time."""
        return self.rmatmat(between(np.ascontiguousarray(self.matmat(vectors)), slice(None)))

    @abstractmethod
    def operand(self, part: slice) -> Operand:
        """Some rows of Z, as the dense kernels read them."""

    @abstractmethod
    def stored_rows(self) -> tuple[Matrix, Array]:
        """A dense or CSR matrix of X's rows, and what must be or has been subtracted from them.

        The subtraction is left to the reader of a dense matrix, and already done in a sparse one.
        What remains of the mean is small beside the spread.
        """

    def squares_with(self, weights: Array) -> Array:
        """The `squares` about the same mean for other weights, if the Design has no scale."""
        raise NotImplementedError

    @abstractmethod
    def gram_cost(self, single: bool = False) -> float:
        """Roughly the processor cycles that `gram` takes."""

    @abstractmethod
    def pass_cost(self, width: int) -> float:
        """Roughly the processor cycles that `normal` takes for this many vectors."""

    @abstractmethod
    def _products(self, targets: "Design | None", single: bool) -> tuple[Array, Array]:
        """ZᵀZ and Zᵀ targets."""

    @abstractmethod
    def _measure(self) -> None:
        """Find the mean and the column norms."""

    def gram(self, single: bool = False) -> Array:
        """ZᵀZ. If `single`, products may be rounded to float32 before they are added up."""
        return self._products(None, single)[0]

    def kernel(self, single: bool = False) -> Array:
        """ZZᵀ."""
        return self.T.gram(single)

    def moments(self, targets: "Design | None" = None, single: bool = False) -> Moments:
        gram, cross = self._products(targets, single)
        y_mean, y_squares = (
            (targets.mean, targets.squares) if targets else (NO_TARGETS, np.empty(0))
        )
        return Moments(Centre(self.total_weight, self.mean, y_mean), gram, cross, y_squares)

    def measure(self) -> None:
        """Find the mean and the column norms, unless an earlier pass has."""
        if self._squares is None:
            self._measure()

    @property
    def squares(self) -> Array:
        """The squared norm of each feature's column."""
        self.measure()
        assert self._squares is not None
        return self._squares

    @property
    def smallest_square(self) -> float:
        """The least of `squares` that is not zero; infinite if there is none."""
        return float(self.squares.min(where=self.squares > 0, initial=np.inf))

    @property
    def mean(self) -> Mean:
        """What is subtracted from each row of X; zeros if the Design is not centred."""
        self.measure()
        return self._mean

    @property
    def census(self) -> Census:
        return self.origin.census if self.origin else Census.of(self.X.shape[0], self.weights)

    @property
    def level(self) -> Array:
        """The mean of the user's rows, which a `Summary` has subtracted already."""
        return self.origin.mean if self.origin else self.mean.high

    def deviations(self) -> Array:
        """The standard deviation of each column of a centred Design."""
        return np.sqrt(self.squares / self.total_weight)

    def units(self) -> Array:
        """What standardising divides each column by, whether or not it is centred."""
        if self.origin:
            return self.origin.units
        self.measure()
        centred = self
        if not self.centred:
            centred = type(self)(self.X, self.weights, centre=True, in_range=True)
        return standard_units(centred.deviations(), centred.mean.high, self.dtype)

    @property
    def T(self) -> Self:
        self.measure()
        other = self._copy()
        other.shape, other.transposed = self.shape[::-1], not self.transposed
        return other

    def tall(self) -> Self:
        """Z or Zᵀ, whichever has the smaller Gram matrix."""
        return self if self.shape[0] >= self.shape[1] else self.T

    def scaled(self, factors: Array) -> Self:
        """This Design with each feature multiplied by its factor."""
        other = self._copy()
        other.scale = factors if self.scale is None else self.scale * factors
        if self._squares is not None:
            other._squares = self._squares * factors * factors
        return other

    def with_scale_applied(self) -> Self:
        """The same Z from a copy of X whose columns are scaled."""
        X = self.X * self.scale
        return type(self)(as_matrix(X), self.weights, centre=self.centred, in_range=True)

    def reweighted(self, weights: Array) -> Self:
        """The Design of the same X with other weights, and so another mean."""
        return type(self)(self.X, weights, centre=self.centred, name=self.name, in_range=True)

    def same_rows(self, weights: Array | None = None) -> Self:
        """With other weights or none, but the same mean: for products, not for Gram matrices."""
        self.measure()
        other = self._copy()
        other.weights, other.root_weights = weights, None if weights is None else np.sqrt(weights)
        return other

    def about(self, point: Mean, deviations: Array | float = np.inf) -> Self:
        """This uncentred Design less a point that rows lie around, by about `deviations`.

        It has no `squares`.
        """
        other = self._copy()
        other._mean, other._squares = point, np.zeros(len(point.high))
        other.centred = True
        return other

    def largest_entry(self) -> float:
        return largest_entry(self.X, self.name)

    def normalised(self, limit: float = 1e300) -> tuple[Self, float]:
        """The Design of X times a power of two, at most `limit`, that brings Z's entries near one.

        This copies X. It is for data beyond 1e±50, on which `OutOfRange` is raised.
        """
        exponent = frexp(self.largest_entry())[1]
        if self.root_weights is not None:
            exponent += frexp(self.root_weights.max())[1]
        factor = ldexp(1, max(-1000, min(-exponent, frexp(limit)[1] - 1)))
        X = self.X.astype(np.float64) * factor
        other = type(self)(X, self.weights, centre=self.centred, name=self.name, in_range=True)
        other.dtype = self.dtype
        if self.origin:
            census, mean, units, lost = self.origin
            other.origin = Origin(census, mean * factor, units * factor, lost * factor * factor)
        return other, factor

    def in_range(self, limit: float = 1e300) -> tuple[Self, float]:
        """This Design, measured, and one; or if it is out of range, what `normalised` gives."""
        try:
            self.measure()
        except OutOfRange:
            return self.normalised(limit)
        return self, 1.0

    def try_in_range(self, job: Callable[[Self, float], Result]) -> Result:
        """The job's result for what `in_range` would give, without a pass to find that out."""
        try:
            return job(self, 1.0)
        except OutOfRange:
            return job(*self.normalised())

    def offsets(self) -> Array:
        """The norm of each feature's mean, as far as errors relative to it survive centring."""
        # A row that outweighs the rest takes its own error into the mean.
        if self.origin:
            rest = self.origin.census.weight - self.origin.census.heaviest
        else:
            rest = self.total_weight - (1 if self.weights is None else self.weights.max())
        norms = np.abs(self.level) * np.sqrt(rest)
        return norms if self.scale is None else norms * self.scale

    @property
    def rank_tolerance(self) -> float:
        """The relative size of the rounding errors that a factorisation leaves in a column."""
        size = max(*self.shape, self.origin.census.rows if self.origin else 0)
        return EPS * (16 + 2 * float(np.sqrt(size)))

    def column_noise(self) -> Array:
        """How little of a column may be left, once others are taken out, for it to repeat them."""
        # The second term is X's own rounding: kelvins repeat degrees Celsius only that well.
        return self.rank_tolerance * np.sqrt(self.squares) + EPS * self.offsets()

    def rows(self, part: slice = slice(None), out: Array | None = None) -> Array:
        """Some rows of Z, formed in float64."""
        operand = self.operand(part)
        return operand.write_to(np.empty(operand.shape) if out is None else out)

    def panels(self, elements: int = 1 << 18, within: slice = slice(None)) -> Iterator[slice]:
        """Consecutive ranges of rows with about this many elements each."""
        start, stop, _ = within.indices(self.shape[0])
        height = max(1, elements // self.shape[1])
        return (slice(top, min(top + height, stop)) for top in range(start, stop, height))

    def _copy(self) -> Self:
        other = object.__new__(type(self))  # `copy.copy` would outlast a small pass.
        other.__dict__.update(self.__dict__)
        return other

    def _wrap(self, values: Array, mean: Mean) -> Operand:
        shift, low = mean if self.centred else (None, None)
        return Operand(values, shift, low, self.root_weights, self.scale, self.transposed)

    def _accept(self, sums: Array, final: bool) -> tuple[Array, bool]:
        """Take in column sums and sums of squares measured about the current guess at the mean.

        Returns the step from the guess to the mean, in Z's units, and whether the guess was near
        enough that subtracting the step loses nothing. If not, the pass is to be repeated.
        """
        squares = sums[1]
        total = np.add.reduce(squares)
        if not 1e-100 < total < 1e100 and not self._in_range:
            largest = largest_entry(self.X, self.name)
            constant = total == 0 and (
                largest == 0 or largest * largest * self.total_weight > 1e-100
            )
            if not constant:
                raise OutOfRange
        if not self.centred:
            self._squares = squares
            return self._mean.high, True
        step, squares, far = recentre(sums, self.total_weight)
        if far is not None and not final:
            far = far if self.scale is None else far / self.scale
            self._mean = Mean(self._mean.high + far, self._mean.low)
            return step, False
        self._mean = self._mean.plus(step if self.scale is None else step / self.scale)
        self._squares = squares
        return step, True


# Each attempt gains about sixteen digits on a guess that a placeholder value has thrown off.
ATTEMPTS = [False] * 24 + [True]
