"""A list of candidates that are not rules."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from triage.arrays import Evidence, pack, unpack


class Decision(NamedTuple):
    accepted: bool
    note: str = ""


@dataclass(frozen=True)
class Table:
    """One row a candidate."""

    source: Literal["csv", "ris", "sarif", "files"]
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

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def documents(self) -> list[str]:
        """What a learner reads of each row: the title on the first line, then the text."""
        return [f"{title}\n{text}" for title, text in zip(self.titles, self.texts, strict=True)]


def to_bytes(table: Table) -> bytes:
    words = {name: list(getattr(table, name)) for name in ("ids", "titles", "texts", "places", "notes")}
    rest = {"source": table.source, "evidence": list(table.evidence), "decided": list(table.decided.items())}
    return pack(
        {
            "fields": np.frombuffer(json.dumps(words | rest).encode(), np.uint8),
            "numbers": np.array(list(table.evidence.values())),
            "original": np.frombuffer(table.original, np.uint8),
        }
    )


def from_bytes(data: bytes) -> Table:
    arrays = unpack(data)
    fields = json.loads(arrays["fields"].tobytes())
    fields["evidence"] = dict(zip(fields["evidence"], arrays["numbers"], strict=True))
    fields["decided"] = dict(fields["decided"])
    return Table(**fields, original=arrays["original"].tobytes())
