"""The stretches of a log that a rule must hold within: traces, objects, or any other grouping."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from triage.arrays import Ints, distinct, numbering
from triage.rules.calls import Scope
from triage.rules.index import trace_of
from triage.rules.keys import SCOPE
from triage.rules.matching import all_but
from triage.rules.unseen import outlived
from triage.rules.words import parse
from triage.traces.log import NONE, Log, Result, Unseen


@dataclass(frozen=True)
class Units:
    """Unit u is `event[starts[u]:starts[u + 1]]`, in time order, and is never empty."""

    names: int
    """How many names the log has."""
    event: Ints
    starts: Ints
    unseen: Ints | None = None
    outlived: Mapping[Unseen, tuple[Ints, Any]] = field(default_factory=dict)
    """For an end: each name's class, and as a sparse table the classes whose objects outlive each unit."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    def blocks(self, events: int) -> Iterator["Units"]:
        """Runs of whole units, of about so many events each. There is always at least one."""
        for span in list(batches(np.diff(self.starts), events)) or [slice(0, 0)]:
            starts = self.starts[span.start : span.stop + 1]
            inside = slice(starts[0], starts[-1])
            unseen = None if self.unseen is None else self.unseen[inside]
            outlived = {end: (of_name, table[span]) for end, (of_name, table) in self.outlived.items()}
            yield Units(self.names, self.event[inside], starts - starts[0], unseen, outlived)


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
    if not SCOPE[scope].by_object:
        tables = {end: _table(log, found) for end in Unseen if (found := outlived(log, end))}
        return replace(grouped(log, None), outlived=tables)
    return grouped(log, np.full(len(log), NONE, np.int8) if log.object is None else log.object)


def _table(log: Log, outliving: Mapping[str, Ints]) -> tuple[Ints, Any]:
    """An entry of `Units.outlived`, from the traces that each class outlives."""
    from scipy.sparse import csr_array

    code = numbering(outliving)
    of_name = np.array([code.get(parse(name).owner, len(code)) for name in log.names])
    traces = np.concatenate(list(outliving.values()))
    classes = np.repeat(np.arange(len(code)), [len(each) for each in outliving.values()])
    table = csr_array((np.ones(len(traces), np.int8), (traces, classes)), shape=(log.traces, len(code) + 1))
    # A trace in which every call raised is no unit.
    return of_name, table[distinct(trace_of(log, all_but(log, ())))]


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
