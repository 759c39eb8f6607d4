"""The stretches of a log that a rule must hold within: traces, objects, or any other grouping."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from triage.arrays import Ints
from triage.rules.rule import Scope
from triage.traces.log import NONE, Log, Result


@dataclass(frozen=True)
class Units:
    """Unit u is `event[starts[u]:starts[u + 1]]`, in time order, and is never empty."""

    names: int
    """How many names the log has."""
    event: Ints
    starts: Ints
    unseen: Ints | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    def blocks(self, events: int) -> Iterator["Units"]:
        """Runs of whole units, of about so many events each. There is always at least one."""
        for span in list(batches(np.diff(self.starts), events)) or [slice(0, 0)]:
            starts = self.starts[span.start : span.stop + 1]
            inside = slice(starts[0], starts[-1])
            unseen = None if self.unseen is None else self.unseen[inside]
            yield Units(self.names, self.event[inside], starts - starts[0], unseen)


def batches(costs: Ints, size: int) -> Iterator[slice]:
    """Consecutive slices that each cost less than `size` before their last item."""
    batch = (np.cumsum(costs) - costs) // size
    return (slice(*edges) for edges in pairwise(runs(batch).tolist()))


def runs(*columns: Ints) -> Ints:
    """Where each run of equal rows starts, and then the number of rows."""
    edge = np.ones(len(columns[0]) + 1, bool)
    edge[1:-1] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.flatnonzero(edge)


def scopes(log: Log) -> tuple[Scope, ...]:
    return ("trace", "object") if log.object is not None and (log.object != NONE).any() else ("trace",)


def units(log: Log, scope: Scope) -> Units:
    if scope == "trace":
        return grouped(log, None)
    return grouped(log, np.full(len(log), NONE, np.int8) if log.object is None else log.object)


def grouped(log: Log, key: Ints | None) -> Units:
    """One unit for each trace and value of `key`. Calls that raised, and events keyed NONE, take no part."""
    absent = np.zeros(len(log), bool) if log.result is None else log.result == Result.THROW
    if key is None and not absent.any():
        return Units(len(log.names), log.event, log.starts.astype(np.int64), log.unseen)
    kept = np.flatnonzero(~absent if key is None else ~absent & (key != NONE))
    unit = np.repeat(np.arange(log.traces), np.diff(log.starts))[kept]
    if key is not None:
        unit = unit * (int(key.max(initial=0)) + 1) + key[kept]
        order = np.argsort(unit, kind="stable")
        kept, unit = kept[order], unit[order]
    return Units(
        len(log.names), log.event[kept], runs(unit), None if log.unseen is None else log.unseen[kept]
    )
