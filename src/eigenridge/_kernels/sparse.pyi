from typing import Any, TypeAlias

from numpy.typing import NDArray

from .crew import Team

_Array: TypeAlias = NDArray[Any]

def padded_zeros(rows: int, width: int) -> _Array: ...

class Rows:
    canonical: bool
    def __init__(
        self, values: _Array, columns: _Array, starts: _Array, n_rows: int, n_columns: int
    ) -> None: ...
    def order_short_rows(self) -> None: ...
    def add_column_sums(
        self, row_scale: _Array | None, sums: _Array, start: int, stop: int, team: Team
    ) -> None: ...
    def add_row_sums(
        self, weights: _Array | None, sums: _Array, start: int, stop: int, team: Team
    ) -> None: ...
    def add_product(self, start: int, stop: int, other: Rows, out: _Array) -> None: ...
    def add_gram(
        self,
        row_scale: _Array | None,
        out: _Array,
        by_rows: bool,
        start: int,
        stop: int,
        team: Team,
    ) -> None: ...
    def apply(
        self,
        row_scale: _Array | None,
        row_shift: _Array | None,
        vectors: _Array | None,
        vector_shift: _Array,
        image: _Array | None,
        targets: _Array | None,
        back: _Array | None,
        shift_sums: _Array,
        start: int,
        stop: int,
        team: Team,
    ) -> None: ...
    def without_empty_columns(self, most: int) -> tuple[_Array, _Array] | None: ...
    def write_minus(
        self, columns: _Array, amounts: _Array, values: _Array, indices: _Array, starts: _Array
    ) -> None: ...
    def cut_columns(self, edges: _Array) -> Blocks: ...

class Blocks:
    def add_outer(
        self,
        vectors: _Array,
        row_scale: _Array | None,
        row_shift: _Array | None,
        column_shift: _Array | None,
        column_scale: _Array | None,
        shifted: bool,
        out: _Array,
        start: int,
        stop: int,
        team: Team,
    ) -> None: ...
