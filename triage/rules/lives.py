"""The whole lives of the objects that several traces share, such as a session-wide fixture."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules.index import per_log, trace_of
from triage.rules.keys import SCOPE, Scope
from triage.traces.edit import take
from triage.traces.log import NONE, Log


class Lives(NamedTuple):
    log: Log
    """It has a trace for each shared object, with all its calls in the order in which they were made."""
    rows: Ints
    """The positions of those calls in the whole log."""
    is_shared: Bools
    """For each call of the whole log, whether it is one of those."""


def lives_in(log: Log, scope: Scope) -> Lives | None:
    """Return the shared objects' lives, if the log has any and the scope follows one object alone."""
    return _lives(log) if SCOPE[scope].is_one_object else None


@per_log
def _lives(log: Log) -> Lives | None:
    if log.life is None or log.stretch is None or not len(rows := np.flatnonzero(log.life != NONE)):
        return None
    rows = rows[np.lexsort((log.stretch[rows], log.life[rows]))]
    starts = np.flatnonzero(np.diff(log.life[rows], prepend=NONE))
    names = [log.trace_names[trace] for trace in trace_of(log, rows[starts]).tolist()]
    whole = take(log, rows, np.append(starts, len(rows)), names)
    whole = replace(whole, unseen=None, life=None, owner=None, object=np.zeros(len(rows), np.int32))
    return Lives(whole, rows, log.life != NONE)
