"""Cutting work for threads: Python tasks for a pool, and parts of a kernel call for the crew.

Work is cut by its shape alone and results are combined in order, so no sum depends on the
number of threads or on their timing.
"""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import progress
from . import crew
from .blas_threads import thread_count

Task = TypeVar("Task")
Result = TypeVar("Result")

# In processor cycles. A shorter task does not repay its dispatch; a longer one delays Ctrl-C.
SHORTEST_TASK = 1e6
LONGEST_TASK = 3e8
SHORTEST_PART = 8e4

_this_thread = threading.local()
_UNASKED = -1


def _usable_threads() -> int:
    count = getattr(_this_thread, "count", 0)
    if count == _UNASKED:
        count = _this_thread.count = thread_count()
    return count or thread_count()


@contextmanager
def fixed(count: int = 0) -> Iterator[None]:
    """Give this thread's kernels so many threads; by default, ask BLAS for that only once."""
    before = getattr(_this_thread, "count", 0)
    _this_thread.count = count or before or _UNASKED
    try:
        yield
    finally:
        _this_thread.count = before


# For a thread beside which others are at work.
alone = partial(fixed, 1)


class _Pool(ThreadPoolExecutor):
    def __init__(self) -> None:
        self._helpers: list[int] = []
        self._placed: tuple[int, list[int]] | None = None
        super().__init__(
            os.cpu_count(), "eigenridge", lambda: self._helpers.append(threading.get_native_id())
        )

    def keep_off_this_core(self) -> None:
        """Keep the helpers off the caller's core.

        While BLAS's idle workers spin, no core looks free, so Linux wakes a helper beside its
        caller and the two take turns.
        """
        placement = crew.current_core(), self._helpers + crew.native_ids()
        if placement[0] >= 0 and placement != self._placed:
            self._placed, allowed = placement, os.sched_getaffinity(0)
            for helper in placement[1]:
                with suppress(OSError):
                    os.sched_setaffinity(helper, allowed - {placement[0]} or allowed)


@cache
def _pool(process_id: int) -> _Pool:
    """One pool per process: a pool inherited through fork has no threads behind it."""
    return _Pool()


atexit.register(crew.dismiss)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=crew.forget_helpers)


def _pieces(cycles: float, shortest: float, overhead: float) -> int:
    """Pieces lengthen with the job: small ones get two or four, large ones up to 64."""
    affordable = (cycles / (shortest / 2 + 10 * overhead)) ** 0.75
    count = 1 << int(max(affordable, 1 + (cycles > 2 * overhead))).bit_length() - 1
    return max(min(count, 64), int(cycles / LONGEST_TASK))


def parts(cycles: float, overhead: float = 0) -> int:
    """Into how many a kernel call of this cost is cut, if each adds `overhead`."""
    return 1 if cycles < 2 * SHORTEST_PART else _pieces(cycles, 2 * SHORTEST_PART, overhead)


def team(cycles: float, overhead: float = 0) -> tuple[int, int]:
    """The parts of a kernel call, and how many threads share them."""
    if (count := parts(cycles, overhead)) == 1:
        return 1, 1
    if (hands := min(count, _usable_threads())) > 1 and crew.hire(hands - 1):
        _pool(os.getpid()).keep_off_this_core()
    return count, hands


def shared(
    call: Callable[[int, int, Any], Result], size: int, cycles: float, overhead: float = 0
) -> Result:
    """Call a kernel on (0, size, team); if that is long, so that Ctrl-C and progress are seen."""
    count, hands = team(cycles, overhead)
    if cycles < LONGEST_TASK / 30:
        return call(0, size, (count, hands))
    with progress.bar(count) as step:
        done = 0

        def tell(part: int) -> None:
            nonlocal done
            while done <= part < count:
                done += 1
                step()

        return call(0, size, (count, hands, tell))


def split(size: int, cycles: float, overhead: float = 0) -> list[tuple[int, int]]:
    """Cut range(size), which costs `cycles`, into (start, stop) pairs that cost `overhead` each."""
    if cycles < 2 * SHORTEST_TASK:
        return [(0, size)]
    count = min(size, _pieces(cycles, SHORTEST_TASK, overhead))
    return list(pairwise(size * i // count for i in range(count + 1)))


def run(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    combine: Callable[[Result], object] = lambda result: None,
) -> None:
    """Do the tasks in parallel, and hand their results to `combine` in order."""
    if not progress.wanted.get():
        return _run(work, tasks, combine)
    with progress.bar(len(tasks)) as step:
        return _run(work, tasks, lambda result: (combine(result), step()))


def _run(
    work: Callable[[Task], Result], tasks: Sequence[Task], combine: Callable[[Result], object]
) -> None:
    helpers = min(len(tasks), _usable_threads()) - 1 if len(tasks) > 1 else 0
    if not helpers:
        for task in tasks:
            combine(work(task))
        return

    waiting = list(enumerate(tasks))[::-1]
    finished: dict[int, Result] = {}
    combined = 0
    taking, combining = threading.Lock(), threading.Lock()

    def take() -> tuple[int, Task] | None:
        with taking:
            return waiting.pop() if waiting else None

    @alone()
    def drain() -> None:
        nonlocal combined
        try:
            for position, task in iter(take, None):
                finished[position] = work(task)
                with combining:
                    while combined in finished:
                        combine(finished.pop(combined))
                        combined += 1
        finally:
            with taking:  # After an error or Ctrl-C, the others stop at their next task.
                waiting.clear()

    pool = _pool(os.getpid())
    pool.keep_off_this_core()
    futures = []
    try:
        with suppress(RuntimeError):  # A pool takes no work once the main thread has ended.
            futures = [pool.submit(drain) for _ in range(helpers)]
        drain()
    finally:
        # A helper that has not started is not waited for: the pool may be busy with other fits.
        for future in [future for future in futures if not future.cancel()]:
            future.result()


def fold(
    work: Callable[[Task], Result], tasks: Sequence[Task], merge: Callable[[Result, Result], Result]
) -> Result:
    """The results of the tasks, merged in order."""
    if len(tasks) == 1:
        return work(tasks[0])
    total: list[Result] = []
    run(work, tasks, lambda part: total.append(merge(total.pop(), part) if total else part))
    return total[0]


def add_to(total: NDArray[Any], part: NDArray[Any]) -> NDArray[Any]:
    """Add in place, quietly: whoever reads the total reports what is not finite, and says why."""
    with np.errstate(all="ignore"):
        total += part
    return total
