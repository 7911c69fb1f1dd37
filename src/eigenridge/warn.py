"""Warnings that point at the user's line."""

import contextlib
import inspect
import warnings
from pathlib import Path

_OURS = str(Path(__file__).parent), contextlib.__file__  # which wraps some of our functions


def warn_user(message: str, category: type[Warning]) -> None:
    """Warn at the line that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
