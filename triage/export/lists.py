"""A table with its verdicts, in the format that it came in."""

import re
from collections import UserString
from collections.abc import Mapping, Sequence

from triage.errors import TriageError
from triage.io.spreadsheet import as_csv
from triage.lists import ris, sarif, sheet
from triage.lists.table import Decision, Table

__all__ = ["FORMATS", "Decision", "render"]

FORMATS = ("csv", "ris", "sarif")
_SIGNED = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")


def render(table: Table, verdicts: Mapping[int, Decision], form: str) -> str:
    """Every row, whether it has a verdict or not."""
    if form == "csv":
        return _csv(table, verdicts)
    if form != table.source:
        raise TriageError(f"only a list that was read from {form.upper()} can be written as that; use csv")
    return ris.write_ris(table, verdicts) if form == "ris" else sarif.write_sarif(table, verdicts)


def _csv(table: Table, verdicts: Mapping[int, Decision]) -> str:
    """Accepted rows first, then the rejected, then the rest, under ASReview's names for label and note."""
    columns = {name: cells for name, cells in _columns(table).items() if name not in sheet.DECISIONS}
    notes = columns.pop("asreview_note", [""] * len(table))
    rows: list[Sequence[object]] = [[*columns, "asreview_label", "asreview_note"]]
    for row in sorted(
        range(len(table)), key=lambda row: not verdicts[row].accepted if row in verdicts else 2
    ):
        verdict = verdicts.get(row)
        # A number's sign is no formula, and must not be guarded as one.
        cells = [UserString(c[row]) if _SIGNED.fullmatch(c[row]) else c[row] for c in columns.values()]
        rows.append(
            [*cells, int(verdict.accepted) if verdict else "", (verdict and verdict.note) or notes[row]]
        )
    return as_csv(rows)


def _columns(table: Table) -> dict[str, Sequence[str]]:
    if table.source == "csv":
        return sheet.columns(table)
    if table.source == "ris":
        return {"id": table.ids, "title": table.titles, "abstract": table.texts}
    shown = {"id": table.ids, "title": table.titles, "place": table.places}
    return shown | {"text": table.texts} if table.source == "sarif" else shown
