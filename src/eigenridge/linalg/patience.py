"""Ctrl-C during a long library call."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")
LONG = 1e10  # flops; a shorter call ends within a fraction of a second
_NAME = "eigenridge-lapack"


def interruptibly(flops: float, call: Callable[[], Result]) -> Result:
    """Make a call that releases the GIL, and that writes to nothing of the caller's.

    LAPACK cannot be stopped, so a long call gets a thread of its own. After Ctrl-C it runs to its
    end unheeded.
    """
    if flops < LONG or threading.current_thread() is not threading.main_thread():
        return call()
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name=_NAME, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:  # On Windows, Ctrl-C does not end a wait.
        pass
    return outcome.result()


def _wait_for_abandoned_calls() -> None:
    """OpenBLAS deadlocks if it is shut down, as it is by exit and by fork, during a call."""
    for thread in threading.enumerate():
        if thread.name == _NAME:
            thread.join()


@atexit.register
def _before_exit() -> None:
    # A script that Ctrl-C has ended dies by the signal, which shuts nothing down.
    if getattr(sys, "last_type", None) is not KeyboardInterrupt or hasattr(sys, "ps1"):
        _wait_for_abandoned_calls()


if sys.platform != "win32":
    os.register_at_fork(before=_wait_for_abandoned_calls)
