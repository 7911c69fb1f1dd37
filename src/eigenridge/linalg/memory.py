"""Refusing work that cannot fit, before any of it is done."""

import numpy as np


def fits_in_memory(doubles: float) -> bool:
    """Whether the system will grant this many float64 values at once."""
    try:
        np.empty(int(doubles))  # Reserved but never touched, so it costs nothing.
    except (MemoryError, ValueError):
        return False
    return True


def require_memory(doubles: float, job: str, remedy: str) -> None:
    if not fits_in_memory(doubles):
        raise MemoryError(
            f"{job} needs about {8 * doubles / 1e9:,.1f} GB of memory, more than is available. "
            f"{remedy}"
        )
