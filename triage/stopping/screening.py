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
MOST_FINDS = 100
"""No curve is exact, so all the answers together count for no more than this many independent finds."""
USUAL_SHARE = 0.25
"""Lists in which a larger share is still to be found are taken to be rare."""
RISK = 0.025
"""The chance of a missed target at which the stop is recommended."""
_BINS = 16
_LEVELS = (np.arange(100) + 0.5) / 100


def estimate(rows: Ints, accepted: Bools, undecided: Bools, probability: Floats) -> Estimate:
    left = int(np.count_nonzero(undecided))
    if not left:
        return Estimate(0.0, 0, 0)
    means = _expected(rows, accepted, undecided, probability)
    counts = range(min(left, int(2 * means[-1]) + 3))
    low, high = (
        bisect_left(counts, level, key=lambda count: _at_most(count, means)) for level in (0.05, 0.95)
    )
    return Estimate(float(np.clip(means[len(means) // 2], low, high)), low, high)


def enough(state: State) -> bool:
    rest = state.probability[state.undecided]
    # A strategy that puts off its likeliest candidates has a falling curve too, so those count as missed.
    fatal = fewest_fatal_misses(state.found, state.target) - int(np.count_nonzero(rest > 0.5))
    if not state.found or state.estimate.high >= fatal:
        return False
    means = _expected(state.rows, state.accepted, state.undecided, state.probability)
    return len(rest) < fatal or _at_most(fatal - 1, means) > 1 - RISK


def _at_most(count: int, means: Floats) -> float:
    from scipy.special import pdtr

    return float(pdtr(count, means).sum()) / len(means)


def _expected(rows: Ints, accepted: Bools, undecided: Bools, probability: Floats) -> Floats:
    """Equally likely values of the number of finds to expect, rising."""
    rest = probability[undecided]
    # The curve says nothing of candidates that are far likelier than those being asked, and that a skip or
    # the strategy passed over. They count like an average answer.
    usual = probability[rows[~accepted][-4 * _BINS :]]
    passed_over = np.count_nonzero(rest > 2.5 * np.median(usual)) * accepted.mean() if len(usual) else 0
    # The learner knows nothing before the first find.
    since = accepted[accepted.argmax() :] if accepted.any() else accepted
    # No falling curve fits a revival, so the latest rate is taken to last as long again at least.
    latest = since[-(len(since) // _BINS + 1) :]
    revival = latest.sum() * min(1, len(rest) / max(len(latest), 1))
    means: Floats = np.maximum(_follow(since, len(rest)), revival) + passed_over
    return means


def _follow(accepted: Bools, left: int) -> Floats:
    asked, total = len(accepted), len(accepted) + left
    past = np.unique(np.linspace(0, asked, _BINS + 1).astype(int))
    finds = np.diff(np.append(0, np.cumsum(accepted))[past])
    edges = np.append(past, asked - 1 + np.geomspace(1, left + 1, _BINS + 1)[1:])
    halfway = np.geomspace(min(5, total), total, 24)[:, None]
    steepness = STEEPNESS[: None if finds.any() else 1, None, None]
    curves = np.diff(edges) / (1 + ((edges[:-1] + edges[1:]) / 2 / halfway) ** steepness)
    before, after = np.split(curves.reshape(-1, len(edges) - 1), [len(finds)], axis=1)
    found, exposure = finds.sum(), before.sum(axis=1)[:, None]
    temper = min(TEMPER, MOST_FINDS / max(found, 1))
    # Starting rates are evenly likely on a log scale. Each curve tries those near its own best.
    best = np.log((found + 0.5) / (exposure + 0.5))
    reach = 3.5 / np.sqrt(temper * found + 0.01)
    least, most = (np.clip(best + way * reach, -np.log(total), np.log(1.5)) for way in (-1, 1))
    log_start = least + (most - least) * (np.arange(_BINS) + 0.5) / _BINS
    fit = (np.log(before) @ finds)[:, None] + found * log_start - exposure * np.exp(log_start)
    means = (after.sum(axis=1)[:, None] * np.exp(log_start)).ravel()
    weight = (np.exp(temper * (fit - fit.max())) * (most - least + 1e-9)).ravel()
    weight *= np.exp(-means / (USUAL_SHARE * total))
    order = np.argsort(means)
    levels: Floats = means[order][np.searchsorted(np.cumsum(weight[order]), _LEVELS * weight.sum())]
    return levels
