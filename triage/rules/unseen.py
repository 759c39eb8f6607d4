"""Where a log does not show enough to say that a call is missing."""

from collections import defaultdict

import numpy as np

from triage.arrays import Bools, Ints, distinct
from triage.rules.calls import Scope, Side
from triage.rules.index import per_log, trace_of
from triage.rules.keys import SCOPE
from triage.rules.objects import classes, object_of, owner_unseen
from triage.rules.words import parse
from triage.traces.log import NONE, Log, Unseen


def unseen(log: Log, calls: Ints, scope: Scope, end: Unseen, wanted: Side) -> Bools:
    """For each call, whether a wanted call may lie beyond that end of what the log shows."""
    if log.unseen is None and not SCOPE[scope].reaches_owner:
        return np.zeros(len(calls), bool)
    flags = np.zeros(len(calls), int) if log.unseen is None else log.unseen[calls]
    if SCOPE[scope].reaches_owner:
        flags = flags | owner_unseen(log, calls)
    hidden: Bools = flags & end.value != 0
    for call in () if SCOPE[scope].by_object else wanted:
        if (traces := outlived(log, end).get(parse(call.name).owner)) is not None:
            hidden |= np.isin(trace_of(log, calls), traces)
    return hidden


@per_log
def outlived(log: Log, end: Unseen) -> dict[str, Ints]:
    """By class, the traces where one of its objects lives beyond that end, and so may be called there."""
    if log.unseen is None or log.object is None:
        return {}
    cut = np.flatnonzero((log.unseen & end.value != 0) & (log.object != NONE))
    name, trace = np.divmod(distinct(log.event[cut].astype(np.int64) << 32 | trace_of(log, cut)), 1 << 32)
    codes, starts = np.unique(name, return_index=True)
    found = defaultdict(list)
    for code, traces in zip(codes.tolist(), np.split(trace, starts[1:]), strict=False):
        found[parse(log.names[code]).owner].append(traces)
    cut = cut[np.unique(object_of(log, cut), return_index=True)[1]]
    for qualified, members in classes(log).items() if log.lineage is not None else ():
        if len(own := cut[np.isin(object_of(log, cut), members, assume_unique=True)]):
            found[qualified.rpartition(".")[2]].append(trace_of(log, own))
    return {owner: np.unique(np.concatenate(parts)) for owner, parts in found.items() if owner}
