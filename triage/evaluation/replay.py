"""Playing a reviewer who knows the labels, through the real review loop."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triage import progress
from triage.arrays import Bools
from triage.errors import TriageError
from triage.evaluation.metrics import needed
from triage.review.loop import Review
from triage.stopping import published, recheck

HIGH_RECALL = 0.95


class Caught(NamedTuple):
    """What a recheck asks, and the slips among it."""

    asked: int
    wrongly_accepted: int
    wrongly_rejected: int


@dataclass(frozen=True)
class Replay:
    candidates: int
    true: int
    target: float
    found: list[int]
    """After 0, 1, 2... answers, the true candidates that were asked or implied."""
    stops: dict[str, int]
    """The answers after which each stop rule first said stop. The review's own rule comes first."""
    rechecks: dict[str, Caught]
    """At the review's own stop. "everything" asks all answers again, and so counts all slips."""

    def answers_for(self, recall: float) -> int | None:
        """Return the answers after which recall was this high, or None if the replay ended before."""
        answers = bisect_left(self.found, needed(self.true, recall))
        return answers if answers < len(self.found) else None

    def recall(self, answers: int) -> float:
        return self.found[answers] / self.true if self.true else 1.0

    def met(self, answers: int) -> bool:
        return self.found[answers] >= needed(self.true, self.target)


def replay(review: Review, truth: Bools, *, flip: float = 0, compare_stops: bool = False) -> Replay:
    """Answer a new review until the target and HIGH_RECALL are reached, and every stop rule has said stop.

    Each answer is wrong with probability `flip`. `compare_stops` adds the published stop rules.
    """
    if not 0 <= flip <= 1:
        raise TriageError(f"the share of wrong answers is from 0 to 1, not {flip}")
    # What the language guarantees is never asked, so it is nothing to find, and no false rule either.
    real, truth = truth, truth & review.forecast.undecided
    settings, true = review.settings, int(truth.sum())
    # Seeded apart, so that the slips are unrelated to a random start, and to those of other tasks.
    verdicts = real ^ (np.random.default_rng([settings.seed, len(truth)]).random(len(truth)) < flip)
    rules = {settings.stop_rule: lambda _: review.forecast.stop} | {
        name: rule for name, rule in published.RULES.items() if compare_stops and name != settings.stop_rule
    }
    goal = needed(true, max(settings.target, HIGH_RECALL))
    found: list[int] = []
    stops: dict[str, int] = {}
    rechecks: dict[str, Caught] = {}
    while True:
        candidate, state = review.next(), review.forecast.state
        found.append(int((truth & ~state.undecided).sum()))
        for name, rule in rules.items():
            if name not in stops and (candidate is None or rule(state)):
                stops[name] = len(found) - 1
        if settings.stop_rule in stops and not rechecks:
            rechecks = _rechecks(review, truth)
        if candidate is None or (found[-1] >= goal and len(stops) == len(rules)):
            return Replay(
                len(truth), true, settings.target, found, {name: stops[name] for name in rules}, rechecks
            )
        progress.report(f"Replaying answer {len(found):,}", found[-1] / max(true, 1))
        review.answer(candidate, "accept" if verdicts[candidate.row] else "reject")


def _rechecks(review: Review, truth: Bools) -> dict[str, Caught]:
    state = review.forecast.state
    accepted, wrong = state.accepted, state.accepted != truth[state.rows]
    held_out = review.held_out()
    picks = {
        "default": recheck.doubted(accepted, held_out),
        "knee": recheck.knee(accepted),
        "everything": np.arange(len(accepted)),
    }
    return {
        name: Caught(len(at), int((wrong & accepted)[at].sum()), int((wrong & ~accepted)[at].sum()))
        for name, at in picks.items()
    }
