"""The layout of a tape, which the agent writes and `tapes.py` reads.

`NAME.calls` holds fixed rows of integers. `NAME.notes` holds a JSON list a line, which says what the integers
stand for. The agent imports this module, so it may use only the standard library.
"""

import struct
from typing import NamedTuple

FIELDS = ("event", "trace", "object", "thread", "depth", "site", "result", "flags", "argument", "condition")
EVENT, OBJECT, SITE, RESULT, FLAGS, ARGUMENT, CONDITION = map(FIELDS.index, ("event", "object", *FIELDS[-5:]))
ROW = struct.Struct(f"{ARGUMENT}i8x")
"""The last two fields start as 0, since few calls have anything to say of their arguments."""

# A result is a returned object's number, or minus an index in this list.
RESULTS = ("", "void", "value", "null", "true", "false", "throw")
UNKNOWN, VOID, VALUE, NULL, TRUE, FALSE, THROW = (-index for index in range(len(RESULTS)))

IN_WITH = 1
"""A call on a C object that an unseen `__exit__` may follow."""
CONSTRUCTS = 2
BASE_CONSTRUCTS = 4
"""A constructor that another one of the same object calls."""
IN_FIXTURE = 8
SWALLOWED = 16
"""The call raised, and the project's code went on."""
AT_STAKE = 128
"""The call began what was still owed when another was made to raise."""
HOLDER_SHIFT = 8
"""Above the flags lies the site to which the call's object was last handed."""
FLAG_MASK = (1 << HOLDER_SHIFT) - 1

# In place of an event, these make a row a fact about its object, with values for a site and a result.
MET = -1
"""Its class, and its owner."""
KEPT = -2
"""The object that keeps it, if that has a number."""
DROPPED = -3
"""The project's code let go of it during a test."""
REPLACED = -4
"""A method that a test replaced or, without an object, a function."""
WHOLE = "whole"
"""A file in the folder until a write fails: removing it takes no space."""
INJECT = "inject.json"
"""A file in the folder that asks for calls to be made to raise."""
OUTSIDE = 0
"""The trace of whatever happens in no test: all of a script, or a suite's imports and wider fixtures."""


class Name(NamedTuple):
    """An event, as a note gives it."""

    module: str
    owner: str
    """The class that defines it, or "" for a function."""
    function: str


class Owed(NamedTuple):
    """Enough of a rule to tell when something is owed. An event is a class or a module, and a function."""

    opens: list[list[str]]
    closes: list[list[str]]
    by_object: bool
    paired: bool
    """Whether each opening needs a closing of its own."""
    if_raised: bool
    """Whether an opening that raises owes too."""


class Fault(NamedTuple):
    """A call that was made to raise, as a note gives it."""

    site: str
    words: str
    """What a report calls it."""
    error: str
    test: str


class Class(NamedTuple):
    """The class of a receiver, as a note gives it."""

    lineage: tuple[str, ...]
    """Its qualified name, and then those of its bases."""
    recorded: tuple[tuple[str, tuple[str, ...], tuple[str, ...]], ...]
    """The short name, the lineage and the own members of each recorded class among those."""
    constructed: bool
    """Whether a recorded constructor makes its objects. A copy skips it, and must not break its rules."""
    closable: bool
    methods: tuple[str, ...]
    replaced: tuple[str, ...]
    """The methods that a test's subclass overrides."""

    def deriving(self, definer: str) -> tuple[str, tuple[str, ...], tuple[str, ...]] | None:
        """The most derived recorded class that has this one's methods."""
        return next((each for each in self.recorded if definer in each[1]), None)

    def naming(self, definer: str) -> str:
        """The short name of that class, or ""."""
        return derived[0] if (derived := self.deriving(definer)) else ""

    def declaring(self, method: str) -> str:
        """The qualified name of the least derived recorded class that defines the method, or ""."""
        return next((lineage[0] for _, lineage, own in self.recorded[::-1] if method in own), "")
