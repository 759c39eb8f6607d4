"""The estimate and the stop for a list that has no prior.

A learner that has seen only its own favourites is badly calibrated on the rest, so both rest on the curve of
finds. The rate of finds at answer t is taken to be `start / (1 + (t / halfway) ** steepness)`. Every such
curve on a grid is weighed by how well it fits the answers, and followed to the end of the list.
"""

from bisect import bisect_left

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.stopping.audit import fewest_fatal_misses
from triage.stopping.state import Estimate, State

STEEPNESS = np.array([0, 1, 1.5, 2, 3, 4])
"""0 is a learner that does no better than chance."""
TEMPER = 0.5
"""Finds come in clusters, so each answer counts for this much of an independent one."""
RISK = 0.02
"""The chance of a missed target at which the stop is recommended."""
_BINS = 16
_LEVELS = (np.arange(200) + 0.5) / 200


def estimate(rows: Ints, accepted: Bools, undecided: Bools, probability: Floats) -> Estimate:
    left = range(np.count_nonzero(undecided))
    if not left:
        return Estimate(0.0, 0, 0)
    means = _expected(rows, accepted, undecided, probability)
    low, high = (bisect_left(left, level, key=lambda count: _at_most(count, means)) for level in (0.05, 0.95))
    return Estimate(float(np.clip(means[len(means) // 2], low, high)), low, high)


def enough(state: State) -> bool:
    fatal = fewest_fatal_misses(state.found, state.target)
    if not state.found or state.estimate.high >= fatal:
        return False
    if np.count_nonzero(state.undecided) < fatal:
        return True
    return (
        _at_most(fatal - 1, _expected(state.rows, state.accepted, state.undecided, state.probability))
        > 1 - RISK
    )


def _at_most(count: int, means: Floats) -> float:
    from scipy.special import pdtr

    return float(pdtr(count, means).mean())


def _expected(rows: Ints, accepted: Bools, undecided: Bools, probability: Floats) -> Floats:
    """Equally likely values of the number of finds to expect, rising."""
    rest = probability[undecided]
    # The curve says nothing of likely candidates that were passed over, by a skip or by the strategy.
    usual = probability[rows[~accepted][-_BINS:]]
    passed_over = float(rest[rest > 3 * usual.max()].sum()) if len(usual) else 0.0
    # The learner knows nothing before the first find.
    since = accepted[accepted.argmax() :] if accepted.any() else accepted
    return _follow(since, len(rest)) + passed_over


def _follow(accepted: Bools, left: int) -> Floats:
    asked, total = len(accepted), len(accepted) + left
    past = np.unique(np.linspace(0, asked, _BINS + 1).astype(int))
    finds = np.diff(np.append(0, np.cumsum(accepted))[past])
    edges = np.append(past, asked - 1 + np.geomspace(1, left + 1, _BINS + 1)[1:])
    halfway = np.geomspace(min(5, total), total, 24)[:, None]
    steepness = STEEPNESS[: None if finds.any() else 1, None, None]
    curves = np.diff(edges) / (1 + ((edges[:-1] + edges[1:]) / 2 / halfway) ** steepness)
    before, after = np.split(curves.reshape(-1, len(edges) - 1), [len(finds)], axis=1)
    start = np.geomspace(1 / total, 1.5, 48)
    fit = (
        (np.log(before) @ finds)[:, None] + finds.sum() * np.log(start) - np.outer(before.sum(axis=1), start)
    )
    weight = np.exp(TEMPER * (fit - fit.max())).ravel()
    plausible = weight > 1e-5
    weight, means = weight[plausible], np.outer(after.sum(axis=1), start).ravel()[plausible]
    order = np.argsort(means)
    levels: Floats = means[order][np.searchsorted(np.cumsum(weight[order]), _LEVELS * weight.sum())]
    return levels
