"""What a review needs of its candidates, be they rules or the rows of a list."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from triage.arrays import Bools, Evidence


class Candidates(Protocol):
    """Each has a row, which may change, and an id, which does not."""

    @property
    def noun(self) -> str:
        """What one of them is called."""

    @property
    def names(self) -> Sequence[str]:
        """The events that they are about."""

    @property
    def evidence(self) -> Evidence: ...

    @property
    def documents(self) -> Sequence[str]:
        """What a learner of text reads of each."""

    def __len__(self) -> int: ...

    def id(self, row: int) -> str: ...

    def find(self, id: str) -> int | None: ...

    def fields(self, row: int) -> dict[str, Any]:
        """Its part of a `Candidate`."""

    def containing(self, words: Sequence[str]) -> Bools:
        """Which hold all of these words, given in lower case."""

    def about(self, events: Collection[str]) -> Bools:
        """Which name any of these events."""
