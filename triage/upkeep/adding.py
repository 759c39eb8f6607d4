"""New traces for a review that keeps every answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from triage import progress
from triage.errors import TriageError
from triage.mining.rule_list import RuleList
from triage.review import prepare
from triage.review.loop import Candidate, Review
from triage.rules.calls import SCOPES
from triage.rules.evaluator import evaluate
from triage.rules.listed import Listed
from triage.session import inputs
from triage.session.contents import Contents
from triage.traces import edit
from triage.traces.inputs import Paths, files
from triage.traces.log import Log
from triage.traces.names import outdated
from triage.traces.read import parts, read_log, read_part, settled
from triage.traces.reading import Reading


@dataclass(frozen=True)
class Added:
    notes: Sequence[str]
    """What was read."""
    new: int = 0
    """Candidates that the review did not have."""
    broken: Sequence[tuple[Candidate, int, int]] = ()
    """Accepted rules, each with its violations and its triggers in the new traces."""
    idle: Sequence[Candidate] = ()
    """Accepted rules that none of the session's traces trigger any more."""


def add(
    review: Review,
    traces: Paths,
    *,
    swap: bool = False,
    reading: Reading | None = None,
    scheduler: str | None = None,
    source: Path | None = None,
) -> Added:
    """Mine again with these traces too or, with `swap`, instead. They are read like the first by default."""
    accepted, old, session = review.accepted(), review.contents, review.path
    if old.rules is None or session is None:
        raise TriageError(f"{session}: a review of a list has no traces to add to")
    paths, known = files(traces), inputs.digests(old.about.inputs)
    if not swap:
        paths = [path for path in paths if inputs.fingerprint(path).digest not in known]
        if not paths:
            return Added(["The session has these traces already."])
    # New events must get the names that the answers were given about.
    reading = settled(paths, (reading or old.about.reading).after(old.about.reading))
    reading = replace(reading, spellings=outdated(old.log.names if old.log else ()))
    new, fresh, notes = _mine_again(old, session, paths, swap, reading, scheduler, source)
    assert new.rules is not None
    broken = _broken(accepted, fresh)
    flagged = {candidate.id for candidate, _, _ in broken} | (set() if swap else old.flagged)
    progress.report("Saving the session")
    new.about = replace(new.about, flagged=sorted(flagged))
    review.replace_contents(old, new)
    idle = [candidate for candidate in review.accepted() if not candidate.triggered]
    return Added(notes, int((~old.rules.has(new.rules)).sum()), broken, idle)


def _mine_again(
    old: Contents,
    session: Path,
    paths: list[Path],
    swap: bool,
    reading: Reading,
    scheduler: str | None,
    source: Path | None,
) -> tuple[Contents, Iterable[Log], list[str]]:
    """The new contents, the new traces by themselves, and what was read."""
    assert old.rules is not None and old.log is not None
    about, listing = old.about, _listing(old.rules) if old.about.listing else None
    if not swap and (reading.join or about.reading.join):
        raise TriageError(f"{session}: to join traces across files, give all of them, with --replace")
    whole = None if swap else old.whole if about.sampled else old.log
    if not swap and whole is None and reading != about.reading:
        raise TriageError(f"{session}: it holds a sample, so new traces must be read as the first were")
    fresh: Iterable[Log]
    if whole is None:
        # Counts must be of all traces, so where the session holds a sample the earlier files are read again.
        every = paths if swap else inputs.find_again(about.inputs, session) + paths
        about = replace(about, reading=reading)
        counts, rules = prepare.mine(every, about, listing, scheduler, source)
        held, summary = prepare.located(every, counts, session), counts.summary
        fresh = [counts.sample]
        if prepare.is_sampled(counts):
            fresh = (read_part(part, reading)[0] for part in parts(paths, reading))
    else:
        log, summary = read_log(paths, reading)
        whole = edit.join([whole, log])
        about = replace(about, reading=about.reading.after(reading))
        counts, rules = prepare.mine(whole, about, listing, scheduler, source)
        held, fresh = [*about.inputs, *map(inputs.fingerprint, paths)], [log]
    about = replace(about, history=[*about.history, held], sampled=prepare.is_sampled(counts))
    contents = prepare.ranked(about, rules, counts.sample, old.prior, whole if about.sampled else None)
    return contents, fresh, prepare.notes(summary, counts)


def _listing(rules: RuleList) -> prepare.Listing:
    asks_order = (rules.evidence["about_pair"] > 0).tolist()
    return [
        Listed(rules.rule(row), SCOPES[rules.scope[row]], asks_order=asks)
        for row, asks in enumerate(asks_order)
    ]


def _broken(accepted: Sequence[Candidate], logs: Iterable[Log]) -> list[tuple[Candidate, int, int]]:
    counts = np.zeros((len(accepted), 2), np.int64)
    for log in logs:
        for number, candidate in enumerate(accepted):
            progress.report("Checking the accepted rules", number / len(accepted))
            if candidate.rule and candidate.scope:
                found = evaluate(log, candidate.rule, candidate.scope)
                counts[number] += (~found.satisfied).sum(), len(found.triggers)
    broken = [(one, broke, of) for one, (broke, of) in zip(accepted, counts.tolist(), strict=True) if broke]
    return sorted(broken, key=lambda one: -one[1] / one[2])
