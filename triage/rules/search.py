"""Finding calls near other calls, many at once.

A key is a call's object above its position. Sorted keys keep each object's calls together and in time
order, so that one binary search finds a call's neighbours.
"""

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules import index
from triage.rules.calls import Scope, Side
from triage.rules.keys import SCOPE
from triage.rules.matching import matching
from triage.rules.objects import owner_of
from triage.traces.log import NONE, Log

_BITS = 32
_POSITION = (1 << _BITS) - 1


def unsorted_keys(log: Log, at: Ints, scope: Scope) -> Ints:
    return index.objects(log, at, scope) << _BITS | at


def keys(log: Log, at: Ints, scope: Scope) -> Ints:
    """The sorted keys of these positions, without the events that have no object in this scope."""
    if not SCOPE[scope].column:
        return np.sort(at.astype(np.int64, copy=False), kind="stable")
    every = unsorted_keys(log, at, scope)
    return np.sort(every[every >= 0], kind="stable")


@index.per_log
def calls(log: Log, side: Side, scope: Scope) -> Ints:
    return keys(log, matching(log, side), scope)


def positions(of: Ints) -> Ints:
    return of & _POSITION


def moved(of: Ints, to: Ints) -> Ints:
    """The keys of the same objects at other positions."""
    return (of >> _BITS << _BITS) + to


def on_owner(log: Log, of: Ints) -> Ints:
    """The keys as if each call were on its object's owner. Without an owner, nothing is near it."""
    return owner_of(log, positions(of)).astype(np.int64) << _BITS | positions(of)


def nearest(log: Log, at: Ints, among: Ints, later: bool) -> Ints:
    """For each key, the position of the nearest of `among` after or before it in its unit, or NONE."""
    if not len(among):
        return np.full(len(at), NONE)
    if at is among:
        place = np.arange(len(at)) + (1 if later else -1)
    else:
        place = np.searchsorted(among, at, side="right") if later else np.searchsorted(among, at) - 1
    found = among.take(place, mode="clip")
    same = (place >= 0) & (place < len(among)) & ((found ^ at) >> _BITS == 0)
    found = positions(found)
    same &= index.trace_of(log, found) == index.trace_of(log, positions(at))
    found[~same] = NONE
    return found


def is_nearer(one: Ints, other: Ints, later: bool) -> Bools:
    """Whether the first call exists, and is met no later than the other."""
    nearer: Bools = (one != NONE) & ((other == NONE) | (one <= other if later else one >= other))
    return nearer


def between(at: Ints, among: Ints, after: Ints, before: Ints) -> tuple[Ints, Ints]:
    """For each key, the slice of `among` that is on its object and strictly between two positions."""
    return np.searchsorted(among, moved(at, after), "right"), np.searchsorted(among, moved(at, before))


def covering(low: Ints, high: Ints, values: Ints, size: int) -> Ints:
    """For each of `size` items, the value of a slice that holds it, or NONE. The longest reach wins."""
    if not len(filled := np.flatnonzero(low < high)):
        return np.full(size, NONE)
    best = np.zeros(size, np.int64)
    np.maximum.at(best, low[filled], high[filled] << _BITS | values[filled])
    best = np.maximum.accumulate(best)
    return np.where(best >> _BITS > np.arange(size), best & _POSITION, NONE)


def partners(log: Log, at: Ints, among: Ints, later: bool) -> Ints:
    """For each key, the position of the one of `among` that it pairs with as brackets do, or NONE."""
    both = np.concatenate([at, among])
    order = np.argsort(both, kind="stable")
    opens, place = (order < len(at)) == later, positions(both[order])
    # On a running sum, a bracket closes at the next call that is on its own level.
    level = np.cumsum(np.where(opens, 1, -1)) + ~opens
    level -= level.min(initial=0)
    # numpy sorts integers of up to 16 bits in linear time.
    by_level = np.argsort(level.astype(np.min_scalar_type(level.max(initial=0))), kind="stable")
    order, opens, place = order[by_level], opens[by_level], place[by_level]
    unit = both[order] >> _BITS << _BITS | index.trace_of(log, place)
    pair = np.flatnonzero(opens[:-1] & (np.diff(level[by_level]) == 0) & (unit[1:] == unit[:-1]))
    partner = np.full(len(both), NONE)
    partner[order[pair]], partner[order[pair + 1]] = place[pair + 1], place[pair]
    return partner[: len(at)]
