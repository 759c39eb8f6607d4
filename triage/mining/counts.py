"""Exact counts of names and of given pairs of names. They add up over units, blocks and files."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from triage.arrays import Floats, Ints, ranges
from triage.mining.cells import Cells
from triage.mining.units import Units, batches, units
from triage.rules.rule import Kind, Scope
from triage.traces.log import Log, Unseen

BLOCK = 1 << 20
BATCH = 1 << 15


@dataclass(frozen=True)
class KindCounts:
    """One row a pair, with the meanings of `RuleList`."""

    support: Ints
    satisfied: Ints
    triggered: Ints
    held: Ints

    def __add__(self, other: "KindCounts") -> "KindCounts":
        return KindCounts(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def confidence(self) -> Floats:
        """NaN where nothing triggers the rule."""
        share: Floats = self.satisfied / np.where(self.support > 0, self.support, np.nan)
        return share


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
    kinds: Mapping[Kind, KindCounts]

    def __add__(self, other: "Counts") -> "Counts":
        sums = {f.name: getattr(self, f.name) + getattr(other, f.name) for f in fields(self)[:-1]}
        return Counts(**sums, kinds={kind: own + other.kinds[kind] for kind, own in self.kinds.items()})


def count(log: Log, scope: Scope, first: Ints, then: Ints) -> Counts:
    return count_units(units(log, scope), first, then)


def count_units(units: Units, first: Ints, then: Ints) -> Counts:
    first, then = np.asarray(first, np.int64), np.asarray(then, np.int64)
    return reduce(add, (_count(Cells.of(block), first, then) for block in units.blocks(BLOCK)))


class _Side(NamedTuple):
    """One name's cells in the units that it shares with another name."""

    start: Ints
    size: Ints
    early: Ints
    """Its events before the other name's first."""
    followed: Ints
    """Its events before the other name's last."""
    turns: Ints


def _count(cells: Cells, first: Ints, then: Ints) -> Counts:
    units, names = cells.units, cells.units.names
    shared = _shared(cells, first, then)
    start, size = cells.starts[:-1], cells.size

    def by_name(values: NDArray[Any]) -> Ints:
        return np.diff(np.r_[0, np.cumsum(values)][cells.of_name])

    def plain(kind: str, end: Unseen, trigger: Ints) -> KindCounts:
        triggers = cells.triggers(end, start, size)
        support, triggered = by_name(triggers)[trigger], by_name(triggers > 0)[trigger]
        return KindCounts(support, shared[f"{kind} satisfied"], triggered, shared[f"{kind} held"])

    leads, trails = (cells.turn_triggers(end, start, size) for end in (Unseen.END, Unseen.START))
    occurrences, present = cells.occurrences, np.diff(cells.of_name)
    lengths = np.diff(units.starts)
    position = (ranges(np.zeros_like(lengths), lengths) + 0.5) / np.repeat(lengths, lengths)
    return Counts(
        occurrences=occurrences,
        units=present,
        opens=np.bincount(units.event[units.starts[:-1]], minlength=names),
        closes=np.bincount(units.event[units.starts[1:] - 1], minlength=names),
        position=np.bincount(units.event, position, minlength=names),
        together=shared["together"],
        ordered=shared["ordered"],
        equal=shared["equal"],
        adjacent=_adjacent(units, first, then),
        turns=shared["turns"],
        distance=shared["distance"] / 2**20,
        total=len(units),
        kinds={
            "response": plain("response", Unseen.END, first),
            "precedence": plain("precedence", Unseen.START, then),
            "alternation": KindCounts(
                by_name(leads)[first] + by_name(trails)[then],
                shared["alternation satisfied"],
                by_name(leads > 0)[first] + by_name(trails > 0)[then] - shared["both trigger"],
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


def _adjacent(units: Units, first: Ints, then: Ints) -> Ints:
    steps = units.event[:-1].astype(np.int64) * units.names + units.event[1:]
    steps[units.starts[1:-1] - 1] = -1
    steps.sort()
    wanted = first * units.names + then
    return np.searchsorted(steps, wanted, "right") - np.searchsorted(steps, wanted)


def _shared(cells: Cells, first: Ints, then: Ints) -> Mapping[str, Ints]:
    names, events = cells.units.names, len(cells.place)
    occurrences = cells.occurrences
    backward = occurrences[first] * names + first > occurrences[then] * names + then
    keys, row = np.unique(np.where(backward, first * names + then, then * names + first), return_inverse=True)
    common, rare = np.divmod(keys, names)
    sums: dict[str, Ints] = defaultdict(lambda: np.zeros((2, len(keys)), np.int64))
    cell_key = cells.name * len(cells.units) + cells.unit
    event_key = np.repeat(np.arange(names) * events, occurrences) + cells.place
    present = np.diff(cells.of_name)
    for batch in batches(occurrences[rare], BATCH):
        pair = np.repeat(np.arange(batch.start, batch.stop), present[rare[batch]])
        a = ranges(cells.of_name[rare[batch]], present[rare[batch]])
        wanted = common[pair] * len(cells.units) + cells.unit[a]
        b = np.searchsorted(cell_key, wanted).clip(max=len(cell_key) - 1)
        found = np.flatnonzero(cell_key[b] == wanted)
        if not len(found):
            continue
        pair, a, b = pair[found], a[found], b[found]
        a_start, a_size, b_start, b_size = cells.starts[a], cells.size[a], cells.starts[b], cells.size[b]
        last = np.cumsum(a_size) - 1
        head = last + 1 - a_size
        place = cells.place[ranges(a_start, a_size)]
        rank = np.searchsorted(event_key, np.repeat(common[pair] * events, a_size) + place, "right")
        rank -= np.repeat(b_start, a_size)
        rises = np.r_[False, rank[1:] > rank[:-1]]
        rises[head] = False
        between = np.add.reduceat(rises, head)
        early = np.add.reduceat(rank == 0, head)
        followed = np.add.reduceat(rank < np.repeat(b_size, a_size), head)
        one = _Side(a_start, a_size, early, followed, between + (rank[last] < b_size))
        other = _Side(b_start, b_size, rank[head], rank[last], between + (rank[head] > 0))
        pairs, edges = np.unique(pair, return_index=True)
        for direction, (x, y) in enumerate([(one, other), (other, one)]):
            for field, values in _judge(cells, x, y).items():
                sums[field][direction, pairs] = np.add.reduceat(values, edges)
    empty = np.zeros(len(first), np.int64)
    return defaultdict(
        empty.copy, {field: both[backward.astype(np.intp), row] for field, both in sums.items()}
    )


def _judge(cells: Cells, first: _Side, then: _Side) -> dict[str, NDArray[Any]]:
    ordered = first.followed > 0
    due = cells.triggers(Unseen.END, first.start, first.size)
    answered = cells.triggers(Unseen.END, first.start, first.followed)
    needing = cells.triggers(Unseen.START, then.start, then.size)
    preceded = cells.triggers(Unseen.START, then.start + then.early, then.size - then.early)
    leads = cells.turn_triggers(Unseen.END, first.start, first.size)
    trails = cells.turn_triggers(Unseen.START, then.start, then.size)
    in_turn = 2 * first.turns - (first.size - leads) * (first.followed == first.size)
    in_turn -= (then.size - trails) * (then.early == 0)
    gap = cells.place[then.start + then.early * ordered] - cells.place[first.start]
    return {
        "together": np.ones(len(ordered), bool),
        "ordered": ordered,
        "equal": first.size == then.size,
        "turns": first.turns,
        "followed": first.followed,
        "distance": np.rint(np.log2(np.maximum(gap * ordered, 1)) * 2**20).astype(np.int64),
        "response satisfied": answered,
        "response held": (answered == due) & (due > 0),
        "precedence satisfied": preceded,
        "precedence held": (preceded == needing) & (needing > 0),
        "alternation satisfied": in_turn,
        "alternation held": (in_turn == leads + trails) & (in_turn > 0),
        "both trigger": (leads > 0) & (trails > 0),
    }
