from typing import Any

from numpy.typing import NDArray

def take_steps(
    X: Any,
    shift: NDArray[Any],
    loss: str,
    alphas: NDArray[Any],
    order: NDArray[Any],
    samples: NDArray[Any],
    coef: NDArray[Any],
    total: NDArray[Any],
    steps: NDArray[Any],
) -> None: ...
