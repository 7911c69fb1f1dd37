from .crew import Team
from .dense import _Array, _Operand
from .dense import apply as apply

def add_column_sums(left: _Operand, sums: _Array, start: int, stop: int, team: Team) -> None: ...
