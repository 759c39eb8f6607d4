"""Rules that state one fact, and so make one question on the screen."""

import numpy as np

from triage.mining.words import parse
from triage.reviewing.standing import Standing
from triage.reviewing.views import Candidate, Question
from triage.rules.rule import KINDS, SCOPES, WHERE


def is_open(standing: Standing, reviewer: str, row: int) -> bool:
    """Whether this reviewer's vote is still wanted."""
    if row in standing.verdicts.unsettled:
        return reviewer not in standing.verdicts.votes[row]
    return bool(standing.belief.undecided[row])


def members(standing: Standing, row: int) -> list[int]:
    """The row, with all that its class's constructor precedes, or all that must not follow its event."""
    rules, scope = standing.contents.rules, standing.scope
    if rules is None or scope is None:
        return [row]
    rule = rules.rule(row)
    first, per_object = parse(rule.first), SCOPES[scope[row]] == "object"

    def belongs(then: str) -> bool:
        if rule.kind != "precedence":
            return rule.kind == "never"
        # A call on the same object is the class's own, also where it is inherited or the name has no class.
        own = per_object or (bool(first.owner) and parse(then).owner == first.owner)
        return first.constructor and own and not parse(then).constructor

    if not belongs(rule.then):
        return [row]
    same = np.flatnonzero(rules.first == rules.first[row])
    same = same[(rules.kind[same] == KINDS.index(rule.kind)) & (scope[same] == scope[row]) & (same != row)]
    # One key must not accept a rule that the traces mostly break along with those that they keep.
    same = same[
        (2 * rules.held[same] >= rules.triggered[same]) == (2 * rules.held[row] >= rules.triggered[row])
    ]
    return [row, *(other for other in same.tolist() if belongs(rules.names[rules.then[other]]))]


def question(standing: Standing, candidate: Candidate, reviewer: str) -> Question:
    rows = [] if candidate.blind else members(standing, candidate.row)[1:]
    others = [standing.candidate(row) for row in rows if is_open(standing, reviewer, row)]
    if not (others and candidate.rule and candidate.scope):
        return Question(candidate, (candidate,), candidate.title)
    others.sort(key=lambda other: -other.probability)
    first, calls = candidate.rule.first, f"these {len(others) + 1} calls"
    fact = (
        f"After {first} there is never any of"
        if candidate.kind == "never"
        else f"{first} must come before any of"
    )
    return Question(candidate, (candidate, *others), f"{fact} {calls}, {WHERE[candidate.scope]}")
