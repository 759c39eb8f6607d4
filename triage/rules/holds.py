"""Which calls are made while a lock, a transaction or a block is held."""

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules import search
from triage.rules.calls import Clause, Scope, Side
from triage.rules.index import per_log, trace_of
from triage.rules.nesting import last_inner
from triage.rules.unseen import unseen
from triage.traces.log import NONE, Log, Unseen


@per_log
def _holds(log: Log, openings: Side, nesting: Side, closings: Side, scope: Scope) -> tuple[Ints, Ints]:
    """Return the key of each opening, and the position of the closing that it pairs with, or NONE."""
    every = search.calls(log, nesting, scope)
    closed = search.partners(log, every, search.calls(log, closings, scope), later=True)
    wanted = np.isin(every, search.calls(log, openings, scope))
    return every[wanted], closed[wanted]


def holders(log: Log, clause: Clause, scope: Scope, at: Ints) -> Ints:
    """Return for each of these sorted keys the outermost opening that is still held, or NONE."""
    opened, closed = _holds(log, clause.find, clause.nesting, clause.closings, scope)
    starts = search.positions(opened)
    # What a closing does itself, such as a last write, is still inside.
    ends = np.where(closed == NONE, log.starts[trace_of(log, starts) + 1], last_inner(log)[closed] + 1)
    return search.covering(*search.between(opened, at, starts, ends), starts, len(at))


def may_be_held(log: Log, clause: Clause, scope: Scope, calls: Ints) -> Bools:
    """Return for each call whether its trace may have begun inside a hold that the log does not show."""
    opened, closed = _holds(log, clause.find, clause.nesting, clause.closings, scope)
    hidden = unseen(log, calls, scope, Unseen.START, clause.find)
    if log.life is not None and log.stretch is not None:
        # An object that several tests share hides nothing, unless a fixture holds it across them.
        starts = search.positions(opened)
        spans = (closed == NONE) | (log.stretch[starts] != log.stretch[closed])
        if not (spans & (log.life[starts] != NONE)).any():
            hidden = unseen(log, calls, scope, Unseen.START, ()) & (log.life[calls] == NONE)
    if log.language == "python" and log.thread is not None:
        # A test may start while a background thread is in the middle of a hold, whose end then comes alone.
        ends = search.calls(log, clause.closings, scope)
        alone = ends[search.partners(log, ends, search.calls(log, clause.nesting, scope), False) == NONE]
        is_ended = search.nearest(log, search.unsorted_keys(log, calls, scope), alone, True) != NONE
        hidden = hidden | (is_ended & (log.thread[calls] != 0))
    return hidden
