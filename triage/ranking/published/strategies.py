"""Which candidate to ask about next, in the ways that Yu and Menzies (2018) list."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.errors import TriageError
from triage.ranking.learner import Learner
from triage.stopping.state import State

Strategy: TypeAlias = Callable[[State], Floats]

STABLE = 10
"""Acceptances after which `switch` takes the learner for stable."""
SAMPLE = 30
"""The most that S-CAL asks about in one batch."""


def certainty(state: State) -> Floats:
    return state.probability


def uncertainty(state: State) -> Floats:
    """Nearest to the boundary first. There is none until something was accepted."""
    return 1 - np.abs(state.probability - 0.5) if state.accepted.any() else state.probability


def switch(state: State) -> Floats:
    return uncertainty(state) if state.accepted.sum() < STABLE else certainty(state)


SIMPLE: dict[str, Strategy] = {"certainty": certainty, "uncertainty": uncertainty, "switch": switch}


def opening(documents: Sequence[str], keywords: Sequence[str], seed: int) -> Floats:
    """A fixed order: by keywords, if there are any, and otherwise at random."""
    noise = np.random.default_rng([seed, 1]).random(len(documents))
    return _bm25(documents, " ".join(keywords)) + 1e-6 * noise if keywords else noise


def _bm25(documents: Sequence[str], query: str) -> Floats:
    """Okapi BM25 with its usual constants, as in Yu and Menzies's FAST2, whose code has k1 = 1.5."""
    from triage.ranking.features import term_counts

    counts = term_counts(documents)
    hits = counts[:, term_counts([query]).indices].tocoo()
    if not hits.nnz:
        raise TriageError(f"no candidate holds any of the keywords {query[:80]!r}: try others, or none")
    holders, lengths = np.bincount(hits.col), counts.sum(axis=1)
    rarity = np.log(1 + (len(documents) - holders + 0.5) / (holders + 0.5))
    saturation = 1.2 * (0.25 + 0.75 * lengths[hits.row] / lengths.mean())
    scores: Floats = np.zeros(len(documents))
    np.add.at(scores, hits.row, rarity[hits.col] * hits.data / (hits.data + saturation))
    return scores


def started(order: Floats, later: Strategy) -> Strategy:
    """Follow `order` until the first acceptance."""
    return lambda state: later(state) if state.accepted.any() else order


@dataclass(frozen=True)
class _Batch:
    size: int
    after: int
    """The number of answers that it was chosen with."""
    members: Ints
    sample: Ints


class SampledBatches:
    """S-CAL (Cormack and Grossman 2016).

    Each batch is the best of the candidates that no batch has held, and a tenth larger than the last. Only a
    random sample of it is asked about. When all have been in a batch, the likeliest of the rest come first.
    """

    def __init__(self, learner: Learner, seed: int) -> None:
        self.learner = learner
        self.seed = seed
        self.batches: list[_Batch] = []
        self.answers: Ints = np.zeros(0, np.intp)

    def __call__(self, state: State) -> Floats:
        self._forget_changed(2 * state.rows + state.accepted)
        known = len(self.batches)
        while (after := self._next_start()) <= len(state.rows) and (batch := self._batch(state, after)):
            self.batches.append(batch)
        if len(self.batches) > known and self.batches[-1].after < len(state.rows):
            self.learner.learn(state.rows, state.accepted)  # Others read the learner too.
        priority = state.probability.copy()
        if self.batches:
            priority[self.batches[-1].sample] += 1
        return priority

    def _forget_changed(self, answers: Ints) -> None:
        """Drop the batches that were chosen with answers since undone."""
        while self.batches:
            after = self.batches[-1].after
            if np.array_equal(answers[:after], self.answers[:after]):
                break
            self.batches.pop()
        self.answers = answers

    def _next_start(self) -> int:
        return self.batches[-1].after + len(self.batches[-1].sample) if self.batches else 0

    def _batch(self, state: State, after: int) -> _Batch | None:
        fresh: Bools = np.ones(len(state.undecided), bool)
        for taken in (state.rows[:after], *(batch.members for batch in self.batches)):
            fresh[taken] = False
        if not fresh.any():
            return None
        probability = self.learner.learn(state.rows[:after], state.accepted[:after])
        size = math.ceil(self.batches[-1].size * 11 / 10) if self.batches else 1
        left = np.flatnonzero(fresh)
        members = left[np.argsort(-probability[left], kind="stable")[:size]]
        # Until something is accepted, a whole batch is asked about.
        asked = SAMPLE if state.accepted[:after].any() else size
        return _Batch(
            size, after, members, np.random.default_rng([self.seed, size]).permutation(members)[:asked]
        )
