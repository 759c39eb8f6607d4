"""Probabilities and their log-odds."""

import numpy as np

from triage.arrays import Floats

SHARPNESS = 1.2
"""Averaging, over trees or over a posterior, makes log-odds too timid by this factor on held-out tasks."""


def logit(probability: Floats) -> Floats:
    clipped = np.clip(probability, 1e-12, 1 - 1e-7)
    odds: Floats = np.log(clipped / (1 - clipped))
    return odds


def sigmoid(odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-np.clip(odds, -30, 30)))
    return probability
