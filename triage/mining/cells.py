"""An index of units by name. A cell is all the events of one name in one unit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from triage.arrays import Ints
from triage.mining.units import Units, runs
from triage.traces.log import Unseen


@dataclass(frozen=True)
class Cells:
    """Events are sorted by name and then by place, so that each cell is a run of them."""

    units: Units
    place: Ints
    """Each sorted event's index in `units.event`."""
    starts: Ints
    """Cell c is `place[starts[c]:starts[c + 1]]`."""
    size: Ints
    unit: Ints
    name: Ints
    of_name: Ints
    """The cells of name n are `range(of_name[n], of_name[n + 1])`."""

    @classmethod
    def of(cls, units: Units) -> "Cells":
        # On 16 bits or fewer numpy's stable sort is a radix sort.
        event = units.event.astype(np.min_scalar_type(units.names))
        place = np.argsort(event, kind="stable")
        name = event[place]
        unit = np.repeat(np.arange(len(units), dtype=np.int32), np.diff(units.starts))[place]
        starts = runs(name, unit)
        unit, name = unit[starts[:-1]].astype(np.intp), name[starts[:-1]].astype(np.intp)
        of_name = np.searchsorted(name, np.arange(units.names + 1))
        return cls(units, place, starts, np.diff(starts), unit, name, of_name)

    @cached_property
    def occurrences(self) -> Ints:
        return np.diff(self.starts[self.of_name])

    @cached_property
    def excused(self) -> dict[Unseen, Ints]:
        """For each end that is ever unseen, how many sorted events before each one have it."""
        if self.units.unseen is None:
            return {}
        unseen = self.units.unseen[self.place]
        return {
            end: np.r_[0, np.cumsum(unseen & end.value != 0)] for end in Unseen if (unseen & end.value).any()
        }

    def triggers(self, end: Unseen, start: Ints, size: Ints) -> Ints:
        """How many of `size` sorted events from `start` on have that end seen."""
        if (excused := self.excused.get(end)) is None:
            return size
        seen: Ints = size - excused[start + size] + excused[start]
        return seen

    def turn_triggers(self, end: Unseen, start: Ints, size: Ints) -> Ints:
        """A cell's triggers of an alternation, where only the event nearest to that end is excused."""
        if end not in self.excused:
            return size
        nearest = start if end == Unseen.START else start + size - 1
        seen: Ints = size - 1 + self.triggers(end, nearest, np.ones_like(size))
        return seen
