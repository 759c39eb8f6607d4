"""Rules that state one fact, and so make one question on the screen."""

import numpy as np

from triage.mining.rule_list import leading
from triage.review.state import ReviewState
from triage.review.views import Candidate, Question
from triage.rules.calls import SCOPES, Scope
from triage.rules.kinds import KIND
from triage.rules.rule import Rule
from triage.rules.words import parse

_ENDS_A_TRANSACTION = {"commit", "rollback", "abort"}
"""Only the calls that write need these, so each is a fact of its own."""


def is_open(state: ReviewState, reviewer: str, row: int) -> bool:
    """Whether this reviewer's vote is still wanted."""
    if row in state.verdicts.unsettled:
        return reviewer not in state.verdicts.votes[row]
    return bool(state.forecast.undecided[row])


def members(state: ReviewState, reviewer: str, row: int) -> list[int]:
    """The other rules of the row's group on which this reviewer's vote is wanted."""
    rules, scopes = state.contents.rules, state.scope
    if rules is None or scopes is None or not _is_grouped(rule := rules.rule(row), SCOPES[scopes[row]]):
        return []
    varying = KIND[rule.kind].spreads[-1]
    shared, rest = rules.then if varying == "firsts" else rules.first, rule.sides._replace(**{varying: ()})
    same = np.flatnonzero(shared == shared[row])
    same = same[(rules.kind[same] == rules.kind[row]) & (scopes[same] == scopes[row]) & (same != row)]
    # One key must not accept a rule that the traces mostly break along with those that they keep.
    kept = 2 * rules.held[same] >= rules.triggered[same]
    same = same[kept == (2 * rules.held[row] >= rules.triggered[row])]
    return [
        other
        for other in same.tolist()
        if _is_grouped(one := rules.rule(other), SCOPES[scopes[row]])
        and (one.sides._replace(**{varying: ()}), one.of_class) == (rest, rule.of_class)
        and is_open(state, reviewer, other)
    ]


def _is_grouped(rule: Rule, scope: Scope) -> bool:
    """A constructor comes first; an object is closed in the end; and nothing follows that."""
    first, then = map(parse, leading(rule))
    if rule.kind == "precedence":
        # A call on the same object is the class's own, also where it is inherited or the name has no class.
        own = scope == "object" or (bool(first.owner) and first.owner == then.owner)
        return first.constructor and own and not then.constructor
    closes = then.role == "closes" and then.verb not in _ENDS_A_TRANSACTION
    return rule.kind == "never" or (closes and (rule.kind, scope) == ("response", "object"))


def question(state: ReviewState, candidate: Candidate, reviewer: str) -> Question:
    rows = [] if candidate.blind else members(state, reviewer, candidate.row)
    if not (rows and candidate.rule and candidate.scope):
        return Question(candidate, (candidate,), candidate.title)
    others = sorted(map(state.candidate, rows), key=lambda other: -other.probability)
    words = candidate.rule.fact(len(rows) + 1, candidate.scope)
    return Question(candidate, (candidate, *others), "".join(text for text, _ in words))
