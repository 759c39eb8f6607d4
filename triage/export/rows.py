"""A reviewed table: its accepted rows for people, or all its rows with their verdicts for other tools."""

from collections.abc import Iterable, Mapping

from triage.errors import TriageError
from triage.export import lists
from triage.export.markup import markdown_table, markdown_text
from triage.io.spreadsheet import as_json
from triage.lists.table import Decision, Table
from triage.text import counted, printable

_COLUMNS = ("id", "title", "place", "reviewer", "note")
_OWN_FORMATS = ("text", "json", "markdown")


def pieces(table: Table, verdicts: Mapping[int, Decision], form: str) -> Iterable[str]:
    if form in lists.FORMATS:
        return lists.pieces(table, verdicts, form)
    if form == "toml" and table.is_of_problems:
        raise TriageError("a review of problems needs no export: its verdicts are in its file of rules")
    if form not in _OWN_FORMATS:
        raise TriageError(f"a table cannot be written as {form}; use csv, {', '.join(_OWN_FORMATS)}")
    return [_accepted(table, verdicts, form)]


def _accepted(table: Table, verdicts: Mapping[int, Decision], form: str) -> str:
    rows = [
        (table.ids[row], table.titles[row], table.places[row], one.reviewer, one.note)
        for row, one in sorted(verdicts.items())
        if one.accepted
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
