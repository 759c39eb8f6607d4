"""Judging the clauses that look at a whole trace or object, or at the very next call in it."""

from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints, ranges
from triage.rules import objects, search
from triage.rules.calls import EDGE, Call, Clause, Scope, spelled
from triage.rules.index import per_log, traces, units
from triage.rules.keys import SCOPE
from triage.rules.matching import all_but, matching
from triage.rules.messages import is_error, unsealed
from triage.rules.unseen import unseen
from triage.text import counted
from triage.traces.log import NONE, Log, Unseen


class _Units(NamedTuple):
    """The keys of all calls, and those of the first and the last call of each trace or object."""

    every: Ints
    first: Ints
    last: Ints
    number: Ints
    """By position, the index in `first` of the call's trace or object."""


@per_log
def _units(log: Log, scope: Scope) -> _Units:
    if not SCOPE[scope].column:
        return _Units(np.arange(len(log)), log.starts[:-1], log.starts[1:] - 1, traces(log))
    every = search.keys(log, np.arange(len(log)), scope)
    unit = units(log, search.positions(every), scope)
    is_first, number = np.diff(unit, prepend=NONE) != 0, np.zeros(len(log), np.int32)
    number[search.positions(every)] = is_first.cumsum(dtype=np.int32) - 1
    return _Units(every, every[is_first], every[np.diff(unit, append=NONE) != 0], number)


def judge(log: Log, clause: Clause, scope: Scope, of_class: str) -> tuple[Ints, Bools, Ints, Ints, Ints]:
    """Return the fields of a `Judged` after its clause."""
    every, first, last, number = _units(log, scope)
    if clause.at == EDGE:
        at = first if clause.reach == "next" and clause.later else last
    else:
        at = search.calls(log, clause.at, scope)
        at = at[objects.is_instance(log, search.positions(at), of_class)] if of_class else at
    calls, among = search.positions(at), _sought(log, clause, scope)
    nothing, places = np.full(len(at), NONE), np.append(search.positions(among), NONE)
    low: Ints
    high: Ints
    # What each trigger finds is the slice `low:high` of `among`.
    if clause.reach == "whole":
        found = np.bincount(number.take(places[:-1]), minlength=len(first))
        unit = slice(None) if clause.at == EDGE else number.take(calls)
        high = found.cumsum()[unit]
        low = high - found[unit]
        instead, is_cut = nothing, Unseen.START | Unseen.END
    else:
        instead = calls if clause.at == EDGE else search.nearest(log, at, every, clause.later)
        low, high = search.between(at, among, instead - 1, instead + 1)
        is_cut = Unseen.END if clause.later != (clause.at == EDGE) else Unseen.START
    if not clause.want:
        low = np.minimum(low + clause.times, high)
        some = np.flatnonzero(low < high)
        once = some[np.unique(low[some] << 32 | high[some], return_index=True)[1]]
        lengths, cause = (high - low)[once], (nothing if clause.at == EDGE else calls)[once]
        return calls, low == high, nothing, places[ranges(low[once], lengths)], np.repeat(cause, lengths)
    needed = max(clause.times, 1)
    satisfied = high - low >= needed
    witness = places[np.where(satisfied, low + needed - 1, NONE)]
    instead = nothing if clause.at == EDGE else instead
    counts = satisfied | (instead != NONE) | ~unseen(log, calls, scope, is_cut, ())
    broken = counts & ~satisfied
    return calls[counts], satisfied[counts], witness[counts], calls[broken], instead[broken]


def _sought(log: Log, clause: Clause, scope: Scope) -> Ints:
    if not clause.others:
        return search.calls(log, clause.find, scope)
    harmless = unsealed((call.name for call in clause.find), log.names)
    harmless |= {name for name in log.names if clause.errors and not is_error(name)}
    return search.keys(log, all_but(log, (*clause.find, *map(Call, harmless))), scope)


def remark(log: Log, clause: Clause, scope: Scope, position: int, is_blamed: bool) -> str:
    """Say what a trigger or a blamed call shows."""
    sought = spelled(clause.find)
    if clause.others:
        return f"this {'error' if clause.errors else 'event'} is new" if is_blamed else "nothing is new"
    if clause.reach == "next":
        sides = ("first", "last") if clause.at == EDGE else ("right after", "right before")
        verb = "comes" if clause.want != is_blamed else "does not come"
        return f"{sought} {verb} {sides[not clause.later]}"
    own = units(log, np.array([position]), scope)
    times = int((units(log, matching(log, clause.find), scope) == own).sum())
    return f"{sought} occurs {counted(times, 'time')}" if times else f"there is no {sought}"
