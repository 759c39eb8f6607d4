"""What reviewers did, as entries that are only ever appended."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from triage.rules.calls import Scope

Action: TypeAlias = Literal[
    "accept", "reject", "skip", "note", "scope", "dismiss", "undo", "rule", "configure", "recheck", "audit"
]
Mode: TypeAlias = Literal["review", "recheck", "audit"]


@dataclass(frozen=True, order=True)
class Entry:
    """Entries sort into the one order in which every copy of a session reads them."""

    time: int
    """Microseconds since 1970."""
    reviewer: str
    id: str
    action: Action
    subjects: Mapping[str, Scope | None] = field(default_factory=dict)
    """Candidates by id, each with the scope in which the reviewer saw it."""
    text: str = ""
    """A note, a dismissed event, the id of an undone entry, or JSON for settings and audits."""
    mode: Mode = "review"
    seen: tuple[int, int, int] | None = None
    """Before a verdict: how many were found, and the low and high estimate of the rest."""
    rejecting: Sequence[str] = ()
    """The subjects that an acceptance rejects in the same step."""

    def to_bytes(self) -> bytes:
        return json.dumps(vars(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Entry":
        return cls(**json.loads(data.decode()))


def stamp(latest: int, reviewer: str) -> tuple[int, str, str]:
    """The time, reviewer and id of a new entry: after all that it has seen, even if a clock is behind."""
    return max(time.time_ns() // 1000, latest + 1), reviewer, secrets.token_hex(8)
