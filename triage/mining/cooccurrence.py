"""The hot path: what happens between two names in the units that have both.

Every count of a pair, in both directions, follows from one number for each event of the rarer name:
its rank, which is how many events of the commoner name come before it in the unit. So a pair costs
as much as its rarer name has events, however long the units are and however many names they hold.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from triage.arrays import Arrays, Bools, Ints, ranges
from triage.mining.cells import Cells
from triage.mining.threads import threaded
from triage.mining.units import batches, runs
from triage.traces.log import Unseen

BATCH = 1 << 17
"""Events ranked at once: few enough to stay in the processor's cache."""
GRAIN = 2**20
"""Fractions are summed as whole multiples of 1 / GRAIN, so that no sum depends on how a log is split."""


class Side(NamedTuple):
    """One name's cell in each of the units that it shares with the other."""

    cell: Ints
    start: Ints
    size: Ints
    early: Ints
    """Its events before the other name's earliest."""
    followed: Ints
    """Its events before the other name's last."""
    turns: Ints
    """Its events after which the next of the two names is the other."""


def pair_sums(cells: Cells, first: Ints, then: Ints, report: Callable[[float], None]) -> Mapping[str, Ints]:
    """For each pair, the sums of what `_judge` finds in the units that have both names."""
    names, occurrences = cells.units.names, cells.occurrences
    backward = occurrences[first] * names + first > occurrences[then] * names + then
    keys, row = np.unique(np.where(backward, first * names + then, then * names + first), return_inverse=True)
    common, rare = np.divmod(keys, names)

    def batch_sums(batch: slice) -> tuple[Ints, list[Arrays]]:
        pair, one, other = _shared_units(cells, rare[batch], common[batch])
        edges = runs(pair)[:-1]
        ways = (_judge(cells, one, other), _judge(cells, other, one))
        summed: list[Arrays] = [{field: _sums(way[field], edges) for field in way} for way in ways]
        return batch.start + pair[edges], summed

    sums: dict[str, Ints] = defaultdict(lambda: np.zeros((2, len(keys)), np.int64))
    work = list(batches(occurrences[rare], max(BATCH, len(cells.place) // 16))) or [slice(0, 0)]
    for pairs, ways in threaded(batch_sums, work, report):
        for direction, way in enumerate(ways):
            for field, values in way.items():
                sums[field][direction, pairs] = values
    row += backward * len(keys)
    return {field: sums.pop(field).take(row) for field in list(sums)}


def _sums(values: Ints | Bools, edges: Ints) -> Ints:
    # Widening each value as it is added would take several times as long.
    sums: Ints = np.add.reduceat(values, edges, dtype=np.promote_types(values.dtype, np.int32))
    return sums


def _shared_units(cells: Cells, rare: Ints, common: Ints) -> tuple[Ints, Side, Side]:
    """For each unit that has both names of a pair: the pair's number, and the two sides."""
    pair = np.repeat(np.arange(len(rare)), cells.present[rare])
    cell = ranges(cells.of_name[rare], cells.present[rare])
    partner = cells.find(common.take(pair), cells.unit.take(cell))
    met = np.flatnonzero(partner >= 0)
    pair, cell, partner = pair.take(met), cell.take(met), partner.take(met)
    start, size = cells.start.take(cell), cells.size.take(cell)
    other_start, other_size = cells.start.take(partner), cells.size.take(partner)

    # From here on there is a row for each event of the rarer name, from `head` to `last` in each shared unit.
    last = np.cumsum(size) - 1
    head = last + 1 - size
    shared = np.zeros(size.sum(), np.intp)
    shared[head[1:]] = 1
    shared.cumsum(out=shared)  # For such short runs this is faster than np.repeat.
    place = cells.place.take((start - head).take(shared) + np.arange(len(shared)))
    rank = cells.rank(common.take(pair).take(shared), place) - other_start.take(shared)

    def within(flags: Bools) -> Ints:
        before = np.cumsum(flags, dtype=np.int32).take(last)
        return np.diff(before, prepend=np.int32(0))

    rises = np.empty(len(rank), bool)
    rises[1:] = rank[1:] > rank[:-1]
    rises[head] = False
    between, lowest, highest = within(rises), rank.take(head), rank.take(last)
    followed = within(rank < other_size.take(shared))
    return (
        pair,
        Side(cell, start, size, within(rank == 0), followed, between + (highest < other_size)),
        Side(partner, other_start, other_size, lowest, highest, between + (lowest > 0)),
    )


def _judge(cells: Cells, first: Side, then: Side) -> Arrays:
    ordered = first.followed > 0
    ahead, behind = cells.outlived(Unseen.END, then.cell), cells.outlived(Unseen.START, first.cell)
    due = cells.triggers(Unseen.END, first.start, first.size, ahead)
    answered = cells.triggers(Unseen.END, first.start, first.followed, ahead)
    needing = cells.triggers(Unseen.START, then.start, then.size, behind)
    preceded = cells.triggers(Unseen.START, then.start + then.early, then.size - then.early, behind)
    leads = cells.turn_triggers(Unseen.END, first.start, first.size, ahead)
    trails = cells.turn_triggers(Unseen.START, then.start, then.size, behind)
    # A turn satisfies both of its events, less those that are excused from being triggers.
    in_turn = 2 * first.turns - (first.size - leads) * (first.followed == first.size)
    in_turn -= (then.size - trails) * (then.early == 0)
    gap = cells.place.take(then.start + then.early * ordered) - cells.place.take(first.start)
    return {
        "together": np.ones(len(ordered), bool),
        "ordered": ordered,
        "equal": first.size == then.size,
        "turns": first.turns,
        "followed": first.followed,
        "distance": (np.log2(np.maximum(gap * ordered, 1), dtype=np.float32) * GRAIN).astype(np.int64),
        "response satisfied": answered,
        "response held": (answered == due) & (due > 0),
        "precedence satisfied": preceded,
        "precedence held": (preceded == needing) & (needing > 0),
        "alternation satisfied": in_turn,
        "alternation held": (in_turn == leads + trails) & (in_turn > 0),
        "both trigger": (leads > 0) & (trails > 0),
    }
