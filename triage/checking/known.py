"""Known violations, and what makes one the same from run to run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from triage import progress
from triage.arrays import Ints
from triage.rules.evaluator import evaluate
from triage.rules.excerpts import by_site
from triage.rules.index import trace_of
from triage.rules.listed import Known, Listed
from triage.source.site import Site
from triage.traces.edit import unlabelled
from triage.traces.log import Log

_REPEAT = re.compile(r" #\d+$")


def keys(log: Log, site: Site, traces: Ints) -> list[Known]:
    function = f"{site.path} {site.function}".strip()
    tests = [unlabelled(log.trace_names[trace]) for trace in traces.tolist()]
    # Only a recording names functions, and it numbers the repeats of a test.
    return [Known(_REPEAT.sub("", test) if site.function else test, function) for test in tests]


def with_known(rules: Sequence[Listed], logs: Iterable[Log]) -> list[Listed]:
    known: list[set[Known]] = [set() for _ in rules]
    for log in logs:
        for number, accepted in enumerate(rules):
            progress.report("Finding known violations", number / len(rules))
            for site, positions in by_site(
                log, evaluate(log, accepted.rule, accepted.scope or "trace").blamed
            ):
                known[number].update(keys(log, Site.parse(site), np.unique(trace_of(log, positions))))
    return [replace(one, known=frozenset(found)) for one, found in zip(rules, known, strict=True)]
