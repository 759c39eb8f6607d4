"""Rules that state one fact, and so make one question on the screen."""

import numpy as np

from triage.mining.words import parse
from triage.reviewing.standing import Standing
from triage.reviewing.views import Candidate, Question
from triage.rules.rule import SCOPES, WHERE, Rule, Scope

_FACTS = {
    "precedence": "{first} must come before any of these {count} calls",
    "response": "Each of these {count} calls is later followed by {then}",
    "never": "After {first} there is never any of these {count} calls",
}
_ENDS_A_TRANSACTION = {"commit", "rollback", "abort"}
"""Only the calls that write need these, so each is a fact of its own."""


def is_open(standing: Standing, reviewer: str, row: int) -> bool:
    """Whether this reviewer's vote is still wanted."""
    if row in standing.verdicts.unsettled:
        return reviewer not in standing.verdicts.votes[row]
    return bool(standing.belief.undecided[row])


def members(standing: Standing, reviewer: str, row: int) -> list[int]:
    """The other rules of the row's group on which this reviewer's vote is wanted."""
    rules, scopes = standing.contents.rules, standing.scope
    if rules is None or scopes is None or not _is_grouped(rule := rules.rule(row), SCOPES[scopes[row]]):
        return []
    shared = rules.then if rule.kind == "response" else rules.first
    same = np.flatnonzero(shared == shared[row])
    same = same[(rules.kind[same] == rules.kind[row]) & (scopes[same] == scopes[row]) & (same != row)]
    # One key must not accept a rule that the traces mostly break along with those that they keep.
    kept = 2 * rules.held[same] >= rules.triggered[same]
    same = same[kept == (2 * rules.held[row] >= rules.triggered[row])]
    return [
        other
        for other in same.tolist()
        if _is_grouped(rules.rule(other), SCOPES[scopes[row]]) and is_open(standing, reviewer, other)
    ]


def _is_grouped(rule: Rule, scope: Scope) -> bool:
    """A constructor comes first; an object is closed in the end; and nothing follows that."""
    first, then = parse(rule.first), parse(rule.then)
    if rule.kind == "precedence":
        # A call on the same object is the class's own, also where it is inherited or the name has no class.
        own = scope == "object" or (bool(first.owner) and first.owner == then.owner)
        return first.constructor and own and not then.constructor
    closes = then.role == "closes" and then.verb not in _ENDS_A_TRANSACTION
    return rule.kind == "never" or (closes and (rule.kind, scope) == ("response", "object"))


def question(standing: Standing, candidate: Candidate, reviewer: str) -> Question:
    rows = [] if candidate.blind else members(standing, reviewer, candidate.row)
    if not (rows and candidate.rule and candidate.scope):
        return Question(candidate, (candidate,), candidate.title)
    others = sorted(map(standing.candidate, rows), key=lambda other: -other.probability)
    fact = _FACTS[candidate.rule.kind].format(count=len(rows) + 1, **candidate.rule._asdict())
    return Question(candidate, (candidate, *others), f"{fact}, {WHERE[candidate.scope]}")
