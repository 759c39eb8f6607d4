"""A Gaussian process on the log-odds that absorbs each answer once, by matching moments."""

import math

import numpy as np

from triage.arrays import Bools, Floats

_BLOCK = 64
"""So many answers are absorbed together, which turns most of the work into products of matrices."""


def shrink(variance: Floats) -> Floats:
    """What an uncertain log-odds is multiplied by, to give the log-odds of its mean probability."""
    factor: Floats = (1 + math.pi / 8 * variance) ** -0.5
    return factor


class Posterior:
    """With K the kernel between the answers and any candidates, their mean moves by `weights(count) @ K`.

    What is kept of an answer depends on the earlier ones only, so absorbing from the middle undoes the rest.
    """

    def __init__(self, capacity: int) -> None:
        self.whiten: Floats = np.zeros((capacity, capacity))
        """Turns the answers into independent ones of variance 1: the inverse of a Cholesky factor."""
        self.surprise: Floats = np.zeros(capacity)
        """What each of those independent answers turned out to be."""
        self.foreseen: Floats = np.zeros(capacity)
        """The probability that each answer's verdict had before it was given."""
        # Each verdict counts as a noisy reading of its candidate's log-odds.
        self._reading, self._noise = np.zeros((2, capacity))

    def absorb(self, start: int, between: Floats, prior: Floats, accepted: Bools) -> None:
        """Take the answers from `start` on. `between` is the kernel between all answers so far and these."""
        for low in range(0, len(accepted), _BLOCK):
            new = slice(low, low + _BLOCK)
            self._absorb(start + low, between[: start + new.stop, new], prior[new], accepted[new])

    def _absorb(self, start: int, between: Floats, prior: Floats, accepted: Bools) -> None:
        size, end = len(accepted), start + len(accepted)
        earlier = self.whiten[:start, :start] @ between[:start]
        means = prior + self.surprise[:start] @ earlier
        # Elimination, a row at a time, turns the identity on the right into this block of `whiten`.
        rows = np.hstack([between[start:] - earlier.T @ earlier, np.eye(size)])
        for step, verdict in enumerate(accepted.tolist()):
            at, above, row = start + step, rows[:step, step], rows[step]
            row -= above @ rows[:step]
            mean, variance = float(means[step] + above @ self.surprise[start:at]), row[step].item()
            factor = float(shrink(variance))
            chance = 1 / (1 + math.exp(-min(max(mean * factor, -30), 30)))
            root = factor * math.sqrt(max(chance * (1 - chance), 1e-6))
            row *= root
            self.surprise[at] = surprise = factor * (verdict - chance) / root
            self.foreseen[at] = chance if verdict else 1 - chance
            self._reading[at], self._noise[at] = mean + surprise / root, 1 / root**2 - variance
        self.whiten[start:end, start:end] = rows[:, size:]
        self.whiten[start:end, :start] = -rows[:, size:] @ earlier.T @ self.whiten[:start, :start]

    def weights(self, count: int) -> Floats:
        weights: Floats = self.surprise[:count] @ self.whiten[:count, :count]
        return weights

    def left_out(self, count: int) -> tuple[Floats, Floats]:
        """The mean and the variance of each answer's log-odds, had that answer not been given."""
        whiten = self.whiten[:count, :count]
        spread = 1 / np.einsum("ij,ij->j", whiten, whiten)
        mean = self._reading[:count] - self.weights(count) * spread
        return mean, np.maximum(spread - self._noise[:count], 0)
