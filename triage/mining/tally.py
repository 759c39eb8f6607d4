"""From files or a log to the pairs worth judging, with their exact counts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from triage import progress
from triage.arrays import Ints, find
from triage.mining import workers
from triage.mining.counts import Counts, count
from triage.mining.file_groups import FileGroup, count_group, file_groups, survey
from triage.mining.plan import Pairs, Plan
from triage.mining.propose import codes, combined, propose
from triage.mining.sample import sample
from triage.mining.units import scopes
from triage.rules.calls import Scope
from triage.rules.lineage import by_family
from triage.traces import edit
from triage.traces.inputs import Paths
from triage.traces.log import Log
from triage.traces.read import parts, read_log, require_events
from triage.traces.reading import Reading
from triage.traces.summary import REPEATED_IDS, Summary

Result = TypeVar("Result")

SAMPLE = 2_000_000
"""A log of up to this many events is kept whole."""
GLIMPSE = 100_000
WORTH_A_PROCESS = 32 << 20
"""Bytes of input that take longer to count than a process takes to start."""


@dataclass(frozen=True)
class Tally:
    names: Sequence[str]
    first: Ints
    then: Ints
    """The pairs are sorted, and each one's reverse is among them."""
    counts: Mapping[Scope, Counts]
    """There is no "object" in a log without objects."""
    sample: Log
    """The log, or a sample of a large one, with the same `names`."""
    summary: Summary
    left_out: str = ""
    """A sentence on the pairs that were not counted, if there are any."""

    @cached_property
    def glimpse(self) -> Log:
        """A smaller sample still, for what need not be exact."""
        return sample(self.sample, GLIMPSE)

    @cached_property
    def reverses(self) -> Ints:
        """For each pair, where its reverse is."""
        return self.find(self.then, self.first)

    def codes(self, names: Iterable[str]) -> Ints:
        return codes(names, self.names)

    def find(self, first: Ints, then: Ints) -> Ints:
        """Where each pair is, or -1."""
        size = np.int64(len(self.names))
        return find(self.first * size + self.then, first * size + then)


def tally_log(log: Log, *, pairs: Pairs | None = None, min_confidence: float | None = None) -> Tally:
    """Count the given pairs of names, which need not occur, or else those that `propose` finds."""
    pairs = None if pairs is None else list(pairs)
    log = by_family(log, (name for pair in pairs or () for name in pair))
    summary = Summary(traces=log.traces, events=len(log), names=list(log.names))
    if pairs is None:
        plan = Plan.proposed(propose(log, min_confidence), min_confidence)
    else:
        plan = Plan.given(log.names, pairs)
    log = plan.recoded(log)
    counts = {scope: count(log, scope, plan.first, plan.then) for scope in scopes(log)}
    return Tally(plan.names, plan.first, plan.then, counts, sample(log, SAMPLE), summary, plan.left_out)


def tally(
    paths: Paths,
    reading: Reading,
    *,
    pairs: Pairs | None = None,
    min_confidence: float | None = None,
    scheduler: str | None = None,
) -> Tally:
    """As `tally_log`, for files. `scheduler` is the address of a Dask cluster that can read them."""
    separate = parts(paths, reading)
    split = file_groups(separate, reading)
    if len(split) == 1 and not scheduler:
        log, summary = read_log([path for part in separate for path in part], reading)
        return replace(tally_log(log, pairs=pairs, min_confidence=min_confidence), summary=summary)
    useful = min(len(split), sum(group.size for group in split) // WORTH_A_PROCESS + 1)
    with workers.cluster(scheduler) if scheduler else workers.processes(useful) as mapper:
        return _tally_groups(mapper, split, pairs, min_confidence)


def _tally_groups(
    mapper: workers.Mapper, split: Sequence[FileGroup], pairs: Pairs | None, min_confidence: float | None
) -> Tally:
    """Read each group twice: to propose pairs, and to count the pairs that any group proposed."""

    def watched(step: str, results: Iterator[Result]) -> Iterator[Result]:
        progress.report(step, 0)
        for done, result in enumerate(results, 1):
            yield result
            progress.report(step, done / len(split))

    summaries, proposal, found = [], None, dict[Scope, None]()
    first_reading = partial(survey, proposing=pairs is None, min_confidence=min_confidence)
    for each in watched("Looking for pairs", mapper(first_reading, split)):
        summaries.append(each.summary)
        found |= dict.fromkeys(each.scopes)
        if each.proposal:
            proposal = combined([proposal, each.proposal], min_confidence) if proposal else each.proposal
    summary = sum(summaries, Summary())
    require_events(summary)
    plan = Plan.proposed(proposal, min_confidence) if proposal else Plan.given(summary.names, pairs or ())

    second_reading = partial(
        count_group,
        plan=plan,
        scopes=list(found),
        sampled=SAMPLE / summary.events,
        name_files=REPEATED_IDS in summary.notes,
    )
    counts, samples = dict[Scope, Counts](), []
    for more, part in watched("Counting", mapper(second_reading, list(zip(split, summaries, strict=True)))):
        counts = {scope: counts[scope] + more[scope] for scope in counts} or more
        samples.append(part)
    return Tally(plan.names, plan.first, plan.then, counts, edit.join(samples), summary, plan.left_out)
