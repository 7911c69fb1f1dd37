from typing import Any, TypeAlias

from numpy.typing import NDArray

from .crew import Team

_Array: TypeAlias = NDArray[Any]
_Operand: TypeAlias = _Array | tuple[Any, ...]

def add_products(
    left: _Operand,
    right: _Operand | None,
    results: tuple[_Array | None, ...],
    by_rows: bool,
    start: int,
    stop: int,
    team: Team,
) -> None: ...
def add_narrow_products(
    left: _Operand,
    right: _Operand | None,
    results: tuple[_Array | None, ...],
    start: int,
    stop: int,
    team: Team,
) -> None: ...
def apply(
    left: _Operand,
    vectors: _Array | None,
    offset: _Array | None,
    image: _Array | None,
    targets: _Array | None,
    back: _Array | None,
    start: int,
    stop: int,
    team: Team,
) -> bool: ...
def write_rows(left: _Operand, out: _Array) -> None: ...
def factor_upper(matrix: _Array, team: Team) -> bool: ...
def solve_factored(
    upper: _Array, inverse_norms: _Array, right_sides: _Array, team: Team
) -> _Array: ...
