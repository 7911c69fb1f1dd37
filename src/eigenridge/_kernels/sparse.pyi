from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def padded_zeros(rows: int, width: int) -> _Array: ...

class Rows:
    canonical: bool
    def __init__(
        self, values: _Array, columns: _Array, starts: _Array, n_rows: int, n_columns: int
    ) -> None: ...
    def order_short_rows(self) -> None: ...
    def add_column_sums(
        self, start: int, stop: int, row_scale: _Array | None, sums: _Array
    ) -> None: ...
    def add_row_sums(self, start: int, stop: int, weights: _Array | None, sums: _Array) -> None: ...
    def add_product(self, start: int, stop: int, other: Rows, out: _Array) -> None: ...
    def add_gram(
        self, start: int, stop: int, row_scale: _Array | None, first: int, last: int, out: _Array
    ) -> None: ...
    def apply(
        self,
        start: int,
        stop: int,
        row_scale: _Array | None,
        row_shift: _Array | None,
        vectors: _Array | None,
        vector_shift: _Array,
        image: _Array | None,
        targets: _Array | None,
        back: _Array | None,
        shift_sums: _Array,
    ) -> None: ...
