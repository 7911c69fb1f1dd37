from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def deciding_entries(rows: _Array) -> _Array: ...
