from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def dots(left: _Array, right: _Array) -> _Array: ...
def ratio(numerator: _Array, denominator: _Array) -> _Array: ...
def combine(target: _Array, keep: _Array | None, source: _Array, add: _Array | None) -> None: ...
def rescale(
    source: _Array,
    scale: _Array | None,
    shift: _Array | None,
    levels: _Array | None,
    target: _Array,
) -> _Array: ...
def largest_columns(scores: _Array) -> _Array: ...
