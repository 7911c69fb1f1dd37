from typing import Any

from numpy.typing import NDArray

def add_gradient(
    columns: NDArray[Any],
    shift: NDArray[Any],
    coef: NDArray[Any],
    coef_low: NDArray[Any],
    y: NDArray[Any],
    level: tuple[float, float],
    weights: NDArray[Any] | None,
    sums: NDArray[Any],
) -> None: ...
