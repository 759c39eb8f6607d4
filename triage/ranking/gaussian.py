"""The default learner for rules: a Gaussian process on the log-odds, with the prior as its mean.

Each answer is absorbed once, by matching moments. With K the kernel between answers and candidates,
the posterior mean is `prior + surprise @ whiten @ K`, and the variance falls by the squares of `whiten @ K`.
"""

import math

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.ranking.kernel import Kernel
from triage.ranking.odds import logit, sigmoid

POOL = 5000
"""The posterior is exact for this many candidates; each other one moves with the most similar of them."""
BLOCK = 128


def _shrink(variance: Floats) -> Floats:
    """What an uncertain log-odds is multiplied by, to give the log-odds of its mean probability."""
    factor: Floats = 1 / np.sqrt(1 + math.pi / 8 * variance)
    return factor


class GaussianLearner:
    def __init__(self, prior: Floats, kernel: Kernel) -> None:
        self._kernel = kernel
        self._variance = kernel.variance()
        self._mean = logit(prior.astype(np.float64)) / _shrink(self._variance)
        self._pool = np.sort(np.argsort(-prior, kind="stable")[:POOL])
        self._rows: Ints = np.empty(0, np.int64)
        self._accepted: Bools = np.empty(0, bool)
        self._whiten = np.zeros((0, 0))
        self._surprise = np.zeros(0)
        self._to_pool = np.zeros((0, len(self._pool)))
        self._shift = np.zeros(len(self._pool))
        self._explained = np.zeros(len(self._pool))

    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        shared = min(len(rows), len(self._rows))
        same = (rows[:shared] == self._rows[:shared]) & (accepted[:shared] == self._accepted[:shared])
        kept = shared if same.all() else int(same.argmin())
        self._apply(kept, len(self._rows), -1)
        self._rows, self._accepted = np.array(rows, np.int64), np.array(accepted, bool)
        self._reserve(len(rows))
        for start in range(kept, len(rows), BLOCK):
            self._absorb(start, min(start + BLOCK, len(rows)))
        self._apply(kept, len(rows), 1)
        mean, variance = self._mean.copy(), self._variance.copy()
        mean[self._pool] += self._shift
        variance[self._pool] -= self._explained
        # Rounding hides the last digits, which depend on whether answers came singly or in blocks.
        return sigmoid(np.round(mean * _shrink(variance), 6))

    def held_out(self) -> Floats:
        count = len(self._rows)
        whiten, between = self._whiten[:count, :count], self._kernel(self._rows, self._rows)
        precision = (whiten**2).sum(axis=0)
        weights = self._surprise[:count] @ whiten
        # Each answer acts as one noisy observation of the log-odds, so leaving it out has a closed form.
        noise = 1 / np.diag(whiten) ** 2 - self._variance_when_asked(whiten @ between)
        variance = np.maximum(1 / precision - noise, 0)
        mean = self._mean[self._rows] + weights @ between - weights * variance
        return sigmoid(mean * _shrink(variance))

    def _variance_when_asked(self, whitened: Floats) -> Floats:
        variance: Floats = self._variance[self._rows] - (np.triu(whitened, 1) ** 2).sum(axis=0)
        return variance

    def pulls(self, row: int) -> Floats:
        """How far each answer moved this candidate's log-odds."""
        count = len(self._rows)
        weights = self._surprise[:count] @ self._whiten[:count, :count]
        pulls: Floats = weights * self._kernel(self._rows, np.array([row]))[:, 0]
        return pulls

    def _absorb(self, start: int, end: int) -> None:
        rows, size = self._rows[start:end], end - start
        between = self._kernel(rows, self._rows[:end]).T
        earlier = self._whiten[:start, :start] @ between[:start]
        mean = self._mean[rows] + self._surprise[:start] @ earlier
        covariance = between[start:] - earlier.T @ earlier
        whiten, whitened = np.zeros((size, size)), np.zeros((size, size))
        for step in range(size):
            column = covariance[step] - whitened[:step, step] @ whitened[:step]
            shrink = _shrink(column[step])
            chance = sigmoid(mean[step] * shrink)
            root = shrink * math.sqrt(max(chance * (1 - chance), 1e-6))
            whitened[step] = root * column
            whiten[step] = -root * whitened[:step, step] @ whiten[:step]
            whiten[step, step] = root
            self._surprise[start + step] = shrink * (self._accepted[start + step] - chance) / root
            mean += self._surprise[start + step] * whitened[step]
        self._whiten[start:end, start:end] = whiten
        self._whiten[start:end, :start] = -whiten @ earlier.T @ self._whiten[:start, :start]
        self._to_pool[start:end] = self._kernel(rows, self._pool)

    def _apply(self, start: int, end: int, sign: int) -> None:
        """Add these answers' effect on the pool, or take it back."""
        whitened = self._whiten[start:end, :end] @ self._to_pool[:end]
        self._shift += sign * (self._surprise[start:end] @ whitened)
        self._explained += sign * np.einsum("ij,ij->j", whitened, whitened)

    def _reserve(self, answers: int) -> None:
        if answers > len(self._surprise):
            more = answers + 2 * BLOCK - len(self._surprise)
            self._whiten = np.pad(self._whiten, (0, more))
            self._surprise = np.pad(self._surprise, (0, more))
            self._to_pool = np.pad(self._to_pool, ((0, more), (0, 0)))
