"""From traces to what a session holds, for a new one and for one that gets more traces."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from triage import progress
from triage.errors import TriageError
from triage.mining.candidates import listed, mined
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally, tally, tally_log
from triage.ranking.prior import Prior
from triage.review.model import prior_probability
from triage.rules.rule import Rule, Scope
from triage.session import inputs
from triage.session.contents import About, Contents
from triage.session.ranked import Ranked
from triage.traces.log import Log
from triage.traces.summary import Summary

Listing: TypeAlias = Sequence[tuple[Rule, Scope | None]]


def mine(
    source: Sequence[Path] | Log, about: About, listing: Listing | None, scheduler: str | None
) -> tuple[Tally, RuleList]:
    least = about.settings.min_confidence
    options: dict[str, Any] = (
        {"min_confidence": least} if listing is None else {"pairs": {rule[1:] for rule, _ in listing}}
    )
    if isinstance(source, Log):
        counts = tally_log(source, **options)
    else:
        counts = tally(source, about.reading, scheduler=scheduler, **options)
    progress.report("Weighing the evidence")
    if listing is None:
        return counts, mined(counts, about.settings.kinds, least)
    return counts, listed(counts, [rule for rule, _ in listing], [scope for _, scope in listing])


def ranked(about: About, rules: RuleList, log: Log, prior: Prior) -> Contents:
    if not len(rules):
        raise TriageError(
            "the traces give no candidate: none has two different events, or --kinds and --min-confidence"
            " leave none; `triage inspect` shows what was read"
        )
    progress.report("Ranking")
    return Contents(about, Ranked(rules, prior_probability(prior, rules, log)), lambda: log, lambda: prior)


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
