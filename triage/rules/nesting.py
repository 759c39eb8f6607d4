"""Which calls run inside which."""

from collections.abc import Callable

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules.index import per_log, traces
from triage.rules.words import WITH, parse
from triage.traces.log import NONE, Log


@per_log
def callers(log: Log) -> Ints:
    """For each call, the latest earlier one of its trace and thread that is less deep, or NONE."""
    if log.depth is None:
        return np.full(len(log), NONE)
    trace = traces(log).astype(np.int64)
    stack = trace if log.thread is None else trace * (int(log.thread.max()) + 2) + log.thread
    order = np.argsort(stack, kind="stable")
    # The extra last item is what NONE indexes: the caller of all, less deep than any.
    level, stack = np.append(log.depth[order].clip(0).astype(np.int64), -1), stack[order]
    caller = np.arange(-1, len(order))
    caller[np.r_[True, stack[1:] != stack[:-1], True]] = NONE
    looking = np.arange(len(order))
    while len(looking := looking[level[caller[looking]] >= level[looking]]):
        caller[looking] = caller[caller[looking]]
    found = np.empty(len(order), np.int64)
    found[order] = np.append(order, NONE)[caller[:-1]]
    return found


@per_log
def last_inner(log: Log) -> Ints:
    """For each call, the last call that runs inside it, or else itself."""
    caller, last = callers(log), np.arange(len(log))
    inner = np.flatnonzero(caller != NONE)
    np.maximum.at(last, caller[inner], inner)
    while not np.array_equal(deeper := last[last], last):
        last = deeper
    return last


def nearest_callers(log: Log, calls: Ints, fits: Callable[[Ints, Ints], Bools]) -> Ints:
    """Return for each call the nearest that it runs inside and that `fits(call, outer)`, or NONE."""
    found = callers(log)[calls]
    looking = np.flatnonzero(found != NONE)
    while len(looking := looking[~fits(calls[looking], found[looking])]):
        found[looking] = callers(log)[found[looking]]
        looking = looking[found[looking] != NONE]
    return found


@per_log
def own_callers(log: Log) -> Ints:
    """For each call, the nearest call on the same object that it runs inside, or NONE."""
    found = np.full(len(log), NONE)
    if (objects := log.object) is not None:
        calls = np.flatnonzero(objects != NONE)
        found[calls] = nearest_callers(log, calls, lambda call, outer: objects[call] == objects[outer])
    return found


@per_log
def is_with(log: Log) -> Bools:
    """Which calls enter or leave a `with` block."""
    return np.array([parse(name).method in WITH for name in log.names], bool)[log.event]


@per_log
def from_outside(log: Log) -> Bools:
    """Which calls an object's users make. What `with` calls for them counts, and other inner calls do not."""
    caller = own_callers(log)
    outside: Bools = (caller == NONE) | (is_with(log)[caller] & (caller[caller] == NONE))
    return outside
