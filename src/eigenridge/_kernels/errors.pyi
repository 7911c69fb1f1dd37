from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def add_errors(
    predictions: _Array,
    targets: _Array | None,
    rooms: _Array | None,
    roots: _Array | None,
    shares: _Array,
    sums: _Array,
    totals: _Array | None,
) -> None: ...
