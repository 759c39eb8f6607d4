"""A list of candidates that are not rules."""

import io
import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from triage.arrays import Bools, Evidence, Floats, unpack
from triage.source.site import line_digest

_TEXTS_A_LINE = 1000
_SHORT_FIELDS = ("ids", "titles", "places", "notes", "listed_as", "chances", "grounds", "digests")
_NUMBER = np.dtype("<f8")


class Decision(NamedTuple):
    accepted: bool
    note: str = ""
    reviewer: str = ""
    """Who voted for it."""


@dataclass(frozen=True)
class Table:
    """One row a candidate. These are `Candidates`."""

    source: Literal["csv", "ris", "references", "sarif", "files", "problems"]
    ids: Sequence[str]
    titles: Sequence[str]
    texts: Sequence[str]
    places: Sequence[str]
    """`file:line` of the code that a row is about, or empty."""
    evidence: Evidence
    original: bytes = b""
    """The input, where verdicts are written back into it."""
    decided: Mapping[int, bool] = field(default_factory=dict)
    """By row, oldest first, whether an earlier review accepted it. A new review starts with these answers."""
    notes: Sequence[str] = ()
    """What the reader left out or took for granted, as sentences for the user."""
    listed_as: Sequence[int] = ()
    """If a paper is listed twice: for each row of the input, its row here."""
    chances: Sequence[float] = ()
    """If the list's maker can tell: how likely each row is before any answer."""
    grounds: Sequence[Sequence[str]] = ()
    """For each of those chances, what it rests on."""
    digests: Sequence[str] = ()
    """For each row, the `digest_around` its line of code, which finds that line again after an edit."""

    names = ()

    @property
    def is_of_problems(self) -> bool:
        """Whether its rows are what a check found, and its verdicts go into a file of rules."""
        return self.source == "problems"

    @property
    def noun(self) -> str:
        return "problem" if self.is_of_problems else "row"

    def __len__(self) -> int:
        return len(self.ids)

    def id(self, row: int) -> str:
        return self.ids[row]

    def find(self, id: str) -> int | None:
        return self._rows.get(id)

    def fields(self, row: int) -> dict[str, Any]:
        return {
            "id": self.ids[row],
            "title": self.titles[row],
            "text": self.texts[row],
            "place": self.places[row],
        }

    def containing(self, words: Sequence[str]) -> Bools:
        texts = self._searchable if words else self.ids
        return np.array([all(word in text for word in words) for text in texts], bool)

    def about(self, events: Collection[str]) -> Bools:
        return np.zeros(len(self), bool)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self.ids)}

    @cached_property
    def _searchable(self) -> list[str]:
        cells = zip(self.ids, self.titles, self.texts, self.places, strict=True)
        return ["\n".join(row).casefold() for row in cells]

    @property
    def documents(self) -> list[str]:
        """What a learner reads of each row: the title on the first line, then the text."""
        texts = self.texts
        if self.is_of_problems:
            # A verdict should carry over by rule, function, way out and file, and not by a trace's calls.
            about = zip(texts, self.places, self.grounds, strict=True)
            texts = [" ".join([text.partition("\n")[0], place, *why[:1]]) for text, place, why in about]
        return [f"{title}\n{text}" for title, text in zip(self.titles, texts, strict=True)]


def digest_around(lines: Sequence[str], number: int) -> str:
    return line_digest("".join(map(str.strip, lines[max(number - 2, 0) : number + 1])))


def to_bytes(table: Table) -> bytes:
    """One zstd stream: a line of JSON with the short fields, lines of texts, the numbers, and the original.

    Texts are most of a list, and in this way they load fast and with no second copy.
    """
    import pyarrow as pa

    words = {name: list(getattr(table, name)) for name in _SHORT_FIELDS}
    rest = {"source": table.source, "evidence": list(table.evidence), "decided": list(table.decided.items())}
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        stream.write(f"{json.dumps(words | rest)}\n".encode())
        for start in range(0, len(table), _TEXTS_A_LINE):
            stream.write(f"{json.dumps(table.texts[start : start + _TEXTS_A_LINE])}\n".encode())
        stream.write(np.array(list(table.evidence.values()), _NUMBER).tobytes())
        stream.write(table.original)
    return bytes(sink.getvalue())


def from_bytes(data: bytes) -> Table:
    import pyarrow as pa

    if data.startswith(b"PK"):  # Format 1
        arrays = unpack(data)
        return _table(json.loads(arrays["fields"].tobytes()), arrays["numbers"], arrays["original"].tobytes())
    with io.BufferedReader(pa.CompressedInputStream(pa.BufferReader(data), "zstd"), 1 << 20) as stream:
        fields = json.loads(stream.readline())
        rows = len(fields["ids"])
        lines = islice(stream, math.ceil(rows / _TEXTS_A_LINE))
        fields["texts"] = [text for line in lines for text in json.loads(line)]
        numbers = [np.frombuffer(stream.read(rows * _NUMBER.itemsize), _NUMBER) for _ in fields["evidence"]]
        return _table(fields, numbers, stream.read())


def _table(fields: dict[str, Any], numbers: Iterable[Floats], original: bytes) -> Table:
    fields["evidence"] = dict(zip(fields["evidence"], numbers, strict=True))
    fields["decided"] = dict(fields["decided"])
    return Table(**fields, original=original)
