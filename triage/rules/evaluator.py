"""The one place that decides whether a rule holds: its triggers, their witnesses, and who broke it.

The review's counts and excerpts and the verdict of a check all come from `evaluate`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints, distinct
from triage.rules import holds, objects, search, whole
from triage.rules.calls import Clause, Scope, Side
from triage.rules.excuses import excused
from triage.rules.index import per_log, trace_of, units
from triage.rules.keys import SCOPE
from triage.rules.lineage import calls_of
from triage.rules.lives import lives_in
from triage.rules.matching import all_but, matching, raised, untested
from triage.rules.nesting import last_inner
from triage.rules.rule import Rule
from triage.rules.unseen import unseen
from triage.traces.log import NONE, Flag, Log, Result, Unseen


class Judged(NamedTuple):
    """How one clause fared. Calls are positions in the log."""

    clause: Clause
    triggers: Ints
    satisfied: Bools
    witness: Ints
    """For each trigger, the wanted call that satisfied it, or NONE."""
    blamed: Ints
    """The triggers that found nothing they want, or the calls that are forbidden."""
    cause: Ints
    """For each of those, the call that ended its search or that forbids it, or NONE."""


class Counts(NamedTuple):
    support: int
    """Occurrences of the trigger."""
    satisfied: int
    triggered: int
    """Traces or objects that have a trigger."""
    held: int
    """Those of them where every trigger is satisfied."""


@dataclass(frozen=True)
class Evaluation:
    log: Log
    scope: Scope
    clauses: Sequence[Judged]

    @cached_property
    def triggers(self) -> Ints:
        """The triggers of all clauses, in no particular order."""
        return np.concatenate([one.triggers for one in self.clauses])

    @cached_property
    def satisfied(self) -> Bools:
        """For each of the triggers."""
        return np.concatenate([one.satisfied for one in self.clauses])

    @cached_property
    def blamed(self) -> Ints:
        """The violations, in log order."""
        return distinct(np.concatenate([one.blamed for one in self.clauses]))

    @property
    def counts(self) -> Counts:
        by_call = SCOPE[self.scope].counts_calls
        unit = self.triggers if by_call else units(self.log, self.triggers, self.scope)
        unit = np.where(unit == NONE, ~trace_of(self.log, self.triggers), unit)  # for a call on a class
        triggered, broken = len(distinct(unit)), len(distinct(unit[~self.satisfied]))
        return Counts(len(unit), int(self.satisfied.sum()), triggered, triggered - broken)

    def about(self, position: int) -> tuple[Clause, int, bool]:
        """For a blamed call or a trigger: its clause, the call that explains it, and if it is blamed."""
        for one in self.clauses:
            for at in np.flatnonzero(one.blamed == position):
                return one.clause, int(one.cause[at]), True
        for one in self.clauses:
            for at in np.flatnonzero(one.triggers == position):
                return one.clause, int(one.witness[at]), False
        raise ValueError(f"event {position} neither triggers nor breaks the rule")


def evaluate(log: Log, rule: Rule, scope: Scope) -> Evaluation:
    """Judge the rule on the log, in which its events need not occur."""
    clauses = rule.clauses
    # In a rule of two clauses, a call that raised has not taken its turn.
    attempts = len(clauses) == 1
    judged = [judge(log, clause, scope, rule.of_class, attempts) for clause in clauses]
    if SCOPE[scope].by_object and not SCOPE[scope].by_argument:
        judged = [_with_calls_on_classes(log, one, rule.of_class, attempts) for one in judged]
    return Evaluation(log, scope, judged)


def _with_calls_on_classes(log: Log, by_object: Judged, of_class: str, attempts: bool) -> Judged:
    """Judge as a whole each trace in which a call on a class, which may act on any object, plays a part.

    Such a call forbids nothing on an object, but it may have lifted a ban, so that trace is passed over.
    """
    clause = by_object.clause
    calls = clause.at + clause.find + clause.stop if clause.want else clause.stop
    if not (found := [each for call in calls if len(each := _traces_on_class(log, call.name))]):
        return by_object
    traces, parts = np.concatenate(found), []
    by_trace = judge(log, clause if clause.want else clause._replace(at=()), "trace", of_class, attempts)
    for one, inside in ((by_object, False), (by_trace, True)):
        at, blamed = (np.isin(trace_of(log, each), traces) == inside for each in (one.triggers, one.blamed))
        parts.append(
            (one.triggers[at], one.satisfied[at], one.witness[at], one.blamed[blamed], one.cause[blamed])
        )
    return Judged(clause, *map(np.append, *parts))


@per_log
def _traces_on_class(log: Log, name: str) -> Ints:
    """Return the traces in which the event is called on a class itself."""
    calls = calls_of(log, name)
    return distinct(trace_of(log, calls[objects.is_on_class(log, calls)]))


def judge(log: Log, clause: Clause, scope: Scope, of_class: str, attempts: bool = False) -> Judged:
    """Judge one clause. With `attempts`, a call that raised is blamed too, if the project's code went on."""
    if clause.reach != "onward":
        return Judged(clause, *whole.judge(log, clause, scope, of_class))
    if untested(log, clause.find + clause.stop):
        clause = clause._replace(at=())
    at = search.calls(log, clause.at, scope)
    tried = _swallowed(log, clause.at if clause.want else clause.find, scope)
    tried = tried if attempts and not clause.is_duty and not clause.others else tried[:0]
    if clause.want and len(tried):
        at = np.union1d(at, tried)
    if of_class:
        at = at[objects.is_instance(log, search.positions(at), of_class)]
    if not clause.want:
        return _forbidden(log, clause, scope, at, tried)
    lives = lives_in(log, scope)
    if not lives or not (shared := lives.is_shared[search.positions(at)] & ~np.isin(at, tried)).any():
        return _wanted(log, clause, scope, at, search.positions(tried))
    # What an object owes in one trace it may pay in another, so those that are shared are judged whole.
    alone = _wanted(log, clause, scope, at[~shared], search.positions(tried))
    lived, rows = judge(lives.log, clause, scope, of_class), np.append(lives.rows, NONE)
    moved = rows[lived.triggers], lived.satisfied, rows[lived.witness], rows[lived.blamed], rows[lived.cause]
    return Judged(clause, *(np.append(own, more) for own, more in zip(alone[1:], moved, strict=True)))


@per_log
def _swallowed(log: Log, side: Side, scope: Scope) -> Ints:
    """Return the keys of the side's calls that raised, and whose error the project's code caught."""
    if log.flags is None:
        return np.empty(0, np.int64)
    calls = raised(log, side)
    return search.keys(log, calls[log.flags[calls] & Flag.SWALLOWED.value != 0], scope)


def nearest(log: Log, at: Ints, side: Side, scope: Scope, later: bool) -> Ints:
    """For each call, the nearest of the side with its own key, or with a wider one that its scope reaches."""
    among = search.calls(log, side, scope)
    found = search.nearest(log, at, among, later)
    if SCOPE[scope].reaches_owner:
        above = search.nearest(log, search.on_owner(log, at), among, later)
    elif SCOPE[scope].by_argument:
        on_object = search.unsorted_keys(log, search.positions(at), "object")
        above = search.nearest(log, on_object, _for_any_argument(log, side, scope), later)
    else:
        return found
    return np.where(search.is_nearer(found, above, later), found, above)


@per_log
def _for_any_argument(log: Log, side: Side, scope: Scope) -> Ints:
    """Return, keyed by object, the calls without an argument, such as a `clear` that undoes every `add`."""
    calls = matching(log, side)
    # A module's functions count as the calls of one object.
    return np.sort(search.unsorted_keys(log, calls[SCOPE[scope].keys(log, calls) == NONE], "object"))


def _wanted(log: Log, clause: Clause, scope: Scope, at: Ints, tried: Ints) -> Judged:
    """Judge a clause that wants a call. The triggers in `tried` raised, and count only if they break it."""
    calls, later = search.positions(at), clause.later
    stop = np.full(len(at), NONE)
    if clause.held:
        witness = holds.holders(log, clause, scope, at)
    elif clause.paired:
        witness = search.partners(log, at, search.calls(log, clause.accepted, scope), later)
    elif not clause.stop:
        witness = nearest(log, at, clause.accepted, scope, later)
    else:
        found, stop = (nearest(log, at, side, scope, later) for side in (clause.accepted, clause.stop))
        witness = np.where(search.is_nearer(found, stop, later), found, NONE)
    satisfied = witness != NONE
    # A call is no trigger if its search could run past what the log shows.
    counts = (stop != NONE) | ~unseen(log, calls, scope, Unseen.END if later else Unseen.START, clause.find)
    if clause.held:
        counts = satisfied | ~holds.may_be_held(log, clause, scope, calls)
    if clause.within:
        is_late, is_timed = _lateness(log, calls, witness, clause.within)
        counts, satisfied = (counts | is_late) & is_timed, satisfied & ~is_late
        stop = np.where(is_late & (witness != NONE), witness, stop)
        witness = np.where(satisfied, witness, NONE)
    if len(tried):
        failed_too = search.nearest(log, at, _swallowed(log, clause.find, scope), later) > stop
        counts &= ~(np.isin(calls, tried) & (satisfied | failed_too))
    if len(broken := np.flatnonzero(counts & ~satisfied)):
        counts[broken] = ~excused(log, clause, scope, calls[broken], stop[broken])
    if not counts.all():
        calls, satisfied, witness, stop = calls[counts], satisfied[counts], witness[counts], stop[counts]
    return Judged(clause, calls, satisfied, witness, calls[~satisfied], stop[~satisfied])


def _lateness(log: Log, calls: Ints, witness: Ints, within: int) -> tuple[Bools, Bools]:
    """Return whether each call's witness, or else its trace's end, is too late, and whether it has a time."""
    if log.time is None:
        return np.zeros(len(calls), bool), np.zeros(len(calls), bool)
    until = np.where(witness == NONE, log.starts[trace_of(log, calls) + 1] - 1, witness)
    return log.time[until] - log.time[calls] > 1000 * within, log.time[calls] != NONE


def _forbidden(log: Log, clause: Clause, scope: Scope, at: Ints, tried: Ints) -> Judged:
    """Judge a clause that forbids calls, and the attempts at them whose keys are in `tried`."""
    if clause.others:
        among = search.keys(log, all_but(log, clause.find + clause.stop), scope)
    else:
        among = search.calls(log, clause.find, scope)
    among = np.union1d(among, tried) if len(tried) else among
    found = _ruled_out(log, clause, scope, at, among)
    if len(found.blamed) and (right := excused(log, clause, scope, found.blamed, found.cause)).any():
        return _ruled_out(
            log, clause, scope, at, among[~np.isin(search.positions(among), found.blamed[right])]
        )
    return found


def _ruled_out(log: Log, clause: Clause, scope: Scope, at: Ints, among: Ints) -> Judged:
    """Find the calls of `among` that lie between a trigger and its stop."""
    calls = search.positions(at)
    start = calls if clause.inner else last_inner(log)[calls]
    stop = nearest(log, at, clause.stop, scope, True)
    limit = np.where(stop == NONE, log.starts[trace_of(log, calls) + 1], stop)
    broken, cause = np.zeros(len(at), bool), np.full(len(among), NONE)
    for view in [at, search.on_owner(log, at)] if SCOPE[scope].reaches_owner else [at]:
        low, high = search.between(view, among, start, limit)
        broken |= low < high
        cause = np.maximum(cause, search.covering(low, high, calls, len(among)))
    forbidden = search.positions(among)
    if SCOPE[scope].reaches_owner:
        # An owner's search does not reach what it owns, so those calls look back at it.
        live = np.flatnonzero(start < limit)
        live = live[np.argsort(search.moved(at, start)[live], kind="stable")]
        stop = nearest(log, among, clause.stop, scope, False)
        since = np.where(stop == NONE, log.starts[trace_of(log, forbidden)] - 1, stop)
        low, high = search.between(
            search.on_owner(log, among), search.moved(at, start)[live], since, forbidden
        )
        broken[live] |= search.covering(low, high, forbidden, len(live)) != NONE
        cause = np.maximum(cause, np.append(calls[live], NONE)[np.where(low < high, high - 1, NONE)])
    blamed = cause != NONE
    return Judged(clause, calls, ~broken, np.full(len(at), NONE), forbidden[blamed], cause[blamed])


def neighbour(log: Log, scope: Scope, position: int, side: Side, *, later: bool) -> int:
    """The nearest of these calls after or before an event, as far as the scope reaches; or NONE."""
    at = search.keys(log, np.array([position]), scope)
    return int(nearest(log, at, side, scope, later).max(initial=NONE))


@per_log
def counts_of(log: Log, rule: Rule, scope: Scope) -> Counts:
    return evaluate(log, rule, scope).counts


def is_plain(log: Log, rule: Rule) -> bool:
    """Whether only the order of the rule's calls decides it, which is all that the pair counter knows."""
    by_threads = any(clause.stop for clause in rule.clauses)
    return not any(is_special(log, name, by_threads) for name in rule.events)


@per_log
def is_special(log: Log, name: str, by_threads: bool) -> bool:
    """Whether any call of the event raised, has a mark, is shared or, if asked, is in a second thread.

    So is an event that is called both on objects and on their class.
    """
    calls = calls_of(log, name)
    usual = [(log.flags, 0), (log.life, NONE), (log.double, NONE), (log.thread if by_threads else None, 0)]
    unusual = any(column is not None and (column[calls] != value).any() for column, value in usual)
    unusual = unusual or 0 < int(objects.is_on_class(log, calls).sum()) < len(calls)
    return unusual or (log.result is not None and Result.THROW in log.result[calls])
