"""Dask collections as blocks of whole rows: mapped lazily, or reduced by a tree on the workers."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from importlib import import_module
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from .. import progress
from .._kernels import threads
from ..linalg import Array
from .inputs import Matrix, as_matrix, as_rows, result_dtype

Result = TypeVar("Result")
FAN_IN = 4


def is_chunked(values: Any) -> bool:
    return type(values).__module__.startswith("dask.")


def _is_frame(values: Any) -> bool:
    return is_chunked(values) and hasattr(values, "to_dask_array")


def _in_a_fixed_order() -> Any:
    """Dask's other shuffles leave rows in an order that differs from pass to pass."""
    from dask import config

    return config.set({"dataframe.shuffle.method": "tasks"})


def aligned(X: Any, *others: Any) -> tuple[Any, ...]:
    """X and the others, with Dask frames rebuilt so that their rows stay together.

    Dask plans each frame's computation by its own columns, so after a merge or a shuffle X and y
    could each come in an order of its own.
    """
    if not _is_frame(X):
        return X, *others
    joins = [_is_frame(other) and other.npartitions == X.npartitions for other in others]
    if not any(joins):
        return X, *others
    from dask.dataframe import map_partitions

    frames = [X, *compress(others, joins)]
    meta = _side_by_side(*(frame._meta for frame in frames))
    table = map_partitions(_side_by_side, *frames, meta=meta, align_dataframes=False)
    edges = np.cumsum([0, *(1 if frame.ndim == 1 else frame.shape[1] for frame in frames)]).tolist()
    X, *rest = (
        table.map_partitions(partial(_columns_like, first, frame._meta), meta=frame._meta)
        for first, frame in zip(edges, frames, strict=False)
    )
    # Dask would warn of making the same conversion of string labels itself.
    rest = [f if f.ndim == 2 or isinstance(f.dtype, np.dtype) else f.astype(object) for f in rest]
    with _in_a_fixed_order():
        lengths = tuple(table.map_partitions(len).compute())
        arrays = iter([frame.to_dask_array(lengths=lengths) for frame in rest])
    return X, *(next(arrays) if join else other for other, join in zip(others, joins, strict=True))


def _side_by_side(*frames: Any) -> Any:
    if len(set(map(len, frames))) > 1:
        raise ValueError(
            "X and y, or sample_weight, have partitions of different lengths; take them from one "
            "data frame, or pass arrays."
        )
    columns = [frame.reset_index(drop=True) for frame in frames]
    return import_module("pandas").concat(columns, axis=1, ignore_index=True)


def _columns_like(first: int, meta: Any, table: Any) -> Any:
    if meta.ndim == 1:
        return table.iloc[:, first].rename(meta.name)
    return table.iloc[:, first : first + meta.shape[1]].set_axis(meta.columns, axis=1)


def as_array(values: Any, sized: bool = False) -> Any:
    """A Dask array with its rows whole. If `sized`, unknown block heights are computed."""
    array = values
    if _is_frame(values):
        with _in_a_fixed_order():
            array = values.to_dask_array()
    if sized and np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def as_chunked_matrix(X: Any, sized: bool) -> Any:
    array = as_array(X, sized)
    if array.ndim != 2 or 0 in array.shape or np.isnan(array.shape[1]):
        raise ValueError(
            f"X has shape {array.shape}; it needs rows, and a known number of columns."
        )
    return array


def read_block(block: Any) -> Matrix:
    scipy_form = getattr(block, "to_scipy_sparse", None)  # as the `sparse` package's arrays have
    return as_rows(as_matrix(block if scipy_form is None else scipy_form(), allow_empty=True))


def map_rows(function: Callable[[Matrix], Array], X: Any) -> Any:
    """`function` of X, or lazily of each block of a Dask array. It gives a row for each row."""
    if not is_chunked(X):
        return function(X)
    sample = function(np.zeros((1, *X.shape[1:]), result_dtype(X)))
    return X.map_blocks(
        partial(_on_rows, function, sample[:0]),
        chunks=(X.chunks[0], *((size,) for size in sample.shape[1:])),
        drop_axis=[1] if sample.ndim < X.ndim else None,
        meta=sample[:0],
    )


def _on_rows(function: Callable[[Matrix], Array], empty: Array, block: Any) -> Array:
    if block.shape[0] == 0:
        return empty
    with threads.alone():  # Dask runs other blocks beside this one.
        return function(read_block(block) if block.ndim == 2 else block)


def blocks_like(values: Any, X: Any) -> list[Any]:
    """A local or Dask array cut at the same rows as X."""
    if values is None:
        return [None] * X.numblocks[0]
    if is_chunked(values):
        return list(values.rechunk((X.chunks[0], *values.shape[1:])).to_delayed().ravel())
    return np.split(values, np.cumsum(X.chunks[0])[:-1])


def reduce_blocks(
    work: Callable[..., Result | None],
    merge: Callable[[Result, Result], Result],
    arguments: Sequence[Sequence[Any]],
) -> Result | None:
    """Merge `work` of each list of arguments, in order; a result of None is passed over.

    The tree is fixed by the blocks, so a task that is run again changes nothing.
    """
    from dask import delayed

    shared, leaf, node = delayed(_Job(work, merge), traverse=False), delayed(_leaf), delayed(_node)
    level = milestones = [leaf(shared, *items) for items in arguments]
    while len(level) > 1:
        level = [node(shared, *level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
        milestones = level if len(milestones) > 100 else milestones
    return _compute_verbosely(level[0], milestones) if progress.wanted.get() else level[0].compute()


class _Job:
    """Sent once to each worker, with whatever the functions hold."""

    def __init__(self, work: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> None:
        self.work, self.merge = work, merge


def _leaf(job: _Job, *arguments: Any) -> Any:
    with threads.alone():
        return job.work(*arguments)


def _node(job: _Job, *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return reduce(job.merge, present) if present else None


def _compute_verbosely(root: Any, milestones: list[Any]) -> Any:
    from dask.base import get_scheduler
    from dask.callbacks import Callback

    client, keys = getattr(get_scheduler(), "__self__", None), {task.key for task in milestones}
    with progress.bar(len(milestones), fewest=1) as step:
        if client is None:
            with Callback(posttask=lambda key, *_: key in keys and step()):
                return root.compute(optimize_graph=False)
        result, *futures = client.compute([root, *milestones])
        for _ in import_module("distributed").as_completed(futures):
            step()
        return result.result()
