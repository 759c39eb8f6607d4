"""How each class was used, in the terms from which the kinds propose their rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from triage.arrays import Bools, Ints, distinct, share
from triage.rules import index, objects
from triage.rules.calls import Call, Scope, Side, side
from triage.rules.keys import SCOPE
from triage.rules.matching import matching
from triage.rules.nesting import from_outside
from triage.rules.words import WITH, parse, undoes
from triage.traces.log import NONE, Log

MOST_EVENTS, MOST_UNITS = 80, 2000
"""A class is looked at through its commonest events, on so many of its objects or traces."""
MOST_ALTERNATIVES, MOST_NAMED = 4, 6
"""How many events may make one side, if they were found by counting, and if by their names."""
_ENDINGS = (
    ("settles",),
    ("ends", "stops"),
    ("ends", "stops", "settles"),
    ("ends", "stops", "settles", "gives", "resets"),
)
_BEGINNINGS = (("starts",), ("takes", "adds"))
NEARLY = 0.9
_MOST = 0.7
_ALONE = 0.97
"""An event that covers this share by itself needs no alternatives: the rest are exceptions."""
_ABSENT = np.iinfo(np.int64).max


def usages(log: Log, per_object: bool) -> Iterator["ClassUsage"]:
    """One for each class that has objects, and one for the other events, or for each module of many."""
    groups: dict[tuple[Scope, str], list[Ints]] = defaultdict(list)
    loose = {}
    for name in log.names:
        calls = index.occurrences(log, name)
        if per_object and 2 * (index.units(log, calls, "object") != NONE).sum() > len(calls):
            groups["object", parse(name).owner].append(calls)
        elif len(calls):
            loose[name] = calls
    for name, calls in loose.items():
        groups["trace", parse(name).owner if len(loose) > MOST_EVENTS else ""].append(calls)
    for (scope, _), parts in sorted(groups.items(), key=lambda group: -sum(map(len, group[1]))):
        calls = np.concatenate(parts)
        if SCOPE[scope].by_object:
            yield ClassUsage(log, scope, *_on_their_objects(log, calls))
        else:
            yield ClassUsage(log, scope, calls[_few(index.trace_of(log, calls))], calls[:0])


def _few(unit: Ints) -> Bools:
    """Which events are of an evenly spread choice of at most MOST_UNITS units."""
    units, number = np.unique(unit, return_inverse=True)
    chosen: Bools = number % (len(units) // MOST_UNITS + 1) == 0
    return chosen


@index.per_log
def _owners(log: Log) -> Ints:
    return objects.owning_object(log, np.arange(len(log)))


def _on_their_objects(log: Log, calls: Ints) -> tuple[Ints, Ints]:
    """All the calls on the objects of these calls, and those on the objects that they own."""
    own = objects.of_events(log)
    chosen, some = np.zeros(int(own.max()) + 2, bool), own[calls]
    chosen[some[_few(some)]] = True
    chosen[NONE] = False
    return np.flatnonzero(chosen[own]), np.flatnonzero(chosen[_owners(log)] & ~chosen[own])


class ClassUsage:
    """A `Usage`. It keeps the earliest and the last place of each event on each object or in each trace."""

    def __init__(self, log: Log, scope: Scope, calls: Ints, owned: Ints) -> None:
        self.log, self.scope = log, scope
        self._units = distinct(index.units(log, calls, scope))
        named = _commonest(log, calls)
        self.constructors = [call for call in named if parse(call.name).constructor]
        self.events = [call for call in named if not parse(call.name).constructor]
        self.owned = [call for call in _commonest(log, owned) if not parse(call.name).constructor]
        self._places: dict[Call, tuple[Ints, Ints, Ints]] = {}

    @cached_property
    def starts(self) -> list[Call]:
        leading = {start for start, _ in self.pairs}
        return [call for call in self.events if "opens" in parse(call.name).hints or call in leading]

    @cached_property
    def ends(self) -> list[Call]:
        last = self._table[1]
        final = (last == last.max(axis=0, initial=NONE)) & (last != NONE)
        finals, present = final.sum(axis=1), (last != NONE).sum(axis=1)
        # Per trace, what comes last is often only the last thing that was logged.
        concludes = (finals >= 3) & (
            share(finals, present) >= (0.6 if SCOPE[self.scope].by_object else NEARLY)
        )
        return [
            call
            for call, usually_last in zip(self.events, concludes, strict=True)
            if parse(call.name).role not in ("asks", "reads")
            and (usually_last or "closes" in parse(call.name).hints)
        ]

    @cached_property
    def pairs(self) -> list[tuple[Call, Side]]:
        earliest, last, count = self._table
        found: list[tuple[Call, Side]] = []
        for one, start in enumerate(self.events):
            both = (count > 0) & (count[one] > 0)
            ordered = both & (last > earliest[one])
            in_turn = ordered & (count == count[one]) & (earliest > earliest[one]) & (last > last[one])
            either = ((count > 0) | (count[one] > 0)).sum(axis=1)
            alike = (share(in_turn.sum(axis=1), either) >= 0.8) & (in_turn & (count > 1)).any(axis=1)
            # Or each is owed one of the other, which the tests mostly give back.
            has = count > 0
            covered = (has <= (count <= count[one]) & (earliest > earliest[one])).all(axis=1)
            alike |= (
                covered
                & (2 * in_turn.sum(axis=1) >= has.sum(axis=1))
                & ((in_turn & (count > 1)).sum(axis=1) > 1)
            )
            ends = [
                end
                for two, end in enumerate(self.events)
                if one != two and ordered[two].any() and (alike[two] or undoes(end.name, start.name))
            ]
            named = side(end for end in ends if undoes(end.name, start.name))
            found += [(start, (end,)) for end in ends]
            if len(named) > 1:
                found.append((start, named))
        return found

    def outcomes(self, call: Call) -> list[Call]:
        seen = {name for name in ("true", "false", "null", "value", "raised") if self._occurs(call, name)}
        # Success is true beside false or nothing, and a value beside nothing.
        telling = {"true"} if seen & {"false", "null"} else set()
        telling |= {"value"} if "null" in seen else set()
        return [Call(call.name, name) for name in sorted(seen & (telling | {"raised"}))]

    def alternatives(self, call: Call, *, later: bool) -> list[Side]:
        around, parsed = self._around(call, later), [parse(other.name) for other in self.events]
        usable = np.array([other != call for other in self.events], bool)
        if SCOPE[self.scope].by_object:
            usable &= np.array(
                [name.role not in ("asks", "reads") and name.method not in WITH for name in parsed], bool
            )
            usable &= self._from_outside
        # Where one call is plainly the end, the objects that lack it have leaked, whatever else they had.
        closes = usable & np.array(["closes" in name.hints for name in parsed], bool)
        has_end = (
            later
            and SCOPE[self.scope].by_object
            and (around[closes].sum(axis=1) >= _MOST * around.shape[1]).any()
        )
        chosen = [] if has_end else [_cover(around & usable[:, None])]
        # An object that has a `close` is not done with once it has rolled back.
        final = np.array([name.family == "ends" for name in parsed], bool)
        is_closed = call in self.constructors and around[final].any(axis=0).sum() >= _MOST * around.shape[1]
        for families in _ENDINGS[: 2 if is_closed else None] if later else _BEGINNINGS:
            named = np.flatnonzero(usable & np.array([name.family in families for name in parsed], bool))
            chosen.append(self._needed(named, around))
        found = (side(self.events[at] for at in some) for some in chosen)
        return [calls for calls in dict.fromkeys(found) if 1 < len(calls) <= MOST_NAMED]

    def _needed(self, named: Ints, around: Bools) -> list[int]:
        """Return those of the named events that can stand in for each other.

        `rollback` stands in for its class's `commit` even if it was not seen to. `stop_report` may be about
        something else, so it has to explain a unit that the others do not.
        """
        names = {at: parse(self.events[at].name) for at in named.tolist()}
        owners = {name.owner for at, name in names.items() if around[at].any()}
        kept = [at for at, name in names.items() if not name.nouns and name.owner in owners]
        for at in sorted(names, key=lambda at: -around[at].sum()):
            if (around[at] & ~around[kept].any(axis=0)).any():
                kept.append(at)
        return kept

    def share(self, call: Call, other: Call, *, later: bool) -> float:
        own, (earliest, last, _) = self._place(call), self._place(other)
        met = last > own[0] if later else earliest < own[1]
        return float((met & (own[2] > 0)).sum() / max((own[2] > 0).sum(), 1))

    def _around(self, call: Call, later: bool) -> Bools:
        """For each event, on each unit with the call: whether it follows all such calls, or precedes all."""
        earliest, last, count = self._place(call)
        met: Bools = (self._table[1] > last if later else self._table[0] < earliest)[:, count > 0]
        return met

    @cached_property
    def _from_outside(self) -> Bools:
        """Which events the objects' users ever call."""
        return np.array(
            [from_outside(self.log)[matching(self.log, (call,))].any() for call in self.events], bool
        )

    def _occurs(self, call: Call, result: str) -> bool:
        return bool(len(matching(self.log, (Call(call.name, result),))))

    @cached_property
    def _table(self) -> Ints:
        """`_place` for all the events, as [earliest, last or count, event, unit]."""
        places = np.array([self._place(call) for call in self.events], np.int64)
        return places.reshape(len(self.events), 3, len(self._units)).transpose(1, 0, 2)

    def _place(self, call: Call) -> tuple[Ints, Ints, Ints]:
        """On each unit, the call's earliest and last position and its count."""
        if call not in self._places:
            calls = matching(self.log, (call,))
            unit = index.units(self.log, calls, self.scope)
            at = np.searchsorted(self._units, unit).clip(max=len(self._units) - 1)
            inside = self._units[at] == unit
            calls, at = calls[inside], at[inside]
            earliest, last = np.full(len(self._units), _ABSENT), np.full(len(self._units), NONE)
            earliest[at[::-1]], last[at] = calls[::-1], calls
            self._places[call] = earliest, last, np.bincount(at, minlength=len(self._units))
        return self._places[call]


def _commonest(log: Log, calls: Ints) -> list[Call]:
    codes, counts = np.unique(log.event[calls], return_counts=True)
    return [
        Call(log.names[code]) for code in np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_EVENTS]])
    ]


def _cover(met: Bools) -> Sequence[int]:
    """A few rows of `met` that seldom share a unit, and together cover nearly all; or none."""
    units, best = met.shape[1], list[int]()
    size = met.sum(axis=1)
    partial = np.flatnonzero((size > 0) & (size < units))
    met, size, fewest_missed = met[partial], size[partial], (1 - NEARLY) * units
    for seed in np.argsort(-size, kind="stable")[:8].tolist():
        chosen, covered = [seed], met[seed]
        while len(chosen) < MOST_ALTERNATIVES and not covered.all():
            new = (met & ~covered).sum(axis=1)
            new[new < NEARLY * size] = 0
            if not new.any():
                break
            chosen.append(int(new.argmax()))
            covered = covered | met[chosen[-1]]
        missed = units - covered.sum()
        if (
            len(chosen) > 1
            and size[seed] < _ALONE * units
            and (missed < fewest_missed or (missed == fewest_missed and len(chosen) < len(best)))
        ):
            best, fewest_missed = partial[chosen].tolist(), missed
    return best
