"""Refusing work that cannot fit, before any of it is done."""

import mmap


def fits_in_memory(doubles: float) -> bool:
    """Whether the system will grant this many float64 values at once."""
    if doubles < 1e6:
        return True
    try:
        mmap.mmap(-1, 8 * int(doubles), access=mmap.ACCESS_COPY).close()  # never touched, so free
    except (OSError, OverflowError):
        return False
    return True


def require_memory(doubles: float, job: str, remedy: str) -> None:
    if not fits_in_memory(doubles):
        raise MemoryError(
            f"{job} needs about {8 * doubles / 1e9:,.1f} GB of memory, more than is available. "
            f"{remedy}"
        )
