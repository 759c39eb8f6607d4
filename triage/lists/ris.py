"""Literature in RIS, with labels in its notes as ASReview keeps them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from triage.io.input_file import InputFile
from triage.lists.labels import in_order
from triage.lists.table import Decision, Table

_TAGGED = re.compile(r"([A-Z][A-Z0-9])\s{1,2}[-\u2013](?:\s|$)(.*)")
_LABELS = {True: "ASReview_relevant", False: "ASReview_irrelevant", None: "ASReview_not_seen"}
_TIME = "asreview_time:"
_NOTE = "asreview_note:"


@dataclass
class _Record:
    line: int
    fields: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each tag with its lines."""

    def all(self, tag: str) -> list[str]:
        return [" ".join(lines).strip() for name, lines in self.fields if name == tag]

    def first(self, *tags: str) -> str:
        """The values of the first of these tags that has any."""
        return next(filter(None, (" ".join(self.all(tag)).strip() for tag in tags)), "")


def is_ris(head: str) -> bool:
    """Databases put a few lines of their own above the first record."""
    return any(line.startswith(("TY  - ", "TY - ")) for line in head.lstrip().split("\n", 10)[:10])


def read_ris(source: InputFile) -> Table:
    lines = list(source.lines())
    records = list(_records(lines))
    if not records:
        raise source.error("has no RIS record; each starts with a line such as 'TY  - JOUR'")
    for record in records:
        if record.fields[-1][0] != "ER":
            raise source.error("this record has no closing 'ER  - '; the file may be cut off", record.line)
    ids = [record.first("ID") for record in records]
    if not all(ids) or len(set(ids)) < len(ids):
        ids = [str(row + 1) for row in range(len(records))]
    notes = [record.all("N1") for record in records]
    labels = {row: _label(found) for row, found in enumerate(notes)}
    times = {row: note for row, found in enumerate(notes) for note in found if note.startswith(_TIME)}
    years = [re.search("[0-9]{4}", record.first("PY", "Y1", "DA")) for record in records]
    return Table(
        "ris",
        ids,
        [record.first("TI", "T1", "BT", "CT") for record in records],
        [f"{record.first('AB', 'N2')}\n\n{'; '.join(record.all('KW'))}".strip() for record in records],
        [""] * len(records),
        {"year": np.array([float(year[0]) if year else np.nan for year in years])},
        "\n".join(lines).encode(),
        in_order({row: label for row, label in labels.items() if label is not None}, times),
    )


def write_ris(table: Table, verdicts: Mapping[int, Decision]) -> str:
    """Every record as it was read, with its label and note in place of earlier ones."""
    written = []
    for row, record in enumerate(_records(table.original.decode().split("\n"))):
        verdict = verdicts.get(row)
        ours = [_LABELS[verdict.accepted if verdict else None]]
        ours += [f"{_NOTE} {json.dumps(verdict.note)}"] if verdict and verdict.note else []
        replaced = (*_LABELS.values(), *([_NOTE] if ours[1:] else []))
        for tag, lines in record.fields[:-1]:
            if tag != "N1" or not lines[0].removeprefix("<p>").startswith(replaced):
                written += [f"{tag}  - {lines[0]}", *lines[1:]]
        written += [*(f"N1  - {note}" for note in ours), "ER  - ", ""]
    return "\n".join(written)


def _records(lines: Iterable[str]) -> Iterator[_Record]:
    """A record runs from TY to ER, and a line without a tag continues the one above."""
    record = None
    for number, line in enumerate(lines, 1):
        # Files that were joined have a byte-order mark at each seam.
        tagged = _TAGGED.match(line.lstrip("\ufeff"))
        if tagged and (tagged[1] == "TY" or record is None):
            if record:
                yield record
            record = _Record(number)
        if record and tagged:
            record.fields.append((tagged[1], [tagged[2].strip()]))
            if tagged[1] == "ER":
                if len(record.fields) > 1:
                    yield record
                record = None
        elif record and line.strip():
            record.fields[-1][1].append(line.rstrip())
    if record and len(record.fields) > 1:
        yield record


def _label(notes: list[str]) -> bool | None:
    # Zotero wraps each note in <p>.
    starts = [note.removeprefix("<p>") for note in notes]
    return next((label for note in starts for label, word in _LABELS.items() if note.startswith(word)), None)
