"""What the installed packs have settled already, so that a review need not ask it."""

from collections import defaultdict
from functools import cache

import numpy as np

from triage.arrays import Bools
from triage.checking.packs import STDLIB, installed_rules
from triage.mining.rule_list import RuleList
from triage.rules.calls import SCOPES
from triage.rules.implication import implies
from triage.rules.listed import Listed
from triage.rules.words import parse


@cache
def resource_classes() -> frozenset[str]:
    """The standard library's, of which its pack says all that there is to say."""
    return frozenset(parse(name).owner for one in STDLIB.rules() for name in one.rule.events)


def unsettled(rules: RuleList) -> Bools:
    keep = ~rules.about([name for name in rules.names if parse(name).owner in resource_classes()])
    on_event: dict[str, list[Listed]] = defaultdict(list)
    for one in installed_rules():
        for name in one.rule.events:
            on_event[name].append(one)
    for row in np.flatnonzero(keep & rules.about(on_event)).tolist():
        rule, scope = rules.rule(row), SCOPES[rules.scope[row]]
        near = (one for name in rule.events for one in on_event.get(name, ()) if one.scope in (None, scope))
        keep[row] = not any(implies(one.rule, rule, scope) for one in near)
    return keep
