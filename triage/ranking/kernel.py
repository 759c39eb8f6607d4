"""How alike two candidates are: what one answer says about the other."""

import numpy as np

from triage.arrays import Floats, Ints


class Kernel:
    def __init__(self, numbers: Floats, first: Ints, then: Ints) -> None:
        self._numbers, self._first, self._then = numbers, first, then

    def variance(self) -> Floats:
        return np.full(len(self._first), 6.0)

    def __call__(self, rows: Ints, others: Ints) -> Floats:
        one, two = self._numbers[rows].astype(float), self._numbers[others].astype(float)
        distance = (one**2).sum(1)[:, None] + (two**2).sum(1) - 2 * one @ two.T
        same = sum(1.0 * (event[rows, None] == event[others]) for event in (self._first, self._then))
        alike: Floats = 5 * np.exp(-distance / max(one.shape[1], 1)) + 0.5 * same
        return alike
