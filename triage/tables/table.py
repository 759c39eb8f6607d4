"""A list of candidates that are not rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from triage.arrays import Evidence


@dataclass(frozen=True)
class Table:
    """One row a candidate."""

    source: Literal["csv", "ris", "sarif", "files", "tests"]
    ids: Sequence[str]
    titles: Sequence[str]
    texts: Sequence[str]
    places: Sequence[str]
    """`file:line` of the code that a row is about, or empty."""
    evidence: Evidence
    original: bytes = b""
    """The input as read, where verdicts are written back into it."""

    def __len__(self) -> int:
        return len(self.ids)
