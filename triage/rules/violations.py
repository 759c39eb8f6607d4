"""Where a rule is triggered in a log, and where it breaks."""

import weakref
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules.rule import Rule, Scope
from triage.traces.log import NONE, Log, Result, Unseen

# A key is a call's object above its position, so that one binary search finds its neighbours.
_POSITION_BITS = 32
_POSITION = (1 << _POSITION_BITS) - 1


class _Index:
    """The calls that take part in rules, by name. Each name is sorted into units on its first use."""

    def __init__(self, log: Log) -> None:
        self.codes = {name: code for code, name in enumerate(log.names)}
        # numpy sorts integers of up to 16 bits in linear time.
        self.order = np.argsort(log.event.astype(np.min_scalar_type(len(log.names))), kind="stable")
        self.bounds = np.concatenate([[0], np.cumsum(np.bincount(log.event, minlength=len(log.names)))])
        self.trace = np.repeat(np.arange(log.traces, dtype=np.int32), np.diff(log.starts))
        self.keys: dict[tuple[str, Scope], Ints] = {}


_indexes: dict[int, _Index] = {}


def _index(log: Log) -> _Index:
    if id(log) not in _indexes:
        _indexes[id(log)] = _Index(log)
        weakref.finalize(log, _indexes.pop, id(log), None)
    return _indexes[id(log)]


def occurrences(log: Log, name: str) -> Ints:
    """The positions of an event, the calls that raised too."""
    index = _index(log)
    code = index.codes.get(name)
    return index.order[:0] if code is None else index.order[index.bounds[code] : index.bounds[code + 1]]


def trace_of(log: Log, positions: Ints) -> Ints:
    return _index(log).trace[positions]


def units(log: Log, positions: Ints, scope: Scope) -> Ints:
    """A number for each event's trace or object; NONE for an event without one."""
    objects = _objects(log, positions, scope)
    return np.where(objects == NONE, NONE, objects << _POSITION_BITS | trace_of(log, positions))


def _objects(log: Log, positions: Ints, scope: Scope) -> Ints:
    """Per trace, it is as if all calls were on one object."""
    if scope == "object" and log.object is not None:
        return log.object[positions].astype(np.int64)
    return np.full(len(positions), 0 if scope == "trace" else NONE, np.int64)


def _keys(log: Log, name: str, scope: Scope) -> Ints:
    known = _index(log).keys
    if (name, scope) not in known:
        positions = occurrences(log, name)
        if log.result is not None:
            positions = positions[log.result[positions] != Result.THROW]
        keys = _objects(log, positions, scope) << _POSITION_BITS | positions
        known[name, scope] = np.sort(keys[keys >= 0], kind="stable")
    return known[name, scope]


def _neighbour(log: Log, keys: Ints, among: Ints, *, later: bool) -> Ints:
    """For each call, the position of the nearest of `among` after or before it in its unit, or NONE."""
    if not len(among):
        return np.full(len(keys), NONE)
    if keys is among:
        at = np.arange(len(keys)) + (1 if later else -1)
    else:
        at = np.searchsorted(among, keys, side="right") if later else np.searchsorted(among, keys) - 1
    found = among.take(at, mode="clip")
    same = (at >= 0) & (at < len(among)) & ((found ^ keys) >> _POSITION_BITS == 0)
    same &= trace_of(log, found & _POSITION) == trace_of(log, keys & _POSITION)
    return np.where(same, found & _POSITION, NONE)


def neighbour(log: Log, scope: Scope, positions: Ints, name: str, *, later: bool) -> Ints:
    """For each event, the nearest `name` after or before it in its trace or object, or NONE."""
    keys = _objects(log, positions, scope) << _POSITION_BITS | positions
    return _neighbour(log, keys, _keys(log, name, scope), later=later)


class Triggers(NamedTuple):
    positions: Ints
    """In log order."""
    satisfied: Bools


def triggers(log: Log, rule: Rule, scope: Scope) -> Triggers:
    """Every trigger of the rule. Its events need not occur in the log."""
    first, then = _keys(log, rule.first, scope), _keys(log, rule.then, scope)
    if rule.kind == "alternation":
        sides = [_turns(log, first, then, later=True), _turns(log, then, first, later=False)]
        positions, satisfied = (np.concatenate(parts) for parts in zip(*sides, strict=True))
    elif rule.kind == "precedence":
        then = then[_seen(log, then, Unseen.START)]
        positions = then & _POSITION
        satisfied = (_neighbour(log, then, first, later=False) != NONE) | (rule.first == rule.then)
    else:
        if rule.kind == "response":
            first = first[_seen(log, first, Unseen.END)]
        positions = first & _POSITION
        satisfied = (_neighbour(log, first, then, later=True) != NONE) == (rule.kind == "response")
    order = np.argsort(positions, kind="stable")
    return Triggers(positions[order], satisfied[order])


def _seen(log: Log, keys: Ints, end: Unseen) -> Bools:
    if log.unseen is None:
        return np.ones(len(keys), dtype=bool)
    seen: Bools = log.unseen[keys & _POSITION] & end.value == 0
    return seen


def _turns(log: Log, own: Ints, other: Ints, *, later: bool) -> tuple[Ints, Bools]:
    """One side of an alternation: the other event must be nearer than the same event again."""
    partner, again = _neighbour(log, own, other, later=later), _neighbour(log, own, own, later=later)
    satisfied = (partner != NONE) & ((again == NONE) | (partner <= again if later else partner >= again))
    counts = (again != NONE) | _seen(log, own, Unseen.END if later else Unseen.START)
    return own[counts] & _POSITION, satisfied[counts]


def violations(log: Log, rule: Rule, scope: Scope, found: Triggers | None = None) -> Ints:
    """The calls to blame, in log order: the unsatisfied triggers, but for `never` each forbidden call.

    `found` saves the work of finding the triggers again.
    """
    if rule.kind == "never":
        then = _keys(log, rule.then, scope)
        return np.sort(
            then[_neighbour(log, then, _keys(log, rule.first, scope), later=False) != NONE] & _POSITION
        )
    positions, satisfied = found or triggers(log, rule, scope)
    return positions[~satisfied]
