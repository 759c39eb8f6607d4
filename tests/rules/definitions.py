"""Random logs and rules, and each kind's meaning as docs/rules.md words it, one call at a time."""

from dataclasses import replace

import numpy as np

from triage.rules.calls import Call
from triage.rules.kinds import KIND
from triage.rules.rule import Rule
from triage.traces.log import NONE, Log, Result, Unseen

NAMES = ["A.a", "A.b", "B.c", "d"]
CLASSES = ["lib.Base", "lib.Sub lib.Base", "other.Sub"]
CONDITION = 'mode="w"'
RESULTS = {
    "": {Result.VOID, Result.TRUE, Result.FALSE, Result.VALUE},
    "true": {Result.TRUE},
    "false": {Result.FALSE},
    "null": {Result.VOID},
    "value": {Result.VALUE},
    "raised": {Result.THROW},
    "any": set(Result),
}


def random_log(random, *, cut=True, nested=True, longest=10, raises=True):
    """Object 0 may own the objects 1 and 2, or these may belong to an object 3 that has no events."""
    lengths = random.integers(1, longest, random.integers(1, 4))
    size, trace = lengths.sum(), np.repeat(np.arange(len(lengths)), lengths)
    own = random.choice([NONE, 0, 0, 0, 1, 1, 2], size)

    def by_object(choices):
        return np.where(own == NONE, choices[0], random.choice(choices, (len(lengths), 3))[trace, own])

    unseen = random.choice([0] * 6 + [1, 2], len(lengths))[trace] | by_object([0] * 6 + [1, 2])
    return Log(
        NAMES,
        random.integers(len(NAMES), size=size),
        np.cumsum([0, *lengths]),
        [f"t{number}" for number in range(len(lengths))],
        object=own,
        depth=random.choice([0, 0, 1, 2], size) if nested else None,
        result=random.choice(
            [Result.VOID, Result.TRUE, Result.TRUE, Result.FALSE, Result.VALUE, *[Result.THROW] * raises],
            size,
        ),
        unseen=unseen if cut else None,
        owner=np.where(own > 0, by_object([NONE, 0, 0, 0, 3]), NONE),
        lineage=by_object([NONE, 0, 1, 2]),
        lineages=CLASSES,
    )


def with_arguments(random, log, *, threads):
    """Give most calls one of their object's two arguments, and say whether they met CONDITION."""
    size = len(log)
    argument = np.where(random.random(size) < 0.8, 2 * (log.object + 1) + (random.random(size) < 0.3), NONE)
    return replace(
        log,
        thread=random.choice([0, 0, 1], size) if threads else None,
        argument=argument,
        condition=random.choice([0, 0, 1], size),
        conditions=[CONDITION, f"!{CONDITION}"],
    )


def with_conditions(random, rule):
    first, then, until = (
        [call._replace(given=CONDITION * (random.random() < 0.2)) for call in side] for side in rule.sides
    )
    return rule.changed(first=first, then=then, until=until)


def random_rule(random, kind, *, plain=False):
    """No event is on two sides."""
    names = [NAMES[at] for at in random.permutation(len(NAMES))]

    def side():
        size = 1 if plain or len(names) < 3 else random.choice([1, 1, 2])
        return [
            Call(names.pop(), "" if plain else str(random.choice([""] * 12 + [*RESULTS])))
            for _ in range(size)
        ]

    first = side()
    if not KIND[kind].english:
        return Rule(kind, first, times=int(random.integers(1, 3)) * KIND[kind].counts)
    then = side() if plain or not KIND[kind].english_alone or random.random() < 0.7 else ()
    until = side() if not plain and KIND[kind].english_until and names and random.random() < 0.5 else ()
    return Rule(
        kind, first, then, until, "" if plain else str(random.choice(["", "", "", "Base", "lib.Sub"]))
    )


class Definition:
    def __init__(self, log, rule, scope):
        self.log, self.rule, self.scope = log, rule, scope
        self.trace = np.repeat(np.arange(log.traces), np.diff(log.starts))

    def matches(self, at, side):
        name, result = self.log.names[self.log.event[at]], self.log.result[at]
        calls = (call for call in side if not call.given or self.log.condition[at] == 0)
        return any(name == call.name and result in RESULTS[call.result] for call in calls)

    def sees(self, at, other, *, owner=True):
        """Whether a call's scope holds another call."""
        own, theirs = self.log.object[at], self.log.object[other]
        if self.trace[at] != self.trace[other] or self.scope == "trace":
            return self.trace[at] == self.trace[other]
        if self.scope == "thread":
            return self.log.thread[at] == self.log.thread[other]
        if self.scope == "argument":
            given, others = self.log.argument[at], self.log.argument[other]
            return given != NONE and (given == others or (owner and others == NONE and own == theirs))
        above = self.log.owner[at] if self.scope == "owner" and owner else NONE
        return own != NONE != theirs and theirs in (own, above)

    def triggers(self, side):
        def fits(at):
            lineage = "" if self.log.lineage[at] == NONE else CLASSES[self.log.lineage[at]]
            return not self.rule.of_class or any(
                f".{one}".endswith(f".{self.rule.of_class}") for one in lineage.split()
            )

        return [
            at for at in range(len(self.log)) if self.matches(at, side) and self.sees(at, at) and fits(at)
        ]

    def beyond(self, at, later):
        return range(at + 1, len(self.log)) if later else range(at - 1, -1, -1)

    def is_cut(self, at, later, wanted):
        log, end = self.log, Unseen.END if later else Unseen.START
        beside = [other for other in range(len(log)) if self.trace[other] == self.trace[at]]
        flags = np.zeros(len(log), int) if log.unseen is None else log.unseen
        owners = [other for other in beside if log.object[other] == log.owner[at]]
        if self.scope == "owner" and log.owner[at] != NONE and all(flags[owners] & end):
            return True
        classes = tuple(
            call.name[:2] for call in wanted if "." in call.name and self.scope in ("trace", "thread")
        )
        kin = [
            other
            for other in beside
            if log.names[log.event[other]].startswith(classes) and log.object[other] != NONE
        ]
        return any(flags[other] & end for other in (at, *kin))

    def tried(self, owed):
        """A call that is owed counts as made even if it raised."""
        return tuple(call._replace(result=call.result or "any") for call in owed)

    def is_inside_attempt(self, at, wanted):
        """Whether the call's own caller is a wanted call on the same object that raised."""
        log = self.log
        outer = [one for one in self.beyond(at, False) if self.is_on_its_stack(one, at)]
        outer = [one for one in outer if log.depth is not None and log.depth[one] < log.depth[at]][:1]
        failed = [call._replace(result="raised") for call in wanted if not call.result]
        return any(self.matches(one, failed) and log.object[one] == log.object[at] for one in outer)

    def judged(self, found, wanted, later):
        kept = {
            at: held for at, held in found.items() if held or later or not self.is_inside_attempt(at, wanted)
        }
        return kept, [at for at in kept if not kept[at]]

    def wants(self, side, wanted, stop=(), *, later):
        """Each trigger, and whether the wanted call comes before the stop and the end."""
        found, wanted = {}, self.tried(wanted) if later else wanted
        for at in self.triggers(side):
            near = [other for other in self.beyond(at, later) if self.sees(at, other)]
            met = [other for other in near if self.matches(other, wanted + stop)]
            if any(self.matches(other, stop) for other in near) or not self.is_cut(at, later, wanted):
                found[at] = bool(met) and self.matches(met[0], wanted)
        return self.judged(found, wanted, later)

    def brackets(self, side, wanted, *, later):
        found, wanted = {}, self.tried(wanted) if later else wanted
        for at in self.triggers(side):
            if not self.is_cut(at, later, wanted):
                found[at], owed = False, 1
                for other in self.beyond(at, later):
                    if self.sees(at, other, owner=False):
                        owed += (other in self.triggers(side)) - self.matches(other, wanted)
                        found[at] |= owed == 0
        return self.judged(found, wanted, later)

    def held(self, side, openings, closings):
        """Each trigger, and whether one of the openings is on the stack of those that are not yet closed."""
        found, nesting = {}, [Call(call.name, call.result) for call in openings]
        for at in self.triggers(side):
            stack, closing = [], []
            for one in (one for one in range(at) if self.sees(at, one, owner=False)):
                if self.matches(one, nesting):
                    stack.append(one)
                elif stack and self.matches(one, self.tried(closings)):
                    closing.append((stack.pop(), one))
            stack += [opening for opening, one in closing if at <= self.last_inside(one)]
            is_held = any(self.matches(one, openings) for one in stack)
            if is_held or not self.is_cut(at, False, openings):
                found[at] = is_held
        return self.judged(found, openings, False)

    def is_on_its_stack(self, at, other):
        thread = self.log.thread
        return self.trace[at] == self.trace[other] and (thread is None or thread[at] == thread[other])

    def last_inside(self, outer):
        own = (at for at in self.beyond(outer, True) if self.is_on_its_stack(at, outer))
        return max((at for at in own if self.is_inside(at, outer)), default=outer)

    def is_inside(self, at, outer):
        depth, own = (
            self.log.depth,
            [one for one in range(outer + 1, at + 1) if self.is_on_its_stack(one, at)],
        )
        return depth is not None and all(depth[one] > depth[outer] for one in own)

    def forbids(self, is_forbidden, stop, *, inner=True):
        def breaks(at, other):
            if self.scope == "argument" and self.log.argument[other] == NONE:
                return False
            seen = [one for one in range(at + 1, other) if self.sees(at, one) or self.sees(other, one)]
            if self.sees(at, other):
                seen = [one for one in seen if self.sees(at, one)]
            related = self.sees(at, other) or self.sees(other, at)
            stopped = any(self.matches(one, stop) for one in seen)
            return (
                related and is_forbidden(other) and not stopped and (inner or not self.is_inside(other, at))
            )

        found = {
            at: [one for one in self.beyond(at, True) if breaks(at, one)]
            for at in self.triggers(self.rule.firsts)
        }
        return {at: not calls for at, calls in found.items()}, [
            one for calls in found.values() for one in calls
        ]

    def verdicts(self):
        """Whether each trigger is satisfied, and the calls to blame."""
        first, then, until = self.rule.sides

        def is_other(at):
            return self.log.result[at] != Result.THROW and not self.matches(at, then + until)

        parts = {
            "response": lambda: [self.wants(first, then, until, later=True)],
            "precedence": lambda: [self.wants(then, first, until, later=False)],
            "alternation": lambda: [
                self.wants(first, then, first, later=True),
                self.wants(then, first, then, later=False),
            ],
            "never": lambda: [self.forbids(lambda at: self.matches(at, then), until)],
            "once": lambda: [self.forbids(lambda at: self.matches(at, first), then, inner=False)],
            "only": lambda: [self.forbids(is_other, until, inner=False)],
            "inside": lambda: [self.held(then, first, until)],
            "matched": lambda: [self.brackets(then, first, later=False)],
            "balance": lambda: [
                self.brackets(first, then, later=True),
                self.brackets(then, first, later=False),
            ],
        }[self.rule.kind]()
        return {at: kept for found, _ in parts for at, kept in found.items()}, sorted(
            {at for _, calls in parts for at in calls}
        )
