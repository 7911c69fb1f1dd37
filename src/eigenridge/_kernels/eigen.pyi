from typing import Any

from numpy.typing import NDArray

from .crew import Team

def leading_pairs(
    matrix: NDArray[Any], count: int, team: Team
) -> tuple[NDArray[Any], NDArray[Any]] | None: ...
def solve_shifted(
    matrix: NDArray[Any], right_sides: NDArray[Any], shifts: NDArray[Any], team: Team
) -> tuple[NDArray[Any], NDArray[Any]] | None: ...
def orthonormalise_rows(block: NDArray[Any]) -> NDArray[Any]: ...
