"""What accepted rules imply among all the candidates.

Within one scope, pairs of a transitive kind chain, and a rule implies its weaker forms.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Floats, Ints, ranges
from triage.rules.calls import EDGE, SCOPES, Scope
from triage.rules.implication import implies
from triage.rules.kinds import KIND, KINDS, LISTING_KINDS
from triage.rules.rule import Rule

LIKELY = 0.2
"""Less probable rules are not followed as premises when choosing what to ask."""
MOST_PREMISES = 2000
REACH = 0.4
"""How much the likely rules that would chain onto a candidate raise its priority."""

_LAYERS = len(KINDS) + 1
"""One for the pairs of each kind, and one for all other rules."""
_STEPS = np.array(
    [[chain in KIND[kind].chains for chain in KINDS] for kind in KINDS] + [[False] * len(KINDS)]
)
"""Whether a rule of each layer is a step in the chains of each kind."""


class _Named(NamedTuple):
    rule: Rule
    events: set[str]
    triggers: set[str]


class Entailment:
    """Its pairs are the edges of a graph whose nodes are (scope, kind, event)."""

    def __init__(
        self, names: Sequence[str], kind: Ints, first: Ints, then: Ints, scope: Ints, rich: Mapping[int, Rule]
    ) -> None:
        """`rich` holds the rules that are more than a kind and two names, by row."""
        self._events, self._names, self._scope, self._rich = names, len(names), scope, rich
        self._codes = {name: code for code, name in enumerate(names)}
        self._kind = kind.astype(np.int64)
        self._kind[list(rich)] = len(KINDS)
        layer = (scope.astype(np.int64) * _LAYERS + self._kind) * self._names
        self._tail, self._head = layer + first, layer + then
        keys = self._key(self._tail, self._head)
        self._order = np.argsort(keys, kind="stable")
        self._keys = np.append(keys[self._order], np.iinfo(np.int64).max)
        self._known: tuple[bytes, dict[int, tuple[int, ...]]] = (b"", {})
        self._refuted = np.zeros((2, len(kind)), bool), np.zeros(len(kind), bool)
        self._rich_on: dict[tuple[int, tuple[str, ...]], list[int]] = defaultdict(list)
        for row, rule in rich.items():
            if rule.kind in LISTING_KINDS:  # Such a list may be long, and is compared with no other rule.
                continue
            for events in combinations(sorted(rule.events), min(len(rule.events), 2)):
                self._rich_on[int(scope[row]), events].append(row)
        self._weaker, self._rule = cache(self._related), cache(self._build_rule)

    def implied(self, accepted: Ints) -> dict[int, tuple[int, ...]]:
        """Every other candidate that the accepted ones imply, with a shortest chain of them that does."""
        if accepted.tobytes() != self._known[0]:
            self._known = (accepted.tobytes(), self._closure(np.sort(accepted)))
        return self._known[1]

    def _closure(self, accepted: Ints) -> dict[int, tuple[int, ...]]:
        given = accepted.tolist()
        premise = {weaker: row for row in given for weaker in self._weaker(row)} | {row: row for row in given}
        onward: dict[int, list[tuple[int, int]]] = defaultdict(list)
        edges = self._edges(np.array(sorted(premise, key=lambda row: premise[row] != row), np.int64))
        for row, tail, head in zip(*(column.tolist() for column in edges), strict=True):
            onward[tail].append((head, premise[row]))
        paths = [(start, end, chain) for start in onward for end, chain in _paths(onward, start)]
        ends = np.array([path[:2] for path in paths], np.int64).reshape(-1, 2)
        found = dict(zip(self._find(*ends.T).tolist(), (chain for *_, chain in paths), strict=True))
        found.pop(-1, None)
        if self._rich:
            found = {weaker: chain for row, chain in found.items() for weaker in self._weaker(row)} | found
        found |= {row: (source,) for row, source in premise.items()}
        return {row: chain for row, chain in found.items() if premise.get(row) != row}

    def priority(self, probability: Floats) -> Floats:
        """The probability, less where likely rules would imply this one, more where it implies others."""
        likely = np.flatnonzero(probability > LIKELY)
        if len(likely) > MOST_PREMISES:
            likely = likely[np.argpartition(-probability[likely], MOST_PREMISES)[:MOST_PREMISES]]
        rows, tail, head = self._edges(likely)
        chance = np.minimum(probability[rows], 0.999)
        one, two = _joined(head, tail)
        derived = tail != self._tail[rows]
        implied = np.append(self._find(tail[one], head[two]), self._find(tail[derived], head[derived]))
        both = np.append(chance[one] * chance[two], chance[derived])
        nodes = len(SCOPES) * _LAYERS * self._names
        before, after = (
            ((1 + np.bincount(end, chance, nodes)) ** REACH).astype(probability.dtype) for end in (head, tail)
        )
        priority: Floats = probability * before[self._tail] * after[self._head]
        np.multiply.at(priority, implied[implied >= 0], 1 - both[implied >= 0])
        return priority

    def refuted(self, true: Ints, false: Ints) -> Ints:
        """The other candidates that, alone or with a true one, would imply a false one."""
        is_true, is_false = now = np.zeros((2, len(self._kind)), bool)
        is_true[true], is_false[false] = True, True
        # More verdicts only refute more, so unless one was taken back, only the new ones are looked at.
        before, refuted = self._refuted
        if (before & ~now).any():
            before, refuted = np.zeros_like(before), np.zeros_like(refuted)
        new_true, new_false = true[~before[0, true]], false[~before[1, false]]
        refuted, decided = refuted.copy(), is_true | is_false
        refuted[self._missing_steps(true, new_false)] = True
        refuted[self._missing_steps(new_true, false[before[1, false]])] = True
        for row in new_false.tolist():
            for other in self._related(row, stronger=True, skip=decided):
                refuted[other] = True
        self._refuted = now, refuted
        return np.flatnonzero(refuted & ~decided)

    def _missing_steps(self, true: Ints, false: Ints) -> Ints:
        """The candidates that would chain with a true one to give a false one."""
        if not (len(true) and len(false)):
            return true[:0]
        _, tail, head = self._edges(true)
        own, false_tail, false_head = self._edges(false)
        false_tail, false_head = (end[false_tail == self._tail[own]] for end in (false_tail, false_head))
        one, two = _joined(false_tail, tail)
        second_steps = self._find(head[two], false_head[one])
        one, two = _joined(false_head, head)
        rows = np.append(second_steps, self._find(false_tail[one], tail[two]))
        steps: Ints = rows[rows >= 0]
        return steps

    def _related(self, row: int, stronger: bool = False, skip: Bools | None = None) -> list[int]:
        """The other rules in its scope that it implies or, with `stronger`, that imply it.

        Those in `skip` are of no interest, and are left out where that saves time.
        """
        scope, ends = self._scope.item(row), [end.item(row) % self._names for end in (self._tail, self._head)]
        related, near = [], set[int]()
        if row in self._rich or ends[0] == ends[1]:
            if self._rule(row).rule.kind in LISTING_KINDS:
                return []
            events = sorted(self._rule(row).events)
            near.update(self._pairs_on(events, row))
        else:
            events = sorted(self._events[end] for end in ends)
            for kind, first, then in _related_pairs(self._kind.item(row), SCOPES[scope], stronger):
                layer = (scope * _LAYERS + kind) * self._names
                key = (layer + ends[first]) * self._names + ends[then]
                if self._keys[at := self._keys.searchsorted(key)] == key:
                    related.append(self._order.item(at))
        for some in (*combinations(events, 1), *combinations(events, 2)):
            near.update(self._rich_on.get((scope, some), ()))
        for other in near - {row, -1}:
            if skip is not None and skip[other]:
                continue
            premise, conclusion = map(self._rule, (other, row) if stronger else (row, other))
            # Most are quickly ruled out: a rule says nothing of a trigger that it does not name.
            if conclusion.triggers <= premise.events and implies(
                premise.rule, conclusion.rule, SCOPES[scope]
            ):
                related.append(other)
        return sorted(related)

    def _pairs_on(self, events: Sequence[str], row: int) -> list[int]:
        """The plain pairs on these events, in the scope of their rule."""
        codes = [self._codes[name] for name in events]
        layers = (int(self._scope[row]) * _LAYERS + np.arange(len(KINDS))) * self._names
        edges = (layers[:, None, None] + np.array(list(product(codes, repeat=2)))).reshape(-1, 2)
        near: list[int] = self._find(*edges.T).tolist()
        if len(events) == 1:
            near += np.flatnonzero(np.isin(self._tail, [*layers + codes[0], self._tail[row]])).tolist()
        return near

    def _build_rule(self, row: int) -> _Named:
        first, then = (self._events[end[row] % self._names] for end in (self._tail, self._head))
        rule = self._rich.get(row) or Rule(KINDS[self._kind[row]], first, then)
        triggers = {call.name for clause in rule.clauses if clause.at != EDGE for call in clause.at}
        return _Named(rule, {*rule.events}, triggers)

    def _edges(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """These rules as steps of chains: an alternation is one step of each transitive kind."""
        at, chain = np.nonzero(_STEPS[self._kind[rows]])
        steps = rows[at]
        shift = (chain - self._kind[steps]) * self._names
        return steps, self._tail[steps] + shift, self._head[steps] + shift

    def _key(self, tail: Ints, head: Ints) -> Ints:
        return tail * self._names + head % self._names

    def _find(self, tail: Ints, head: Ints) -> Ints:
        """The candidate of each edge, or -1."""
        keys = self._key(tail, head)
        at = np.searchsorted(self._keys, keys)
        return np.where(self._keys[at] == keys, self._order[np.minimum(at, len(self._order) - 1)], -1)


@cache
def _related_pairs(kind: int, scope: Scope, stronger: bool) -> list[tuple[int, int, int]]:
    """The other pairs that every pair of a kind implies, or that imply it: a kind, and two of its events."""
    own, related = Rule(KINDS[kind], "0", "1"), []
    of_pairs = [number for number, name in enumerate(KINDS) if KIND[name].english]
    for other, first, then in product(of_pairs, (0, 1), (0, 1)):
        rule = Rule(KINDS[other], str(first), str(then))
        if rule != own and (implies(rule, own, scope) if stronger else implies(own, rule, scope)):
            related.append((other, first, then))
    return related


def _joined(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """All (i, j) with left[i] == right[j]."""
    order = np.argsort(right, kind="stable")
    start, end = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    return np.repeat(np.arange(len(left)), end - start), order[ranges(start, end - start)]


def _paths(onward: dict[int, list[tuple[int, int]]], start: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Breadth first: each node that `start` reaches, and the rules on the way."""
    seen = {start}
    queue: list[tuple[int, tuple[int, ...]]] = [(start, ())]
    for node, chain in queue:
        for head, row in onward.get(node, ()):
            if head not in seen:
                seen.add(head)
                queue.append((head, (*chain, row)))
                yield queue[-1]
