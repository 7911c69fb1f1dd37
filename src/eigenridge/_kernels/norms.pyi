from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def dense_row_norms(X: _Array, squared: bool, out: _Array) -> None: ...
def sparse_row_norms(values: _Array, starts: _Array, squared: bool, out: _Array) -> None: ...
