from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Apply: TypeAlias = Callable[[_Array], _Array]

class ConjugateGradients:
    x: _Array
    residual: _Array
    squares: _Array
    condition: _Array
    def __init__(
        self,
        apply: _Apply,
        shifts: _Array | None,
        precondition: _Apply | None,
        x: _Array,
        residual: _Array,
    ) -> None: ...
    def run(self, most: int, active: _Array | None = None, goals: _Array | None = None) -> int: ...
