"""What votes and experts cost, and which errors they leave, with simulated reviewers who slip at random."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import triage
from benchmarks.harness import Row, made_log
from benchmarks.sessions import is_real
from triage.traces.log import Log
from triage.traces.read import read_log

SLIPS, EXPERT_SLIPS = 0.1, 0.02
TEAMS = {
    "one vote": (["a", "b", "c"], 1),
    "one vote, with an expert": (["a", "b", "expert"], 1),
    "two votes": (["a", "b", "c"], 2),
    "two votes, with an expert": (["a", "b", "expert"], 2),
}


def simulate(log: Log, names: list[str], votes: int, seed: int) -> Counter[str]:
    """The reviewers take turns, until the review has nothing more for any of them."""
    chance, experts = random.Random(seed), [name for name in names if name == "expert"]
    kinds = ("response", "precedence")
    with triage.create(None, log=log, kinds=kinds, votes=votes, experts=experts) as review:
        team = [triage.Review(review._state, name) for name in names]
        before = -1
        while before < (before := review.progress().answered):
            for member in team:
                candidate = member.next()
                if candidate and (candidate.votes or not member.progress().enough):
                    slip = chance.random() < (EXPERT_SLIPS if member.reviewer in experts else SLIPS)
                    member.answer(candidate, "accept" if is_real(candidate) != slip else "reject")
        real = sum(is_real(review.candidate(row)) for row in range(len(review)))
        accepted = Counter(map(is_real, review.accepted()))
        return Counter(
            {
                "answers": review.progress().answered,
                "answers of the expert": review.answers_by().get("expert", 0),
                "wrongly accepted": accepted[False],
                f"missed of {real} real rules": real - accepted[True],
            }
        )


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    log, _ = read_log([made_log(scratch, 25_000, 50, 400)])
    runs = 2 if quick else 20
    for team, (names, votes) in TEAMS.items():
        total: Counter[str] = Counter()
        for seed in range(runs):
            total.update(simulate(log, names, votes, seed))
        yield from (Row(f"{team}: {what}", count / runs, "a review") for what, count in total.items())
