"""What a kind of rule has to say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, Protocol

from triage.rules.calls import EDGE, Call, Clause, Scope, Side, Sides


class Usage(Protocol):
    """How one class was used in the traces, or one set of events that have no object."""

    @property
    def scope(self) -> Scope: ...

    @property
    def events(self) -> Sequence[Call]:
        """All but the constructors."""

    @property
    def constructors(self) -> Sequence[Call]: ...

    @property
    def starts(self) -> Sequence[Call]:
        """The events that seem to begin something, by their names or by where they fall."""

    @property
    def ends(self) -> Sequence[Call]: ...

    @property
    def pairs(self) -> Sequence[tuple[Call, Side]]:
        """Events, each with one that seems to undo it, and also with all of those together."""

    @property
    def owned(self) -> Sequence[Call]:
        """The events of the objects that this class's objects own."""

    def outcomes(self, call: Call) -> Sequence[Call]:
        """The call with each of its results, if they differ in a way that could matter."""

    def alternatives(self, call: Call, *, later: bool) -> Sequence[Side]:
        """Small sets of events of which one tends to come after this call, or before it."""

    def share(self, call: Call, other: Call, *, later: bool) -> float:
        """Of the objects or traces with the call, the share where the other comes after it, or before."""


class Kind(ABC):
    name: ClassVar[str]
    keys: ClassVar[tuple[str, str]]
    """What rules.toml calls its first side, and its second side or its number, if it has either."""
    link: ClassVar[str] = ""
    """Stands between the two sides where room is short."""
    link_alone: ClassVar[str] = ""
    english: ClassVar[str] = ""
    """With a second side, for a kind that can have one."""
    english_alone: ClassVar[str] = ""
    """Without a second side, for a kind that can do without."""
    english_until: ClassVar[str] = ""
    """The ending of a rule with an `until`, for a kind that can have one."""
    spreads: ClassVar[tuple[Literal["firsts", "thens"], ...]] = ()
    """The sides whose calls each make a rule of their own. A fact's members differ in the last of these."""
    fact: ClassVar[str] = ""
    """The English for a fact with several members."""
    offered: ClassVar[str]
    """When mining offers it, for a reviewer who asks why it did not."""
    chains: ClassVar[tuple[str, ...]] = ()
    """The transitive kinds in whose chains a pair of this kind is a step."""
    declare: ClassVar[tuple[str, ...]] = ()
    """The Declare templates that together say a rule on two single events."""
    declare_alone: ClassVar[tuple[str, ...]] = ()
    """Those for a rule on one."""
    formula: ClassVar[str] = ""
    """Its LTL, with `{first}` and `{then}` for the sides, if that has only one form."""
    counts: ClassVar[bool] = False
    """Whether a rule of this kind says how many `times`."""
    needs_event: ClassVar[bool] = True
    timed: ClassVar[bool] = False
    """Whether it can have a time bound."""
    usual_scope: ClassVar[Scope | None] = None
    """That of a rule which names none, if it does not depend on the log."""

    @abstractmethod
    def clauses(self, sides: Sides) -> Sequence[Clause]:
        """Its meaning."""

    @property
    def shape(self) -> Sequence[Clause]:
        """Its clauses on any two events."""
        return self.clauses(Sides((Call("a"),), (Call("b"),)))

    @property
    def looks_ahead(self) -> bool:
        return self.shape[0].later

    @property
    def forbids(self) -> bool:
        return not self.shape[0].want

    @property
    def is_of_every_trace(self) -> bool:
        """Whether every trace triggers it, whatever events the trace has."""
        return self.shape[0].at == EDGE

    def usual_until(self, firsts: Side) -> Side:
        """Return the `until` of a rule that gives none."""
        return ()

    def consequences(self, sides: Sides) -> Sequence[Clause]:
        """What holds with it, besides its own clauses and weaker forms of them."""
        return ()

    def ltl(self, first: str, then: str, until: str) -> str | None:
        """From the formulas of its sides, of which a missing one is empty. None if LTL cannot say it."""
        return self.formula.format(first=first, then=then) or None

    def propose(self, usage: Usage) -> Iterable[Sides]:
        """The rules worth counting for one class, besides the plain pairs that every log is mined for."""
        return ()


class TraceKind(Kind):
    """A kind for logs of sessions or cases. `mining/sessions.py` proposes its rules."""

    offered = "this kind is offered for a log without objects, where it would catch more than simpler rules"
