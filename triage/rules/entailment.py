"""What accepted rules imply.

Within one scope, response and precedence are each transitive, and an alternation implies both.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from triage.arrays import Bools, Floats, Ints, ranges
from triage.rules.rule import ALTERNATION, KINDS, PRECEDENCE, RESPONSE, SCOPES

LIKELY = 0.2
"""Less probable rules are not followed as premises when choosing what to ask."""
MOST_PREMISES = 2000
REACH = 0.4
"""How much the likely rules that would chain onto a candidate raise its priority."""


class Entailment:
    """A graph whose nodes are (scope, kind, event) and whose edges are the candidates."""

    def __init__(self, kind: Ints, first: Ints, then: Ints, scope: Ints) -> None:
        self._names = int(max(first.max(initial=0), then.max(initial=0))) + 1
        self._kind = kind
        layer = (scope.astype(np.int64) * len(KINDS) + kind) * self._names
        self._tail, self._head = layer + first, layer + then
        keys = self._key(self._tail, self._head)
        self._order = np.argsort(keys, kind="stable")
        self._keys = np.append(keys[self._order], np.iinfo(np.int64).max)
        self._known: tuple[bytes, dict[int, tuple[int, ...]]] = (b"", {})

    def implied(self, accepted: Ints) -> dict[int, tuple[int, ...]]:
        """Every other candidate that the accepted ones imply, with a shortest chain of them that does."""
        if accepted.tobytes() != self._known[0]:
            self._known = (accepted.tobytes(), self._closure(np.sort(accepted)))
        return self._known[1]

    def _closure(self, accepted: Ints) -> dict[int, tuple[int, ...]]:
        onward: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for row, tail, head in zip(*(column.tolist() for column in self._edges(accepted)), strict=True):
            onward[tail].append((head, row))
        paths = [(start, end, chain) for start in onward for end, chain in _paths(onward, start)]
        if not paths:
            return {}
        starts, ends, chains = zip(*paths, strict=True)
        rows = self._find(np.array(starts), np.array(ends)).tolist()
        given = {-1, *accepted.tolist()}
        return {row: chain for row, chain in zip(rows, chains, strict=True) if row not in given}

    def priority(self, probability: Floats) -> Floats:
        """The probability, less where likely rules would imply this one, more where it implies others."""
        likely = np.flatnonzero(probability > LIKELY)
        if len(likely) > MOST_PREMISES:
            likely = likely[np.argpartition(-probability[likely], MOST_PREMISES)[:MOST_PREMISES]]
        rows, tail, head = self._edges(likely)
        chance = np.minimum(probability[rows], 0.999)
        one, two = _joined(head, tail)
        derived = self._kind[rows] == ALTERNATION
        implied = np.append(self._find(tail[one], head[two]), self._find(tail[derived], head[derived]))
        both = np.append(chance[one] * chance[two], chance[derived])
        nodes = len(SCOPES) * len(KINDS) * self._names
        before, after = (
            ((1 + np.bincount(end, chance, nodes)) ** REACH).astype(probability.dtype) for end in (head, tail)
        )
        priority: Floats = probability * before[self._tail] * after[self._head]
        np.multiply.at(priority, implied[implied >= 0], 1 - both[implied >= 0])
        return priority

    def refuted(self, true: Ints, false: Ints) -> Ints:
        """The candidates that, with a true one, would imply a false one."""
        _, tail, head = self._edges(true)
        false = false[self._chains(false)]
        one, two = _joined(self._tail[false], tail)
        second_steps = self._find(head[two], self._head[false[one]])
        one, two = _joined(self._head[false], head)
        first_steps = self._find(self._tail[false[one]], tail[two])
        shift = (ALTERNATION - self._kind[false].astype(np.int64)) * self._names
        stronger = self._find(self._tail[false] + shift, self._head[false] + shift)
        rows = np.concatenate([second_steps, first_steps, stronger])
        return np.unique(rows[rows >= 0])

    def _chains(self, rows: Ints) -> Bools:
        chains: Bools = (self._kind[rows] == RESPONSE) | (self._kind[rows] == PRECEDENCE)
        return chains

    def _edges(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """These rules as steps of a chain: an alternation is one step of each transitive kind."""
        own, turns = rows[self._chains(rows)], rows[self._kind[rows] == ALTERNATION]
        steps = np.concatenate([own, turns, turns])
        shift = np.repeat(
            [0, RESPONSE - ALTERNATION, PRECEDENCE - ALTERNATION], [len(own), *[len(turns)] * 2]
        )
        return steps, self._tail[steps] + shift * self._names, self._head[steps] + shift * self._names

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
