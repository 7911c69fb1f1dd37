from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Operand: TypeAlias = _Array | tuple[Any, ...]

def add_products(
    left: _Operand,
    right: _Operand | None,
    start: int,
    stop: int,
    gram: _Array | None,
    cross: _Array | None,
    left_sums: _Array | None,
    right_sums: _Array | None,
) -> None: ...
def apply(
    left: _Operand,
    vectors: _Array | None,
    start: int,
    stop: int,
    offset: _Array | None,
    image: _Array | None,
    targets: _Array | None,
    back: _Array | None,
) -> bool: ...
def write_rows(left: _Operand, out: _Array) -> None: ...
def factor_upper(matrix: _Array) -> bool: ...
