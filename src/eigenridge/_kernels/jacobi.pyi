from typing import Any

from numpy.typing import NDArray

def jacobi_svd(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]] | None: ...
