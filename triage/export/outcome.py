"""What a review found, as the plain records that every export and the report are written from."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from triage.lists.table import Table
from triage.rules.calls import Scope, unit
from triage.rules.rule import Rule
from triage.stopping.state import Estimate
from triage.text import counted
from triage.traces.log import Log
from triage.traces.reading import Reading


@dataclass(frozen=True, kw_only=True)
class Accepted:
    reviewers: tuple[str, ...] = ()
    """Who accepted it; nobody, if it is implied."""
    note: str = ""

    @property
    def reviewer(self) -> str:
        return ", ".join(sorted(self.reviewers))


@dataclass(frozen=True)
class AcceptedRule(Accepted):
    """The four counts are as in RuleList."""

    rule: Rule
    scope: Scope
    support: int
    satisfied: int
    triggered: int
    held: int
    premises: tuple[Rule, ...] = ()
    """The accepted rules that imply it, if it was accepted without asking."""

    @property
    def evidence(self) -> str:
        if not self.support:
            return "never triggered"
        held = f"held in {self.held:,} of {counted(self.triggered, unit(self.scope))}"
        return f"{held}, and for {self.satisfied:,} of {counted(self.support, 'trigger')}"


@dataclass(frozen=True)
class AcceptedRow(Accepted):
    row: int
    """In the outcome's table."""


class Point(NamedTuple):
    """The review after some answers. `low` and `high` bound the true candidates in all, the found too."""

    answered: int
    found: int
    low: int
    high: int


@dataclass(frozen=True, kw_only=True)
class Outcome:
    name: str
    """The session's file name, without its folder."""
    candidates: int
    answered: int
    target: float
    facts: int | None = None
    """How many were found, if the review asks for facts. The estimate and the curve then count facts too."""
    estimate: Estimate
    stop: bool
    grounds: str
    """Why it is, or is not yet, time to stop."""
    answers_by: Mapping[str, int]
    """Each reviewer's number of answers."""
    curve: Callable[[], Sequence[Point]]
    """Only the report asks for it, so it may replay the review."""

    rules: Sequence[AcceptedRule] = ()
    ever_answered: Collection[str] = ()
    """The ids that somebody has accepted or rejected, even if that was undone."""
    log: Log | None = None
    """The traces that the session holds."""
    reading: Reading = field(default_factory=Reading)
    reread: Callable[[], Iterable[Log]] | None = None
    """Set only if `log` is a sample: reads all the traces again, or raises TriageError if they changed."""

    table: Table | None = None
    rows: Sequence[AcceptedRow] = ()

    @property
    def found(self) -> int:
        return len(self.rules) + len(self.rows)

    @property
    def noun(self) -> str:
        return "row" if self.table else "rule"

    @property
    def finds(self) -> tuple[int, str]:
        """What the estimate counts: how many were found, and what one is called."""
        return (self.found, self.noun) if self.facts is None else (self.facts, "fact")
