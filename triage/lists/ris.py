"""Literature in RIS, with labels in its notes as ASReview keeps them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

from triage.lists.table import Decision

Record: TypeAlias = list[tuple[str, str]]
"""Tags and their values, which may have several lines. A field that RIS lacks has a longer tag."""

_TAGGED = re.compile(r"([A-Z][A-Z0-9])\s{1,2}[-\u2013](?:\s|$)(.*)")
_OVID_LINK = "Link to the Ovid Full Text or citation:"
_LABELS = {True: "ASReview_relevant", False: "ASReview_irrelevant", None: "ASReview_not_seen"}
_LABEL = re.compile(rf"({'|'.join(_LABELS.values())})\b[.,;]?\s*")
_ASREVIEW_FIELD = re.compile(r"(?:<p>)?(asreview_\w+): (.*?)(?:</p>)?", re.DOTALL)
# Under ASReview's names, each with the tags that may hold it, the best first.
_COLUMNS = {
    "id": ("ID",),
    "title": ("TI", "T1", "BT", "CT"),
    "abstract": ("AB", "N2"),
    "authors": ("AU", "A1"),
    "keywords": ("KW",),
    "journal": ("JF", "JO", "T2"),
    "doi": ("DO",),
    "url": ("UR",),
    "notes": ("N1",),
}


class Unclosed(Exception):
    """A record without its end. The argument is its first line's number."""


def records(lines: Iterable[str]) -> list[Record]:
    """Return the records. One ends at ER, and a line without a tag continues the one above."""
    found: list[Record] = []
    before_type: Record = []
    type_is_first = True
    for start, fields, end in _stretches(lines):
        record = [(tag, "\n".join(value)) for tag, value in fields]
        tags = {tag for tag, _ in record}
        is_own = not found or not type_is_first or bool({"TI", "T1", "AB"} & tags)
        if end == "ER":
            found.append(record[:1] + before_type + record[1:])
            before_type = []
        elif "TY" in tags or (is_own and not end):
            raise Unclosed(start)
        elif is_own:
            before_type, type_is_first = record, type_is_first and bool(found)
        else:
            # Ovid writes some fields after the end, and then the next record's number.
            found[-1] += [(tag, re.sub(r"\n\d+\.$", "", value).strip()) for tag, value in record]
    return found


def _stretches(lines: Iterable[str]) -> Iterator[tuple[int, list[tuple[str, list[str]]], str]]:
    """Yield the fields up to an ER or a TY, with their first line's number and the tag that ended them."""
    start = 0
    fields: list[tuple[str, list[str]]] = []
    for number, line in enumerate(lines, 1):
        # Files that were joined have a byte-order mark at each seam.
        tagged = _TAGGED.match(line.lstrip("\ufeff").replace(_OVID_LINK, "L2  -"))
        if tagged and tagged[1] in ("TY", "ER") and fields:
            yield start, fields, tagged[1]
            fields = []
        if tagged and tagged[1] != "ER":
            start = start if fields else number
            fields.append((tagged[1], [tagged[2].strip()]))
        elif fields and line.strip():
            fields[-1][1].append(line.rstrip())
    if fields:
        yield start, fields, ""


def as_row(record: Record) -> dict[str, str]:
    """Every field as one cell, with repeated tags joined."""
    values = defaultdict(list)
    for tag, value in _unlabelled(record):
        if tag == "N1" and (field := _ASREVIEW_FIELD.fullmatch(value)):
            tag, value = field[1], field[2]
            with suppress(ValueError, RecursionError):
                value = str(json.loads(value)).encode(errors="replace").decode()
        if value.strip():
            values[tag].append(" ".join(map(str.strip, value.split("\n"))).strip())
    cells = {tag: (" " if tag in ("TI", "AB", "N2") else "; ").join(found) for tag, found in values.items()}
    row = {
        name: cells.pop(next((tag for tag in tags if tag in cells), ""), "")
        for name, tags in _COLUMNS.items()
    }
    year = re.search("[0-9]{4}", " ".join(cells.get(tag, "") for tag in ("PY", "Y1", "DA")))
    row["year"] = year[0] if year else ""
    if cells.get("PY") == row["year"]:
        del cells["PY"]
    return row | cells | {"asreview_label": _label(record)}


def as_text(listed: Sequence[Record], verdicts: Sequence[Decision | None]) -> str:
    """Every record as it was read, with its label in place of an earlier one."""
    written = []
    for record, verdict in zip(listed, verdicts, strict=True):
        fields = [(tag, value) for tag, value in _unlabelled(record) if len(tag) == 2]
        if foreign := [f"{name}: {value}" for name, value in record if len(name) > 2]:
            fields.append(("N1", "\n".join(foreign)))
        fields.append(("N1", _LABELS[verdict.accepted if verdict else None]))
        if (
            verdict
            and verdict.note
            and (note := ("N1", f"asreview_note: {json.dumps(verdict.note)}")) not in fields
        ):
            fields.append(note)
        written += [*(f"{tag}  - {value}" for tag, value in fields), "ER  - ", ""]
    return "\n".join(written)


def _may_hold_label(tag: str, value: str) -> bool:
    return tag == "N1" and "ASReview_" in value and not _ASREVIEW_FIELD.fullmatch(value)


def _label(record: Record) -> str:
    """The first label anywhere in a note counts, as in ASReview."""
    found = _LABEL.search("\n".join(value for tag, value in record if _may_hold_label(tag, value)))
    return {_LABELS[True]: "1", _LABELS[False]: "0"}.get(found[1], "") if found else ""


def _unlabelled(record: Record) -> Iterator[tuple[str, str]]:
    """Without the labels, but with whatever else their notes say."""
    for tag, value in record:
        if not _may_hold_label(tag, value):
            yield tag, value
        elif (rest := _LABEL.sub("", value).strip()) not in ("", "<p></p>"):  # Zotero wraps notes in <p>.
            yield tag, rest
