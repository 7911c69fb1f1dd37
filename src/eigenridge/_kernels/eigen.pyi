from typing import Any

from numpy.typing import NDArray

def small_eigh(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None: ...
