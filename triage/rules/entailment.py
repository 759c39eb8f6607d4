"""What accepted rules imply among all the candidates.

Within one scope, pairs of a transitive kind chain, and a rule implies its weaker forms.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, product

import numpy as np

from triage.arrays import Floats, Ints, ranges
from triage.rules.calls import SCOPES
from triage.rules.implication import implies
from triage.rules.kinds import KIND, KINDS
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
        self._rich_on: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, rule in rich.items():
            for events in combinations(sorted(rule.events), min(len(rule.events), 2)):
                self._rich_on[events].append(row)
        self.weaker, self.stronger = cache(self._weaker), cache(self._stronger)

    def implied(self, accepted: Ints) -> dict[int, tuple[int, ...]]:
        """Every other candidate that the accepted ones imply, with a shortest chain of them that does."""
        if accepted.tobytes() != self._known[0]:
            self._known = (accepted.tobytes(), self._closure(np.sort(accepted)))
        return self._known[1]

    def _closure(self, accepted: Ints) -> dict[int, tuple[int, ...]]:
        given = accepted.tolist()
        premise = {weaker: row for row in given for weaker in self.weaker(row)} | {row: row for row in given}
        onward: dict[int, list[tuple[int, int]]] = defaultdict(list)
        edges = self._edges(np.array(sorted(premise, key=lambda row: premise[row] != row), np.int64))
        for row, tail, head in zip(*(column.tolist() for column in edges), strict=True):
            onward[tail].append((head, premise[row]))
        paths = [(start, end, chain) for start in onward for end, chain in _paths(onward, start)]
        ends = np.array([path[:2] for path in paths], np.int64).reshape(-1, 2)
        found = dict(zip(self._find(*ends.T).tolist(), (chain for *_, chain in paths), strict=True))
        found.pop(-1, None)
        if self._rich:
            found = {weaker: chain for row, chain in found.items() for weaker in self.weaker(row)} | found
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
        """The candidates that, alone or with a true one, would imply a false one."""
        _, tail, head = self._edges(true)
        own, false_tail, false_head = self._edges(false)
        false_tail, false_head = (end[false_tail == self._tail[own]] for end in (false_tail, false_head))
        one, two = _joined(false_tail, tail)
        second_steps = self._find(head[two], false_head[one])
        one, two = _joined(false_head, head)
        first_steps = self._find(false_tail[one], tail[two])
        stronger = np.array([other for row in false.tolist() for other in self.stronger(row)], np.int64)
        rows = np.concatenate([second_steps, first_steps, stronger])
        return np.unique(rows[rows >= 0])

    def _weaker(self, row: int) -> list[int]:
        rule, scope = self._rule(row), SCOPES[self._scope[row]]
        return [other for other in self._near(row) if implies(rule, self._rule(other), scope)]

    def _stronger(self, row: int) -> list[int]:
        rule, scope = self._rule(row), SCOPES[self._scope[row]]
        return [other for other in self._near(row) if implies(self._rule(other), rule, scope)]

    def _near(self, row: int) -> list[int]:
        """The other rules in its scope that are on the same events."""
        events = sorted(self._rule(row).events)
        near = {
            one
            for size in (1, 2)
            for some in combinations(events, size)
            for one in self._rich_on.get(some, ())
        }
        codes = [self._codes[name] for name in events]
        layers = (int(self._scope[row]) * _LAYERS + np.arange(len(KINDS))) * self._names
        edges = (layers[:, None, None] + np.array(list(product(codes, repeat=2)))).reshape(-1, 2)
        near.update(self._find(*edges.T).tolist())
        if len(events) == 1:
            near.update(np.flatnonzero(np.isin(self._tail, [*layers + codes[0], self._tail[row]])).tolist())
        return sorted(other for other in near - {row, -1} if self._scope[other] == self._scope[row])

    def _rule(self, row: int) -> Rule:
        if row in self._rich:
            return self._rich[row]
        first, then = (self._events[end[row] % self._names] for end in (self._tail, self._head))
        return Rule(KINDS[self._kind[row]], first, then)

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
