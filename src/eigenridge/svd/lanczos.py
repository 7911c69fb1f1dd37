"""Block Lanczos with thick restarts, for the largest eigenvalues of a semidefinite operator."""

from dataclasses import dataclass

import numpy as np

from ..design import passes
from ..design.affine import centred_product
from ..linalg import EPS, Apply, Array, column_norms, graded_svd, largest_eigenpairs, orthonormalise


@dataclass(frozen=True, slots=True, eq=False)
class Eigenpairs:
    """The pairs that converged, which may be fewer than were asked for."""

    values: Array  # descending
    vectors: Array
    exhausted: bool = False  # whether the iteration limit stopped the run


def project_out(basis: Array, block: Array) -> Array:
    """Remove from `block`, in place, its part in orthonormal `basis`; return its coordinates."""
    coordinates = passes.multiply_back(passes.Operand(basis), block)
    block -= centred_product(basis, coordinates)
    return coordinates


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
    rounding: float = 64 * EPS  # the rounding errors of a pass, over the largest value
    max_restarts: int = 5000
    settled: float = 0  # if set, also stop once the singular values seem good to this
    start: Array | None = None  # vectors to begin from, at most `width` of them

    def copies_seen(self, order: int, count: int) -> int:
        return self.width if self._capacity(order, count) + self.width <= order else order

    def _capacity(self, order: int, count: int) -> int:
        """As many basis vectors as can be orthogonalised in about the time of a pass."""
        affordable = int(self.pass_cycles / (order * (3 + self.width / 2)))
        least, most = max(count, 8 * self.width), max(4 * count, 64 * self.width)
        return count + max(least, min(affordable, most, order // 2))

    def __call__(self, apply: Apply, order: int, count: int, noise: float) -> Eigenpairs:
        width, capacity = self.width, self._capacity(order, count)
        if capacity + width > order:
            identity = np.eye(order)
            whole = np.hstack([apply(identity[:, j : j + 64]) for j in range(0, order, 64)])
            return Eigenpairs(*largest_eigenpairs(whole, count))

        basis, projected = np.empty((order, capacity)), np.zeros((capacity, capacity))
        block = self.rng.standard_normal((order, width))
        if self.start is not None:
            block[:, : self.start.shape[1]] = self.start
        block = orthonormalise(block)[0]
        size = recent = n_restarts = 0
        schedule = _Schedule(eager=bool(self.settled))
        history: list[Array] = []
        while True:
            new = slice(size, size + width)
            basis[:, new] = block
            size += width
            image = np.ascontiguousarray(apply(block))
            # Exact arithmetic would need only the recent blocks; rounding needs all of them.
            projected[:size, new] = 0
            projected[recent:size, new] = project_out(basis[:, recent:size], image)
            scale = np.abs(projected.diagonal()[:size]).max()
            block, coupling, cleaned = self._next_block(basis[:, :size], image, scale)
            projected[:size, new] += cleaned
            recent, full = new.start, size + width > capacity
            n_restarts += full
            due = schedule.is_due(self.pass_cycles + order * size * (3 + width / 2), 12 * size**3)
            if size < count + 2 * width or not (full or due):
                continue

            keep = count + ((capacity - count) // 3 if full else width)
            upper = np.triu(projected[:size, :size])
            values, ritz = largest_eigenpairs(upper + np.triu(upper, 1).T, keep)
            residuals = column_norms(np.einsum("ij,jk", coupling, ritz[new, :count]))
            # A value just above a plateau shows in a residual only by its share of the vector.
            plateau = values[count + width - 2] >= values[count - 1] * (1 - 3 * self.tol)
            tol = self.tol / np.sqrt(order) if plateau else self.tol
            allowed = np.maximum(tol * values[:count], self.rounding * abs(values[0]))
            allowed += noise / 16
            converged = residuals <= allowed
            if self.settled and not plateau:
                history.append(values[: count + width // 2])
                # A value's error goes with the square of its residual.
                near = residuals <= np.sqrt(self.settled) / 2 * values[:count] + allowed
                converged |= near.all() and _have_settled(history, self.settled)
            if converged.all() or n_restarts >= self.max_restarts:
                vectors = centred_product(basis[:, :size], ritz[:, :count])[:, converged]
                return Eigenpairs(values[:count][converged], vectors, not converged.all())
            schedule.plan(float(np.log((residuals / np.maximum(allowed, 1e-300)).max())))
            if full:
                basis[:, :keep] = centred_product(basis[:, :size], ritz)
                projected[:keep, :keep] = np.diag(values)
                size, recent = keep, 0

    def _next_block(self, basis: Array, image: Array, scale: float) -> tuple[Array, Array, Array]:
        """Q, B and C with image = Q B + basis C, and Q orthonormal and orthogonal to the basis."""
        before = column_norms(image).max()
        cleaned = project_out(basis, image)
        block, coupling = orthonormalise(image)
        if coupling.diagonal().min() > max(before / 1000, 100 * EPS * scale):
            return block, coupling, cleaned
        # The space is (nearly) invariant. Go on in fresh directions where there are none left.
        directions, sizes, _ = graded_svd(coupling)
        block = centred_product(block, directions)
        empty = sizes <= EPS * scale
        block[:, empty] = self.rng.standard_normal((len(block), int(empty.sum())))
        for _ in range(2):
            project_out(basis, block)
            block = np.ascontiguousarray(orthonormalise(block)[0])
        return block, passes.multiply_back(passes.Operand(block), image), cleaned


def _have_settled(history: list[Array], accuracy: float) -> bool:
    """Whether the changes still to come in the singular values add up to less than `accuracy`."""
    if len(history) < 3:
        return False
    oldest, older, latest = np.sqrt(np.maximum(history[-3:], 0))
    change, before = latest - older, older - oldest
    rate = np.clip(change / np.maximum(before, 1e-300), 0, 0.9)
    # At the edge of a dense spectrum convergence is slower than geometric; hence the margin.
    return bool((change * np.maximum(5 * rate / (1 - rate), 1) <= accuracy * latest).all())
