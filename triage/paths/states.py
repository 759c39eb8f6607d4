"""What is known on one path about one object: where it is, whether its clause is alert, and how surely."""

from enum import IntEnum
from typing import Literal, NamedTuple

from triage.paths.raising import Failure
from triage.source.site import Site

ANYWHERE = "*"
"""The one place of a clause that holds per trace, and so has no object."""
UNSEEN = "?"
"""The attribute in which we suppose that a library's result keeps what it was given."""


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
    is_indirect: bool = False
    """Another method of `self` made the call and keeps the object."""
    is_conditional: bool = False
    is_guess: bool = False
    """It is unsure that the call makes the clause alert at all."""


class State(NamedTuple):
    origin: Origin | None = None
    """None on the paths before any object is followed. Each opening call branches off from those."""
    names: frozenset[str] = frozenset()
    """The places that hold the object."""
    is_alert: bool = False
    doubt: Doubt = Doubt.NONE
    facts: frozenset[tuple[str, bool]] = frozenset()
    """The outcomes of conditions, so that a second test of one goes the same way."""
    failure: Failure | None = None
    """The last error that this path has met."""
    changed: int = 0
    """The line that calmed the clause, or that last took a name from the object."""
    nested: int = 0
    """How many further starts are to be ended first."""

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


class Fault(NamedTuple):
    """A call that breaks the clause."""

    line: int
    event: str
    site: Site
    """Where the event itself is."""
    state: State
