"""Which calls a check holds against a rule, and at which place in the code.

The evaluator says where a log breaks a rule. A recording knows more: what became of an error, what a test
replaced, who was handed an object, and what happened to it in other tests.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules import marks
from triage.rules.calls import Call, Clause, Scope
from triage.rules.evaluator import Judged, evaluate
from triage.rules.index import per_log, trace_of, traces, units
from triage.rules.lineage import last
from triage.rules.matching import matching
from triage.rules.nesting import callers
from triage.rules.objects import object_of, of_events, owning_object
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.traces.edit import take
from triage.traces.log import NONE, Log, Result
from triage.verbs import CLOSING, ENTERS, EXITS, OPENING

ENDS, OPENS = {*CLOSING, *EXITS}, {*OPENING, *ENTERS}
_MAKES = frozenset(["__init__"])
_FINAL = {"close", "aclose", "shutdown", "dispose", "destroy", "terminate", "cleanup"}


class Example(NamedTuple):
    """A log in which a rule fails at a position, to take an excerpt from."""

    log: Log
    rule: Rule
    position: int


class Blamed(NamedTuple):
    """The calls of one event that break one clause at one place."""

    clause: Clause
    site: Site
    origin: Site
    """Where the first of the calls was made, which for a leak may be a factory."""
    positions: Ints
    example: Example


class _View(NamedTuple):
    log: Log
    rows: Ints | None = None
    """The positions of its calls in the log that it was made from, if they differ."""


def violations(log: Log, rule: Rule, scope: Scope) -> tuple[int, list[Blamed]]:
    """How often the rule was triggered, and what breaks it. `log` is from `without_cleanup`."""
    plain = evaluate(log, rule, scope)
    triggers, found = len(plain.triggers), []
    for number, judged in enumerate(plain.clauses):
        tried = _forgiving(rule, judged.clause)
        seen = [(_View(log), rule, judged)]
        if tried != rule and len(judged.blamed) and len(_raised(log, judged.clause)):
            seen = [(_View(log), tried, evaluate(log, tried, scope).clauses[number])]
        if judged.clause.want and scope == "object" and (lives := _lives(log)):
            whole = evaluate(lives.log, tried, scope).clauses[number]
            triggers += len(whole.triggers)
            seen.append((lives, tried, whole))
        forbids = not judged.clause.want or (len(plain.clauses) == 1 and not judged.clause.later)
        if forbids and (quiet := _as_if_not_raised(log)):
            seen.append((_View(quiet), rule, _swallowed(log, evaluate(quiet, rule, scope).clauses[number])))
        taken = np.empty(0, np.int64)
        for view, shown, one in seen:
            for blamed in _placed(log, view, shown, one, scope, taken):
                found.append(blamed._replace(clause=judged.clause))
            taken = np.append(taken, one.blamed if view.rows is None else view.rows[one.blamed])
    return max(triggers, len(found)), found


def _forgiving(rule: Rule, clause: Clause) -> Rule:
    """The rule, but counting a wanted call that raised: a failed `close` is no leak, and nor is a `close`
    after a failed `open` too early.
    """
    firsts, thens = ([Call(name, result or "any") for name, result in side] for side in rule.sides[:2])
    if clause.want and clause.later:
        return Rule(rule.kind, rule.firsts, thens, rule.untils, rule.of_class)
    if clause.want and not clause.paired and not clause.stop and all(last(c.name) in ENDS for c in clause.at):
        return Rule(rule.kind, firsts, rule.thens, rule.untils, rule.of_class)
    return rule


def _raised(log: Log, clause: Clause) -> Ints:
    """The calls that the clause would have found, had they not raised."""
    return matching(log, tuple(Call(call.name, "raised") for call in clause.find))


@per_log
def _as_if_not_raised(log: Log) -> Log | None:
    """The log as if no call had raised whose error the project's code swallowed."""
    if log.result is None or not marks.values(log, "swallowed"):
        return None
    return replace(log, result=np.where(marks.marked(log, "swallowed"), Result.UNKNOWN, log.result))


def _swallowed(log: Log, judged: Judged) -> Judged:
    """The calls that raised and are to blame. One that raised still forbids nothing."""
    raised = np.append(marks.marked(log, "swallowed"), False)
    kept = raised[judged.blamed] & ~raised[judged.cause]
    return judged._replace(blamed=judged.blamed[kept], cause=judged.cause[kept])


def _rows(log: Log, rows: Ints, groups: Ints) -> Log:
    """Those calls, with a trace for each run of one group."""
    starts = np.flatnonzero(np.diff(groups, prepend=NONE))
    names = [log.trace_names[trace] for trace in trace_of(log, rows[starts]).tolist()]
    return take(log, rows, np.append(starts, len(rows)), names)


@per_log
def _lives(log: Log) -> _View | None:
    """A trace for each object that several traces share, with all its calls."""
    if log.mark is None or not (lives := marks.values(log, "life")):
        return None
    # A mark is `life=PROCESS.OBJECT.STRETCH`, where a stretch is a run of calls in one trace.
    life, stretch = np.full(len(log.marks) + 1, NONE), np.zeros(len(log.marks) + 1, int)
    objects: dict[str, int] = {}
    for value, codes in lives.items():
        name, _, when = value.rpartition(".")
        life[codes] = objects.setdefault(name, len(objects))
        stretch[codes] = int(when) if when.isdecimal() else 0
    rows = np.flatnonzero(life[log.mark] != NONE)
    keys = np.column_stack([life[log.mark[rows]], stretch[log.mark[rows]], trace_of(log, rows)])
    distinct, index = np.unique(keys, axis=0, return_inverse=True)
    # The same stretch in another trace is from a second recording of the same tests.
    met: Counter[tuple[int, int]] = Counter()
    runs = []
    for one, when, _ in distinct.tolist():
        runs.append(met[one, when] * len(objects) + one)
        met[one, when] += 1
    group = np.array(runs, np.int64)[index.ravel()]
    order = np.lexsort((rows, keys[:, 1], group))
    whole = _rows(log, rows[order], group[order])
    return _View(replace(whole, unseen=None, object=np.zeros(len(rows), np.int32)), rows[order])


def without_cleanup(log: Log) -> Log:
    """The log less what fixtures did to objects that the project's code had dropped."""
    return _without_cleanup(log) or log


@per_log
def _without_cleanup(log: Log) -> Log | None:
    if not marks.values(log, "cleanup"):
        return None
    every, swept = np.arange(len(log)), marks.marked(log, "cleanup")
    own, first, outer = of_events(log), _first_call(log), callers(log)
    for birth in np.unique(first[swept]).tolist():
        # One that was given back to the pool that made it is the pool's to close.
        later = every[birth : log.starts[trace_of(log, every[birth]) + 1]]
        owner, holder = owning_object(log, every[[birth]])[0], _holder(log, birth).function
        for call in later[(own[later] == owner) & (owner != NONE)].tolist():
            inside = outer[call] > birth and own[outer[call]] == own[birth] and not swept[outer[call]]
            returns_none = log.returned is not None and log.returned[call] == NONE
            if inside or (returns_none and _site(log, call).function == holder):
                swept[later[own[later] == own[birth]]] = False
    rows = np.flatnonzero(~swept)
    return _rows(log, rows, traces(log)[rows])


@per_log
def _first_call(log: Log) -> Ints:
    """For each call, the first on its object in its trace."""
    _, first, index = np.unique(of_events(log), return_index=True, return_inverse=True)
    return first[index]


def _site(log: Log, position: int) -> Site:
    return Site.parse(log.site_at(position))


def _holder(log: Log, position: int) -> Site:
    """Where the call's object was last handed to, or else the call's own site."""
    if log.holder is None or log.holder[position] == NONE:
        return _site(log, position)
    return Site.parse(log.holders[log.holder[position]])


def _replaced(log: Log, clause: Clause, scope: Scope, positions: Ints) -> Bools:
    """Where a test has replaced a method that would have kept the rule."""
    excused = np.zeros(len(positions), bool)
    for name in {call.name for call in (*clause.stop, *(clause.find if clause.want else ()))}:
        # The mark of a module's function starts with a dot.
        spellings = {last(name), f".{last(name)}"} if name.islower() else {last(name)}
        for mark in spellings & marks.values(log, "replaced").keys():
            reach: Scope = "object" if scope == "object" else "trace"
            doubles = np.flatnonzero(marks.marked(log, "replaced", mark))
            excused |= np.isin(units(log, positions, reach), units(log, doubles, reach))
    return excused


def _placed(log: Log, view: _View, rule: Rule, judged: Judged, scope: Scope, taken: Ints) -> Iterator[Blamed]:
    """The clause's violations, grouped by place, less those that are excused or `taken` already."""
    inner = judged.blamed
    if not len(inner):
        return
    positions = inner if view.rows is None else view.rows[inner]
    clause, seen = judged.clause, view.log
    excused = _replaced(seen, clause, scope, inner) | _within_wanted(log, clause, positions)
    kept = np.flatnonzero(~excused & ~np.isin(positions, taken))
    kept = kept[np.argsort(positions[kept])]
    inner, positions = inner[kept], positions[kept]
    shown = _to_blame(view, clause, inner, judged.cause[kept], scope)
    held = _is_one_of(seen, _MAKES)[shown] & (shown != inner) | (clause.want and clause.later)
    keys = [seen.event[inner], *(column[shown] for column in (seen.site, seen.holder) if column is not None)]
    keys += [] if seen.site is None else [seen.site[inner]]
    _, firsts, index = np.unique(np.column_stack(keys), axis=0, return_index=True, return_inverse=True)
    groups = np.split(
        positions[np.argsort(index.ravel(), kind="stable")], np.cumsum(np.bincount(index.ravel()))
    )
    for at, group in zip(firsts.tolist(), groups, strict=False):
        first, site = int(inner[at]), (_holder if held[at] else _site)(seen, int(shown[at]))
        origin = _site(seen, first)
        yield Blamed(clause, site, origin if origin.path else site, group, Example(seen, rule, first))


def _within_wanted(log: Log, clause: Clause, at: Ints) -> Bools:
    """Which calls ran inside a wanted one that then raised, as `release` may in a failing `acquire`."""
    if clause.later or log.depth is None or not len(raised := _raised(log, clause)):
        return np.zeros(len(at), bool)
    up = callers(log)[at]
    within: Bools = np.isin(up, raised) & (object_of(log, up) == object_of(log, at))
    return within


@per_log
def _is_one_of(log: Log, methods: frozenset[str]) -> Bools:
    """For each call, whether its method is one of these."""
    return np.array([last(name) in methods for name in log.names])[log.event]


@per_log
def _functions(log: Log) -> Ints:
    """A number for the function of each of `log.sites`, and one more for NONE."""
    numbers: dict[tuple[str, str], int] = {}
    return np.array([numbers.setdefault(Site.parse(site)[::2], len(numbers)) for site in (*log.sites, "")])


def _to_blame(view: _View, clause: Clause, at: Ints, cause: Ints, scope: Scope) -> Ints:
    """For each violating call, the one whose place is reported: itself, or an outer or earlier one."""
    log, leak, trigger = view.log, clause.want and clause.later, at
    if log.lineage is None or log.site is None:
        return at
    makes, opens = _is_one_of(log, _MAKES), _is_one_of(log, _MAKES | OPENS)
    # What an object does to itself is its caller's doing, if that was to open it, or was too early or late.
    climbs = ~marks.marked(log, "swallowed")[at] & (view.rows is None)
    climbs &= leak or not clause.want or not (clause.paired or clause.stop)
    while climbs.any():
        up = callers(log)[at]
        climbs &= (up != NONE) & (object_of(log, up) == object_of(log, at)) & (object_of(log, at) != NONE)
        climbs &= opens[up] if leak else (up > cause) & ~makes[up]
        at = np.where(climbs, up, at)
    birth = np.where(object_of(log, at) == NONE, at, _first_call(log)[at])
    # A call that a runner or a task made has no site, and belongs to whoever made the object.
    moves = log.site[at] == NONE
    if leak and scope != "trace":
        final = all(last(call.name) in _FINAL for call in clause.find) & makes[birth] & ~opens[trigger]
        handed = log.holder is not None and (log.holder[birth] != NONE) & (log.holder[at] == NONE)
        beside = handed & (_functions(log)[log.site[at]] == _functions(log)[log.site[birth]])
        moves |= (cause == NONE) & (final | beside)
    return np.where(moves, birth, at)
