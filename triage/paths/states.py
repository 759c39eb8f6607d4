"""What is known on one path about one object: where it is, whether its clause is alert, and how surely."""

from enum import IntEnum
from typing import Literal, NamedTuple, TypeAlias

from triage.paths.raising import Failure, Risk
from triage.paths.report import Way
from triage.source.site import Site

ANYWHERE = "*"
"""The one place of a clause that holds per trace, and so has no object."""
UNSEEN = "?"
"""The attribute in which we suppose that a library's result keeps what it was given."""
MOST_ATTRIBUTES = 3
"""How deep within other objects one is followed."""
Facts: TypeAlias = frozenset[tuple[str, bool]]


class Doubt(IntEnum):
    NONE = 0
    LENT = 1
    """Unknown code was given the object, and probably only used it."""
    UNSURE = 2
    """The path or the class is a guess."""
    KEPT = 3
    """Something else has the object now, and may end it."""


class Origin(NamedTuple):
    """The call that made a clause alert."""

    line: int
    """In the function that is walked."""
    event: str = ""
    site: Site | None = None
    """Where the event itself is, perhaps in a function that this one calls."""
    is_new: bool = False
    """The call made the object, so nobody else has it."""
    is_conditional: bool = False
    """The function can return without making the call."""
    is_indirect: bool = False
    """Another method of `self` made the call and keeps the object."""
    is_guess: bool = False
    """It is unsure that the call makes the clause alert at all."""


class State(NamedTuple):
    origin: Origin | None = None
    """None on the paths before any object is followed. Each opening call branches off from those."""
    names: frozenset[str] = frozenset()
    """The places that hold the object."""
    is_alert: bool = False
    doubt: Doubt = Doubt.NONE
    facts: Facts = frozenset()
    """The outcomes of conditions, so that a second test of one goes the same way."""
    failure: Failure | None = None
    """The last error that this path has met."""
    changed: int = 0
    """The line that calmed the clause, or that last took a name from the object."""
    nested: int = 0
    """How many further starts are to be ended first."""

    @property
    def is_new(self) -> bool:
        return bool(self.origin and self.origin.is_new)

    @property
    def is_kept(self) -> bool:
        return self.doubt == Doubt.KEPT

    @property
    def is_unnamed(self) -> bool:
        """Whether the object is only a call's result, which no variable has held."""
        return not self.changed and all(name[0] == "%" for name in self.names)

    def doubted(self, doubt: Doubt) -> "State":
        return self._replace(doubt=doubt) if self.is_alert and doubt > self.doubt else self

    def calmed(self, line: int) -> "State":
        if self.nested:
            return self._replace(nested=self.nested - 1)
        return State(self.origin, doubt=self.doubt, failure=self.failure, changed=line)

    def knowing(self, key: str, truth: bool) -> "State":
        return self._replace(facts=self.facts | {(key, truth)})


class Exit(NamedTuple):
    how: Literal["return", "raise", "break", "continue", "yield"]
    line: int
    state: State
    is_end: bool = False
    """It is the end of the function's text, and no `return`."""

    @property
    def risk(self) -> Risk:
        return self.state.failure.risk if self.state.failure else Risk.NONE

    @property
    def way(self) -> tuple[Way, str]:
        """The kind of path that leads here, and that in words."""
        failure = self.state.failure
        if failure and self.how == "raise":
            return "handles" if failure.is_foreseen else "raises", failure.words
        out = "by the end of the function" if self.is_end else f"at the `return` on line {self.line}"
        return ("handles", f"{out}, {failure.words}") if failure else ("returns", out)

    @property
    def is_ended(self) -> bool:
        """Whether it is a path without an error, on which the clause was calmed."""
        return self.how == "return" and not self.state.is_alert and not self.state.failure


class Fault(NamedTuple):
    """A call that breaks the clause."""

    line: int
    event: str
    site: Site
    """Where the event itself is."""
    state: State
