"""Records that print as tables, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

MOST_ROWS = 60


class Table(NamedTuple):
    title: str
    labels: Sequence[Any]
    columns: dict[str, Any]
    notes: dict[str, Any]

    def cells(self) -> list[list[str]]:
        """The heading and the rows; of a long table, only the first and the last."""
        count, columns = len(self.labels), self.columns.values()
        shown = (
            np.r_[: MOST_ROWS // 2, count - MOST_ROWS // 2 : count]
            if count > MOST_ROWS
            else range(count)
        )
        rows = [[str(self.labels[i]), *(f"{column[i]:.6g}" for column in columns)] for i in shown]
        if count > MOST_ROWS:
            rows.insert(MOST_ROWS // 2, [f"({count - MOST_ROWS} more)", *["..."] * len(columns)])
        return [["", *self.columns], *rows]

    def text(self) -> str:
        cells = [[" ".join(cell.splitlines()) for cell in row] for row in self.cells()]
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [
            "  ".join([label.ljust(first), *map(str.rjust, numbers, widths)])
            for label, *numbers in cells
        ]
        return "\n".join([self.title, *lines, *self._notes()])

    def html(self) -> str:
        heading, *rows = ([escape(cell) for cell in row] for row in self.cells())
        head = "".join(f"<th>{cell}</th>" for cell in heading)
        # The classes stop a notebook from typesetting a name that holds dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{escape(self.title)}'
            f"</caption><thead><tr>{head}</tr></thead><tbody>"
            + "".join(
                f"<tr><th>{label}</th><td>{'</td><td>'.join(numbers)}</td></tr>"
                for label, *numbers in rows
            )
            + f"</tbody></table><p>{'<br>'.join(map(escape, self._notes()))}</p></div>"
        )

    def _notes(self) -> list[str]:
        return [f"{name}: {value:.6g}" for name, value in self.notes.items()]


class Tabular(ABC):
    @abstractmethod
    def _tables(self) -> list[Table]: ...

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self._tables())
