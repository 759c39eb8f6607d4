"""The calls that seem to break a clause, and that what else the recorder saw puts in the right."""

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules import search
from triage.rules.calls import Clause, Side
from triage.rules.index import per_log, units
from triage.rules.keys import SCOPE, Scope
from triage.rules.lineage import last
from triage.rules.matching import matching, raised
from triage.rules.nesting import callers
from triage.rules.objects import object_of
from triage.traces.log import NONE, Flag, Log


def excused(log: Log, clause: Clause, scope: Scope, blamed: Ints, cause: Ints) -> Bools:
    """Return which of the blamed calls break nothing. `cause` has the call that each one ran into."""
    return (
        _is_mocked(log, clause, scope, blamed)
        | _is_inside_attempt(log, clause, blamed)
        | _is_cut_by_injection(log, blamed)
        | _has_its_own_hold(log, clause, scope, blamed, cause)
    )


def _is_cut_by_injection(log: Log, blamed: Ints) -> Bools:
    """Whether an injection cut its test short, and it is not what the project's code owed at the time."""
    if log.flags is None or log.fault is None:
        return np.zeros(len(blamed), bool)
    beside: Bools = (log.flags[blamed] & Flag.INJECTED.value != 0) & (log.fault[blamed] == NONE)
    return beside


def _is_mocked(log: Log, clause: Clause, scope: Scope, blamed: Ints) -> Bools:
    """Whether a test has replaced a method that would have kept the rule."""
    found = np.zeros(len(blamed), bool)
    reach: Scope = "object" if SCOPE[scope].is_one_object else "trace"
    for name, *_ in (*clause.stop, *(clause.find if clause.want else ())) if log.doubles else ():
        # A module's function is spelled with a dot in front.
        for spelling in (last(name), f".{last(name)}") if name.islower() else (last(name),):
            if len(doubled := _mocked_units(log, spelling, reach)):
                found |= np.isin(units(log, blamed, reach), doubled)
    return found


@per_log
def _mocked_units(log: Log, method: str, scope: Scope) -> Ints:
    """Return the traces or objects in which a test replaced the method."""
    codes = [code for code, methods in enumerate(log.doubles) if method in methods.split()]
    calls = (
        np.flatnonzero(np.isin(log.double, codes)) if log.double is not None and codes else np.empty(0, int)
    )
    return np.unique(units(log, calls, scope))


def _is_inside_attempt(log: Log, clause: Clause, blamed: Ints) -> Bools:
    """Whether it ran inside a wanted call that then raised, as `release` may in a failing `acquire`."""
    if clause.later or log.depth is None or not len(attempts := raised(log, clause.find)):
        return np.zeros(len(blamed), bool)
    outer = callers(log)[blamed]
    inside: Bools = np.isin(outer, attempts) & (object_of(log, outer) == object_of(log, blamed))
    return inside


def _has_its_own_hold(log: Log, clause: Clause, scope: Scope, blamed: Ints, cause: Ints) -> Bools:
    """Whether it only ran into another thread's opening or closing, while each thread makes both.

    Two readers may hold one lock at once, and a thread calls `acquire` before the holder has released.
    """
    found = np.zeros(len(blamed), bool)
    if log.thread is None or not clause.stop or clause.others:
        return found
    if not len(crossed := np.flatnonzero((cause != NONE) & (log.thread[blamed] != log.thread[cause]))):
        return found
    thread, threads = log.thread, int(log.thread.max()) + 1

    def holds(calls: Ints) -> Ints:
        """Return a number for each call's key and thread together."""
        return SCOPE[scope].keys(log, calls) * threads + thread[calls]

    own, other = blamed[crossed], cause[crossed]
    known = np.unique(holds(np.append(own, other)))

    def keys(calls: Ints) -> Ints:
        return np.searchsorted(known, holds(calls)) << 32 | calls

    def nearest(at: Ints, side: Side, later: bool) -> Ints:
        calls = matching(log, side)
        return search.nearest(log, keys(at), np.sort(keys(calls[np.isin(holds(calls), known)])), later)

    def makes(at: Ints, side: Side) -> Bools:
        made: Bools = (nearest(at, side, True) != NONE) | (nearest(at, side, False) != NONE)
        return made

    if clause.want:
        wanted, stop = (nearest(own, side, clause.later) for side in (clause.accepted, clause.stop))
        found[crossed] = search.is_nearer(wanted, stop, clause.later) & makes(other, clause.accepted)
    else:
        is_free = nearest(own, clause.at, False) <= nearest(own, clause.stop, False)
        found[crossed] = is_free & makes(own, clause.stop) & makes(other, clause.stop)
    return found
