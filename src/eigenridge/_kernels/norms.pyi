from typing import Any, TypeAlias

from numpy.typing import NDArray

from .crew import Team

_Array: TypeAlias = NDArray[Any]

def write_norms(
    values: _Array,
    structure: tuple[_Array, _Array, int] | None,
    squared: bool,
    out: _Array,
    team: Team,
) -> bool: ...
