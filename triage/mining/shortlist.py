"""The most promising pairs of a stream of any length, in bounded memory."""

import numpy as np

from triage.arrays import Floats, Ints
from triage.mining.units import runs


class Shortlist:
    """A pair has no order here, and one that comes several times keeps its highest promise."""

    def __init__(self, names: int, most: int) -> None:
        self.overflowed = False
        """Whether pairs were dropped. It may be late to turn true, until `best` is called."""
        self._names, self._most, self._floor, self._waiting = names, most, -np.inf, 0
        self._held: list[tuple[Ints, Floats]] = [(np.zeros(0, np.int64), np.zeros(0))]

    def add(self, one: Ints, other: Ints, promise: Floats) -> None:
        keys, able = np.minimum(one, other) * self._names + np.maximum(one, other), promise > self._floor
        self._held.append((keys[able], promise[able]))
        self._waiting += int(able.sum())
        if self._waiting > 2 * self._most:
            self.best()

    def best(self) -> tuple[Ints, Ints, Floats]:
        """Each pair's lower and higher name, sorted, and its promise."""
        keys, promise = map(np.concatenate, zip(*self._held, strict=True))
        order = np.argsort(keys)
        edges = runs(keys[order])[:-1]
        keys, promise = keys[order[edges]], np.maximum.reduceat(promise[order], edges)
        if len(keys) > self._most:
            kept = np.sort(np.argsort(-promise, kind="stable")[: self._most])
            keys, promise = keys[kept], promise[kept]
            self.overflowed, self._floor = True, promise.min()
        self._held, self._waiting = [(keys, promise)], 0
        return *np.divmod(keys, self._names), promise
