from typing import Any, TypeAlias

from numpy.typing import NDArray

from .crew import Team

_Array: TypeAlias = NDArray[Any]

def deciding_entries(rows: _Array, flipped: _Array | None, team: Team) -> tuple[_Array, _Array]: ...
