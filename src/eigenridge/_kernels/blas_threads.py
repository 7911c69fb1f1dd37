"""How many threads BLAS may use, and keeping it to one."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_blas_limit = threading.Lock()
_count_before_limit = 0


@cache
def blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def thread_count() -> int:
    """As many threads as BLAS may use, which is what threadpoolctl and joblib control."""
    if _count_before_limit:
        return _count_before_limit
    counts = [library.num_threads for library in blas_libraries()]
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    if outermost.isdigit():
        counts.append(int(outermost))
    return max(1, min(counts, default=0) or os.cpu_count() or 1)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread, so that its idle workers do not spin against the kernels.

    The limit is process-wide, so only the first thread to ask sets and lifts it. Nothing but
    speed depends on it.
    """
    global _count_before_limit
    if not _blas_limit.acquire(blocking=False):
        yield
        return
    threaded = []
    try:
        _count_before_limit = thread_count()
        for library in blas_libraries():  # The controller's own `limit` outlasts a small product.
            if (count := library.num_threads) > 1:
                threaded.append((library, count))
                library.set_num_threads(1)
        yield
    finally:
        for library, count in threaded:
            library.set_num_threads(count)
        _count_before_limit = 0
        _blas_limit.release()
