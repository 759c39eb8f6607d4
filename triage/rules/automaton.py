"""A class's accepted facts as one small state machine, for people to look at. No check uses it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from triage.rules.calls import Call, Clause
from triage.rules.kinds import KIND
from triage.rules.listed import Listed, joined
from triage.rules.rule import Rule
from triage.rules.steps import step
from triage.rules.words import parse

MOST_STATES, MOST_FACTS = 6, 12
_Flags = tuple[bool, ...]
"""For each clause, whether something is owed, has been prepared, or is over."""


class State(NamedTuple):
    name: str
    may_end: bool
    steps: list[tuple[list[str], int]]
    """The calls that are allowed here, with the state that they lead to."""


class Machine(NamedTuple):
    title: str
    states: list[State]
    left_out: list[Rule]
    """The facts that would have made it too large, or that it cannot show in full."""


def machines(rules: Iterable[Listed]) -> list[Machine]:
    by_class: dict[str, list[Rule]] = defaultdict(list)
    for fact in joined([Listed(one.rule, one.scope) for one in rules]):
        if KIND[fact.rule.kind].is_of_every_trace:
            continue
        method = max(fact.rule.events, key=lambda name: not parse(name).constructor)
        is_message = " " in method.partition("(")[0]
        by_class[fact.rule.of_class or ("" if is_message else parse(method).owner)].append(fact.rule)
    return [_machine(title, tuple(facts)) for title, facts in sorted(by_class.items())]


@lru_cache(256)
def _machine(title: str, facts: tuple[Rule, ...]) -> Machine:
    """Build one class's machine. It is cached, since the screen draws it after each key."""
    drawn, states = list[Rule](), list[State]()
    drawable = (fact for fact in facts if all(clause.has_step for clause in fact.clauses))
    for fact in sorted(drawable, key=lambda rule: -len(rule.events))[:MOST_FACTS]:
        if 0 < len(tried := _states(title, [*drawn, fact])) <= MOST_STATES:
            drawn, states = [*drawn, fact], tried
    # One flag cannot count how deeply calls nest.
    left_out = [
        fact for fact in facts if fact not in drawn or any(one.paired or one.held for one in fact.clauses)
    ]
    return Machine(title, states, left_out)


def _step(clause: Clause, flag: bool, call: Call) -> bool | None:
    """Return the clause's flag after the call, or None if the call breaks it."""
    state, broken = step(clause, flag, call)
    return None if broken else state > 0


def _states(title: str, rules: Sequence[Rule]) -> list[State]:
    """The states that the rules' flags can reach, or none if they are far too many."""
    clauses = [clause for rule in rules for clause in rule.clauses]
    every = sorted({call for rule in rules for side in rule.sides for call in side})
    calls = [call for call in every if not parse(call.name).constructor]
    start = tuple(
        any(_step(clause, False, call) for call in every if parse(call.name).constructor)
        for clause in clauses
    )
    reached: list[_Flags] = [start]
    onward: list[list[int | None]] = []
    for flags in reached:
        if len(reached) > 8 * MOST_STATES:
            return []
        onward.append([])
        for call in calls:
            after = [_step(clause, flag, call) for clause, flag in zip(clauses, flags, strict=True)]
            if None not in after and (state := tuple(map(bool, after))) not in reached:
                reached.append(state)
            onward[-1].append(None if None in after else reached.index(state))
    owed = [clause.is_duty for clause in clauses]
    may_end = [not any(flag and owes for flag, owes in zip(flags, owed, strict=True)) for flags in reached]
    return _described([str(call).removeprefix(f"{title}.") for call in calls], *_minimised(onward, may_end))


def _minimised(
    onward: list[list[int | None]], may_end: list[bool]
) -> tuple[list[list[int | None]], list[bool]]:
    """Merge the states that allow the same futures."""
    group = [int(end) for end in may_end]
    for _ in onward:
        futures = [
            (own, *(to if to is None else group[to] for to in row))
            for own, row in zip(group, onward, strict=True)
        ]
        group = [list(dict.fromkeys(futures)).index(future) for future in futures]
    kept = [group.index(number) for number in range(max(group) + 1)]
    steps = [[to if to is None else group[to] for to in onward[at]] for at in kept]
    return steps, [may_end[at] for at in kept]


def _described(calls: list[str], onward: list[list[int | None]], may_end: list[bool]) -> list[State]:
    names, states = {0: "new"}, []
    for own, row in enumerate(onward):
        steps: dict[int, list[str]] = defaultdict(list)
        for call, to in zip(calls, row, strict=True):
            if to is not None:
                steps[to].append(call)
        for to, leading in steps.items():
            # Overloads that lead to one state are one word in its name.
            methods = [*dict.fromkeys(re.sub(r"\(.*\)", "", call) for call in leading)]
            name = "in use" if methods[2:] else f"after {' or '.join(methods)}"
            alike = sum(other.partition(" (")[0] == name for other in names.values())
            names.setdefault(to, f"{name} ({alike + 1})" if alike else name)
        ordered = sorted(steps.items(), key=lambda step: (step[0] != own, step[0]))
        states.append(State(names[own], may_end[own], [(leading, to) for to, leading in ordered]))
    return states
