"""The part of a large log that is kept for examples, and for evidence that need not be exact."""

from dataclasses import replace

import numpy as np

from triage.arrays import Floats, ranges
from triage.traces import edit
from triage.traces.log import Log, Unseen


def evenly_spread(count: int) -> Floats:
    """Return numbers from 0 to 1 that are in step with no period: multiples of the golden ratio."""
    return np.arange(count) * 0.6180339887498949 % 1


def sample(log: Log, size: int) -> Log:
    """At most `size` events, the same each time: a trace for each name, then traces at random.

    A trace that would take over a quarter of the room is cut short, and marked so.
    """
    if len(log) <= size:
        return log
    lengths = np.diff(log.starts)
    kept = np.minimum(lengths, max(size // 4, 1))
    somewhere = np.zeros(len(log.names), np.int32)
    somewhere[log.event] = np.repeat(np.arange(log.traces, dtype=np.int32), lengths)
    turn = evenly_spread(log.traces)
    turn[somewhere] -= 1
    order = np.argsort(turn)
    chosen = np.sort(order[kept[order].cumsum() <= size])
    rows, starts = ranges(log.starts[chosen], kept[chosen]), np.append(0, kept[chosen].cumsum())
    part = edit.take(log, rows, starts, [log.trace_names[trace] for trace in chosen.tolist()])
    if not (cut := (kept < lengths)[chosen]).any():
        return part
    ends = np.repeat(cut * np.int8(Unseen.END), kept[chosen])
    return replace(part, unseen=ends if part.unseen is None else part.unseen | ends)
