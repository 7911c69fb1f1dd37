from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def gaussian(block: _Array, factor: float, row_terms: _Array, column_terms: _Array) -> None: ...
def to_exponents(
    block: _Array, factor: float, row_terms: _Array, column_terms: _Array, margin: float
) -> _Array: ...
def probabilities(scores: _Array) -> _Array: ...
