"""A log's candidate rules with their counts: mined, or as somebody listed them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import reduce
from operator import add

import numpy as np

from triage.mining import pairs, sessions
from triage.mining.by_class import proposed
from triage.mining.counts import PAIR_KINDS
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules.calls import SCOPES, Scope
from triage.rules.evaluator import evaluate
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND
from triage.rules.listed import Listed
from triage.rules.rule import EVERYTHING
from triage.rules.scope import scope_of


def mined(
    tally: Tally,
    kinds: Collection[str] = EVERYTHING,
    min_confidence: float | None = None,
    scopes: Collection[Scope] = SCOPES,
) -> RuleList:
    """`kinds` holds the kinds to offer, and the forms that they may take besides the plain one."""
    plain = pairs.offered(tally, kinds, scopes, min_confidence)
    rules = plain + proposed(tally, plain, kinds, scopes, min_confidence)
    if sessions.is_of_sessions(tally.sample) and "trace" in scopes and {*kinds} - {*PAIR_KINDS}:
        rules += sessions.offered(tally, rules, kinds, min_confidence)
    return rules


def listed(tally: Tally, rules: Sequence[Listed], scopes: Collection[Scope] = SCOPES) -> RuleList:
    """Somebody else's candidates, in their order. The tally must hold the `pairs_of` them."""
    log, groups = tally.sample, defaultdict(list)
    for row, one in enumerate(rules):
        rule = one.rule
        countable = rule.is_pair and rule.kind in PAIR_KINDS and rule.first != rule.then
        # Only the evaluator knows owners, which decide the scope of a pair that forbids.
        needs_evaluator = KIND[rule.kind].forbids or not countable
        scope = one.scope or (scope_of(log, rule, scopes) if needs_evaluator else None)
        if "object" not in tally.counts and SCOPE[scope or "object"].column == "object":
            scope = "trace"
        groups[rule.kind if countable and scope in (None, *tally.counts) else "", scope].append(row)
    lists, occurrences = [], tally.counts["trace"].occurrences
    for (kind, scope), rows in groups.items():
        own = [rules[row].rule for row in rows]
        if kind:
            pair = tally.find(*(tally.codes(getattr(rule, end) for rule in own) for end in ("first", "then")))
            given = np.full(len(own), SCOPES.index(scope)) if scope else None
            where = pairs.scopes_of(tally, kind, pair, scopes) if given is None else given
            lists.append(pairs.counted(tally, kind, pair, where))
        elif scope:
            evaluated = [(rule, scope, evaluate(log, rule, scope).counts) for rule in own]
            lists.append(RuleList.of(tally.names, evaluated, occurrences))
    return reduce(add, lists).take(np.argsort([row for rows in groups.values() for row in rows]))


def pairs_of(rules: Sequence[Listed]) -> set[tuple[str, str]]:
    """The pairs of names to count for these rules."""
    return {
        (first.name, name)
        for one in rules
        for first in one.rule.firsts
        for name in ([first.name] if KIND[one.rule.kind].is_of_every_trace else one.rule.events)
    }
