"""How alike two rules are: how much an answer about one says about the other."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints


@dataclass(frozen=True)
class Weights:
    """The variance of the log-odds that rules share when they have each thing in common."""

    always: float
    kind: float
    required_event: float
    words: float
    """Of either event, so it counts twice."""
    both_words: float
    evidence: float


# Whether a rule holds shows in its numbers; whether the order of a pair matters, more in its names.
FOR_RULES = Weights(always=0.5, kind=1.5, required_event=1, words=0.2, both_words=0.3, evidence=7)
FOR_PAIRS = Weights(always=0.5, kind=0, required_event=0, words=3, both_words=2, evidence=6)
# In a program's calls, it shows in what the events are, which the rules share.
FOR_CALLS = Weights(always=0.2, kind=0.2, required_event=0, words=0, both_words=0, evidence=0.5)

# The evidence columns that make the distance between two rules, by their weight in it.
RULE_COLUMNS = {
    1.0: "confidence held ordered reversed lift other_at_edge other_presence first_constructs",
    0.6: "converse equal adjacent looks_ahead same_object same_owner edge_role guards nested",
    0.2: "broke triggered distance",
}
PAIR_COLUMNS = {
    0.5: "confidence converse ordered reversed equal adjacent same_object same_owner nested siblings deeper "
    "first_void first_boolean first_writes first_reads first_opens first_position "
    "then_void then_boolean then_writes then_reads then_closes then_position",
    0.15: "triggered distance",
}
_CELLS = 2**15
"""A large matrix is worked out in pieces of this size, which stay in the processor's cache."""


class _Names(NamedTuple):
    words: Floats
    """For each distinct event, its words as a row of length 1."""
    of_rule: Ints


class Sample(NamedTuple):
    """What the kernel reads of some rules. Gather it once for those that are often compared."""

    points: Floats
    kind: Ints
    first: _Names
    then: _Names
    keys: Ints
    """A row for each of the kernel's `shares`. Rules with an equal key share that variance."""


class Kernel:
    """Call it with two samples, for the covariance between each rule of one and each of the other."""

    def __init__(
        self,
        evidence: Evidence,
        kind: Ints,
        first: Ints,
        then: Ints,
        words: Bools,
        shared: Sequence[tuple[float, Ints]] = (),
    ) -> None:
        """`words` has a row for each event name, and a column for each word.

        Each of `shared` is a variance, and a number for each rule that is equal for those that share it.
        """
        about_pairs = evidence["about_pair"].mean() > 0.5
        weights, scales = (FOR_PAIRS, PAIR_COLUMNS) if about_pairs else (FOR_RULES, RULE_COLUMNS)
        self._weights = weights = FOR_CALLS if shared else weights
        self._columns = [(evidence[name], scale) for scale, names in scales.items() for name in names.split()]
        self._kind, self._first, self._then, self._words = kind, first, then, words
        required = np.where(evidence["looks_ahead"] > 0, then, first) + kind.astype(np.int64) * len(words)
        self.shares, self._keys = zip(*shared, (weights.required_event, required), strict=True)
        self.variance = sum(astuple(weights)) + weights.words + sum(share for share, _ in shared)

    def sample(self, rows: Ints) -> Sample:
        first, then = self._names(self._first[rows]), self._names(self._then[rows])
        keys = np.array([key[rows] for key in self._keys], np.int64)
        return Sample(self._points(rows).astype(float), self._kind[rows], first, then, keys)

    def __call__(self, some: Sample, others: Sample) -> Floats:
        covariance = self.smooth(some, others)
        for share, key, other in zip(self.shares, some.keys, others.keys, strict=True):
            np.add(covariance, share, out=covariance, where=key[:, None] == other)
        return covariance

    def smooth(self, some: Sample, others: Sample) -> Floats:
        """The part that many rules share to some degree, unlike the keys, which a few share exactly."""
        weights, covariance = self._weights, 2 * some.points @ others.points.T
        lengths, other_lengths = (np.einsum("ij,ij->i", one.points, one.points) for one in (some, others))
        firsts, thens = _cosines(some.first, others.first), _cosines(some.then, others.then)
        step = _CELLS // (len(other_lengths) + 1) + 1
        for rows in (slice(low, low + step) for low in range(0, len(lengths), step)):
            piece = weights.evidence * np.exp(covariance[rows] - lengths[rows, None] - other_lengths)
            piece += weights.always + weights.kind * (some.kind[rows, None] == others.kind)
            if weights.words:
                first, then = firsts[some.first.of_rule[rows]], thens[some.then.of_rule[rows]]
                piece += weights.words * (first + then) + weights.both_words * first * then
            covariance[rows] = piece
        return covariance

    def nearest(self, rows: Ints, among: Ints) -> Ints:
        """For each row, the index in `among` of the rule with the most similar evidence."""
        points = self._points(among)
        half = (points**2).sum(axis=1) / 2
        blocks = np.array_split(rows, len(rows) // 4096 + 1)
        return np.concatenate([(self._points(block) @ points.T - half).argmax(axis=1) for block in blocks])

    def _names(self, events: Ints) -> _Names:
        distinct, of_rule = np.unique(events, return_inverse=True)
        words = self._words[distinct]
        return _Names(words / np.sqrt(words.sum(axis=1, keepdims=True)), of_rule)

    def _points(self, rows: Ints) -> Floats:
        return np.nan_to_num(
            np.column_stack([values[rows] * scale for values, scale in self._columns]), copy=False
        )


def _cosines(some: _Names, others: _Names) -> Floats:
    """Between each distinct event of some rules and the event of each other rule."""
    cosines: Floats = (some.words @ others.words.T).take(others.of_rule, axis=1)
    return cosines
