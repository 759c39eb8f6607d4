"""A review in numbers: progress, pace, agreement, the recall curve, and what exports are written from."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import NamedTuple

from triage.export.outcome import AcceptedRow, AcceptedRule, Outcome, Point
from triage.lists.table import Decision
from triage.review import browse, rounds, wording
from triage.review.state import ReviewState
from triage.review.views import Candidate, Progress
from triage.session.inputs import find_again
from triage.stopping.state import Estimate
from triage.traces.log import Log
from triage.traces.names import outdated
from triage.traces.read import parts, read_part

PACE_FROM = 5
"""Gaps between answers that it takes to know a pace."""
PACE_OVER = 50
BREAK = 30 * 60
"""Seconds. A gap of ten times the usual one is a break too."""


class Agreement(NamedTuple):
    pairs: int
    """How often two reviewers judged the same candidate."""
    share: float
    kappa: float | None
    """The agreement beyond chance, by Fleiss's measure; None if all those votes were alike."""


def progress(state: ReviewState, reviewer: str) -> Progress:
    verdicts, forecast = state.verdicts, state.forecast
    sides = [verdicts.leaning[row] for row in verdicts.unsettled if row in verdicts.leaning]
    answered_yes = int(forecast.state.accepted.sum())
    accepted = answered_yes - sum(sides) + len(state.implied)
    # The model counts a first vote as a find. Until it is confirmed, it is among the remaining.
    unconfirmed = forecast.state.found - accepted
    waiting = forecast.finds - state.model.count_finds(forecast, state.settled(True), len(state.implied))
    return Progress(
        candidates=len(state.contents),
        answered=len(verdicts.answers),
        accepted=accepted,
        implied=len(state.implied),
        rejected=len(verdicts.leaning) - answered_yes - sides.count(False),
        dismissed=int(state.dismissed.sum()) if verdicts.dismissed else 0,
        skipped=len(browse.skipped(state)),
        waiting=len(verdicts.unsettled),
        conflicts=len(verdicts.disputed),
        contradictions=len(forecast.contradicted),
        remaining=float(forecast.estimate.remaining) + unconfirmed,
        low=int(forecast.estimate.low),
        high=int(forecast.estimate.high) + unconfirmed,
        target=verdicts.settings.target,
        stop=bool(forecast.stop) and not verdicts.unsettled,
        enough=bool(forecast.stop),
        next_cost=float(forecast.next_cost),
        seconds_per_answer=pace(verdicts.times[reviewer]),
        facts=forecast.finds - waiting,
        facts_remaining=float(forecast.finds_left.remaining) + waiting,
        facts_low=int(forecast.finds_left.low),
        facts_high=int(forecast.finds_left.high) + waiting,
    )


def pace(times: Sequence[int]) -> float | None:
    gaps = [(later - earlier) / 1e6 for earlier, later in pairwise(times[-PACE_OVER - 1 :])]
    gaps = [gap for gap in gaps if gap < BREAK]
    if len(gaps) < PACE_FROM:
        return None
    usual = statistics.median(gaps)
    return statistics.fmean(gap for gap in gaps if gap <= 10 * usual)


def answers_by(state: ReviewState) -> dict[str, int]:
    return dict(sorted(Counter(entry.reviewer for entry in state.verdicts.answers.values()).items()))


def agreement(state: ReviewState) -> Agreement | None:
    verdicts = state.verdicts
    pairs = [pair for row in verdicts.votes for pair in combinations(verdicts.ballots(row).values(), 2)]
    if not pairs:
        return None
    share, yes = statistics.fmean(a == b for a, b in pairs), statistics.fmean((a + b) / 2 for a, b in pairs)
    chance = yes**2 + (1 - yes) ** 2
    return Agreement(len(pairs), share, (share - chance) / (1 - chance) if chance < 1 else None)


def seen(state: ReviewState) -> tuple[int, int, int]:
    forecast = state.forecast
    return forecast.finds, int(forecast.finds_left.low), int(forecast.finds_left.high)


def curve(state: ReviewState) -> list[Point]:
    states = [*(entry.seen for entry in state.verdicts.answers.values()), seen(state)]
    return [Point(n, at[0], at[0] + at[1], at[0] + at[2]) for n, at in enumerate(states) if at]


def outcome(state: ReviewState, now: Progress) -> Outcome:
    contents, path, accepted = state.contents, state.file.path, state.accepted()
    grounds = wording.recommendation(now, state)
    if "audit" in state.verdicts.rounds:
        grounds += f" {rounds.report(state, 'audit').text}"
    return Outcome(
        name=path.name if path else "",
        candidates=now.candidates,
        answered=now.answered,
        target=now.target,
        estimate=Estimate(now.facts_remaining, now.facts_low, now.facts_high),
        facts=now.facts if state.model.find_noun else None,
        stop=now.stop,
        grounds=grounds,
        answers_by=answers_by(state),
        curve=lambda: curve(state),
        rules=[
            AcceptedRule(
                *(one.rule, one.scope, one.support, one.satisfied, one.triggered, one.held, one.premises),
                reviewers=_for(one),
                note=one.note,
            )
            for one in accepted
            if one.rule and one.scope
        ],
        ever_answered=state.verdicts.ever_answered(),
        log=contents.log,
        reading=contents.about.reading,
        reread=(lambda: _reread(state)) if contents.about.sampled else None,
        table=contents.table,
        rows=[AcceptedRow(one.row, reviewers=_for(one), note=one.note) for one in accepted if not one.rule],
    )


def decisions(state: ReviewState) -> dict[int, Decision]:
    verdicts = state.verdicts
    return {
        row: Decision(
            side,
            verdicts.note(row),
            ", ".join(sorted(who for who, vote in verdicts.ballots(row).items() if vote == side)),
        )
        for side in (True, False)
        for row in state.settled(side)
    }


def _for(candidate: Candidate) -> tuple[str, ...]:
    return tuple(sorted(who for who, accept in candidate.votes.items() if accept))


def _reread(state: ReviewState) -> Iterator[Log]:
    about, session = state.contents.about, state.file.path
    assert session is not None
    if whole := state.contents.whole:
        yield whole
        return
    reading = replace(
        about.reading, spellings=outdated(state.contents.log.names if state.contents.log else ())
    )
    for part in parts(find_again(about.inputs, session), reading):
        yield read_part(part, reading)[0]
