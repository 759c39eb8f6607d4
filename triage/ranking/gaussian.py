"""The default learner for rules: a Gaussian process on the log-odds, with the prior as its mean.

A second process assumes that the prior is wrong for this project. The two are mixed by how well
each foresaw the answers, so that a wrong prior costs a few questions and not the review.
"""

from functools import cached_property

import numpy as np

from triage.arrays import Bools, Floats, Ints, enlarged
from triage.ranking.default import SHARPNESS
from triage.ranking.kernel import Kernel
from triage.ranking.learner import unchanged
from triage.ranking.posterior import Posterior, shrink
from triage.ranking.scaling import logit, sigmoid

LIKELIEST = 4800
STAND_INS = 200
"""The posterior is exact for the likeliest and so many of the rest. Each other moves with the nearest."""
PRIOR_IS_WRONG, NONE_IS_REAL = 0.04, 0.1
"""The odds of each against a right prior, before any answer."""
NO_FACT_IS_REAL = 0.003
"""Nearly every program has some protocol."""
NEGLIGIBLE = 1e-4
SLIP = 0.05
"""No answer counts as less probable than this, so that a few slips cannot discredit the prior."""
HOPELESS = 20
BLOCK = 128


class _Process:
    """One assumption about the prior, and what the answers make of it on the pool."""

    def __init__(self, prior: Floats, variance: float, pool: int) -> None:
        self.mean = logit(prior.astype(float)) / (SHARPNESS * shrink(np.array(variance)))
        self.posterior = Posterior(0)
        self.shift, self.variance = np.zeros(pool), np.full(pool, variance)
        self.applied = 0

    def move_to(self, answers: int, to_pool: Floats) -> None:
        """Add answers' effects on the pool, or take them back, until it shows the first so many."""
        sign, end = np.sign(answers - self.applied), max(answers, self.applied)
        for low in range(min(answers, self.applied), end, 2 * BLOCK):
            high = min(low + 2 * BLOCK, end)
            whitened = self.posterior.whiten[low:high, :high] @ to_pool[:high]
            self.shift += sign * (self.posterior.surprise[low:high] @ whitened)
            self.variance -= sign * np.einsum("ij,ij->j", whitened, whitened)
        self.applied = answers


class GaussianLearner:
    def __init__(
        self, prior: Floats, plausible: Floats, kernel: Kernel, none_is_real: float = NONE_IS_REAL
    ) -> None:
        """`plausible` weighs the rules against each other in case the prior is wrong."""
        self._prior, self._kernel, self._none_is_real = prior, kernel, none_is_real
        order = np.argsort(-prior, kind="stable")
        self._rest = order[LIKELIEST:]
        self._stand_ins = self._rest[:: len(self._rest) // STAND_INS + 1]
        self._pool = np.append(self._stand_ins, order[:LIKELIEST])
        self._rows: Ints = np.empty(0, np.int64)
        self._accepted: Bools = np.empty(0, bool)
        self._to_pool: Floats = np.zeros((0, len(self._pool)))
        self._processes = [
            _Process(assumed, kernel.variance, len(self._pool))
            for assumed in (prior, plausible * min(prior.sum() / plausible.sum(), 0.5))
        ]

    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        kept = unchanged(rows, accepted, self._rows, self._accepted)
        for process in self._processes:
            process.move_to(min(kept, process.applied), self._to_pool)
        self._rows, self._accepted = np.array(rows, np.int64), np.array(accepted, bool)
        if not len(rows):
            return self._prior.astype(float)
        self._absorb(kept)
        probability = np.zeros(len(self._prior))
        for trust, process in self._trusted():
            process.move_to(len(rows), self._to_pool)
            scale = SHARPNESS * shrink(process.variance)
            odds = (process.mean + process.shift[self._follows]) * scale[self._follows]
            # The last digits depend on whether answers came singly or in blocks, and must not break ties.
            probability += trust * sigmoid(odds.round(6))
        return probability

    def held_out(self) -> Floats:
        rows, probability = self._rows, np.zeros(len(self._rows))
        between = self._kernel(rows, rows)
        for trust, process in self._trusted():
            weights = process.posterior.weights(len(rows))
            variance = process.posterior.variance_left_out(len(rows))
            mean = process.mean[rows] + weights @ between - weights * variance
            probability += trust * sigmoid(SHARPNESS * mean * shrink(variance))
        return probability

    def raised_by(self, row: int) -> list[int]:
        """The accepted candidates that moved this one's log-odds up most, the strongest first."""
        count = len(self._rows)
        weights = sum(trust * process.posterior.weights(count) for trust, process in self._trusted())
        pulls = weights * self._kernel(np.array([row]), self._rows)[0] * self._accepted * (self._rows != row)
        notable = np.count_nonzero(pulls > max(0.05, pulls.max(initial=0) / 3))
        return [int(other) for other in self._rows[np.argsort(-pulls, kind="stable")[:notable]]]

    def _absorb(self, start: int) -> None:
        rows = self._rows
        if len(rows) > len(self._to_pool):
            capacity = len(rows) + 2 * BLOCK
            self._to_pool = enlarged(self._to_pool, capacity, len(self._pool))
            for process in self._processes:
                process.posterior.grow(capacity)
        for low in range(start, len(rows), BLOCK):
            new = slice(low, min(low + BLOCK, len(rows)))
            between = self._kernel(rows[new], np.append(rows[: new.stop], self._pool))
            self._to_pool[new] = between[:, new.stop :]
            for process in (self._processes[at] for at in np.flatnonzero(self._fits(low) > -np.inf)):
                mean = process.mean[rows[new]]
                process.posterior.absorb(low, between[:, : new.stop].T, mean, self._accepted[new])

    def _fits(self, answers: int) -> Floats:
        """The log-likelihood of the first answers under each process; -inf once it fell far behind."""
        foreseen = np.array([each.posterior.foreseen[:answers] for each in self._processes])
        running = np.log(np.maximum(foreseen, SLIP)).cumsum(axis=1)
        fits: Floats = running[:, -1:].sum(axis=1)
        if len(decided := np.flatnonzero(np.abs(running[0] - running[1]) > HOPELESS)):
            fits[running[:, decided[0]].argmin()] = -np.inf
        return fits

    def _trusted(self) -> list[tuple[float, _Process]]:
        """Each process's chance of being the right one. The rest is the chance that no rule is real."""
        fits = np.append(self._fits(len(self._rows)), -np.inf if self._accepted.any() else 0)
        odds = np.log([1, PRIOR_IS_WRONG, self._none_is_real]) + fits
        trusts = np.exp(odds - np.logaddexp.reduce(odds))[:2].astype(np.float32)
        kept = trusts >= NEGLIGIBLE * trusts.max()
        return [(trusts[at], each) for at, each in enumerate(self._processes) if kept[at]]

    @cached_property
    def _follows(self) -> Ints:
        """For each candidate, the member of the pool that it moves with."""
        follows = np.zeros(len(self._prior), np.intp)
        if len(self._rest):
            rest = np.sort(self._rest)
            follows[rest] = self._kernel.nearest(rest, self._stand_ins)
        follows[self._pool] = np.arange(len(self._pool))
        return follows
