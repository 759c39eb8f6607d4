"""A table of results, for the terminal or a CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage.io.spreadsheet import as_csv
from triage.text import printable

Cell = str | int | float | None


@dataclass(frozen=True)
class Sheet:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def csv(self) -> str:
        rounded = ([round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in self.rows)
        return as_csv([self.header, *rounded])

    def text(self) -> str:
        """Return the table for a terminal, with words set left and numbers right."""
        columns = []
        for heading, *cells in zip(self.header, *self.rows, strict=True):
            shares = all(cell <= 1 for cell in cells if isinstance(cell, float))
            shown = [heading, *(_shown(cell, shares) for cell in cells)]
            pad = str.ljust if any(isinstance(cell, str) for cell in cells) else str.rjust
            columns.append([pad(text, max(map(len, shown))) for text in shown])
        return "\n".join([self.title, *("  ".join(line).rstrip() for line in zip(*columns, strict=True))])


def _shown(cell: Cell, share: bool) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return printable(cell)
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:.3f}" if share or 0 < cell < 1 else f"{cell:,.1f}"
