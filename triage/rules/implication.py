"""Whether one rule says all that another does, and which rules of a set are needed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from triage.rules.calls import Clause, Scope, Side
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND
from triage.rules.rule import Rule


def implies(premise: Rule, conclusion: Rule, scope: Scope) -> bool:
    """Whether every log without raised calls that keeps the premise keeps the conclusion, in this scope."""
    if premise.of_class not in ("", conclusion.of_class):
        return False
    known = [*premise.clauses]
    if not premise.of_class and not SCOPE[scope].reaches_owner:
        known += KIND[premise.kind].consequences(premise.sides)
    return all(any(_clause_implies(strong, weak) for strong in known) for weak in conclusion.clauses)


_manner = attrgetter("want", "later", "others", "reach")


def _clause_implies(strong: Clause, weak: Clause) -> bool:
    """Whether keeping the strong clause always keeps the weak one."""
    alike = _manner(strong) == _manner(weak) and strong.errors <= weak.errors
    if not (alike and weak.at and _covers(strong.at, weak.at)):
        return False
    if strong.want:
        return (
            _covers(weak.find, strong.find)
            and strong.times >= weak.times
            and (not weak.within or 0 < strong.within <= weak.within)
            and _covers(strong.stop, weak.stop)
            and strong.paired >= weak.paired
            and (strong.held == weak.held or (strong.held and not weak.stop))
        )
    finds = _covers(weak.find, strong.find) if strong.others else _covers(strong.find, weak.find)
    return (
        finds
        and _covers(weak.stop, strong.stop)
        and strong.inner >= weak.inner
        and strong.times <= weak.times
    )


def _covers(wide: Side, narrow: Side) -> bool:
    return all(call in wide or any(one.covers(call) for one in wide) for call in narrow)


def essential(rules: Iterable[tuple[Rule, Scope]]) -> list[tuple[Rule, Scope]]:
    """The rules in order, without those that the others imply."""
    kept = dict.fromkeys(sorted(rules))
    on_event: dict[tuple[Scope, str], list[Rule]] = defaultdict(list)
    for rule, scope in kept:
        for name in rule.events:
            on_event[scope, name].append(rule)

    def others(rule: Rule, scope: Scope, event: str) -> Sequence[Rule]:
        # In a cycle each rule may follow from the rest, so one that is dropped is no premise any more.
        return [one for one in on_event[scope, event] if one is not rule and (one, scope) in kept]

    def is_chained(rule: Rule, scope: Scope) -> bool:
        reached = [rule.first]
        for event in reached:
            steps = (one for one in others(rule, scope, event) if one.is_pair and one.first == event)
            reached += {one.then for one in steps if rule.kind in KIND[one.kind].chains} - {*reached}
            if rule.then in reached[1:]:
                return True
        return False

    for rule, scope in list(kept):
        triggers = rule.firsts if KIND[rule.kind].is_of_every_trace else rule.clauses[0].at
        near = others(rule, scope, triggers[0].name) if triggers else ()
        if any(implies(one, rule, scope) for one in near) or (rule.is_pair and is_chained(rule, scope)):
            del kept[rule, scope]
    return list(kept)
