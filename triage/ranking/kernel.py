"""How alike two rules are: how much an answer about one says about the other."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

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


class Kernel:
    """Call it with two arrays of rows, for the covariance between each of one and each of the other."""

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
        self._weights, scales = (FOR_PAIRS, PAIR_COLUMNS) if about_pairs else (FOR_RULES, RULE_COLUMNS)
        self._weights, self._shared = FOR_CALLS if shared else self._weights, shared
        self._columns = [(evidence[name], scale) for scale, names in scales.items() for name in names.split()]
        self._kind, self._first, self._then = kind, first, then
        self._required = np.where(evidence["looks_ahead"] > 0, then, first)
        self._words = words
        self.variance = sum(astuple(self._weights)) + self._weights.words + sum(share for share, _ in shared)

    def __call__(self, rows: Ints, others: Ints) -> Floats:
        weights = self._weights
        one, two = self._points(rows).astype(float), self._points(others).astype(float)
        distance = (one**2).sum(axis=1)[:, None] + (two**2).sum(axis=1) - 2 * one @ two.T
        first, then = (self._alike(event[rows], event[others]) for event in (self._first, self._then))
        same_required = self._required[rows, None] == self._required[others]
        covariance: Floats = weights.always + weights.evidence * np.exp(-distance)
        covariance += (self._kind[rows, None] == self._kind[others]) * (
            weights.kind + weights.required_event * same_required
        )
        for share, code in self._shared:
            covariance += share * (code[rows, None] == code[others])
        return covariance + weights.words * (first + then) + weights.both_words * first * then

    def nearest(self, rows: Ints, among: Ints) -> Ints:
        """For each row, the index in `among` of the rule with the most similar evidence."""
        points = self._points(among)
        half = (points**2).sum(axis=1) / 2
        blocks = np.array_split(rows, len(rows) // 4096 + 1)
        return np.concatenate([(self._points(block) @ points.T - half).argmax(axis=1) for block in blocks])

    def _points(self, rows: Ints) -> Floats:
        return np.nan_to_num(
            np.column_stack([values[rows] * scale for values, scale in self._columns]), copy=False
        )

    def _alike(self, events: Ints, others: Ints) -> Floats:
        """The cosine of the names' words, worked out once for each two names."""
        (one, at), (two, other_at) = (np.unique(side, return_inverse=True) for side in (events, others))
        left, right = self._words[one].astype(np.float32), self._words[two].astype(np.float32)
        cosine: Floats = (left @ right.T) / np.sqrt(
            np.outer(left.sum(axis=1), right.sum(axis=1)), dtype=float
        )
        return cosine[at][:, other_at]
