"""Five stop rules from the literature on total recall, for comparison with the default."""

import numpy as np

from triage.errors import TriageError
from triage.scaling import logistic_fit, logit, sigmoid
from triage.stopping.audit import fewest_fatal_misses
from triage.stopping.recheck import knee_of
from triage.stopping.state import State, StopRule

STREAK = 50
FIRST_BATCH = 10
"""SEMI's own tool, FASTREAD, asks ten questions before it estimates."""
SIGNIFICANCE = 0.05


def rejections(state: State) -> bool:
    """Ros, Bjarnason and Runeson (2017): 50 rejections in a row."""
    return len(state.accepted) >= STREAK and not state.accepted[-STREAK:].any()


def knee(state: State) -> bool:
    """Cormack and Grossman (2016): the curve before its knee is steeper than after it by a set ratio."""
    if not state.accepted.any():
        return False
    at = knee_of(state.accepted)
    before, after = int(state.accepted[:at].sum()), int(state.accepted[at:].sum())
    ratio = (before / at) * (len(state.accepted) - at) / (after + 1)
    return ratio >= 156 - min(before + after, 150)


def wallace(state: State) -> bool:
    """Wallace et al. (2013): estimate the total by weighting each find by its inverse chance of being drawn.

    The chances are those of drawing every question in proportion to its probability.
    """
    finds = state.probability[state.rows[state.accepted]]
    if not len(finds) or not finds.all():
        return False
    drawn = 1 - (1 - finds / state.probability.sum()) ** len(state.rows)
    return bool(len(finds) >= state.target * (1 / np.maximum(drawn, 1e-12)).sum())


def semi(state: State) -> bool:
    """Yu and Menzies's SEMI: label the rest by a logistic curve on the score, and refit until it settles."""
    rejected = int((~state.accepted).sum())
    if len(state.accepted) < FIRST_BATCH or not state.accepted.any() or not rejected:
        return False
    scores = logit(state.probability)
    scores = (scores - scores.mean()) / (scores.std() or 1)
    rest = np.flatnonzero(state.undecided)
    rest = rest[np.argsort(-scores[rest], kind="stable")]
    labels = np.zeros(len(scores), bool)
    labels[state.rows[state.accepted]] = True
    totals = {0}
    while True:
        slope, intercept = logistic_fit(scores, labels, penalty=rejected / labels.sum())
        # Each run of candidates whose probabilities add up to one has its likeliest labelled true.
        running = np.cumsum(sigmoid(slope * scores[rest] + intercept))
        remaining = int(running.max(initial=0))
        if state.found < state.target * (state.found + remaining):
            return False
        if remaining in totals:
            return True
        totals.add(remaining)
        labels[rest] = False
        labels[rest[np.searchsorted(running, np.arange(remaining), side="right")]] = True


def hypergeometric(state: State) -> bool:
    """Callaghan and Müller-Hansen (2020): the latest answers found too few for recall to be below target."""
    from scipy.stats import hypergeom

    rest = int(state.undecided.sum())
    missed = fewest_fatal_misses(state.found, state.target)
    if missed > rest:
        return True
    # Of the stretches with a given number of finds, the longest is the strongest evidence.
    starts = np.append(0, np.flatnonzero(state.accepted) + 1)
    finds, draws = np.arange(len(starts))[::-1], len(state.accepted) - starts
    return bool((hypergeom.cdf(finds, rest + draws, missed + finds, draws) < SIGNIFICANCE).any())


RULES: dict[str, StopRule] = {
    "rejections": rejections,
    "knee": knee,
    "wallace": wallace,
    "semi": semi,
    "hypergeometric": hypergeometric,
}


def stop_rule(name: str, *, default: StopRule) -> StopRule:
    if name != "default" and name not in RULES:
        raise TriageError(f"no stop rule is called {name!r}: choose from default, {', '.join(RULES)}")
    return RULES.get(name, default)
