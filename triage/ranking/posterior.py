"""A Gaussian process on the log-odds that absorbs each answer once, by matching moments."""

import math

import numpy as np

from triage.arrays import Bools, Floats, enlarged
from triage.ranking.scaling import sigmoid


def shrink(variance: Floats) -> Floats:
    """What an uncertain log-odds is multiplied by, to give the log-odds of its mean probability."""
    factor: Floats = 1 / np.sqrt(1 + math.pi / 8 * variance)
    return factor


class Posterior:
    """With K the kernel between the answers and any candidates, their mean moves by `weights(count) @ K`.

    What is kept of an answer depends on the earlier ones only, so absorbing from the middle undoes the rest.
    """

    def __init__(self, capacity: int) -> None:
        self.whiten: Floats = np.zeros((capacity, capacity))
        self.surprise: Floats = np.zeros(capacity)
        self.foreseen: Floats = np.zeros(capacity)
        """The probability that each answer's verdict had before it was given."""
        self._noise: Floats = np.zeros(capacity)

    def grow(self, capacity: int) -> None:
        self.whiten, self.surprise, self.foreseen, self._noise = (
            enlarged(kept, *[capacity] * kept.ndim)
            for kept in (self.whiten, self.surprise, self.foreseen, self._noise)
        )

    def absorb(self, start: int, between: Floats, prior: Floats, accepted: Bools) -> None:
        """Take the answers from `start` on. `between` is the kernel between all answers so far and these."""
        size, end = len(accepted), start + len(accepted)
        earlier = self.whiten[:start, :start] @ between[:start]
        mean = prior + self.surprise[:start] @ earlier
        covariance = between[start:] - earlier.T @ earlier
        whiten, whitened = np.zeros((size, size)), np.zeros((size, size))
        for step, at in enumerate(range(start, end)):
            column = covariance[step] - whitened[:step, step] @ whitened[:step]
            factor = shrink(column[step])
            chance = sigmoid(mean[step] * factor)
            root = factor * math.sqrt(max(float(chance * (1 - chance)), 1e-6))
            whitened[step] = root * column
            whiten[step] = -root * whitened[:step, step] @ whiten[:step]
            whiten[step, step] = root
            self.surprise[at] = factor * (accepted[step] - chance) / root
            self.foreseen[at] = chance if accepted[step] else 1 - chance
            self._noise[at] = 1 / root**2 - column[step]
            mean += self.surprise[at] * whitened[step]
        self.whiten[start:end, start:end] = whiten
        self.whiten[start:end, :start] = -whiten @ earlier.T @ self.whiten[:start, :start]

    def weights(self, count: int) -> Floats:
        weights: Floats = self.surprise[:count] @ self.whiten[:count, :count]
        return weights

    def variance_left_out(self, count: int) -> Floats:
        """Each answer's variance without it; its mean would then be lower by its weight times this."""
        whiten = self.whiten[:count, :count]
        variance: Floats = np.maximum(1 / np.einsum("ij,ij->j", whiten, whiten) - self._noise[:count], 0)
        return variance
