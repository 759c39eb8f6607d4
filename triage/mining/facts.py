"""Which rules a maintainer would call one, and which nobody needs to be asked."""

from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints, column
from triage.mining.rule_list import RuleList
from triage.rules.kinds import KIND
from triage.rules.scope import TRACE
from triage.rules.words import constructors, parse
from triage.verbs import ENTERS, EXITS


class Topics(NamedTuple):
    fact: Ints
    """For each rule, a number that it shares with those that say the same, or nearly."""
    question: Ints
    """The same for the rules that are asked together."""
    closing: Bools
    """Whether it says that a class's objects are closed. One question asks that of many classes, and
    another of those that no test closes."""
    owed: Bools
    """Whether it wants a later call on the same object."""
    forbids: Bools
    """Whether it says that its first event rules others out."""
    pair: Ints
    """A number for its two leading events."""
    rivals: tuple[Ints, Ints]
    """Two numbers, either of which it shares with the closings of its class that would do instead.

    A constructor's `__exit__` is a rival of both its `close` and the `__exit__` that `__enter__` owes.
    """


def facts(rules: RuleList, scope: Ints) -> Ints:
    """For each rule, the first row of its fact. Members hold per object, and differ only in one event."""
    varying = np.array([kind.spreads[-1] if kind.spreads else "" for kind in KIND.values()])[rules.kind]
    fixed = np.where(varying == "firsts", rules.then, rules.first).astype(np.int64)
    rests: dict[object, int] = {}
    for row, rule in rules.rich.items():
        rest = rule.sides._replace(**{varying[row]: ()} if varying[row] else {})
        calls = [call for side in rest for call in side]
        if rule.of_class or len(calls) != 1 or calls[0].result:
            fixed[row] = rests.setdefault((rest, rule.of_class), len(rules.names) + len(rests))
    key = (fixed * len(KIND) + rules.kind) * 4 + scope
    key = np.where((varying == "") | (scope == TRACE), -1 - np.arange(len(rules)), key)
    _, first, number = np.unique(key, return_index=True, return_inverse=True)
    fact: Ints = first[number]
    return fact


def guaranteed(rules: RuleList) -> Bools:
    """The rules that only say that an object is made before it is used. They can catch nothing."""
    looks_back = np.array([not kind.looks_ahead for kind in KIND.values()])[rules.kind]
    mask: Bools = np.array(constructors(rules.names), bool)[rules.first] & looks_back
    mask[list(rules.rich)] = False
    return mask


def in_common(rules: RuleList) -> list[tuple[float, Ints]]:
    """Ways to group related rules, so that an answer on one informs the others.

    Each is a key for every rule, with the variance of the log-odds that rules of one key share.
    """
    pivot, other = (events.astype(np.int64) for events in rules.roles)
    parsed, size, kind = [parse(name) for name in rules.names], len(rules.names), rules.kind
    owner, method, family = (
        np.unique([getattr(name, part) for name in parsed], return_inverse=True)[1]
        for part in ("owner", "method", "family")
    )
    return [
        (1.8, facts(rules, rules.scope)),
        (0.7, pivot * len(KIND) + kind),
        (0.7, other * len(KIND) + kind),
        (0.8, np.minimum(pivot, other) * size + np.maximum(pivot, other)),
        (0.4, owner[pivot]),
        (0.6, owner[pivot] * len(KIND) + kind),
        (0.8, (owner[pivot] * size + family[pivot]) * len(KIND) + kind),
        # An answer about one class teaches its siblings, whose methods have the same names.
        (1.2, (method[pivot] * size + method[other]) * len(KIND) + kind),
        (0.4, method[pivot] * len(KIND) + kind),
    ]


def topics(rules: RuleList, scope: Ints) -> Topics:
    """Group a program's rules into what a review of facts asks once, and what it asks together."""
    parsed, size = [parse(name) for name in rules.names], len(rules.names)
    evidence, first, then = rules.evidence, rules.first.astype(np.int64), rules.then.astype(np.int64)
    per_object, fact = scope != TRACE, facts(rules, scope)
    # "Is followed by", "take turns" and "has its own later" on two calls that undo each other are one fact.
    owed = (column(evidence, "owed") + column(evidence, "two_sided") > 0) & per_object
    forbids = column(evidence, "forbidden") + column(evidence, "against_all") > 0
    undoing = owed & (column(evidence, "undoes") > 0)
    fact = np.where(undoing, len(rules) + first * size + then, fact)
    begins = np.array([name.constructor or name.method in ENTERS for name in parsed], bool)
    ends = np.array([name.family in ("ends", "stops") for name in parsed], bool)
    leaves = np.array([name.method in EXITS for name in parsed], bool)[then]
    ends = ends[then] | (column(evidence, "frees_resource") > 0.3)
    closing = (begins[first] | (leaves & undoing)) & ends & (column(evidence, "owed") > 0) & per_object
    closing |= (unrun := column(evidence, "unrun") > 0)
    owner = np.unique([name.owner for name in parsed], return_inverse=True)[1]
    fact = np.unique(np.where(closing, -1 - owner[first] * size - then, fact), return_inverse=True)[1]
    # All that is said of two calls that undo each other is asked at once.
    both = np.minimum(first, then) * size + np.maximum(first, then)
    twins = np.isin(both, both[(column(evidence, "undoes") > 0) & ~closing]) & per_object & (first != then)
    twins &= ~forbids & (owed | (column(evidence, "width") == 0))
    question = np.select([closing, twins], [-1 - unrun, len(rules) + both], fact)
    question = np.unique(question, return_inverse=True)[1]
    rivals = 2 * owner[first] + leaves, 2 * owner[first] + (leaves & undoing)
    return Topics(fact, question, closing, owed, forbids, first * size + then, rivals)
