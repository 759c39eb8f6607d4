"""A quick look at which names occur around a name, from some of its cells."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triage import progress
from triage.arrays import Ints, ranges
from triage.mining.cells import Cells
from triage.mining.threads import threaded
from triage.mining.units import batches, runs

BATCH = 1 << 17


class Seen(NamedTuple):
    """One row for each name, and each other name in the units of its probed cells."""

    name: Ints
    other: Ints
    after: Ints
    """The weight of the probed cells whose earliest event has the other name after it."""
    before: Ints
    """The weight of those whose last event has the other name before it."""


class Probes:
    """Probing a cell costs one step for each name in its unit."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.width = np.bincount(cells.unit, minlength=len(cells.units))
        self._first = np.cumsum(self.width) - self.width
        # Marking each cell at its earliest place puts the cells of a unit side by side without a sort.
        marks = np.full(len(cells.place), -1, np.int32)
        earliest, last = self._span(slice(None))
        marks[earliest] = last
        self._earliest = np.flatnonzero(marks >= 0).astype(np.int32)
        self._name, self._last = cells.units.event[self._earliest], marks[self._earliest]

    @property
    def full_cost(self) -> int:
        return int(self.width @ self.width)

    def look(self, probed: Ints, after: Ints, before: Ints) -> Iterator[Seen]:
        """Probe these cells, which are sorted, with a weight for each direction. No name is split up."""
        edges = runs(self.cells.name[probed])
        cost = self.width[self.cells.unit[probed]]

        def seen(names: slice) -> Seen:
            start, stop = edges[names.start], edges[names.stop]
            pieces = (
                slice(start + each.start, start + each.stop) for each in batches(cost[start:stop], BATCH)
            )
            sums = [self._probe(probed[piece], after[piece], before[piece]) for piece in pieces]
            key, later, earlier = (
                sums[0] if len(sums) == 1 else _sums(*map(np.concatenate, zip(*sums, strict=True)))
            )
            name, other = np.divmod(key, self.cells.units.names)
            return Seen(*(column[name != other] for column in (name, other, later, earlier)))

        by_name = list(batches(np.add.reduceat(cost, edges[:-1]), BATCH))
        return threaded(seen, by_name, lambda share: progress.report("Looking for pairs", share))

    def _span(self, cell: Ints | slice) -> tuple[Ints, Ints]:
        start = self.cells.start[cell]
        return self.cells.place[start], self.cells.place[start + self.cells.size[cell] - 1]

    def _probe(self, probed: Ints, after: Ints, before: Ints) -> tuple[Ints, Ints, Ints]:
        unit = self.cells.unit[probed]
        width, (earliest, last) = self.width[unit], self._span(probed)
        around = ranges(self._first[unit], width)
        key = np.repeat(self.cells.name[probed].astype(np.intp) * self.cells.units.names, width)
        key += self._name.take(around)
        later = self._last.take(around) > np.repeat(earliest, width)
        earlier = self._earliest.take(around) < np.repeat(last, width)
        return _sums(key, np.repeat(after, width) * later, np.repeat(before, width) * earlier)


def _sums(key: Ints, after: Ints, before: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct keys, and the sum of each weight for each."""
    low = key.min()
    if key.max() - low < 4 * len(key):
        row = key - low
        kept = np.flatnonzero(np.bincount(row))
        return kept + low, np.bincount(row, after)[kept], np.bincount(row, before)[kept]
    distinct, row = np.unique(key, return_inverse=True)
    return distinct, np.bincount(row, after), np.bincount(row, before)
