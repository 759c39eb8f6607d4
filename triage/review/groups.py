"""The rules of one fact, as one question."""

import numpy as np

from triage.ranking.worth import MOST_MEMBERS
from triage.review.state import ReviewState
from triage.review.views import Candidate, Question

TICKED, TICKED_IF_BROKEN = 0.4, 0.75
"""Below this share of its fact's probability, a member is more often false than true."""


def is_open(state: ReviewState, reviewer: str, row: int) -> bool:
    """Whether this reviewer's vote is still wanted."""
    if row in state.verdicts.unsettled:
        return reviewer not in state.verdicts.votes[row]
    return bool(state.forecast.undecided[row])


def members(state: ReviewState, reviewer: str, row: int) -> list[int]:
    """The other rules to ask with this one, the likeliest first."""
    forecast, unsettled = state.forecast, state.verdicts.unsettled
    if row in unsettled:
        same = np.intersect1d(np.flatnonzero(forecast.fact == forecast.fact[row]), list(unsettled))
    else:
        same = np.flatnonzero(state.model.asked_with(forecast, row))
    same = same[np.argsort(-forecast.probability[same], kind="stable")]
    return [other for other in same.tolist() if other != row and is_open(state, reviewer, other)][
        : MOST_MEMBERS - 1
    ]


def question(state: ReviewState, candidate: Candidate, reviewer: str) -> Question:
    others = [] if candidate.blind else list(map(state.candidate, members(state, reviewer, candidate.row)))
    if not (others and candidate.rule and candidate.scope):
        return Question(candidate, (candidate,), candidate.title)
    title = "".join(text for text, _ in candidate.rule.fact(len(others) + 1, candidate.scope))
    doubtful = (
        one
        for one in others
        if one.probability
        < (TICKED if one.held == one.triggered else TICKED_IF_BROKEN) * candidate.probability
    )
    return Question(candidate, (candidate, *others), title, frozenset(doubtful))
