"""The integer-coded log that every reader makes and everything else reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

from triage.arrays import Ints

NONE = -1
"""The code of an empty cell."""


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
    mark: Ints | None = None
    """An index in `marks`, or NONE."""
    marks: Sequence[str] = field(default_factory=list)
    """Words that the recorder adds for `check`; see docs/recording.md."""

    def __len__(self) -> int:
        return len(self.event)

    def site_at(self, position: int) -> str:
        """Empty where the log has none."""
        return "" if self.site is None or self.site[position] == NONE else self.sites[self.site[position]]

    @property
    def traces(self) -> int:
        return len(self.starts) - 1
