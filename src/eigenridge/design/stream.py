"""The state of a stream of batches: Gram matrices added up while that is safe, else triangles."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..linalg import Array
from .base import OutOfRange
from .census import Census
from .chunks import is_chunked
from .moments import Moments
from .samples import Samples
from .summary import BATCH_CONDITION, Summary, require_room, summarise
from .triangle import triangle_from_gram


@dataclass(frozen=True, eq=False)
class _Sums:
    """Moments whose Gram matrix exceeds diag(floor). Adding rows keeps that true."""

    moments: Moments
    floor: Array
    census: Census
    dtype: np.dtype[Any]


@dataclass(frozen=True, eq=False)
class Stream:
    n_targets: int
    triangular: Summary | None = None
    sums: _Sums | None = None

    def plus(self, batch: Samples) -> "Stream":
        """`Weightless` if the batch has no weight."""
        n, p = batch.X.shape
        if is_chunked(batch.X) or not (self.sums or n > 2 * p):
            part = batch.summary()
        else:
            batch.require_weight()
            require_room(n, p)
            design, targets = batch.designs() if self.n_targets else (batch.design(), None)
            with suppress(OutOfRange):
                moments = design.moments(targets)
                if sums := self._added(moments, design.census, design.dtype):
                    return replace(self, sums=sums)
            part = summarise(design, targets, try_gram=False)
        return replace(self, triangular=self.triangular.merge(part) if self.triangular else part)

    def summary(self) -> Summary:
        if (sums := self.sums) is None:
            assert self.triangular is not None
            return self.triangular
        moments = sums.moments
        rows = np.hstack(triangle_from_gram(moments)[:2])
        part = Summary(moments.centre, rows, np.sqrt(moments.y_squares), sums.census, sums.dtype)
        return self.triangular.merge(part) if self.triangular else part

    def _added(self, moments: Moments, census: Census, dtype: np.dtype[Any]) -> _Sums | None:
        """None if the sum would be too ill-conditioned."""
        if old := self.sums:
            moments, census = old.moments.merge(moments), old.census.merge(census)
            dtype = np.promote_types(old.dtype, dtype)
            if (moments.gram.diagonal() <= BATCH_CONDITION * old.floor).all():
                return _Sums(moments, old.floor, census, dtype)
        condition = triangle_from_gram(moments)[2]
        if condition > BATCH_CONDITION:
            return None
        return _Sums(moments, moments.gram.diagonal() / condition, census, dtype)
