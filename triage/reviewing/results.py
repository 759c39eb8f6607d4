"""A review in numbers: progress, pace, agreement, the recall curve, and what exports are written from."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from triage.export.outcome import AcceptedRow, AcceptedRule, Outcome, Point
from triage.reviewing import browse, rounds, wording
from triage.reviewing.standing import Standing
from triage.reviewing.views import Candidate, Progress
from triage.session.inputs import find_again
from triage.stopping.state import Estimate
from triage.traces.log import Log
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


def progress(standing: Standing, reviewer: str) -> Progress:
    verdicts, belief = standing.verdicts, standing.belief
    sides = [verdicts.leaning[row] for row in verdicts.unsettled if row in verdicts.leaning]
    answered_yes = int(belief.state.accepted.sum())
    accepted = answered_yes - sum(sides) + len(standing.implied)
    # The model counts a first vote as a find. Until it is confirmed, it is among the remaining.
    unconfirmed = belief.state.found - accepted
    return Progress(
        candidates=len(standing.contents),
        answered=len(verdicts.answers),
        accepted=accepted,
        implied=len(standing.implied),
        rejected=len(verdicts.leaning) - answered_yes - sides.count(False),
        dismissed=int(standing.dismissed.sum()) if verdicts.dismissed else 0,
        skipped=len(browse.skipped(standing)),
        waiting=len(verdicts.unsettled),
        conflicts=len(verdicts.disputed),
        contradictions=len(belief.contradicted),
        remaining=float(belief.estimate.remaining) + unconfirmed,
        low=int(belief.estimate.low),
        high=int(belief.estimate.high) + unconfirmed,
        target=verdicts.settings.target,
        stop=bool(belief.stop) and not verdicts.unsettled,
        enough=bool(belief.stop),
        next_cost=float(belief.next_cost),
        seconds_per_answer=pace(verdicts.times[reviewer]),
    )


def pace(times: Sequence[int]) -> float | None:
    gaps = [(later - earlier) / 1e6 for earlier, later in pairwise(times[-PACE_OVER - 1 :])]
    gaps = [gap for gap in gaps if gap < BREAK]
    if len(gaps) < PACE_FROM:
        return None
    usual = statistics.median(gaps)
    return statistics.fmean(gap for gap in gaps if gap <= 10 * usual)


def answers_by(standing: Standing) -> dict[str, int]:
    return dict(sorted(Counter(entry.reviewer for entry in standing.verdicts.answers.values()).items()))


def agreement(standing: Standing) -> Agreement | None:
    verdicts = standing.verdicts
    pairs = [pair for row in verdicts.votes for pair in combinations(verdicts.ballots(row).values(), 2)]
    if not pairs:
        return None
    share, yes = statistics.fmean(a == b for a, b in pairs), statistics.fmean((a + b) / 2 for a, b in pairs)
    chance = yes**2 + (1 - yes) ** 2
    return Agreement(len(pairs), share, (share - chance) / (1 - chance) if chance < 1 else None)


def seen(standing: Standing) -> tuple[int, int, int]:
    belief = standing.belief
    return belief.state.found, int(belief.estimate.low), int(belief.estimate.high)


def curve(standing: Standing) -> list[Point]:
    states = [*(entry.seen for entry in standing.verdicts.answers.values()), seen(standing)]
    return [Point(n, at[0], at[0] + at[1], at[0] + at[2]) for n, at in enumerate(states) if at]


def outcome(standing: Standing, now: Progress) -> Outcome:
    contents, path, accepted = standing.contents, standing.file.path, standing.accepted()
    grounds = wording.recommendation(now, contents)
    if "audit" in standing.verdicts.rounds:
        grounds += f" {rounds.state(standing, 'audit').text}"
    rejected = standing.settled(False) if contents.table is not None else []
    return Outcome(
        name=path.name if path else "",
        candidates=now.candidates,
        answered=now.answered,
        target=now.target,
        estimate=Estimate(now.remaining, now.low, now.high),
        stop=now.stop,
        grounds=grounds,
        answers_by=answers_by(standing),
        curve=lambda: curve(standing),
        rules=[
            AcceptedRule(
                *(one.rule, one.scope, one.support, one.satisfied, one.triggered, one.held, one.premises),
                reviewers=_for(one),
                note=one.note,
            )
            for one in accepted
            if one.rule and one.scope
        ],
        log=contents.log,
        reread=(lambda: _reread(standing)) if contents.about.sampled else None,
        table=contents.table,
        rows=[AcceptedRow(one.row, reviewers=_for(one), note=one.note) for one in accepted if not one.rule],
        rejected={row: standing.verdicts.note(row) for row in rejected},
    )


def _for(candidate: Candidate) -> tuple[str, ...]:
    return tuple(sorted(who for who, accept in candidate.votes.items() if accept))


def _reread(standing: Standing) -> Iterator[Log]:
    about, session = standing.contents.about, standing.file.path
    assert session is not None
    for part in parts(find_again(about.inputs, session), about.reading):
        yield read_part(part, about.reading)[0]
