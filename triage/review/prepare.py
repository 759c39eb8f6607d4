"""From traces to what a session holds, for a new one and for one that gets more traces."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from triage import progress
from triage.errors import TriageError
from triage.evidence.gather import with_evidence
from triage.mining.candidates import listed, mined, pairs_of
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally, tally, tally_log
from triage.ranking.prior import Prior
from triage.review.model import prior_probability
from triage.rules.listed import Listed
from triage.session import inputs
from triage.session.contents import About, Contents
from triage.session.ranked import Ranked
from triage.traces.log import Log
from triage.traces.summary import Summary

Listing: TypeAlias = Sequence[Listed]


def mine(
    source: Sequence[Path] | Log, about: About, listing: Listing | None, scheduler: str | None
) -> tuple[Tally, RuleList]:
    least, scopes = about.settings.min_confidence, about.settings.scopes
    options: dict[str, Any] = {"min_confidence": least} if listing is None else {"pairs": pairs_of(listing)}
    if isinstance(source, Log):
        counts = tally_log(source, **options)
    else:
        counts = tally(source, about.reading, scheduler=scheduler, **options)
    progress.report("Weighing the evidence")
    if listing is None:
        return counts, with_evidence(mined(counts, about.settings.kinds, least, scopes), counts)
    return counts, with_evidence(listed(counts, listing, scopes), counts, [one.asks_order for one in listing])


def ranked(about: About, rules: RuleList, log: Log, prior: Prior, whole: Log | None = None) -> Contents:
    if not len(rules):
        raise TriageError(
            "the traces give no candidate: none has two different events, or --kinds and --min-confidence"
            " leave none; `triage inspect` shows what was read"
        )
    progress.report("Ranking")
    return Contents(
        about, Ranked(rules, prior_probability(prior, rules, log)), lambda: log, lambda: prior, lambda: whole
    )


def is_sampled(counts: Tally) -> bool:
    return len(counts.sample) < counts.summary.events


def located(paths: Sequence[Path], counts: Tally, session: Path | None) -> list[inputs.Input]:
    if session is None:
        return []
    found = [inputs.fingerprint(path) for path in paths]
    if not is_sampled(counts):
        return found
    return [one._replace(path=inputs.relative(path, session)) for one, path in zip(found, paths, strict=True)]


def notes(summary: Summary, counts: Tally) -> list[str]:
    return [*summary.lines(), *filter(None, [counts.left_out])]
