from typing import Any, TypeAlias

from numpy.typing import NDArray

from .crew import Team

_Array: TypeAlias = NDArray[Any]

def write_norms(
    values: _Array, starts: _Array | None, squared: bool, out: _Array, team: Team
) -> None: ...
