"""Which rules to offer for the counted pairs, and in which scope."""

from collections.abc import Collection, Sequence

import numpy as np

from triage.arrays import Bools, Ints, share
from triage.evidence.counts import evidence, of_kind, reverses
from triage.evidence.names import constructors
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules.rule import KINDS, NEVER, SCOPES, Kind, Rule, Scope

STRICT = 0.9
"""The confidence from which the stronger kinds, alternation and never, are offered by default."""


def mined(tally: Tally, kinds: Collection[Kind] = KINDS, min_confidence: float | None = None) -> RuleList:
    offered = [
        np.flatnonzero(_offered(tally, kind, min_confidence) if kind in kinds else []) for kind in KINDS
    ]
    kind = np.repeat(np.arange(len(KINDS), dtype=np.uint8), [len(pair) for pair in offered])
    pair = np.concatenate(offered)
    return _rule_list(tally, kind, pair, _scopes(tally, kind, pair), listed=False)


def listed(tally: Tally, rules: Sequence[Rule], scopes: Sequence[Scope | None] | None = None) -> RuleList:
    """Somebody else's candidates, in their order. The tally must hold their pairs."""
    code, names = {name: number for number, name in enumerate(tally.names)}, len(tally.names)
    kind = np.array([KINDS.index(rule.kind) for rule in rules], np.uint8)
    keys = np.array([code[rule.first] * names + code[rule.then] for rule in rules], np.int64)
    pair = np.searchsorted(tally.first * names + tally.then, keys)
    scope = _scopes(tally, kind, pair)
    for row, given in enumerate(scopes or ()):
        if given in tally.counts:
            scope[row] = SCOPES.index(given)
    return _rule_list(tally, kind, pair, scope, listed=True)


def _offered(tally: Tally, kind: Kind, min_confidence: float | None) -> Bools:
    traces, objects = tally.counts["trace"], tally.counts.get("object")
    pair = np.arange(len(tally.first))
    offered: Bools = traces.ordered > 0
    if kind == "never":
        if objects is None:
            return np.zeros(len(pair), bool)
        ends_use = (objects.closes >= 3) & (share(objects.closes, objects.units) >= STRICT)
        constructs = constructors(tally.names)
        uses = ~constructs[tally.first] & ~constructs[tally.then]
        offered = ends_use[tally.first] & uses & (objects.ordered[reverses(tally)] > 0)
    if min_confidence is None and kind in ("response", "precedence"):
        return offered
    kinds = np.full(len(pair), KINDS.index(kind))
    scope = _scopes(tally, kinds, pair)
    confidence = share(*(_counted(tally, field, kinds, pair, scope) for field in ("satisfied", "support")))
    return offered & (confidence >= (STRICT if min_confidence is None else min_confidence))


def _scopes(tally: Tally, kind: Ints, pair: Ints) -> Ints:
    """Per object where both events mostly have one and share one somewhere, and else per trace."""
    traces, objects = tally.counts["trace"], tally.counts.get("object")
    if objects is None:
        return np.zeros(len(pair), np.uint8)
    has_object = 2 * objects.occurrences > traces.occurrences
    shared = (objects.together[pair] > 0) & has_object[tally.first[pair]] & has_object[tally.then[pair]]
    return np.where(shared | (kind == NEVER), SCOPES.index("object"), SCOPES.index("trace")).astype(np.uint8)


def _counted(tally: Tally, field: str, kind: Ints, pair: Ints, scope: Ints) -> Ints:
    return np.choose(scope, [of_kind(counts, field, kind, pair) for counts in tally.counts.values()])


def _rule_list(tally: Tally, kind: Ints, pair: Ints, scope: Ints, *, listed: bool) -> RuleList:
    fields = ("support", "satisfied", "triggered", "held")
    return RuleList(
        tally.names,
        kind,
        tally.first[pair].astype(np.int32),
        tally.then[pair].astype(np.int32),
        scope,
        evidence=evidence(tally, kind, pair, scope, listed=listed),
        **{field: _counted(tally, field, kind, pair, scope) for field in fields},
    )
