"""Five ways to combine normalised measures without training. Each takes a matrix, one column a measure."""

from collections.abc import Callable

import numpy as np

from triage.arrays import Floats

TOP_SHARE = 0.1


def combsum(scores: Floats) -> Floats:
    total: Floats = scores.sum(axis=1)
    return total


def combmnz(scores: Floats) -> Floats:
    """The sum, times the number of scores that are not zero."""
    product: Floats = combsum(scores) * np.count_nonzero(scores, axis=1)
    return product


def combanz(scores: Floats) -> Floats:
    """The mean of the scores that are not zero."""
    mean: Floats = combsum(scores) / np.maximum(np.count_nonzero(scores, axis=1), 1)
    return mean


def corra(scores: Floats) -> Floats:
    """The overlap of two top lists is their common part over their mean length."""
    return _least_overlapping(scores, lambda one, other: (one + other) / 2)


def corrb(scores: Floats) -> Floats:
    """The overlap of two top lists is their common part over the length of the shorter."""
    return _least_overlapping(scores, np.minimum)


def _least_overlapping(scores: Floats, length: Callable[[Floats, Floats], Floats]) -> Floats:
    """The half of the measures whose top tenth overlaps least with the others', weighted by 1 - overlap."""
    scores = scores[:, scores.any(axis=0)]
    count = scores.shape[1]
    if count < 2:
        return combsum(scores)
    top = (scores >= np.quantile(scores, 1 - TOP_SHARE, axis=0, method="higher")) & (scores > 0)
    common = top.T.astype(float) @ top
    sizes = common.diagonal()
    overlap = ((common / length(sizes[:, None], sizes)).sum(axis=1) - 1) / (count - 1)
    chosen = np.argsort(overlap, kind="stable")[: (count + 1) // 2]
    # Where all top lists are the same, the measures count equally instead of not at all.
    return combsum(scores[:, chosen] * np.maximum(1 - overlap[chosen], 1e-6))
