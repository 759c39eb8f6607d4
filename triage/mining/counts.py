"""Exact counts of names and of given pairs of names. They add up over units, blocks and files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import reduce
from operator import add

import numpy as np

from triage import progress
from triage.arrays import Floats, Ints, count_in, ranges
from triage.mining.cells import Cells
from triage.mining.cooccurrence import GRAIN, pair_sums
from triage.mining.units import Units, units
from triage.rules.calls import Scope
from triage.traces.log import Log, Unseen

PAIR_KINDS = ("response", "precedence", "alternation", "never")
"""The kinds whose plain pairs are counted here, by the thousand, to rank them.

Tests hold this against the evaluator, which counts again for people wherever an event `is_special`.
"""
BLOCK = 1 << 20
"""Events that are indexed at once, which bounds the memory that counting takes."""


@dataclass(frozen=True)
class KindCounts:
    """One row a pair, with the meanings of the evaluator's `Counts`."""

    support: Ints
    satisfied: Ints
    triggered: Ints
    held: Ints

    def __add__(self, other: "KindCounts") -> "KindCounts":
        return KindCounts(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True)
class Counts:
    """The first five arrays have one row a name, and the others one row a pair."""

    occurrences: Ints
    units: Ints
    opens: Ints
    """Units whose first event has this name."""
    closes: Ints
    position: Floats
    """The sum of relative positions: (i + 0.5) / n for event i of n."""
    together: Ints
    """Units with both names."""
    ordered: Ints
    """Units with some `first` before some `then`."""
    equal: Ints
    """Units with both names, equally often."""
    adjacent: Ints
    """Times that `first` is directly followed by `then`."""
    turns: Ints
    """Times that the next of the two after a `first` is a `then`."""
    distance: Floats
    """The sum over ordered units of log2 of the gap from the earliest `first` to the next `then`."""
    total: int
    """How many units there are."""
    kinds: Mapping[str, KindCounts]

    def __add__(self, other: "Counts") -> "Counts":
        sums = {f.name: getattr(self, f.name) + getattr(other, f.name) for f in fields(self)[:-1]}
        return Counts(**sums, kinds={kind: own + other.kinds[kind] for kind, own in self.kinds.items()})


def count(log: Log, scope: Scope, first: Ints, then: Ints) -> Counts:
    return count_units(units(log, scope), first, then)


def count_units(units: Units, first: Ints, then: Ints) -> Counts:
    """Pairs may come in any order and repeat. A name paired with itself stands for another event of it."""
    first, then = np.asarray(first, np.int64), np.asarray(then, np.int64)
    blocks = list(units.blocks(BLOCK))

    def counted(number: int) -> Counts:
        def report(share: float) -> None:
            progress.report("Counting", (number + share) / len(blocks))

        return _count(Cells.of(blocks[number]), first, then, report)

    return reduce(add, map(counted, range(len(blocks))))


def _count(cells: Cells, first: Ints, then: Ints, report: Callable[[float], None]) -> Counts:
    units, names = cells.units, cells.units.names
    shared = pair_sums(cells, first, then, report)
    start, size = cells.start, cells.size

    def triggers(end: Unseen, count: Callable[..., Ints]) -> tuple[Ints, Ints]:
        """For each pair, the triggers that look towards that end, and the units that have any."""
        own, other = (first, then) if end == Unseen.END else (then, first)
        return (
            cells.by_pair(end, lambda outlived: count(end, start, size, outlived), own, other),
            cells.by_pair(end, lambda outlived: count(end, start, size, outlived) > 0, own, other),
        )

    def plain(kind: str, end: Unseen) -> KindCounts:
        support, triggered = triggers(end, cells.triggers)
        return KindCounts(support, shared[f"{kind} satisfied"], triggered, shared[f"{kind} held"])

    (leads, leading), (trails, trailing) = (
        triggers(end, cells.turn_triggers) for end in (Unseen.END, Unseen.START)
    )
    occurrences, present = cells.occurrences, cells.present
    return Counts(
        occurrences=occurrences,
        units=present,
        opens=np.bincount(units.event[units.starts[:-1]], minlength=names),
        closes=np.bincount(units.event[units.starts[1:] - 1], minlength=names),
        position=_position(units),
        together=shared["together"],
        ordered=shared["ordered"],
        equal=shared["equal"],
        adjacent=_adjacent(units, first, then),
        turns=shared["turns"],
        distance=shared["distance"] / GRAIN,
        total=len(units),
        kinds={
            "response": plain("response", Unseen.END),
            "precedence": plain("precedence", Unseen.START),
            "alternation": KindCounts(
                leads + trails,
                shared["alternation satisfied"],
                leading + trailing - shared["both trigger"],
                shared["alternation held"],
            ),
            "never": KindCounts(
                occurrences[first],
                occurrences[first] - shared["followed"],
                present[first],
                present[first] - shared["ordered"],
            ),
        },
    )


def _position(units: Units) -> Floats:
    lengths = np.diff(units.starts)
    position = np.repeat(GRAIN / lengths, lengths)
    position *= ranges(np.zeros_like(lengths), lengths) + 0.5
    return np.bincount(units.event, np.rint(position, out=position), minlength=units.names) / GRAIN


def _adjacent(units: Units, first: Ints, then: Ints) -> Ints:
    event = units.event.astype(np.int32) if units.names < 2**15 else units.event.astype(np.int64)
    steps = event[:-1] * units.names + event[1:]
    steps[units.starts[1:-1] - 1] = -1
    steps.sort()
    return count_in(steps, (first * units.names + then).astype(steps.dtype))
