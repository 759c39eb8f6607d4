"""The integer-coded log that every reader makes and everything else reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

import numpy as np

from triage.arrays import Bools, Ints

NONE = -1
"""The code of an empty cell."""
FEWEST_SESSIONS = 50
"""Fewer traces do not show what is usual in a log."""
VIA = " < "
"""Stands between a site and the one that called its function."""


class Result(IntEnum):
    UNKNOWN = 0
    VOID = 1
    VALUE = 2
    NULL = 3
    TRUE = 4
    FALSE = 5
    THROW = 6
    OBJECT = 7


class Unseen(IntFlag):
    """Which ends of an event's trace or object the log does not show."""

    START = 1
    END = 2


class Flag(IntFlag):
    """What the recorder learnt about a call."""

    SWALLOWED = 1
    """It raised, and the project's code went on."""
    CLEANUP = 2
    """A fixture made it, on an object that the project's code had dropped."""
    WAIVED = 4
    """Its test has the marker `triage_ignore`. One call of the trace will do."""
    INJECTED = 64
    """Its test was run again, to make a call raise."""


@dataclass(frozen=True)
class Recording:
    """What holds for the whole of a recorded run."""

    packages: Sequence[str] = ()
    """Those that `--package` named."""
    lost: Sequence[str] = ()
    """The first few traces in which the recorder missed calls."""
    partial: bool = False
    """Whether only some of the suite's tests were chosen."""
    stopped: bool = False
    """Whether the run ended before its last test."""
    lines: Mapping[str, str] = field(default_factory=dict)
    """By `path:line`, a digest of each site's line, by which it is found again after an edit."""
    injected: bool = False
    """Whether calls were made to raise, all that were planned."""

    def __add__(self, other: "Recording") -> "Recording":
        return Recording(
            sorted({*self.packages, *other.packages}),
            sorted({*self.lost, *other.lost}),
            self.partial or other.partial,
            self.stopped or other.stopped,
            {**self.lines, **other.lines},
            self.injected or other.injected,
        )


@dataclass(frozen=True)
class Log:
    """Events grouped by trace, in time order. A column that the input lacks is None."""

    names: Sequence[str]
    """The event names, sorted."""
    event: Ints
    """Each event's index in `names`."""
    starts: Ints
    """Trace t is `event[starts[t]:starts[t + 1]]`, and is never empty."""
    trace_names: Sequence[str]
    object: Ints | None = None
    """A number that is shared only within one trace, or NONE."""
    thread: Ints | None = None
    depth: Ints | None = None
    """How many recorded calls of the same thread enclose this one."""
    site: Ints | None = None
    """An index in `sites`, or NONE."""
    sites: Sequence[str] = field(default_factory=list)
    result: Ints | None = None
    """A `Result`."""
    returned: Ints | None = None
    """The object that the call returned, numbered as in `object`, or NONE."""
    unseen: Ints | None = None
    """`Unseen` bits, set on every event of a cut trace or object."""
    owner: Ints | None = None
    """The owner of the event's object, numbered as in `object`, or NONE. One event of the object will do."""
    lineage: Ints | None = None
    """An index in `lineages`, or NONE. One event of the object will do."""
    lineages: Sequence[str] = field(default_factory=list)
    """Each an object's qualified class and then its base classes, with spaces between them."""
    holder: Ints | None = None
    """An index in `holders`, or NONE."""
    holders: Sequence[str] = field(default_factory=list)
    """Each the site of the function that a call's object was last handed to."""
    way: Ints | None = None
    """An index in `ways`, or NONE."""
    ways: Sequence[str] = field(default_factory=list)
    """Each the project's sites that led to a call's own site, innermost first, with VIA between them."""
    role: Ints | None = None
    """A `verbs.Role`."""
    flags: Ints | None = None
    """`Flag` bits."""
    life: Ints | None = None
    """For an object that several traces share and that was seen whole, a number for all of them; or NONE."""
    stretch: Ints | None = None
    """Orders the calls of such an object: it grows whenever the run passes from one trace to another."""
    double: Ints | None = None
    """An index in `doubles`, or NONE. One event of the object will do."""
    doubles: Sequence[str] = field(default_factory=list)
    """Each the methods, and with a dot in front the functions, that a test replaced, with spaces between."""
    base: Ints | None = None
    """An index in `bases`, or NONE."""
    bases: Sequence[str] = field(default_factory=list)
    """Each the qualified base class from which a call's method is inherited."""
    time: Ints | None = None
    """Microseconds since the year 1 or, without a date, since midnight; or NONE."""
    argument: Ints | None = None
    """A number that only the calls with the same argument on the same object share, or NONE."""
    condition: Ints | None = None
    """An index in `conditions`, or NONE."""
    conditions: Sequence[str] = field(default_factory=list)
    """Each the conditions that a call's arguments were held against, as quoted words; `!` marks a miss."""
    fault: Ints | None = None
    """For a call that began what was owed when another was made to raise, an index in `faults`; or NONE."""
    faults: Sequence[str] = field(default_factory=list)
    """Each the fields of a `record.layout.Fault`, with VIA between them."""
    language: str = ""
    """It is "python" for the calls of a Python program, and otherwise empty."""
    recording: Recording = Recording()

    @classmethod
    def empty(cls) -> "Log":
        return cls([], np.empty(0, np.int32), np.zeros(1, np.int64), [])

    def __len__(self) -> int:
        return len(self.event)

    def site_at(self, position: int) -> str:
        """Return the call's site, or "" where the log has none."""
        return "" if self.site is None or self.site[position] == NONE else self.sites[self.site[position]]

    def holder_at(self, position: int) -> str:
        """Return where the call's object was last handed to, or else the call's own site."""
        if self.holder is None or self.holder[position] == NONE:
            return self.site_at(position)
        return self.holders[int(self.holder[position])]

    def flagged(self, flag: Flag) -> Bools:
        """Return for each call whether it has the flag."""
        return np.zeros(len(self), bool) if self.flags is None else self.flags & flag.value != 0

    @property
    def traces(self) -> int:
        return len(self.starts) - 1
