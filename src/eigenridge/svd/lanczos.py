"""Block Lanczos with thick restarts, for the largest eigenvalues of a semidefinite operator."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import _kernels
from .._kernels.columns import combine
from ..design import passes
from ..design.affine import centred_product
from ..design.operand import Operand
from ..design.passes import project_out
from ..linalg import EPS, Apply, Array, column_norms, eigen_cycles, graded_svd, largest_eigenpairs


@dataclass(frozen=True, slots=True, eq=False)
class Eigenpairs:
    """The pairs that converged, which may be fewer than were asked for."""

    values: Array  # descending
    vectors: Array
    exhausted: bool = False  # whether the iteration limit stopped the run


def step_cycles(order: int, size: float, width: int) -> float:
    """What a step costs besides its pass, with a basis of this size."""
    return passes.pass_cycles(order * (size + 4 * width), width, ways=2) + 3e5


def _orthonormalise(block: Array) -> Array:
    """In place, for a block in Fortran order; returns the triangle."""
    return _kernels.eigen.orthonormalise_rows(block.T)


def _rotate(basis: Array, rotation: Array) -> None:
    """Write basis @ rotation over the first columns of the basis, a few rows at a time."""
    for top in range(0, len(basis), height := max(2048, len(basis) // 8)):
        rows = basis[top : top + height]
        rows[:, : rotation.shape[1]] = centred_product(rows, rotation)


class _Drift:
    """Tells when a new block must be orthogonalised against the whole basis.

    Orthogonality is lost only as fast as Ritz vectors converge (Paige, 1976), and a few random
    sums of the basis vectors measure the loss. After a repair the next block needs one too.
    """

    def __init__(self, basis: Array, width: int, rng: np.random.Generator) -> None:
        self._rng, self._repairs = rng, 2
        mix = rng.standard_normal((basis.shape[1], width))
        self._sums = np.asfortranarray(centred_product(basis, mix))

    def include(self, block: Array) -> None:
        combine(self._sums, None, block, self._rng.standard_normal(block.shape[1:]))

    def next_block(self, image: Array, allowed: float) -> tuple[Array, Array] | None:
        """Q and B with image = Q B, if Q is within `allowed` of being orthogonal to the basis."""
        if not self._repairs:
            block = image.copy(order="F")
            coupling = _orthonormalise(block)
            loss = abs(passes.multiply_back(Operand(self._sums), block)).max()
            if loss < allowed and coupling.diagonal().min() > abs(coupling).max() / 1000:
                return block, coupling
            self._repairs = 2
        self._repairs -= 1
        return None


class _Schedule:
    """When to test for convergence, which takes an eigendecomposition as dear as a few passes."""

    def __init__(self, eager: bool) -> None:
        self._eager = eager
        self._passes, self._cycles, self._due = 0, 0.0, 0.0
        self._last = 0, np.inf

    def is_due(self, cycles: float, repaid_after: float) -> bool:
        """Count one more pass, which cost these cycles."""
        self._passes += 1
        self._cycles += cycles
        if self._due and self._passes >= self._due:
            return True
        return self._cycles > repaid_after and (self._eager or not self._due)

    def plan(self, excess: float) -> None:
        """Note a failed test: `excess` is the logarithm of how far the residuals must yet fall."""
        rate = (self._last[1] - excess) / (self._passes - self._last[0])
        # Convergence only speeds up, so look again somewhat before its present rate would end it.
        wait = 0.7 * excess / rate if 0 < rate < np.inf else np.inf
        self._due = self._passes + min(wait, 0.3 * self._passes)
        self._cycles, self._last = 0, (self._passes, excess)


@dataclass(frozen=True, slots=True, eq=False)
class Lanczos:
    width: int  # vectors per pass, and so the copies of a repeated value that one run can see
    pass_cycles: float  # the cost of one pass, against which the cost of the basis is weighed
    tol: float
    rng: np.random.Generator
    max_restarts: int = 5000
    settled: float = 0  # if set, also stop once the singular values seem good to this
    start: Array | None = None  # vectors to begin from, at most `width` of them
    budget: float = np.inf  # in cycles; a run that has spent them gives up at its next test

    def copies_seen(self, order: int, count: int) -> int:
        return self.width if self._capacity(order, count) + self.width <= order else order

    def _capacity(self, order: int, count: int) -> int:
        """As many basis vectors as can be orthogonalised in about the time of a pass."""
        affordable = int((self.pass_cycles + 3e5) / passes.pass_cycles(order, self.width, ways=2))
        least, most = max(count, 10 * self.width, 24), max(4 * count, 16 * self.width, 40)
        return count + max(least, min(affordable, most, order // 2))

    def __call__(self, apply: Apply, order: int, count: int, noise: float) -> Eigenpairs:
        width, capacity = self.width, self._capacity(order, count)
        if capacity + width > order:
            identity = np.eye(order)
            whole = np.hstack([apply(identity[:, j : j + 64]) for j in range(0, order, 64)])
            return Eigenpairs(*largest_eigenpairs(whole, count))

        basis, projected = np.empty((order, capacity), order="F"), np.zeros((capacity, capacity))
        block = self.rng.standard_normal((width, order)).T
        if self.start is not None:
            block[:, : self.start.shape[1]] = self.start
        _orthonormalise(block)
        size = recent = n_restarts = 0
        scale = spent = 0.0
        schedule = _Schedule(eager=bool(self.settled))
        history: list[Array] = []
        drift, slack = None, 0.0
        while True:
            new = slice(size, size + width)
            basis[:, new] = block
            size += width
            image = np.asfortranarray(apply(block))
            # Exact arithmetic would need only the recent blocks; rounding needs all of them.
            projected[:recent, new] = 0
            projected[recent:size, new] = project_out(basis[:, recent:size], image)
            scale = max(scale, *map(abs, projected.diagonal()[new].tolist()))
            if drift:
                drift.include(block)
            if drift and (found := drift.next_block(image, slack)):
                block, coupling = found
            else:
                block, coupling, cleaned = self._next_block(basis[:, :size], image, scale)
                projected[:size, new] += cleaned
            recent, full = new.start, size + width > capacity
            n_restarts += full
            cycles = self.pass_cycles + step_cycles(order, size, width)
            spent += cycles
            due = spent > self.budget or schedule.is_due(
                cycles, 4 * eigen_cycles(size, min(size, count + width)) + 8e5
            )
            if size < count + 2 * width or not (full or due):
                continue

            keep = count + ((capacity - count) // 3 if full else width)
            values, ritz = largest_eigenpairs(projected[:size, :size], keep)
            residuals = column_norms(np.einsum("ij,jk", coupling, ritz[new, :count]))
            # A value just above a plateau shows in a residual only by its share of the vector.
            plateau = values[count + width - 2] >= values[count - 1] * (1 - 3 * self.tol)
            # A single vector cannot tell a plateau, and its share may be small by chance.
            tol = self.tol / np.sqrt(order * (100 if width == 1 else 1)) if plateau else self.tol
            allowed = np.maximum(tol * values[:count], 64 * EPS * abs(values[0]))
            allowed += noise / 16
            converged = residuals <= allowed
            if self.settled and not plateau:
                history.append(values[: count + width // 2])
                # A value's error goes with the square of its residual.
                near = residuals <= np.sqrt(self.settled) / 2 * values[:count] + allowed
                converged |= near.all() and _have_settled(history, self.settled)
            if converged.all() or n_restarts >= self.max_restarts or spent > self.budget:
                kept = ritz[:, :count][:, converged]
                vectors = centred_product(basis[:, :size], kept) if kept.size else basis[:, :0]
                return Eigenpairs(values[:count][converged], vectors, not converged.all())
            schedule.plan(float(np.log((residuals / np.maximum(allowed, 1e-300)).max())))
            if full:
                _rotate(basis[:, :size], ritz)
                projected[:keep, :keep] = np.diag(values)
                size, recent, drift = keep, 0, None
            # What the basis lacks in orthogonality, times the largest value, enters the residuals.
            slack = min(1e-8, tol / 30 * values[count - 1] / (abs(values[0]) or 1))
            if not drift and slack > 1e-13 and width > 1 and order * capacity > 1e5:
                drift = _Drift(basis[:, :size], width, self.rng)

    def _next_block(self, basis: Array, image: Array, scale: float) -> tuple[Array, Array, Array]:
        """Q, B and C with image = Q B + basis C, and Q orthonormal and orthogonal to the basis."""
        cleaned = project_out(basis, image)
        coupling = _orthonormalise(image)
        before = max(map(abs, [*coupling.ravel().tolist(), cleaned.max(), cleaned.min()]))
        if min(coupling.diagonal().tolist()) > max(before / 1000, 100 * EPS * scale):
            return image, coupling, cleaned
        # The space is (nearly) invariant. Go on in fresh directions where there are none left.
        directions, sizes, _ = graded_svd(coupling)
        block = np.asfortranarray(centred_product(image, directions))
        empty = sizes <= EPS * scale
        block[:, empty] = self.rng.standard_normal((len(block), int(empty.sum())))
        for _ in range(2):
            project_out(basis, block)
            _orthonormalise(block)
        remainder = centred_product(image, coupling)
        return block, passes.multiply_back(Operand(block), remainder), cleaned


def block_width(count: int) -> int:
    """Wider blocks need more vectors in all, but a pass costs little more until it is this wide."""
    return 1 if count == 1 else 4 if count <= 64 else 8


def lanczos_cycles(order: int, count: int, one_pass: float, steep: bool = False) -> float:
    """Roughly what a run costs. The top of a flat spectrum narrows as the order grows."""
    width = block_width(count)
    steps = (7 if steep else 2.8 * order ** (1 / 3)) + 0.8 * count
    steps *= (4 / width) ** (0.35 if steep and width < 4 else 0.7)
    size = min(steps * width, 2.5 * count + 16 * width)
    return steps * (one_pass + step_cycles(order, size, width)) + 6 * eigen_cycles(int(size), count)


def budget_for(
    order: int,
    count: int,
    one_pass: float,
    otherwise: float,
    looks_steep: Callable[[], bool] | None = None,
) -> float:
    """The cycles that Lanczos may spend, where another method would take `otherwise`.

    If it wins only on a steep spectrum, a look decides; or else it gets a try as long as that
    would need.
    """
    if lanczos_cycles(order, count, one_pass) < otherwise:
        return np.inf
    steep = lanczos_cycles(order, count, one_pass, steep=True)
    if looks_steep:
        return np.inf if steep < otherwise and looks_steep() else 0
    return steep if 1.7 * steep < otherwise else 0


def _have_settled(history: list[Array], accuracy: float) -> bool:
    """Whether the changes still to come in the singular values add up to less than `accuracy`."""
    if len(history) < 3:
        return False
    oldest, older, latest = np.sqrt(np.maximum(history[-3:], 0))
    change, before = latest - older, older - oldest
    rate = np.clip(change / np.maximum(before, 1e-300), 0, 0.9)
    # At the edge of a dense spectrum convergence is slower than geometric; hence the margin.
    return bool((change * np.maximum(5 * rate / (1 - rate), 1) <= accuracy * latest).all())
