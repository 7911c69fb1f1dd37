"""`partial_fit`: batches only add to a Summary, which is solved when a result is first needed."""

import copy
from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.metaestimators import available_if

from .. import progress
from ..design import Samples, Summary
from ..design.inputs import Matrix, Weightless
from ..design.stream import Stream
from .base import Estimator


class Unavailable(ValueError, AttributeError):
    """An AttributeError too, so that `hasattr` gives an answer."""


def unless_fitted_at_once(method: Callable[..., Any]) -> Any:
    return available_if(lambda model: model._stream or "n_features_in_" not in vars(model))(method)


class Streaming(Estimator):
    _RESULTS: ClassVar[tuple[str, ...]]  # the attributes that `_solve` sets
    _takes_dask = True
    _stream: Stream | None = None
    _settings: dict[str, Any]  # the parameters at the last batch
    verbose: int

    def _solve(self, rows: Summary) -> None:
        raise NotImplementedError

    def _read_batch(self, X: Any) -> Matrix:
        return self._read(X) if self._stream is None else self._read_new(X, sized=True)

    def _absorb(self, given: Any, batch: Samples) -> bool:
        """Add a batch, and tell whether it had any weight; or raise, and change nothing."""
        stream = self._stream or Stream(batch.y.shape[1])
        if batch.y.shape[1] != stream.n_targets:
            raise ValueError(
                f"y has {batch.y.shape[1]} targets, but earlier batches had {stream.n_targets}; "
                "pass the same targets in every batch."
            )
        try:
            with progress.shown(self.verbose):
                self._keep(given, batch.X, stream.plus(batch))
        except Weightless:
            return False
        return True

    def _keep(self, given: Any, X: Matrix, stream: Stream) -> None:
        if self._stream is None:
            self._record_columns(given, X)
        for name in self._RESULTS:
            self.__dict__.pop(name, None)
        settings = ((name, getattr(self, name)) for name in _parameter_names(type(self).__init__))
        self._settings = {n: np.array(v) if hasattr(v, "__setitem__") else v for n, v in settings}
        self._stream = stream

    def _record_columns(self, given: Any, X: Matrix) -> None:
        super()._record_columns(given, X)
        for name in ("_stream", "_settings"):
            self.__dict__.pop(name, None)

    def __getattr__(self, name: str) -> Any:
        if name == "partial_fit":
            raise Unavailable(
                f"This {type(self).__name__} was fitted by `fit`, which keeps nothing of the rows, "
                "so partial_fit cannot add to them. Give every batch to partial_fit, starting "
                "from a new or cloned model."
            )
        if name not in self._RESULTS or self._stream is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        solved = copy.copy(self)
        solved.__dict__.update(self._settings)
        try:
            solved._solve(self._stream.summary())
        except ValueError as error:
            raise Unavailable(f"The batches so far give no {name}: {error}") from error
        self.__dict__.update({name: vars(solved)[name] for name in self._RESULTS} | vars(self))
        return vars(self)[name]


@cache
def _parameter_names(constructor: Callable[..., None]) -> tuple[str, ...]:
    return tuple(signature(constructor).parameters)[1:]
