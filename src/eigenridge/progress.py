"""Progress bars for the passes of a fit that was asked to be verbose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

FEWEST_STEPS = 8  # A pass in fewer steps than this is over in milliseconds.
wanted = ContextVar("wanted", default=False)


@contextmanager
def shown(verbose: int) -> Iterator[None]:
    token = wanted.set(bool(verbose))
    try:
        yield
    finally:
        wanted.reset(token)


@contextmanager
def bar(steps: int, fewest: int = FEWEST_STEPS) -> Iterator[Callable[[], object]]:
    """Gives the function to call after each step. Passes within a step get no bar."""
    if not wanted.get() or steps < fewest:
        yield lambda: None
        return
    from tqdm.auto import tqdm  # Slow to import, and seldom wanted.

    with tqdm(total=steps, desc="pass over X", unit="block", leave=False) as meter, shown(False):
        yield meter.update
