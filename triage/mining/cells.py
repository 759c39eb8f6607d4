"""An index of units by name. A cell is all the events of one name in one unit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from triage.arrays import Bools, Ints, bit_counts
from triage.mining.units import Units, runs
from triage.traces.log import Unseen

TABLE, BITS = 16, 1024
"""Filling this many entries of a table, or of a bit set, costs about as much as one binary search."""


@dataclass(frozen=True)
class Cells:
    """Events are sorted by name and then by place, so that each cell is a run of them."""

    units: Units
    place: Ints
    """Each sorted event's index in `units.event`."""
    start: Ints
    size: Ints
    """Cell c is `place[start[c]:start[c] + size[c]]`."""
    unit: Ints
    name: Ints
    of_name: Ints
    """The cells of name n are `range(of_name[n], of_name[n + 1])`."""

    @classmethod
    def of(cls, units: Units) -> "Cells":
        # On 16 bits or fewer numpy's stable sort is a radix sort.
        event = units.event.astype(np.min_scalar_type(units.names))
        place = np.argsort(event, kind="stable")
        name = event.take(place)
        unit = np.repeat(np.arange(len(units), dtype=np.int32), np.diff(units.starts)).take(place)
        edges = runs(name, unit)
        unit, name, edges = unit.take(edges[:-1]), name.take(edges[:-1]), edges.astype(np.int32)
        of_name = np.searchsorted(name, np.arange(units.names + 1, dtype=name.dtype))
        return cls(units, place.astype(np.int32), edges[:-1], np.diff(edges), unit, name, of_name)

    @cached_property
    def present(self) -> Ints:
        """How many units have each name."""
        return np.diff(self.of_name)

    @cached_property
    def occurrences(self) -> Ints:
        return self.by_name(self.size)

    @cached_property
    def excused(self) -> dict[Unseen, Ints]:
        """For each end that is ever unseen, how many sorted events before each one are marked so."""
        if self.units.unseen is None:
            return {}
        marked = {end: self.units.unseen[self.place] & end.value != 0 for end in Unseen}
        return {
            end: np.insert(flags.cumsum(dtype=np.int32), 0, 0)
            for end, flags in marked.items()
            if flags.any() or end in self.units.outlived
        }

    def by_name(self, values: Ints | Bools) -> Ints:
        """The sum of a value of each cell, for each name."""
        sums = np.zeros(self.units.names, np.int64)
        occurring = np.flatnonzero(self.present)
        sums[occurring] = np.add.reduceat(values, self.of_name[occurring])
        return sums

    def find(self, name: Ints, unit: Ints) -> Ints:
        """The cell of each name in each unit, or -1. Names must be sorted."""
        if not len(name):
            return name
        low, high = self.of_name[name[0]], self.of_name[name[-1] + 1]
        keys = (self.name[low:high].astype(np.int64) - name[0]) * len(self.units) + self.unit[low:high]
        wanted = (name - name[0]) * len(self.units) + unit
        if (span := (name[-1] + 1 - name[0]) * len(self.units)) <= TABLE * len(name):
            table = np.full(span, -1, np.int32)
            table[keys] = np.arange(low, high)
            found: Ints = table.take(wanted)
            return found
        at = np.searchsorted(keys, wanted)
        return np.where(np.append(keys, -1).take(at) == wanted, at + low, -1)

    def rank(self, name: Ints, place: Ints) -> Ints:
        """How many sorted events come up to each place among those of each name. Names must be sorted."""
        if not len(name):
            return place
        events, sizes = len(self.place), self.occurrences[name[0] : name[-1] + 1]
        low = self.start[self.of_name[name[0]]]
        keys, wanted = self.place[low : low + sizes.sum()], place
        if len(sizes) > 1:
            keys = np.repeat(np.arange(len(sizes)) * events, sizes) + keys
            wanted = (name - name[0]) * events + place
        rank: Ints = _at_most(keys, wanted, len(sizes) * events) + low
        return rank

    def outlived(self, end: Unseen, cell: Ints) -> Bools | bool:
        """For each cell, whether an object of its name's class outlives its unit at that end."""
        if end not in self.units.outlived or not len(cell):
            return False
        of_name, table = self.units.outlived[end]
        outlived: Bools = table[self.unit[cell], of_name[self.name[cell]]] > 0
        return outlived

    def outlived_by_any(self, end: Unseen) -> Bools | bool:
        """For all cells, whether any object outlives the unit at that end."""
        return end in self.units.outlived and np.diff(self.units.outlived[end][1].indptr)[self.unit] > 0

    def by_pair(self, end: Unseen, value: Callable[[bool], Ints | Bools], own: Ints, other: Ints) -> Ints:
        """For each pair, the sum of `value` over the cells of its `own` name.

        `value` is told whether an object of the `other` name's class outlives the cell's unit.
        """
        sums = self.by_name(seen := value(False))[own]
        if end in self.units.outlived and len(own):
            from scipy.sparse import csr_array

            of_name, table = self.units.outlived[end]
            lost = seen.astype(np.int64) - value(True), self.unit, self.of_name
            sums -= (csr_array(lost, shape=(self.units.names, len(self.units))) @ table)[own, of_name[other]]
        return sums

    def triggers(self, end: Unseen, start: Ints, size: Ints, outlived: Bools | bool = False) -> Ints:
        """How many of `size` sorted events from `start` on have that end seen."""
        if (excused := self.excused.get(end)) is None:
            return size
        return np.where(outlived, 0, size - excused[start + size] + excused[start])

    def turn_triggers(self, end: Unseen, start: Ints, size: Ints, outlived: Bools | bool = False) -> Ints:
        """A cell's triggers of an alternation, where only the event nearest to that end is excused."""
        if end not in self.excused:
            return size
        nearest = start if end == Unseen.START else start + size - 1
        seen: Ints = size - 1 + self.triggers(end, nearest, np.ones_like(size), outlived)
        return seen


def _at_most(keys: Ints, wanted: Ints, limit: int) -> Ints:
    """How many of the sorted keys are at most each wanted value. All are below `limit`."""
    if limit > BITS * len(wanted):
        return np.searchsorted(keys, wanted, "right").astype(np.int32)
    # With a bit for each key and a count before each word of 64, no branch is mispredicted.
    words = np.zeros(limit // 64 + 1, np.uint64)
    np.add.at(words, keys >> 6, np.uint64(1) << (keys & 63).astype(np.uint64))
    through = bit_counts(words).cumsum(dtype=np.int32)
    word = (wanted >> 6).astype(np.intp, copy=False)
    above = words.take(word)
    above >>= wanted.astype(np.uint8) & 63
    above >>= np.uint64(1)
    found: Ints = through.take(word) - bit_counts(above)
    return found
