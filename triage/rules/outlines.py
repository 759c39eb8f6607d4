"""Which traces of a log break a rule, for those who ask that of thousands of rules.

In a log of plain events, most clauses are decided by how often a trace has each event, and where it has it
first and last. Tests hold this shortcut against the evaluator, which judges all the other clauses.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules.calls import EDGE, Call, Clause, Side
from triage.rules.evaluator import Counts, evaluate
from triage.rules.index import per_log, trace_of
from triage.rules.matching import matching
from triage.rules.rule import Rule
from triage.traces.log import NONE, Log, Unseen

MOST_CELLS = 2_000_000
"""The outlines that are kept for one log hold at most this many traces in all."""


class _Outline:
    """For each trace, how many of some calls it has, and the positions of the first and the last."""

    def __init__(self, log: Log, side: Side) -> None:
        self._calls, self._traces, self._size = matching(log, side), log.traces, len(log)
        self._trace = trace_of(log, self._calls)

    @cached_property
    def times(self) -> Ints:
        return np.bincount(self._trace, minlength=self._traces).astype(np.int32)

    @cached_property
    def first(self) -> Ints:
        """The position of the first call, or the log's length where there is none."""
        first = np.full(self._traces, self._size, np.int32)
        first[self._trace[::-1]] = self._calls[::-1]
        return first

    @cached_property
    def last(self) -> Ints:
        """The position of the last call, or NONE."""
        last = np.full(self._traces, NONE, np.int32)
        last[self._trace] = self._calls
        return last


def broken_traces(log: Log, rule: Rule) -> Bools:
    """Return for each trace whether it breaks the rule, in the scope of a trace."""
    broken = np.zeros(log.traces, bool)
    if clauses := _simple_clauses(log, rule):
        for clause in clauses:
            broken |= _fails(log, clause) & _is_seen(log, _ends_needed(clause))
    else:
        for judged in evaluate(log, rule, "trace").clauses:
            broken[trace_of(log, judged.blamed)] = True
    return broken


def trace_counts(log: Log, rule: Rule) -> Counts:
    """Return the rule's counts, in the scope of a trace."""
    clauses = _simple_clauses(log, rule)
    if len(clauses) != 1 or (clause := clauses[0]).reach != "whole":
        return evaluate(log, rule, "trace").counts
    fails = _fails(log, clause)
    triggers = np.ones(log.traces, np.int32) if clause.at == EDGE else _outline(log, clause.at).times
    kept, broken = triggers * ~fails, triggers * (fails & _is_seen(log, _ends_needed(clause)))
    satisfied, held = int(kept.sum()), int(np.count_nonzero(kept))
    return Counts(satisfied + int(broken.sum()), satisfied, held + int(np.count_nonzero(broken)), held)


def times_in_traces(log: Log, name: str) -> Ints:
    """Return how often each trace has the event."""
    return _outline(log, (Call(name),)).times


def _simple_clauses(log: Log, rule: Rule) -> Sequence[Clause]:
    """Return the rule's clauses if outlines decide them all, and otherwise none."""
    if rule.of_class or any(column is not None for column in (log.object, log.depth, log.flags)):
        return ()
    for one in (clauses := rule.clauses):
        if one.stop or one.paired or one.held or one.within or one.others or one.reach == "next":
            return ()
    return () if "result" in rule.forms else clauses


def _fails(log: Log, clause: Clause) -> Bools:
    """Return for each trace whether what it shows breaks the clause."""
    found = _outline(log, clause.accepted if clause.reach == "onward" else clause.find)
    if clause.reach == "whole":
        fails = found.times < max(clause.times, 1) if clause.want else found.times > clause.times
        return fails if clause.at == EDGE else fails & (_outline(log, clause.at).times > 0)
    at = _outline(log, clause.at)
    if not clause.want:
        return at.first < found.last
    return (at.times > 0) & (found.last <= at.last if clause.later else found.first >= at.first)


def _ends_needed(clause: Clause) -> Unseen:
    """Return the ends of a trace beyond which a call that the clause wants could lie."""
    if not clause.want:
        return Unseen(0)
    if clause.reach == "whole":
        return Unseen.START | Unseen.END
    return Unseen.END if clause.later else Unseen.START


@per_log
def _is_seen(log: Log, ends: Unseen) -> Bools:
    """Return for each trace whether the log shows these ends of it."""
    return np.ones(log.traces, bool) if log.unseen is None else log.unseen[log.starts[:-1]] & ends.value == 0


@per_log
def _outlines(log: Log) -> dict[Side, _Outline]:
    return {}


def _outline(log: Log, side: Side) -> _Outline:
    if side not in (kept := _outlines(log)):
        if len(kept) * log.traces > MOST_CELLS:
            kept.clear()
        kept[side] = _Outline(log, side)
    return kept[side]
