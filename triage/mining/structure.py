"""Evidence from calls: how they nest, what they return, and where they come from."""

import numpy as np

from triage.arrays import Floats, Ints
from triage.mining.counts import count_units
from triage.mining.units import grouped
from triage.mining.wording import bags, overlap
from triage.mining.words import parse
from triage.traces.log import NONE, Log, Result


def callers(log: Log, trace: Ints) -> Ints:
    assert log.depth is not None
    thread = np.zeros(len(log), np.int64) if log.thread is None else log.thread.astype(np.int64) + 1
    stack = trace * (int(thread.max()) + 1) + thread
    order = np.argsort(stack, kind="stable")
    depth, stack = np.append(log.depth[order], -2), stack[order]
    caller = np.arange(-1, len(log))
    caller[np.r_[True, stack[1:] != stack[:-1], True]] = NONE
    looking = np.arange(len(log))
    while len(looking := looking[depth[caller[looking]] >= depth[looking]]):
        caller[looking] = caller[caller[looking]]
    found = np.empty(len(log), np.int64)
    found[order] = np.append(order, NONE)[caller[:-1]]
    return found


def structure(log: Log, first: Ints, then: Ints) -> dict[str, Floats]:
    names = len(log.names)
    trace = np.repeat(np.arange(log.traces), np.diff(log.starts))
    event = log.event.astype(np.int64)
    wanted = first * names + then
    out: dict[str, Floats] = {}
    if log.result is None:
        return out
    caller = callers(log, trace) if log.depth is not None else np.full(len(log), NONE)
    key = (trace * names + event) * (names + 1) + np.append(event, names)[caller]
    typical = np.sort(np.unique(key, return_index=True)[1])
    seen = np.maximum(np.bincount(event[typical], minlength=names), 1)
    present = np.maximum(np.bincount(np.unique((trace * names + event)[typical]) % names, minlength=names), 1)

    def mean(values):
        return np.bincount(event[typical], values[typical], minlength=names) / seen

    def traces_with(one, other, at):
        keys = np.unique((one * names + other) * log.traces + trace[at]) // log.traces
        return keys

    def tally(keys, wanted):
        return np.searchsorted(keys, wanted, "right") - np.searchsorted(keys, wanted)

    by_name = {}
    own = (log.returned == log.object) & (log.object != NONE)
    by_name["void"] = mean((log.result == Result.VOID) | own)
    by_name["boolean"] = mean((log.result == Result.TRUE) | (log.result == Result.FALSE))
    by_name["gives_object"] = mean((log.returned != NONE) & ~own)
    by_name["throws"] = mean(log.result == Result.THROW)
    by_name["static"] = mean(log.object == NONE)
    varied = np.bincount(np.unique((event * 8 + log.result)) // 8, minlength=names)
    by_name["varied"] = (varied > 1) * 1.0
    by_name["sites"] = np.log1p(
        np.bincount(
            np.unique(event * (len(log.sites) + 1) + log.site + 1) // (len(log.sites) + 1), minlength=names
        )
    )
    maker = np.full(int(max(log.object.max(), log.returned.max())) + 2, NONE)
    giving = np.flatnonzero((log.returned != NONE) & ~own)[::-1]
    maker[log.returned[giving]] = giving
    made = maker[log.object]
    used = np.flatnonzero((made != NONE) & (made < np.arange(len(log))))
    out["passed_on"] = tally(traces_with(event[made[used]], event[used], used), wanted) / present[then]
    if log.depth is not None:
        children = np.bincount(caller + 1, minlength=len(log) + 1)[1:]
        by_name["leaf"] = mean(children == 0)
        by_name["top"] = mean(caller == NONE)
        by_name["depth"] = mean(np.log1p(log.depth))
        by_name["internal"] = mean(
            (caller != NONE) & (log.object[caller] == log.object) & (log.object != NONE)
        )
        at, above, edges = typical, caller[typical], []
        for _ in range(16):
            at, above = at[above != NONE], above[above != NONE]
            edges.append((event[above], event[at], at))
            above = caller[above]
        inside = traces_with(*map(np.concatenate, zip(*edges)))
        traces = count_units(grouped(log, None), first, then)
        together = np.maximum(traces.together, 1)
        out["nested"] = np.minimum(tally(inside, wanted) / together, 1)
        out["encloses"] = np.minimum(tally(inside, then * names + first) / together, 1)
        outer, inner = np.divmod(np.unique(inside), names)
        by_name["callees"] = np.log1p(np.bincount(outer, minlength=names))
        by_name["callee_writes"] = 1.0 * (
            np.bincount(outer, by_name["void"][inner] > 0.5, minlength=names) > 0
        )
        nouns = bags([parse(name).nouns for name in log.names])
        below = nouns.copy()
        np.bitwise_or.at(below, outer, nouns[inner])
        out["then_touches"] = overlap(nouns[first], below[then])
        out["first_touches"] = overlap(below[first], nouns[then])
        objects = bags([()] * names)
        owners = bags([[parse(name).owner] for name in log.names])
        np.bitwise_or.at(objects, outer, owners[inner])
        out["then_reaches"] = overlap(owners[first], objects[then])
        frames = count_units(grouped(log, caller + 1), np.r_[first, then], np.r_[then, first])
        n = len(first)
        out["siblings"] = frames.ordered[:n] / np.maximum(
            np.minimum(frames.units[first], frames.units[then]), 1
        )
        out["ever_siblings"] = 1.0 * (frames.ordered[:n] > 0)
        out["siblings_reversed"] = frames.ordered[n:] / np.maximum(frames.together[:n], 1)
        out["siblings_adjacent"] = frames.adjacent[:n] / np.maximum(frames.turns[:n], 1)
        out["deeper"] = by_name["depth"][then] - by_name["depth"][first]
    for name, values in by_name.items():
        out[f"first_{name}"], out[f"then_{name}"] = values[first], values[then]
    return out
