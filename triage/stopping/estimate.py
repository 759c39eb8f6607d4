"""How many real rules are left, and whether enough were found."""

import numpy as np

from triage.arrays import Floats
from triage.stopping.state import Estimate, State


def estimate(probability: Floats) -> Estimate:
    """From the probabilities of the undecided candidates."""
    mean = float(probability.sum())
    spread = 1.65 * np.sqrt(mean + mean**2 / 10)
    return Estimate(mean, int(max(mean - spread, 0)), min(int(mean + spread + 0.5), len(probability)))


def enough(state: State) -> bool:
    left = 1.25 * state.estimate.remaining
    return state.found >= state.target * (state.found + left) and not state.accepted[-5:].any()
