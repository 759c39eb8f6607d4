"""The violations that a check counts, and what makes one the same from run to run."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from triage import progress
from triage.arrays import Ints
from triage.rules.excerpts import by_site
from triage.rules.listed import Known, Listed
from triage.rules.rule import Rule, Scope
from triage.rules.violations import Triggers, neighbour, occurrences, trace_of, violations
from triage.rules.words import parse
from triage.source.site import Site
from triage.traces.edit import unlabelled
from triage.traces.log import NONE, Log, Unseen

_REPEAT = re.compile(r" #\d+$")


def keys(log: Log, site: Site, traces: Ints) -> list[Known]:
    function = f"{site.path} {site.function}".strip()
    tests = [unlabelled(log.trace_names[trace]) for trace in traces.tolist()]
    # Only a recording names functions, and it numbers the repeats of a test.
    return [Known(_REPEAT.sub("", test) if site.function else test, function) for test in tests]


def blamed(log: Log, rule: Rule, scope: Scope, found: Triggers | None = None) -> Ints:
    """The violations, less those whose missing call may be on an object that outlives the trace."""
    broken = violations(log, rule, scope, found)
    if scope == "object" or rule.kind == "never" or log.unseen is None or not len(broken):
        return broken
    excused = np.zeros(len(broken), bool)
    for present, missing, end in ((rule.first, rule.then, Unseen.END), (rule.then, rule.first, Unseen.START)):
        owner = parse(missing).owner
        if owner and (
            methods := [occurrences(log, name) for name in log.names if parse(name).owner == owner]
        ):
            calls = np.concatenate(methods)
            shared = trace_of(log, calls[log.unseen[calls] & end.value != 0])
            excused |= np.isin(broken, occurrences(log, present)) & np.isin(trace_of(log, broken), shared)
    if rule.kind == "alternation":
        # A call that is repeated within the trace is wrong whatever happened outside it.
        after = np.isin(broken, occurrences(log, rule.first))
        again = neighbour(log, scope, broken, rule.first, later=True)
        excused &= np.where(after, again, neighbour(log, scope, broken, rule.then, later=False)) == NONE
    return broken[~excused]


def with_known(rules: Sequence[Listed], logs: Iterable[Log]) -> list[Listed]:
    known: list[set[Known]] = [set() for _ in rules]
    for log in logs:
        for number, accepted in enumerate(rules):
            progress.report("Finding known violations", number / len(rules))
            for site, positions in by_site(log, blamed(log, accepted.rule, accepted.scope or "trace")):
                known[number].update(keys(log, Site.parse(site), np.unique(trace_of(log, positions))))
    return [Listed(one.rule, one.scope, frozenset(found)) for one, found in zip(rules, known, strict=True)]
