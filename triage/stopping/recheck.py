"""Which answers to ask again. Each method returns positions in the list of answers, to be asked in order."""

import math

import numpy as np

from triage.arrays import Bools, Floats, Ints

SHARE = 0.1
REJECTIONS_SHARE = 0.4


def doubted(accepted: Bools, held_out: Floats, count: int | None = None) -> Ints:
    """The answers that the other answers make least probable; by default a tenth of all.

    A wrong rejection loses a real rule, yet is seldom as surprising as a wrong acceptance, so rejections
    are sure of a share of the places.
    """
    count = math.ceil(SHARE * len(accepted)) if count is None else count
    order = np.argsort(np.where(accepted, held_out, 1 - held_out), kind="stable")
    rejected = ~accepted[order]
    reserved = rejected & (np.cumsum(rejected) <= REJECTIONS_SHARE * count)
    return order[np.sort(np.argsort(~reserved, kind="stable")[:count])]


def knee_of(accepted: Bools) -> int:
    """The number of answers at which the curve of finds stands farthest above its chord."""
    found = np.cumsum(accepted)
    height = found * len(found) - found[-1] * np.arange(1, len(found) + 1)
    return len(found) - int(height[::-1].argmax())


def knee(accepted: Bools) -> Ints:
    """Cormack and Grossman (2017): the rejections before the curve's knee, and the acceptances after it."""
    if not accepted.any():
        return np.empty(0, np.intp)
    return np.flatnonzero(accepted == (np.arange(len(accepted)) >= knee_of(accepted)))
