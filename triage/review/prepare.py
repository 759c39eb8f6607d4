"""From traces to what a session holds, for a new one and for one that gets more traces."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from triage import progress
from triage.arrays import Evidence, Floats, Ints, column
from triage.errors import TriageError
from triage.evidence.gather import with_evidence
from triage.evidence.measures import measures
from triage.memory import without_collecting
from triage.mining import trial
from triage.mining.candidates import listed, mined, pairs_of
from triage.mining.facts import facts, guaranteed
from triage.mining.forms import with_forms
from triage.mining.rule_list import RuleList
from triage.mining.sample import sample
from triage.mining.sessions import is_of_sessions, with_rare_words_sealed, worth_weighing
from triage.mining.tally import GLIMPSE, Tally, tally, tally_log
from triage.mining.unrun import unrun_endings
from triage.ranking.prior import Prior, resolve
from triage.ranking.worth import Slips
from triage.review import settled
from triage.review.models import unusual
from triage.rules.calls import SCOPES
from triage.rules.listed import Listed
from triage.rules.slips import caught, slip_count, weights
from triage.session import inputs
from triage.session.contents import About, Contents
from triage.session.ranked import Ranked
from triage.source.behaviour import Code
from triage.source.tree import SourceTree
from triage.traces.log import Log
from triage.traces.summary import Summary

Listing: TypeAlias = Sequence[Listed]


MOST_WEIGHED, UNLIKELY = 2500, 0.003
"""Slips are worked out for at most so many rules, and for none this improbable."""
ASSUMED_WEIGHT = 0.5


def mine(
    traces: Sequence[Path] | Log,
    about: About,
    listing: Listing | None,
    scheduler: str | None,
    source: str | PathLike[str] | None,
) -> tuple[Tally, RuleList]:
    least, scopes = about.settings.min_confidence, about.settings.scopes
    options: dict[str, Any] = {"min_confidence": least} if listing is None else {"pairs": pairs_of(listing)}
    if source is not None and not Path(source).is_dir():
        raise TriageError(f"{source}: the source must be a folder")
    if isinstance(traces, Log):
        counts = tally_log(traces, **options)
    else:
        counts = tally(traces, about.reading, scheduler=scheduler, **options)
    rules = (
        mined(counts, about.settings.kinds, least, scopes)
        if listing is None
        else listed(counts, listing, scopes)
    )
    is_python = counts.sample.language == "python"
    if is_python and listing is None:
        rules = rules.take(np.flatnonzero(settled.unsettled(rules)))
        rules = with_forms(rules, counts, about.settings.kinds, scopes)
    progress.report("Weighing the evidence")
    asks_order = False if listing is None else [one.asks_order for one in listing]
    return counts, _with_evidence(rules, counts, about, asks_order, source if is_python else None)


@without_collecting()
def _with_evidence(
    rules: RuleList,
    counts: Tally,
    about: About,
    asks_order: Sequence[bool] | bool,
    source: str | PathLike[str] | None,
) -> RuleList:
    """Return the rules with their evidence, and after them those that only the source suggests."""
    log = counts.sample
    code = None if source is None else Code(SourceTree(Path(source)), counts.names, log.sites)
    rules = with_evidence(
        rules, counts, asks_order, code, settled.resource_classes() if log.language == "python" else ()
    )
    if code and about.asks_for_facts and (unrun := unrun_endings(code, log)):
        more = tally_log(counts.glimpse, pairs=pairs_of(unrun))
        rules += with_evidence(listed(more, unrun, about.settings.scopes), more, source=code)
    return rules


def ranker_evidence(needs_measures: bool, rules: RuleList, log: Log) -> Evidence:
    """What a ranker reads of each rule: our evidence, or the ranking paper's measures."""
    return (
        measures(log, rules.kind, rules.first, rules.then, rules.scope) if needs_measures else rules.evidence
    )


def prior_probability(prior: Prior, rules: RuleList, log: Log) -> Floats:
    return prior.probability(ranker_evidence(prior.needs_measures, rules, log))


def asks_of_sessions(about: About, log: Log, prior: Prior) -> bool:
    """Whether to ask for what flags failed sessions. That ranks by no prior, so one's own rules it out."""
    return about.asks_for_facts and is_of_sessions(log) and prior is resolve(None)


def ranked(about: About, rules: RuleList, log: Log, prior: Prior, whole: Log | None = None) -> Contents:
    if not len(rules):
        raise TriageError(
            "the traces give no candidate: none has two different events, or --kinds and --min-confidence"
            " leave none; `triage inspect` shows what was read"
        )
    progress.report("Ranking")
    if about.reading.templates and not about.listing:
        rules = with_rare_words_sealed(rules, log)
    about = replace(about, of_sessions=asks_of_sessions(about, log, prior))
    if about.of_sessions:
        held = of_sessions(rules, log)
        return Contents(about, held, lambda: log, lambda: prior, lambda: whole)
    probability, slips = prior_probability(prior, rules, log), None
    if about.asks_for_facts and log.object is not None and prior.ranker == "default":
        rows = np.flatnonzero((probability > UNLIKELY) & ~guaranteed(rules))
        slips = slips_of(rules, rows[np.argsort(-probability[rows], kind="stable")], log)
    return Contents(about, Ranked(rules, probability, slips), lambda: log, lambda: prior, lambda: whole)


def of_sessions(rules: RuleList, log: Log, rows: Ints | None = None) -> Ranked:
    """Rank the rules on a log of sessions, and find what the best, or those in `rows`, would catch."""
    rows = worth_weighing(rules, log) if rows is None else rows
    found = [trial.caught(log, rules.rule(row)) for row in rows.tolist()]
    slip = np.concatenate([np.empty(0, np.int64), *found])
    slips = Slips(np.repeat(rows, [*map(len, found)]), slip, trial.weights(log, slip))
    return Ranked(rules, unusual.prior(rules, slips, log), slips)


def slips_of(rules: RuleList, rows: Ints, log: Log) -> Slips:
    """Find what these rules would catch.

    Each fact that the log cannot show, or that is past MOST_WEIGHED rules, is taken to catch one slip.
    """
    glimpse, weighed = sample(log, GLIMPSE), np.sort(rows[:MOST_WEIGHED])
    rest = np.append(rows[MOST_WEIGHED:], weighed[column(rules.evidence, "unrun")[weighed] > 0])
    found: list[Ints] = []
    for done, row in enumerate(weighed.tolist()):
        progress.report("Finding what each rule would catch", done / len(weighed))
        found.append(caught(glimpse, rules.rule(row), SCOPES[rules.scope[row]]))
    slip = np.concatenate([np.empty(0, np.int64), *found])
    assumed = slip_count(glimpse) + facts(rules, rules.scope)[rest]
    return Slips(
        np.append(np.repeat(weighed, [*map(len, found)]), rest),
        np.append(slip, assumed),
        np.append(weights(glimpse, slip), np.full(len(rest), ASSUMED_WEIGHT)),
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
