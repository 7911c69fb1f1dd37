from .dense import _Array, _Operand
from .dense import add_products as add_products
from .dense import apply as apply

def add_column_sums(left: _Operand, start: int, stop: int, sums: _Array) -> None: ...
