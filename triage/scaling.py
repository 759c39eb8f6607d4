"""Putting scores on a common scale."""

import numpy as np

from triage.arrays import Bools, Floats


def bounded(values: Floats) -> Floats:
    """Each column with its infinities replaced by its largest and smallest finite values."""
    finite = np.isfinite(values)
    low = values.min(axis=0, where=finite, initial=np.inf)
    high = values.max(axis=0, where=finite, initial=-np.inf)
    return np.where(finite.any(axis=0), np.clip(values, low, high), 0.0)


def min_max(values: Floats) -> Floats:
    """Each column scaled to [0, 1]; a constant one becomes 0."""
    values = bounded(values)
    above = values - values.min(axis=0, initial=np.inf)
    span = above.max(axis=0, initial=0)
    scaled: Floats = above / np.where(span > 0, span, 1)
    return scaled


def logit(probability: Floats) -> Floats:
    clipped = np.clip(probability, 1e-12, 1 - 1e-7)
    odds: Floats = np.log(clipped / (1 - clipped))
    return odds


def sigmoid(odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-np.clip(odds, -30, 30)))
    return probability


def logistic_fit(scores: Floats, labels: Bools, penalty: float) -> tuple[float, float]:
    """The slope and intercept of a logistic regression on one score, with an L2 penalty on the slope."""
    design = np.column_stack([scores, np.ones(len(scores))])
    # A trace of penalty keeps the intercept finite when all labels agree.
    ridge = np.array([penalty, 1e-6])
    weights = np.zeros(2)
    for _ in range(50):
        fitted = sigmoid(design @ weights)
        gradient = design.T @ (fitted - labels) + ridge * weights
        step = np.linalg.solve((design.T * (fitted * (1 - fitted))) @ design + np.diag(ridge), gradient)
        size = np.abs(step).max()
        weights -= step / max(1, size / 2)
        if size < 1e-8:
            break
    return float(weights[0]), float(weights[1])
