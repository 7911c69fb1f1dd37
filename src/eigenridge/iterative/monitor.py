"""Counting iterations, showing progress, and warning when the limit comes first."""

from types import TracebackType
from typing import Self

import numpy as np

from .. import progress
from ..linalg import Array
from ..warn import warn_user


class Monitor:
    """Holds, for each target, its iterations so far and the latest estimate of its error."""

    def __init__(
        self, name: str, targets: int, tol: float, max_iter: int, verbose: int = 0
    ) -> None:
        self.name, self.tol = name, tol
        self.n_iter = np.zeros(targets, np.int32)
        self.errors = np.full(targets, np.inf)
        self.active = np.ones(targets, bool)  # the targets that have yet to converge
        self.converged, self.steps_left = False, int(max_iter)
        self._bar = None
        if verbose or progress.wanted.get():
            from tqdm.auto import tqdm  # Slow to import, and seldom wanted.

            self._bar = tqdm(desc=name)

    def __enter__(self) -> Self:
        self._token = progress.wanted.set(False)  # Its own bar stands for those of its passes.
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        progress.wanted.reset(self._token)
        if self._bar is not None:
            self._bar.close()

    def record(self, errors: Array | float, steps: int = 1) -> bool:
        """Note the errors after some more iterations, and tell whether to go on."""
        self.n_iter[self.active] += steps
        np.copyto(self.errors, errors, where=self.active)
        self.active = ~(self.errors <= self.tol)
        self.converged, self.steps_left = not np.count_nonzero(self.active), self.steps_left - steps
        if self._bar is not None:
            self._bar.set_postfix_str(f"error {self.errors.max():.1e}", refresh=False)
            self._bar.update(steps)
        return not self.converged and self.steps_left > 0

    def warn_unless_converged(self, remedy: str) -> None:
        if self.converged:
            return
        # Users filter on scikit-learn's class, so it is the one import of it below the estimators.
        from sklearn.exceptions import ConvergenceWarning

        warn_user(
            f"Solver {self.name!r} stopped after {self.n_iter.max()} iterations with an estimated "
            f"relative error of {self.errors.max():.1e}, above tol={self.tol:g}. {remedy}",
            ConvergenceWarning,
        )
