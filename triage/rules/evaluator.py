"""The one place that decides whether a rule holds: its triggers, their witnesses, and who broke it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints, distinct
from triage.rules import objects, search
from triage.rules.calls import Clause, Scope, Side
from triage.rules.index import trace_of, units
from triage.rules.matching import all_but
from triage.rules.nesting import last_inner
from triage.rules.rule import Rule
from triage.rules.unseen import unseen
from triage.traces.log import NONE, Log, Unseen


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
        """In no particular order."""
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
        unit = units(self.log, self.triggers, self.scope)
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
    """The rule's events need not occur in the log."""
    return Evaluation(log, scope, [judge(log, clause, scope, rule.of_class) for clause in rule.clauses])


def judge(log: Log, clause: Clause, scope: Scope, of_class: str) -> Judged:
    at = search.calls(log, clause.at, scope)
    if of_class:
        at = at[objects.is_instance(log, search.positions(at), of_class)]
    return (_paired if clause.paired else _wanted if clause.want else _forbidden)(log, clause, scope, at)


def nearest(log: Log, at: Ints, side: Side, scope: Scope, later: bool) -> Ints:
    """For each call, the nearest of the side on its own object or, in that scope, on its owner."""
    among = search.calls(log, side, scope)
    found = search.nearest(log, at, among, later)
    if scope == "owner":
        above = search.nearest(log, search.on_owner(log, at), among, later)
        return np.where(_nearer(found, above, later), found, above)
    return found


def _nearer(one: Ints, other: Ints, later: bool) -> Bools:
    """Whether the first call exists, and is met no later than the other."""
    nearer: Bools = (one != NONE) & ((other == NONE) | (one <= other if later else one >= other))
    return nearer


def _wanted(log: Log, clause: Clause, scope: Scope, at: Ints) -> Judged:
    found, stop = (nearest(log, at, side, scope, clause.later) for side in (clause.find, clause.stop))
    return _judged(log, clause, scope, at, np.where(_nearer(found, stop, clause.later), found, NONE), stop)


def _paired(log: Log, clause: Clause, scope: Scope, at: Ints) -> Judged:
    partner = search.partners(log, at, search.calls(log, clause.find, scope), clause.later)
    return _judged(log, clause, scope, at, partner, np.full(len(at), NONE))


def _judged(log: Log, clause: Clause, scope: Scope, at: Ints, witness: Ints, stop: Ints) -> Judged:
    """A wanting clause's outcome. A call is no trigger if its search could run past what the log shows."""
    calls, end = search.positions(at), Unseen.END if clause.later else Unseen.START
    counts = (stop != NONE) | ~unseen(log, calls, scope, end, clause.find)
    calls, witness, stop = calls[counts], witness[counts], stop[counts]
    satisfied = witness != NONE
    return Judged(clause, calls, satisfied, witness, calls[~satisfied], stop[~satisfied])


def _forbidden(log: Log, clause: Clause, scope: Scope, at: Ints) -> Judged:
    """A forbidding clause's outcome: each trigger rules out some calls, from its own place up to its stop."""
    calls = search.positions(at)
    if clause.others:
        among = search.keys(log, all_but(log, clause.find + clause.stop), scope)
    else:
        among = search.calls(log, clause.find, scope)
    start = calls if clause.inner else last_inner(log)[calls]
    stop = nearest(log, at, clause.stop, scope, True)
    limit = np.where(stop == NONE, log.starts[trace_of(log, calls) + 1], stop)
    broken, cause = np.zeros(len(at), bool), np.full(len(among), NONE)
    for view in [at, search.on_owner(log, at)] if scope == "owner" else [at]:
        low, high = search.between(view, among, start, limit)
        broken |= low < high
        cause = np.maximum(cause, search.covering(low, high, calls, len(among)))
    forbidden = search.positions(among)
    if scope == "owner":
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
