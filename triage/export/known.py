"""What makes two violations the same one, from one run of a suite to the next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from triage import progress
from triage.arrays import Ints
from triage.mining.imported import Known, Listed
from triage.rules.excerpts import Site, by_site
from triage.rules.rule import Scope
from triage.rules.violations import trace_of, violations
from triage.traces.log import Log


class Place(NamedTuple):
    """A rule's violations at one call site, with one entry for each trace that has any."""

    site: Site
    keys: list[Known]
    counts: Ints
    earliest: Ints
    """The position of the trace's first violation here."""


def places(log: Log, broken: Ints) -> Iterator[Place]:
    for text, positions in by_site(log, broken):
        site = Site.parse(text)
        function = f"{site.path} {site.function}".strip()
        traces, starts, counts = np.unique(trace_of(log, positions), return_index=True, return_counts=True)
        keys = [Known(log.trace_names[trace], function) for trace in traces.tolist()]
        yield Place(site, keys, counts, positions[starts])


def with_known(rules: Sequence[tuple[Listed, Scope]], logs: Iterable[Log]) -> list[Listed]:
    """The rules, each with the violations that these logs have."""
    known: list[set[Known]] = [set() for _ in rules]
    for log in logs:
        for number, (listed, scope) in enumerate(rules):
            progress.report("Finding known violations", number / len(rules))
            for place in places(log, violations(log, listed.rule, scope)):
                known[number].update(place.keys)
    return [replace(listed, known=frozenset(keys)) for (listed, _), keys in zip(rules, known, strict=True)]
