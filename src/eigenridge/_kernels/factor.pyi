from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def complete_gram(
    gram: _Array, u: _Array | None, v: _Array | None, scale: _Array | None
) -> None: ...
def cholesky(
    gram: _Array, alpha: float, overwrite: bool = False
) -> tuple[_Array, _Array, float]: ...
def absorb_rows(triangle: _Array, rows: _Array, triangular: bool = False) -> None: ...
