"""The ranking paper's figures of merit for one ranked list."""

import math

import numpy as np

from triage.arrays import Bools, Floats
from triage.ranking.published.rankers.lists import average_precision

TOPS = (5, 10, 15, 20)
PERCENTS = (50, 75, 90, 100)
METRICS = ("MAP", *(f"Success@{top}" for top in TOPS), *(f"Effort@{percent}" for percent in PERCENTS))
BETTER = np.array([-1 if metric.startswith("Effort") else 1 for metric in METRICS])
"""The sign of an improvement in each metric."""


def needed(true: int, recall: float) -> int:
    """The finds that make up that share of the true candidates."""
    return math.ceil(recall * true - 1e-9)


def metrics(ranked: Bools) -> Floats:
    """METRICS, for labels in ranked order of which at least one is true."""
    places = np.flatnonzero(ranked) + 1
    successes = [(places <= top).sum() for top in TOPS]
    efforts = [places[needed(len(places), percent / 100) - 1] for percent in PERCENTS]
    return np.array([average_precision(ranked), *successes, *efforts], float)


def over_tasks(values: Floats) -> Floats:
    """Combine [..., task, metric] into [..., metric]: the mean for MAP, and else the sum."""
    totals: Floats = values.sum(axis=-2)
    totals[..., 0] /= values.shape[-2]
    return totals
