"""The default learner for rules: a Gaussian process on the log-odds, with the prior as its mean."""

from functools import cached_property

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.ranking.kernel import Kernel
from triage.ranking.odds import logit, sigmoid
from triage.ranking.posterior import Posterior, shrink

LIKELIEST = 4800
STAND_INS = 200
"""The posterior is exact for the likeliest and for so many of the rest. Each other moves with the nearest."""
BLOCK = 128


class GaussianLearner:
    def __init__(self, prior: Floats, kernel: Kernel) -> None:
        self._prior, self._kernel = prior, kernel
        self._mean = logit(prior.astype(float)) / shrink(np.array(kernel.variance))
        order = np.argsort(-prior, kind="stable")
        self._rest = order[LIKELIEST:]
        self._stand_ins = self._rest[:: len(self._rest) // STAND_INS + 1]
        self._pool = np.append(self._stand_ins, order[:LIKELIEST])
        self._rows: Ints = np.empty(0, np.int64)
        self._accepted: Bools = np.empty(0, bool)
        self._posterior = Posterior(0)
        self._to_pool = np.zeros((0, len(self._pool)))
        self._shift = np.zeros(len(self._pool))
        self._variance = np.full(len(self._pool), kernel.variance)

    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        shared = min(len(rows), len(self._rows))
        same = (rows[:shared] == self._rows[:shared]) & (accepted[:shared] == self._accepted[:shared])
        kept = shared if same.all() else int(same.argmin())
        self._apply(kept, len(self._rows), -1)
        self._rows, self._accepted = rows, accepted = np.array(rows, np.int64), np.array(accepted, bool)
        if not len(rows):
            return self._prior.astype(float)
        self._reserve(len(rows))
        for start in range(kept, len(rows), BLOCK):
            new = slice(start, min(start + BLOCK, len(rows)))
            between = self._kernel(rows[new], np.append(rows[: new.stop], self._pool))
            self._posterior.absorb(start, between[:, : new.stop].T, self._mean[rows[new]], accepted[new])
            self._to_pool[new] = between[:, new.stop :]
        self._apply(kept, len(rows), 1)
        odds = (self._mean + self._shift[self._follows]) * shrink(self._variance)[self._follows]
        # The last digits depend on whether answers came singly or in blocks, and must not break ties.
        return sigmoid(odds.round(6))

    def held_out(self) -> Floats:
        rows = self._rows
        weights, variance = self._posterior.weights(len(rows)), self._posterior.variance_left_out(len(rows))
        mean = self._mean[rows] + weights @ self._kernel(rows, rows) - weights * variance
        return sigmoid(mean * shrink(variance))

    def pulls(self, row: int) -> Floats:
        """How far each answer moved this candidate's log-odds."""
        pulls: Floats = (
            self._posterior.weights(len(self._rows)) * self._kernel(np.array([row]), self._rows)[0]
        )
        return pulls

    @cached_property
    def _follows(self) -> Ints:
        """For each candidate, the member of the pool that it moves with."""
        follows = np.zeros(len(self._prior), np.intp)
        if len(self._rest):
            rest = np.sort(self._rest)
            follows[rest] = self._kernel.nearest(rest, self._stand_ins)
        follows[self._pool] = np.arange(len(self._pool))
        return follows

    def _apply(self, start: int, end: int, sign: int) -> None:
        """Add these answers' effect on the pool, or take it back."""
        for low in range(start, end, 4 * BLOCK):
            high = min(low + 4 * BLOCK, end)
            whitened = self._posterior.whiten[low:high, :high] @ self._to_pool[:high]
            self._shift += sign * (self._posterior.surprise[low:high] @ whitened)
            self._variance -= sign * np.einsum("ij,ij->j", whitened, whitened)

    def _reserve(self, answers: int) -> None:
        if answers > len(self._to_pool):
            more = answers + 2 * BLOCK - len(self._to_pool)
            self._posterior.grow(more)
            self._to_pool = np.pad(self._to_pool, ((0, more), (0, 0)))
