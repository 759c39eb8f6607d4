"""Candidates from a CSV file, ASReview's included."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from triage.arrays import Floats
from triage.io.delimited import key, listed, read_table
from triage.io.input_file import InputFile
from triage.io.spreadsheet import unguard
from triage.lists.labels import in_order
from triage.lists.table import Table

ROLES = {
    "id": ("id", "record_id"),
    "title": ("title", "primary_title"),
    "text": ("text", "abstract", "notes_abstract", "abstract note"),
    "place": ("place",),
}
DECISIONS = (
    "asreview_label",
    "included",
    "label_included",
    "final_included",
    "included_label",
    "included_final",
)
"""ASReview's columns. A plain `label` is not one: it is a benchmark's answer key, for simulations alone."""
_TIME = "asreview_time"
_VERDICTS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no"), False),
}
_MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#num!")
# Columns that tell the answer, or where a row stood in another tool's queue.
_NO_EVIDENCE = re.compile(r"label|^asreview|^(final)?include|^(record)?id$")
_NUMBER = (
    r"(?i)^[+-]?((([1-9]\d{0,2}(%(thousands)s\d{3})+|\d+)(%(point)s\d*)?|%(point)s\d+)(e[+-]?\d+)?|inf)$"
)
_OTHER_MARK = {".": ",", ",": "."}


def read_sheet(source: InputFile, decisions: Sequence[str]) -> Table:
    known = [name for names in ROLES.values() for name in names]
    sheet = read_table(source.path, [*known, "label", *DECISIONS, _TIME])
    role = {role: _first(sheet, names) for role, names in ROLES.items()}
    if not role["title"] and not role["text"]:
        wanted = "a column 'title' or 'text', or for rules 'kind', 'first' and 'then'"
        raise source.error(f"needs {wanted}; its columns are {listed(sheet.column_names)}")
    ids = (
        _ids(source, _cells(sheet, role["id"])) if role["id"] else [str(row + 1) for row in range(len(sheet))]
    )
    others = [name for name in sheet.column_names if name not in role.values()]
    usable = [name for name in others if not _NO_EVIDENCE.search(key(name))]
    evidence = _evidence(sheet.select(usable))
    unused = [name for name in usable if name not in evidence]
    return Table(
        "csv",
        ids,
        _cells(sheet, role["title"]),
        _cells(sheet, role["text"]),
        _cells(sheet, role["place"]),
        evidence,
        _frame(sheet, role["title"], role["text"]),
        _decided(source, sheet, _first(sheet, decisions), ids),
        [f"Not learning from columns that hold other things than numbers: {listed(unused)}."]
        if unused
        else [],
    )


def columns(table: Table) -> dict[str, Sequence[str]]:
    """The columns of the file that a table was read from, with `id` first if that had none."""
    sheet = pa.ipc.open_stream(table.original).read_all()
    found: dict[str, Sequence[str]] = {} if _first(sheet, ROLES["id"]) else {"id": table.ids}
    for name in sheet.column_names:
        if sheet[name].type != pa.null():
            found[name] = _cells(sheet, name)
        else:
            found[name] = table.titles if name in ROLES["title"] else table.texts
    return found


def _frame(sheet: pa.Table, *held_elsewhere: str | None) -> bytes:
    """The sheet as bytes, without a second copy of its long columns."""
    frame = pa.table(
        {n: pa.nulls(len(sheet)) if n in held_elsewhere else sheet[n] for n in sheet.column_names}
    )
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, frame.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(frame)
    return bytes(sink.getvalue())


def _first(sheet: pa.Table, names: Sequence[str]) -> str | None:
    return next((name for name in names if name in sheet.column_names), None)


def _cells(sheet: pa.Table, name: str | None) -> list[str]:
    return list(map(unguard, sheet[name].to_pylist())) if name else [""] * len(sheet)


def _ids(source: InputFile, ids: list[str]) -> list[str]:
    if "" in ids:
        raise source.error(f"row {ids.index('') + 1} below the header has no id; give it one")
    for repeated, count in Counter(ids).most_common(1):
        if count > 1:
            raise source.error(f"{count} rows have the id '{repeated[:80]}'; give each its own")
    return ids


def _evidence(sheet: pa.Table) -> dict[str, Floats]:
    """The columns that hold numbers only, with NaN where a cell is empty."""
    coded = {name: sheet[name].combine_chunks().dictionary_encode() for name in sheet.column_names}
    bare = {name: _bare(column.dictionary) for name, column in coded.items()}
    points = {name: [point for point in ".," if _fits(cells, point)] for name, cells in bare.items()}
    # "1,200" can be read in two ways; then the sheet's other columns tell which.
    usual = "," if [","] in points.values() and ["."] not in points.values() else "."
    evidence = {}
    for name, fitting in points.items():
        if fitting:
            point = usual if usual in fitting else fitting[0]
            plain = pc.replace_substring(pc.replace_substring(bare[name], _OTHER_MARK[point], ""), point, ".")
            evidence[name] = plain.cast(pa.float64()).take(coded[name].indices).to_numpy(zero_copy_only=False)
    return evidence


def _bare(cells: pa.Array) -> pa.Array:
    """Without spaces and units, and null where missing."""
    bare = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "[ '\u2019%$€£]", "")
    bare = pc.replace_substring(bare, "\u2212", "-")
    return pc.if_else(pc.is_in(pc.utf8_lower(bare), pa.array(_MISSING)), None, bare)


def _fits(cells: pa.Array, point: str) -> bool:
    pattern = _NUMBER % {"point": f"[{point}]", "thousands": f"[{_OTHER_MARK[point]}]"}
    return bool(pc.all(pc.match_substring_regex(cells, pattern), min_count=0).as_py())


def _decided(source: InputFile, sheet: pa.Table, name: str | None, ids: Sequence[str]) -> dict[int, bool]:
    decided = {}
    for row, cell in enumerate(_cells(sheet, name)):
        if cell.lower() in _VERDICTS:
            decided[row] = _VERDICTS[cell.lower()]
        elif cell.lower() not in (*_MISSING, "-1", "-1.0"):
            raise source.error(f"'{name}' of row '{ids[row][:80]}' is '{cell[:40]}'; write 1, 0 or nothing")
    return in_order(decided, dict(enumerate(_cells(sheet, _first(sheet, [_TIME])))))
