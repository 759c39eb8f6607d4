"""What earlier answers taught, in a size that does not grow with their number."""

from typing import NamedTuple

import numpy as np

from triage.arrays import Floats, Ints
from triage.ranking.kernel import Kernel, Sample
from triage.ranking.posterior import Posterior

LANDMARKS = 256
_JITTER = 1e-3


class _Features(NamedTuple):
    near: Floats
    """For each rule, its smooth covariance with each landmark."""
    slots: Ints
    """For each of the kernel's keys, where each rule's effect is kept."""


class Summary:
    """The prior of the answers that come next: the kernel, less what the earlier ones have explained.

    The kernel's smooth part becomes weights on some landmark rules (Nyström's method), with their full
    covariance. Each value of a key has an effect of its own, taken as independent of the others.
    """

    def __init__(self, kernel: Kernel, pool: Sample, likeliest: Ints) -> None:
        """`pool` holds the rules that will be scored, and `likeliest` their rows, in falling order."""
        self._kernel = kernel
        # Most questions are about likely rules, so the landmarks lie closer together there.
        places = np.unique((np.linspace(0, 1, LANDMARKS) ** 2 * (len(likeliest) - 1)).astype(int))
        self._landmarks = landmarks = kernel.sample(likeliest[places])
        self._covariance = np.linalg.inv(kernel.smooth(landmarks, landmarks) + _JITTER * np.eye(len(places)))
        self._keys = np.unique(_numbered(pool.keys))
        # A last slot, which never moves, takes the keys that no rule in the pool has.
        self._variances = np.append(np.take(kernel.shares, self._keys % len(kernel.shares)), 0)
        self._of_pool = self._features(pool)
        self.forget()

    def forget(self) -> None:
        self._weights, self._explained = np.zeros(len(self._covariance)), np.zeros_like(self._covariance)
        self._effects, self._keys_explained = np.zeros((2, len(self._variances)))

    def add(self, answered: Sample, posterior: Posterior) -> None:
        """Take in all the answers of a posterior that had this summary as its prior."""
        (near, slots), whiten = self._features(answered), posterior.whiten
        learnt = whiten @ near @ (self._covariance - self._explained)
        self._weights += posterior.surprise @ learnt
        self._explained += learnt.T @ learnt
        pulls, precision = posterior.weights(len(near)), whiten.T @ whiten
        for slot in slots:
            variance = self._variances[slot] - self._keys_explained[slot]
            together = np.einsum("ij,ij->i", precision, slot[:, None] == slot)
            np.add.at(self._effects, slot, variance * pulls)
            np.add.at(self._keys_explained, slot, variance**2 * together)

    def explained(self, answered: Sample, start: int) -> tuple[Floats, Floats]:
        """For the rules from `start` on: how far their log-odds have moved, and the covariance explained."""
        near, slots = every = self._features(answered)
        new = _Features(near[start:], slots[:, start:])
        return self._shift(new), self._between(new, every)

    def explained_to_pool(self, some: Sample) -> Floats:
        return self._between(self._features(some), self._of_pool)

    def on_pool(self) -> tuple[Floats, Floats]:
        """How far the pool's log-odds have moved, and their variance."""
        near, slots = self._of_pool
        explained = np.einsum("ij,ij->i", near @ self._explained, near) + self._keys_explained[slots].sum(0)
        return self._shift(self._of_pool), self._kernel.variance - explained

    def _shift(self, of: _Features) -> Floats:
        shift: Floats = of.near @ self._weights + self._effects[of.slots].sum(axis=0)
        return shift

    def _between(self, some: _Features, others: _Features) -> Floats:
        explained: Floats = some.near @ self._explained @ others.near.T
        for slot, other in zip(some.slots, others.slots, strict=True):
            np.add(explained, self._keys_explained[slot, None], out=explained, where=slot[:, None] == other)
        return explained

    def _features(self, sample: Sample) -> _Features:
        keys = _numbered(sample.keys)
        slots = np.searchsorted(self._keys, keys)
        slots[self._keys.take(slots, mode="clip") != keys] = len(self._keys)
        return _Features(self._kernel.smooth(sample, self._landmarks), slots)


def _numbered(keys: Ints) -> Ints:
    """So that no two rows have a number in common. A number's remainder is its row."""
    return keys * len(keys) + np.arange(len(keys))[:, None]
