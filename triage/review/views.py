"""The plain records that a review hands out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from triage.rules.calls import Scope
from triage.rules.rule import Rule, Words
from triage.session.ledger import Mode as Mode

Answer: TypeAlias = Literal["accept", "reject", "skip"]
Verdict: TypeAlias = Literal[
    "accept", "reject", "implied", "dismissed", "waiting", "conflict", "skip", "none"
]
"""A candidate is "waiting" for more votes, and in "conflict" while its votes are tied."""


@dataclass(frozen=True)
class Candidate:
    """A rule or a table's row, as it stood when it was handed out. Equal when the ids are."""

    id: str
    row: int = field(compare=False)
    title: str = field(compare=False)
    """A rule in plain English, or the row's title."""
    probability: float = field(compare=False)
    """NaN in a recheck or an audit, which also hide the verdict, votes and note."""
    verdict: Verdict = field(default="none", compare=False)
    votes: Mapping[str, bool] = field(default_factory=dict, compare=False)
    """Each reviewer's latest answer: whether it was "accept"."""
    note: str = field(default="", compare=False)
    premises: tuple[Rule, ...] = field(default=(), compare=False)
    """The accepted rules that imply this one. On a rejected rule, they are a contradiction."""
    mode: Mode = field(default="review", compare=False)

    rule: Rule | None = field(default=None, compare=False)
    scope: Scope | None = field(default=None, compare=False)
    support: int = field(default=0, compare=False)
    """Occurrences of the trigger."""
    satisfied: int = field(default=0, compare=False)
    triggered: int = field(default=0, compare=False)
    """Traces or objects that have a trigger."""
    held: int = field(default=0, compare=False)
    flagged: bool = field(default=False, compare=False)
    """Whether traces that were added since it was accepted break it."""

    text: str = field(default="", compare=False)
    place: str = field(default="", compare=False)
    """`file:line` of the code that a table's row is about."""

    @property
    def kind(self) -> str | None:
        return self.rule.kind if self.rule else None

    @property
    def first(self) -> str | None:
        return self.rule.first if self.rule else None

    @property
    def then(self) -> str | None:
        return self.rule.then if self.rule else None

    @property
    def blind(self) -> bool:
        return self.mode != "review"


@dataclass(frozen=True)
class Question:
    """What one key press answers: a candidate, and any others that state the same fact."""

    candidate: Candidate
    members: tuple[Candidate, ...]
    """The candidate first, then the others."""
    heading: Words
    """The whole question in plain English, in pieces."""
    labels: Sequence[Words] = ()
    """For each of several members, what tells it from the others."""
    doubtful: frozenset[Candidate] = frozenset()
    """The members that start unticked."""

    @property
    def title(self) -> str:
        return "".join(text for text, _ in self.heading)


@dataclass(frozen=True)
class Progress:
    candidates: int
    answered: int
    """Answers that stand. One that covered a group of rules counts once."""
    accepted: int
    """Answered or implied."""
    implied: int
    rejected: int
    dismissed: int
    skipped: int
    waiting: int
    """Candidates that need another vote."""
    conflicts: int
    """Candidates on which reviewers differ, settled or not."""
    contradictions: int
    """Rejected rules that accepted rules imply."""
    remaining: float
    """The true candidates that are not yet accepted; in [low, high] at 90%."""
    low: int
    high: int
    target: float
    stop: bool
    enough: bool
    """Whether no new question is needed. It is time to stop once no vote is missing either."""
    next_cost: float
    """The answers that the next find would take."""
    seconds_per_answer: float | None
    """This reviewer's pace without breaks, once it is known."""
    facts: int
    """What was found. Where a review does not ask for facts, each candidate is one."""
    facts_remaining: float
    """The real facts that would catch something more; in [facts_low, facts_high] at 90%."""
    facts_low: int
    facts_high: int


class Step(NamedTuple):
    """Something that this reviewer did, and that one undo takes back."""

    action: str
    """One of accept, reject, skip, dismiss, scope and note."""
    candidates: tuple[Candidate, ...]
    """Empty for a dismissal."""
    text: str
    """Such as "Accepted: Every open is later followed by close, on the same object"."""


class Round(NamedTuple):
    """How far a recheck or an audit is."""

    done: int
    size: int
    text: str
    """Where it stands; once it is done, its result."""
