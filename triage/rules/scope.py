"""Where a rule that names no scope is meant to hold."""

from collections.abc import Collection

import numpy as np

from triage.arrays import Bools, Ints, distinct
from triage.rules import objects
from triage.rules.calls import SCOPES, Call, Scope, Side
from triage.rules.index import per_log, units
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND
from triage.rules.matching import matching, untested
from triage.rules.rule import Rule
from triage.traces.log import NONE, Log

TRACE, OBJECT, OWNER = (SCOPES.index(scope) for scope in ("trace", "object", "owner"))


def choose(
    on_objects: Bools, shared: Bools, owned: Bools, forbids: Bools, allowed: Collection[Scope]
) -> Ints:
    """Each rule's index in SCOPES.

    A rule holds per object if its events mostly have one and share one. What it forbids on another object
    is harmless, unless one object owns the other.
    """
    per_object = on_objects & (shared | forbids) & ("object" in allowed)
    return np.where(on_objects & owned & ("owner" in allowed), OWNER, np.where(per_object, OBJECT, TRACE))


def scope_of(log: Log, rule: Rule, allowed: Collection[Scope] = SCOPES) -> Scope:
    if (usual := KIND[rule.kind].usual_scope) and usual in allowed:
        return usual
    if log.object is None or KIND[rule.kind].is_of_every_trace:
        return "trace"
    clause = rule.clauses[0]
    clause = clause._replace(at=_as_seen(log, clause.at), find=_as_seen(log, clause.find))
    sides = [clause.at] if clause.others else [clause.at, clause.find]
    on_objects = all(_mostly_on_objects(log, side) for side in sides)
    shared = on_objects and (clause.others or share_an_object(log, clause.at, clause.find))
    # A pair that wants a call on another object is a rule of the trace, as it is to other miners.
    sought = [] if not on_objects or clause.others or (clause.want and rule.is_pair) else clause.find
    owned = any(
        not share_an_object(log, clause.at, (call,)) and one_owns_the_other(log, clause.at, (call,))
        for call in sought
    )
    on, together, linked, forbids = np.array([[on_objects], [shared], [owned], [not clause.want]])
    return SCOPES[int(choose(on, together, linked, forbids, allowed)[0])]


def unrecorded(log: Log, rule: Rule, scope: Scope) -> str:
    """Return what the log would have to say of its calls for the rule to be judged, or ""."""
    advice = "; a recording with --rules does" if log.language == "python" else ""
    for call in untested(log, (*rule.firsts, *rule.thens, *rule.untils)):
        return f"the traces do not say whether {call.name} had {call.given}{advice}"
    if not SCOPE[scope].by_argument:
        return "the traces name no objects" if SCOPE[scope].by_object and log.object is None else ""
    triggers = matching(log, rule.clauses[0].at)
    if len(triggers) and (SCOPE[scope].keys(log, triggers) == NONE).all():
        return f"the traces do not tell the arguments of {rule.clauses[0].at[0].name} apart{advice}"
    return ""


def _as_seen(log: Log, side: Side) -> Side:
    """Return the side, or its calls with any result if none had the result that it asks for."""
    return side if len(matching(log, side)) else tuple(Call(call.name) for call in side)


@per_log
def _mostly_on_objects(log: Log, side: Side) -> bool:
    unit = units(log, matching(log, side), "object")
    return bool(2 * (unit != NONE).sum() > len(unit))


def share_an_object(log: Log, one: Side, other: Side) -> bool:
    return _meet(_receivers(log, one), _receivers(log, other))


@per_log
def _receivers(log: Log, side: Side) -> Ints:
    return distinct(units(log, matching(log, side), "object"))


def one_owns_the_other(log: Log, one: Side, other: Side) -> bool:
    calls = matching(log, one), matching(log, other)
    return any(
        _meet(objects.object_of(log, above), objects.owning_object(log, below))
        for above, below in (calls, calls[::-1])
    )


def _meet(one: Ints, other: Ints) -> bool:
    both = np.concatenate([distinct(one[one != NONE]), distinct(other)])
    return len(distinct(both)) < len(both)
