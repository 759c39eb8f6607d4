"""Second looks: a recheck of doubtful answers, and an audit of what was never asked."""

import json
import math
import secrets

import numpy as np

from triage.arrays import Ints
from triage.errors import TriageError
from triage.reviewing import wording
from triage.reviewing.standing import Standing
from triage.reviewing.views import Candidate, Mode, Round
from triage.stopping import audit, recheck
from triage.text import counted

METHODS = ("default", "knee")


def waiting(standing: Standing, mode: Mode, reviewer: str = "") -> list[int]:
    """The rows of the latest such round that lack their answer; this reviewer's skipped ones last."""
    verdicts = standing.verdicts
    rows = verdicts.rows(verdicts.rounds[mode]) if mode in verdicts.rounds else []
    if mode == "recheck":
        return [row for row in rows if row not in verdicts.looked_again]
    skips = verdicts.skips.get(reviewer, {})
    rows = [row for row in rows if row not in verdicts.leaning]
    return sorted(rows, key=lambda row: skips[row].time if row in skips else 0)


def finished(standing: Standing, mode: Mode) -> bool:
    return not waiting(standing, mode)


def doubted(standing: Standing, method: str, share: float) -> tuple[list[Candidate], str]:
    """The candidates to ask again, and their verdicts so far."""
    if method not in METHODS or not 0 < share <= 1:
        raise TriageError(f"a recheck's method is {' or '.join(METHODS)}, and its share above 0 and up to 1")
    rows, accepted = standing.belief.state.rows, standing.belief.state.accepted
    if not len(rows):
        raise TriageError("nothing has been answered yet, so there is nothing to recheck")
    if method == "knee":
        positions = recheck.knee(accepted)
    else:
        # An answer that was given twice is not asked a third time, while others have had only one look.
        votes = standing.verdicts.votes
        once = np.array(
            [all(vote.mode != "recheck" for vote in votes[row].values()) for row in rows.tolist()]
        )
        pool = np.flatnonzero(once if once.any() else ~once)
        held_out = standing.believer.learner.held_out()
        positions = pool[recheck.doubted(accepted[pool], held_out[pool], math.ceil(share * len(rows)))]
    return [standing.candidate(row) for row in rows[positions].tolist()], json.dumps(
        accepted[positions].tolist()
    )


def audit_plan(standing: Standing, size: int | None, pace: float | None) -> Round:
    found, rest, size = _audit_frame(standing, size)
    target = f"{standing.verdicts.settings.target:.0%}"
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


def audit_sample(standing: Standing, size: int | None) -> tuple[list[Candidate], str]:
    """The drawn candidates, and what the bound needs to remember of this moment."""
    found, rest, size = _audit_frame(standing, size)
    drawn = audit.draw(rest, size, secrets.randbits(64))
    frame = {"found": found, "rest": len(rest), "of": len(standing.contents)}
    return [standing.candidate(row) for row in drawn.tolist()], json.dumps(frame)


def _audit_frame(standing: Standing, size: int | None) -> tuple[int, Ints, int]:
    if size is not None and size < 1:
        raise TriageError(f"an audit asks at least one question, not {size}")
    belief = standing.belief
    found, rest = belief.state.found, np.flatnonzero(belief.undecided)
    needed = size or audit.sample_size(found, len(rest), standing.verdicts.settings.target)
    return found, rest, min(needed, len(rest))


def state(standing: Standing, mode: Mode) -> Round:
    verdicts = standing.verdicts
    start = verdicts.rounds[mode]
    rows = verdicts.rows(start)
    done = len(rows) - len(waiting(standing, mode))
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
