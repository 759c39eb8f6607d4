"""The rules of one fact, as one question."""

from collections.abc import Sequence

import numpy as np

from triage.mining.rule_list import leading
from triage.ranking.worth import MOST_MEMBERS
from triage.review.state import ReviewState
from triage.review.views import Candidate, Question
from triage.rules.calls import Side
from triage.rules.kinds import KIND
from triage.rules.rule import Role, Words, where
from triage.rules.words import parse

TICKED, TICKED_IF_BROKEN = 0.4, 0.75
"""Below this share of its fact's probability, a member is more often false than true."""
NEEDS_NO_STAND_IN = 0.9
"""A rule that is this probable is shown without its stricter and wider forms."""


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
    if candidate.probability > NEEDS_NO_STAND_IN:
        others = [one for one in others if not _has_other_ends(one, candidate)]
    if not others:
        return Question(candidate, (candidate,), [(candidate.title, "")])
    every = (candidate, *others)
    heading, labels = _worded(every, closing=state.model.is_closing(candidate.row))
    doubtful = frozenset(one for one in every if _is_doubtful(one, candidate))
    return Question(candidate, every, heading, labels, doubtful)


def _has_other_ends(member: Candidate, leader: Candidate) -> bool:
    """Whether the two differ only in what is to follow, as with "commit" and "commit or rollback"."""
    return member.kind == leader.kind == "response" and member.first == leader.first


def _is_doubtful(member: Candidate, leader: Candidate) -> bool:
    """Whether a member starts unticked. One that mostly breaks must never be accepted by default."""
    least = TICKED if member.held == member.triggered else TICKED_IF_BROKEN
    too_strict = _has_other_ends(member, leader) and member.held < leader.held
    return 2 * member.held < member.triggered or too_strict or member.probability < least * leader.probability


def _worded(members: Sequence[Candidate], closing: bool) -> tuple[Words, list[Words]]:
    """The sentence that asks for several rules at once, and the few words that tell each from the others."""
    rules, scope = [one.rule for one in members if one.rule], members[0].scope
    leader = rules[0]
    if closing:
        labels: list[Words] = [
            [
                (rule.first.removesuffix(".__init__").removesuffix(".__enter__"), "first"),
                (", by ", ""),
                (_methods(rule.thens), "then"),
            ]
            for rule in rules
        ]
        unseen = "" if any(one.held for one in members) else ", though no test closes them"
        return [(f"Objects of these {len(rules)} classes are closed in the end{unseen}", "")], labels
    spreads = KIND[leader.kind].spreads[-1:]
    for varying in spreads:
        if len({(rule.kind, rule.sides._replace(**{varying: ()})) for rule in rules}) == 1 and scope:
            role: Role = "first" if varying == "firsts" else "then"
            shared = leader.thens if varying == "firsts" else leader.firsts
            owner = f"{parse(shared[0].name).owner}." if shared and " " not in shared[0].name else ""
            return leader.fact(len(rules), scope), [
                [(getattr(rule, role).removeprefix(owner), role)] for rule in rules
            ]
    start, end = leading(leader)
    heading: Words = [(start, "first"), (" and ", ""), (end, "then"), (f" go together{where(scope)}", "")]
    return heading, [rule.words(None, lambda name: parse(name).method) for rule in rules]


def _methods(calls: Side) -> str:
    return " or ".join(parse(call.name).method for call in calls)
