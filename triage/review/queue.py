"""Which question a reviewer gets next."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from triage.arrays import Bools
from triage.review import groups, rounds
from triage.review.state import ReviewState
from triage.review.views import Candidate, Mode
from triage.session import claims

SKIP_FOR = 10
"""A skipped candidate waits for this many answers, and twice as many after each further skip."""
DOUBTFUL = 0.2
"""A question is for an expert if its probability is this near to a half."""
CHOICE = 10
"""Of so many best questions, each reviewer gets the first that suits an expert, or a non-expert."""


def held(state: ReviewState, reviewer: str, mode: Mode, without: Collection[str]) -> int | None:
    """The question that this process has claimed, if it is still open and needs no new lease."""
    mine = claims.everyone(state.file).get(reviewer)
    if mine and mine.fresh and mine.mode == mode and mine.candidate not in without:
        row = state.contents.candidates.find(mine.candidate)
        if row is not None and _open(state, reviewer, mode, row):
            return row
    return None


def claim(state: ReviewState, reviewer: str, mode: Mode, without: Collection[str] = ()) -> int | None:
    """Choose a question, and keep it from the others. Needs the write lock."""
    find = state.contents.candidates.find
    everyone = claims.everyone(state.file)
    mine = everyone.pop(reviewer, None)
    taken = {
        row: who
        for who, claim in everyone.items()
        if claim.live and (row := find(claim.candidate)) is not None
    }
    barred = taken.keys() | {row for id in without if (row := find(id)) is not None}
    wishes = [find(mine.candidate)] if mine and mine.mode == mode else []
    if undone := state.verdicts.taken_back.get(reviewer):
        wishes += state.verdicts.rows(undone)[:1]
    if mode == "review":
        rest: Iterable[int] = _ranked(state, reviewer, taken, barred)
    else:
        rest = rounds.waiting(state, mode, reviewer)
    for row in chain(wishes, rest):
        if row is not None and row not in barred and _open(state, reviewer, mode, row):
            claims.take(state.file, reviewer, state.contents.candidates.id(row), mode)
            return row
    return None


def release(state: ReviewState, reviewer: str, answered: Sequence[Candidate]) -> None:
    mine = claims.everyone(state.file).get(reviewer)
    if mine and any(candidate.id == mine.candidate for candidate in answered):
        claims.drop(state.file, reviewer)


def _open(state: ReviewState, reviewer: str, mode: Mode, row: int) -> bool:
    if mode != "review":
        return row in rounds.waiting(state, mode, reviewer)
    return groups.is_open(state, reviewer, row)


def _ranked(state: ReviewState, reviewer: str, taken: dict[int, str], barred: set[int]) -> Iterator[int]:
    """Rows in the order of preference; the caller takes the first that is free."""
    verdicts = state.verdicts
    skips, answers = verdicts.skips[reviewer], len(verdicts.times[reviewer])
    resting = [
        row for row, skip in skips.items() if answers - skip.answers < SKIP_FOR * 2 ** (skip.times - 1)
    ]
    # The other members of a teammate's open question come last, unless they are in conflict.
    later = {
        *resting,
        *(member for row, who in taken.items() for member in groups.members(state, who, row)),
    }
    experts = verdicts.settings.experts
    duties = ("conflict",) if reviewer in experts else ("waiting",) if experts else ("conflict", "waiting")
    for row, need in verdicts.unsettled.items():
        if need in duties and row not in (resting if need == "conflict" else later):
            yield row
    fresh = state.forecast.askable.copy()
    fresh[[*barred, *later, *verdicts.unsettled]] = False
    if fresh.any():
        yield _best(state, fresh, reviewer)
    yield from (row for row in (*verdicts.unsettled, *sorted(later)) if row not in skips)
    yield from skips


def _best(state: ReviewState, fresh: Bools, reviewer: str) -> int:
    rows = np.flatnonzero(fresh)
    priority, experts = state.forecast.priority[rows], state.verdicts.settings.experts
    if not experts:
        return int(rows[priority.argmax()])
    top = np.argpartition(-priority, min(CHOICE, len(rows)) - 1)[:CHOICE]
    top = rows[top[np.lexsort((top, -priority[top]))]]
    probability = state.forecast.probability[top]
    suited = (abs(probability - 0.5) < DOUBTFUL) == (reviewer in experts)
    # Experts get the doubtful questions and the others the clear ones, but none of far lower probability.
    return int(top[np.argmax(suited & (probability >= probability[0] / 2))])
