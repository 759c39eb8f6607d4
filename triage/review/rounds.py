"""Second looks: a recheck of doubtful answers, and an audit of what was never asked."""

import json
import math
import secrets

import numpy as np

from triage.arrays import Ints
from triage.errors import TriageError
from triage.review import wording
from triage.review.state import ReviewState
from triage.review.views import Candidate, Mode, Round
from triage.stopping import audit, recheck
from triage.text import counted

METHODS = ("default", "knee")


def waiting(state: ReviewState, mode: Mode, reviewer: str = "") -> list[int]:
    """The rows of the latest such round that lack their answer; this reviewer's skipped ones last."""
    verdicts = state.verdicts
    rows = verdicts.rows(verdicts.rounds[mode]) if mode in verdicts.rounds else []
    if mode == "recheck":
        return [row for row in rows if row not in verdicts.looked_again]
    skips = verdicts.skips.get(reviewer, {})
    rows = [row for row in rows if row not in verdicts.leaning]
    return sorted(rows, key=lambda row: skips[row].time if row in skips else 0)


def doubted(state: ReviewState, method: str, share: float) -> tuple[list[Candidate], str]:
    """The candidates to ask again, and their verdicts so far."""
    if method not in METHODS or not 0 < share <= 1:
        raise TriageError(f"a recheck's method is {' or '.join(METHODS)}, and its share above 0 and up to 1")
    rows, accepted = state.forecast.state.rows, state.forecast.state.accepted
    if not len(rows):
        raise TriageError("nothing has been answered yet, so there is nothing to recheck")
    if method == "knee":
        positions = recheck.knee(accepted)
    else:
        # An answer that was given twice is not asked a third time, while others have had only one look.
        votes = state.verdicts.votes
        once = np.array(
            [all(vote.mode != "recheck" for vote in votes[row].values()) for row in rows.tolist()]
        )
        pool = np.flatnonzero(once if once.any() else ~once)
        held_out = state.model.learner.held_out()
        positions = pool[recheck.doubted(accepted[pool], held_out[pool], math.ceil(share * len(rows)))]
    return [state.candidate(row) for row in rows[positions].tolist()], json.dumps(
        accepted[positions].tolist()
    )


def audit_plan(state: ReviewState, size: int | None, pace: float | None) -> Round:
    found, rest, size = _audit_frame(state, size)
    target = f"{state.verdicts.settings.target:.0%}"
    if not size:
        why = f"Even if all {len(rest):,} unasked candidates were real, recall would be {target} or more"
        return Round(0, 0, f"{why if len(rest) else 'Every candidate has a verdict'}: no audit is needed.")
    best = audit.bound(found, len(rest), size, 0)
    text = (
        f"The audit asks {size:,} of the {counted(len(rest), 'unasked candidate')}, drawn at random"
        f"{f' ({wording.duration(size * pace)} at your pace)' if pace else ''}. If none is real, recall is at"
        f" least {_floor(best.recall)}, with {audit.CONFIDENCE:.0%} confidence."
    )
    if size > len(rest) / 2:
        share = "all" if size == len(rest) else "most"
        text += f" That is {share} of the rest: with {found:,} found, a small sample cannot prove {target}."
    return Round(0, size, text)


def audit_sample(state: ReviewState, size: int | None) -> tuple[list[Candidate], str]:
    """The drawn candidates, and as JSON the counts at the draw, which the bound needs later."""
    found, rest, size = _audit_frame(state, size)
    drawn = audit.draw(rest, size, secrets.randbits(64))
    frame = {"found": found, "rest": len(rest), "of": len(state.contents)}
    return [state.candidate(row) for row in drawn.tolist()], json.dumps(frame)


def _audit_frame(state: ReviewState, size: int | None) -> tuple[int, Ints, int]:
    if size is not None and size < 1:
        raise TriageError(f"an audit asks at least one question, not {size}")
    forecast = state.forecast
    found, rest = forecast.state.found, np.flatnonzero(forecast.undecided)
    needed = size or audit.sample_size(found, len(rest), state.verdicts.settings.target)
    return found, rest, min(needed, len(rest))


def report(state: ReviewState, mode: Mode) -> Round:
    verdicts = state.verdicts
    start = verdicts.rounds[mode]
    rows = verdicts.rows(start)
    done = len(rows) - len(waiting(state, mode))
    if done < len(rows):
        return Round(done, len(rows), f"{mode.capitalize()}: {done:,} of {len(rows):,} answered.")
    if mode == "recheck":
        before = json.loads(start.text)
        changed = sum(verdicts.leaning.get(row) != was for row, was in zip(rows, before, strict=True))
        return Round(done, done, f"Rechecked {counted(done, 'answer')}: {changed:,} changed.")
    frame, hits = json.loads(start.text), sum(verdicts.leaning[row] for row in rows)
    bound = audit.bound(frame["found"], frame["rest"], done, hits)
    met = bound.recall >= verdicts.settings.target - 1e-9
    text = (
        f"Audit: {hits:,} real among {done:,} drawn from {frame['rest']:,}. With {audit.CONFIDENCE:.0%}"
        f" confidence at most {bound.missed:,} more are real, so recall among the {frame['of']:,} candidates"
        f" is at least {_floor(bound.recall)}: the target is {'proved' if met else 'not proved'}."
    )
    return Round(done, done, text)


def _floor(share: float) -> str:
    """A lower bound is never rounded up."""
    return f"{math.floor(1000 * share + 1e-9) / 10:g}%"
