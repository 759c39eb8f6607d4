"""A table with its verdicts, in the format that it came in."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.errors import TriageError
from triage.io.spreadsheet import guard, unguard
from triage.lists import original, ris, sarif, sheet
from triage.lists.table import Decision, Table

__all__ = ["FORMATS", "Decision", "pieces", "render"]

FORMATS = ("csv", "ris", "sarif")
_NOTE = "asreview_note"
_ROWS_A_PIECE = 4000
_SIGNED = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")
# The cells that `guard` may change, but for plain signed numbers, of which there may be millions.
_ODD_START = r"^(?:[=@'\s\pZ]|[+-]([\d.,]*[^\d.,]|$))"
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\x{2028}-\x{202e}\x{2066}-\x{2069}]"


def render(table: Table, verdicts: Mapping[int, Decision], form: str) -> str:
    return "".join(pieces(table, verdicts, form))


def pieces(table: Table, verdicts: Mapping[int, Decision], form: str) -> Iterator[str]:
    """Every row, whether it has a verdict or not. A paper that is listed twice has its verdict twice."""
    if form == "csv":
        return _csv(table, verdicts)
    if form == "ris" and table.source in ("ris", "references"):
        return iter(
            [ris.as_text(original.records(table), [verdicts.get(row) for row in original.rows(table)])]
        )
    if form == table.source:
        return iter([sarif.write_sarif(table, verdicts)])
    kind = "SARIF" if form == "sarif" else "RIS, PubMed, Web of Science, EndNote or BibTeX records"
    raise TriageError(f"only a list that was read from {kind} can be written as {form.upper()}; use csv")


def _csv(table: Table, verdicts: Mapping[int, Decision]) -> Iterator[str]:
    """Accepted rows first, then the rejected, then the rest, under ASReview's names for label and note."""
    frame, rows = _frame(table), np.array(original.rows(table))
    earlier_notes = sheet.cells(frame, [_NOTE])
    frame = frame.drop_columns(sheet.present(frame, [sheet.LABEL, _NOTE]))
    yield _lines([pa.array([name]) for name in (*frame.column_names, sheet.LABEL, _NOTE)])
    rank = np.full(len(table), 2)
    rank[list(verdicts)] = [not verdict.accepted for verdict in verdicts.values()]
    order = np.argsort(rank[rows], kind="stable")
    for start in range(0, len(order), _ROWS_A_PIECE):
        taken = order[start : start + _ROWS_A_PIECE]
        shown_as = rows[taken].tolist()
        notes = [
            _both(earlier_notes[at], verdicts[row].note if row in verdicts else "")
            for at, row in zip(taken.tolist(), shown_as, strict=True)
        ]
        labels = pa.array(["1", "0", ""]).take(rank[shown_as])
        yield _lines([*original.filled(table, frame.take(taken), shown_as).values(), labels, _guarded(notes)])


def _both(earlier: str, note: str) -> str:
    return note if earlier in note else f"{earlier}; {note}" if note else earlier


def _frame(table: Table) -> pa.Table:
    """With the review's ids in the first column, unless the input has them."""
    if table.source in ("sarif", "files", "problems"):
        shown = {"id": table.ids, "title": table.titles, "place": table.places}
        shown |= {"text": table.texts} if table.source != "files" else {}
        return pa.table({name: _guarded(cells) for name, cells in shown.items()})
    frame = original.frame(table)
    own, firsts = sheet.cells(frame, sheet.ROLES["id"]), np.unique(original.rows(table), return_index=True)[1]
    if [own[row] for row in firsts.tolist()] == list(table.ids):
        return frame
    name = "listed_id"
    while name in frame.column_names:
        name += "_"
    frame = frame.rename_columns([name if column == "id" else column for column in frame.column_names])
    return frame.add_column(0, "id", pa.array(np.arange(1, len(frame) + 1)).cast(pa.string()))


def _guarded(texts: Sequence[str]) -> pa.Array:
    """A number's sign is no formula."""
    return pa.array(
        [text if not text or _SIGNED.fullmatch(text) else guard(text) for text in texts], pa.string()
    )


def _lines(columns: Sequence[pa.Array]) -> str:
    """As `spreadsheet.as_csv`, but a column at a time. Cells that are guarded already stay as they are."""
    lines = pc.binary_join_element_wise(*map(_cells, columns), ",")
    return "\n".join([*lines.to_pylist(), ""])


def _cells(column: pa.Array) -> pa.Array:
    # Each step reads the whole column, so a quicker look comes first to see whether it is needed.
    is_plain = pc.all(pc.ascii_is_printable(column)).as_py()
    odd = pc.match_substring_regex(column, _ODD_START if is_plain else f"{_ODD_START}|{_UNPRINTABLE}")
    if odd.true_count:
        column = pc.replace_with_mask(column, odd, _guarded([*map(unguard, column.filter(odd).to_pylist())]))
    characters = bytes(column.buffers()[2] or b"")
    if b'"' in characters:
        column = pc.replace_substring(column, '"', '""')
    elif b"," not in characters:
        return column
    quote = pc.if_else(pc.match_substring_regex(column, '[",]'), '"', "")
    return pc.binary_join_element_wise(quote, column, quote, "")
