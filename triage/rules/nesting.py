"""Which calls run inside which."""

import numpy as np

from triage.arrays import Ints
from triage.rules.index import per_log, traces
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
