"""How many real rules are left, and whether enough were found. docs/stopping.md has the grounds."""

import numpy as np

from triage.arrays import Floats
from triage.stopping.state import Estimate, State

SHAPE = 2
"""The negative binomial's shape. Rules stand and fall together, so their number varies widely."""
QUANTILES = 0.03, 0.95
"""One rejection can sink many rules at once, so the range reaches a little further down."""
MARGIN = 2
"""The stop allows for so many times the estimate to be left."""
REJECTIONS = 4
HORIZON = 12
LONG_RUN = 0.75
"""Divided by the share that the target may miss, this many rejections in a row end a review: 15 at 0.95."""
SHORT_RUN = 0.3
"""The same, once something is found, if the next HORIZON questions probably hold at most one fact."""
TRIES, PROBABLY_NONE = 15, 0.2
"""With nothing found, it is time to stop after so many answers, once no more than this is expected."""
FEWEST = 4
"""With fewer rules found, the stop allows as much doubt as with so many."""


def estimate(probability: Floats) -> Estimate:
    """Return how many real rules are left, from the probabilities of the undecided candidates."""
    mean = float(probability.sum())
    if mean < 1e-9:
        return Estimate(0.0, 0, 0)
    count = np.arange(1, min(len(probability), int(10 * mean) + 10) + 1)
    steps = np.log((count - 1 + SHAPE) / count * mean / (mean + SHAPE))
    below = np.cumsum(np.exp(np.r_[0, np.cumsum(steps)]))
    low, high = np.searchsorted(below, np.array(QUANTILES) * below[-1]).tolist()
    return Estimate(mean, min(low, int(mean)), max(high, round(mean)))


def enough(state: State) -> bool:
    if not state.found:
        return len(state.accepted) >= TRIES and state.estimate.remaining <= PROBABLY_NONE
    may_miss = max(state.found, FEWEST) * (1 - state.target) / state.target
    if MARGIN * state.estimate.remaining > may_miss:
        return False
    # While answers still find rules, the estimate may lag; then only a range well within the target will do.
    return not state.accepted[-REJECTIONS:].any() or MARGIN * (state.estimate.high + 1) <= may_miss


def enough_facts(found: float, gains: Floats, chances: Floats, in_vain: int, target: float) -> bool:
    """Whether to stop a review of facts, in which the last `in_vain` questions were all rejected.

    It stops when the next HORIZON questions are expected to add less than the share that the target may miss.
    That estimate may be too low while answers still find facts, and is too high after a run in vain.
    """
    patience = in_vain * (1 - target)
    if patience >= LONG_RUN or (found and patience >= SHORT_RUN and chances[:HORIZON].sum() <= 1):
        return True
    may_miss = (1 - target) / target * max(found, FEWEST)
    return in_vain >= REJECTIONS and bool(gains[:HORIZON].sum() <= may_miss)
