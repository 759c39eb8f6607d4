"""Plain pairs as candidates, straight from their counts."""

from collections.abc import Collection
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from triage.arrays import Bools, Ints, share
from triage.mining.counts import PAIR_KINDS
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules import scope as scoping
from triage.rules.calls import SCOPES, Scope
from triage.rules.evaluator import Counts
from triage.rules.kinds import KIND, KINDS
from triage.rules.words import constructors

STRICT = 0.9
"""The confidence from which the stronger kinds are offered by default."""


def offered(
    tally: Tally, kinds: Collection[str], scopes: Collection[Scope], min_confidence: float | None
) -> RuleList:
    lists = [RuleList.of(tally.names, [])]
    for kind in (kind for kind in PAIR_KINDS if kind in kinds):
        pair = np.flatnonzero(_plausible(tally, kind))
        rules = counted(tally, kind, pair, scopes_of(tally, kind, pair, scopes))
        weakest = KIND[kind].chains == (kind,)
        least = (0 if weakest else STRICT) if min_confidence is None else min_confidence
        wanted = np.isin(rules.scope, [SCOPES.index(scope) for scope in scopes])
        lists.append(rules.take(np.flatnonzero(wanted & (share(rules.satisfied, rules.support) >= least))))
    return reduce(add, lists)


def _plausible(tally: Tally, kind: str) -> Bools:
    """The pairs worth offering. A wanted order must have been seen. A forbidden one must have been seen
    reversed, on an object whose use `first` nearly always ends.
    """
    traces, objects = tally.counts["trace"], tally.counts.get("object")
    if not KIND[kind].forbids:
        return traces.ordered > 0
    if objects is None:
        return np.zeros(len(tally.first), bool)
    ends_use = (objects.closes >= 3) & (share(objects.closes, objects.units) >= STRICT)
    constructs = np.array(constructors(tally.names))
    uses = ~constructs[tally.first] & ~constructs[tally.then]
    plausible: Bools = ends_use[tally.first] & uses & (objects.ordered[tally.reverses] > 0)
    return plausible


def scopes_of(tally: Tally, kind: str, pair: Ints, allowed: Collection[Scope]) -> Ints:
    traces, objects = tally.counts["trace"], tally.counts.get("object")
    if objects is None:
        return np.full(len(pair), scoping.TRACE)
    has_object = 2 * objects.occurrences > traces.occurrences
    on_objects = has_object[tally.first[pair]] & has_object[tally.then[pair]]
    owned, forbids = np.zeros(len(pair), bool), np.full(len(pair), KIND[kind].forbids)
    return scoping.choose(on_objects, objects.together[pair] > 0, owned, forbids, allowed)


def counted(tally: Tally, kind: str, pair: Ints, scope: Ints) -> RuleList:
    """Rules of one of the PAIR_KINDS, each in a scope that the tally has."""
    by_scope = [counts.kinds[kind] for counts in tally.counts.values()]
    counts: dict[str, Any] = {
        name: np.choose(scope, [getattr(one, name)[pair] for one in by_scope]) for name in Counts._fields
    }
    first, then = tally.first[pair].astype(np.int32), tally.then[pair].astype(np.int32)
    kinds = np.full(len(pair), KINDS.index(kind), np.uint8)
    return RuleList(tally.names, kinds, first, then, scope.astype(np.uint8), **counts)
