"""`partial_fit`: batches only add to a Summary, which is solved when a result is first needed."""

import copy
from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any, ClassVar

from sklearn.utils.metaestimators import available_if

from ..design import Samples, Summary
from ..design.inputs import Matrix
from .base import Estimator


class StreamEnded(ValueError, AttributeError):
    """An AttributeError too, so that `hasattr` tells whether `partial_fit` can be called."""


def unless_fitted_at_once(method: Callable[..., Any]) -> Any:
    return available_if(lambda model: model._can_stream())(method)


class Streaming(Estimator):
    _RESULTS: ClassVar[tuple[str, ...]]  # the attributes that `_solve` sets
    _takes_dask = True
    _summary: Summary | None = None
    _settings: dict[str, Any]  # the parameters at the last batch

    def _solve(self, rows: Summary) -> None:
        raise NotImplementedError

    def _can_stream(self) -> bool:
        return self._summary is not None or "n_features_in_" not in vars(self)

    def _read_batch(self, X: Any) -> Matrix:
        return self._read(X) if self._summary is None else self._read_new(X, sized=True)

    def _absorb(self, given: Any, batch: Samples, **state: Any) -> None:
        """Add a batch, and set `state` with it; or raise, and change nothing."""
        summary = self._summary
        if summary is not None and batch.y.shape[1] != len(summary.y_norms):
            raise ValueError(
                f"y has {batch.y.shape[1]} targets, but earlier batches had "
                f"{len(summary.y_norms)}; pass the same targets in every batch."
            )
        if batch.has_weight():
            merged = batch.summary() if summary is None else summary.merge(batch.summary())
            self._keep(given, batch.X, merged)
        vars(self).update(state)

    def _keep(self, given: Any, X: Matrix, summary: Summary) -> None:
        if self._summary is None:
            self._record_columns(given, X)
        for name in self._RESULTS:
            vars(self).pop(name, None)
        self._summary, self._settings = (
            summary,
            {n: getattr(self, n) for n in _parameter_names(type(self))},
        )

    def _record_columns(self, given: Any, X: Matrix) -> None:
        super()._record_columns(given, X)
        for name in ("_summary", "_settings"):
            vars(self).pop(name, None)

    def __getattr__(self, name: str) -> Any:
        if name == "partial_fit":
            raise StreamEnded(
                f"This {type(self).__name__} was fitted by `fit`, which keeps nothing of the rows, "
                "so partial_fit cannot add to them. Give every batch to partial_fit, starting "
                "from a new or cloned model."
            )
        if name not in self._RESULTS or self._summary is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        solved = copy.copy(self)
        vars(solved).update(self._settings)
        solved._solve(self._summary)
        vars(self).update({name: vars(solved)[name] for name in self._RESULTS} | vars(self))
        return vars(self)[name]


@cache
def _parameter_names(model: type[Estimator]) -> tuple[str, ...]:
    return tuple(signature(model).parameters)
