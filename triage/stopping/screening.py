"""The estimate and the stop for a list that has no prior."""

import math

from triage.arrays import Bools, Floats, Ints
from triage.stopping.state import Estimate, State


def estimate(rows: Ints, accepted: Bools, undecided: Bools, probability: Floats) -> Estimate:
    left = int(undecided.sum())
    mean = left * (accepted[-200:].sum() + 0.5) / (len(accepted[-200:]) + 1) / 3
    return Estimate(float(mean), int(mean / 4), min(left, math.ceil(3 * mean)))


def enough(state: State) -> bool:
    return state.found > 0 and state.found >= state.target * (state.found + state.estimate.high)
