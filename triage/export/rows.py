"""A reviewed table: its accepted rows for people, or all its rows with their verdicts for other tools."""

from triage.errors import TriageError
from triage.export import lists
from triage.export.markup import markdown_table, markdown_text
from triage.export.outcome import Outcome
from triage.io.spreadsheet import as_json
from triage.lists.table import Decision, Table
from triage.text import counted, printable

_COLUMNS = ("id", "title", "place", "reviewer", "note")
_OWN_FORMATS = ("text", "json", "markdown")


def render(outcome: Outcome, table: Table, form: str) -> str:
    if form in lists.FORMATS:
        verdicts = {row: Decision(False, note) for row, note in outcome.rejected.items()}
        verdicts |= {one.row: Decision(True, one.note) for one in outcome.rows}
        return lists.render(table, verdicts, form)
    if form not in _OWN_FORMATS:
        raise TriageError(
            f"{outcome.name}: a table cannot be written as {form}; use csv, {', '.join(_OWN_FORMATS)}"
        )
    rows = [
        (table.ids[one.row], table.titles[one.row], table.places[one.row], one.reviewer, one.note)
        for one in sorted(outcome.rows, key=lambda one: one.row)
    ]
    if form == "json":
        accepted = [dict(zip(_COLUMNS, row, strict=True)) for row in rows]
        return as_json({"format": "rule-triage rows", "version": 1, "accepted": accepted}, 2) + "\n"
    if form == "markdown":
        cells = [[*map(markdown_text, row)] for row in rows]
        return markdown_table("Accepted rows", [column.title() for column in _COLUMNS], cells)
    blocks = [[f"rule-triage: {counted(len(rows), 'accepted row')}"]]
    for name, title, place, reviewer, note in rows:
        details = [place, reviewer and f"accepted by {reviewer}", note and f"note: {note}"]
        blocks.append([f"{name}: {title}", *(f"    {line}" for line in details if line)])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks) + "\n"
