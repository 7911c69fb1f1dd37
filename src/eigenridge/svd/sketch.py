"""A Summary of limited rank, for streams too wide to summarise exactly (Brand, 2002)."""

from dataclasses import replace

import numpy as np

from ..design import DenseDesign, Samples, Summary
from ..design.summary import Loss
from ..linalg import column_dots, product
from .dispatch import Options, decompose


def sketch_rank(n_components: int) -> int:
    """Directions beyond those wanted are carried along, since later rows may raise them."""
    return 2 * n_components + 100


def absorb_at_rank(summary: Summary | None, samples: Samples, rank: int) -> Summary:
    for top in range(0, len(samples.y), rank):
        batch = samples.take(slice(top, min(top + rank, len(samples.y)))).summary()
        summary = batch if summary is None else summary.merge(batch)
        if len(summary.rows) >= 2 * rank:
            summary = _truncated(summary, rank)
    assert summary is not None
    return summary


def _truncated(summary: Summary, rank: int) -> Summary:
    design, unit = DenseDesign(summary.rows).in_range()
    found = decompose(design, min(design.shape), Options("covariance_eigh", 0.0, None))
    rotated = product(summary.rows.T, found.left()).T
    dropped = rotated[rank:]
    loss = Loss(
        summary.loss.squares + column_dots(dropped, dropped),
        summary.loss.bound + float(np.square(found.values[rank:][:1] / unit).sum()),
    )
    return replace(summary, rows=rotated[:rank].copy(), loss=loss)
