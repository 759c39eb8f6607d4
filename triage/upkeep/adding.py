"""New traces for a review that keeps every answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from triage import progress
from triage.errors import TriageError
from triage.mining.rule_list import RuleList
from triage.review import Candidate, Review
from triage.reviewing import prepare, revise
from triage.rules.rule import SCOPES
from triage.rules.violations import triggers
from triage.session import claims, inputs
from triage.session.contents import Contents
from triage.traces import edit
from triage.traces.inputs import Paths, files
from triage.traces.log import Log
from triage.traces.read import parts, read_log, read_part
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
) -> Added:
    """Mine again with these traces too or, with `swap`, instead. They are read like the first by default."""
    standing, session = review.standing, review.path
    standing.catch_up()
    file, old = standing.file, standing.contents
    if old.rules is None or old.log is None or session is None:
        raise TriageError(f"{session}: a review of a list has no traces to add to")
    before, accepted = file.checksums(), review.accepted()
    about = replace(old.about, reading=reading or old.about.reading)
    paths, known = files(traces), inputs.digests(about.inputs)
    if not swap:
        paths = [path for path in paths if inputs.fingerprint(path).digest not in known]
        if not paths:
            return Added(["The session has these traces already."])
        if about.reading.join:
            raise TriageError(
                f"{session}: its traces are joined across files; give all of them, with --replace"
            )

    # Counts must be of all traces, so where the session holds a sample the earlier files are read again.
    whole = swap or about.sampled
    earlier = inputs.find_again(about.inputs, session) if about.sampled and not swap else []
    listing = _listing(old.rules) if about.listing else None
    if whole:
        counts, rules = prepare.mine(earlier + paths, about, listing, scheduler)
        now, summary = prepare.located(earlier + paths, counts, session), counts.summary
        fresh: Iterable[Log] = [counts.sample]
        if prepare.is_sampled(counts):
            fresh = (read_part(part, about.reading)[0] for part in parts(paths, about.reading))
    else:
        log, summary = read_log(paths, about.reading)
        counts, rules = prepare.mine(edit.join([old.log, log]), about, listing, scheduler)
        now, fresh = [*about.inputs, *prepare.located(paths, counts, session)], [log]
    if counts.sample.object is None and "object" in standing.verdicts.scopes.values():
        raise TriageError(
            f"{paths[0]}: it names no objects, and {session} has answers about rules per object"
        )

    broken = _broken(accepted, fresh)
    flagged = sorted({*(() if swap else about.flagged), *(candidate.id for candidate, _, _ in broken)})
    about = replace(about, flagged=flagged, history=[*about.history, now], sampled=prepare.is_sampled(counts))
    if not whole:
        about = replace(about, reading=old.about.reading)
    ranked = prepare.rank(rules, counts.sample, old.prior)
    progress.report("Saving the session")
    new_parts = Contents(about, ranked, lambda: counts.sample, lambda: old.prior).parts()
    with file.transaction(writing=True):
        if file.checksums()["about"] != before["about"]:
            raise TriageError(f"{session}: another process changed its traces meanwhile; add these again")
        file.put(new_parts)
        revise.cover_ledger(file)
        claims.drop_all(file)
    idle = [candidate for candidate in review.accepted() if not candidate.triggered]
    return Added(prepare.notes(summary, counts), int((~old.has(rules)).sum()), broken, idle)


def _listing(rules: RuleList) -> prepare.Listing:
    return [(rules.rule(row), SCOPES[rules.scope[row]]) for row in range(len(rules))]


def _broken(accepted: Sequence[Candidate], logs: Iterable[Log]) -> list[tuple[Candidate, int, int]]:
    counts = np.zeros((len(accepted), 2), np.int64)
    for log in logs:
        for number, candidate in enumerate(accepted):
            progress.report("Checking the accepted rules", number / len(accepted))
            if candidate.rule and candidate.scope:
                satisfied = triggers(log, candidate.rule, candidate.scope).satisfied
                counts[number] += (~satisfied).sum(), len(satisfied)
    found = [(one, broke, of) for one, (broke, of) in zip(accepted, counts.tolist(), strict=True) if broke]
    return sorted(found, key=lambda one: -one[1] / one[2])
