"""What makes two violations the same one, from one run of a suite to the next."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from triage import progress
from triage.arrays import Ints
from triage.errors import TriageError
from triage.export.outcome import AcceptedRule, Outcome
from triage.rules.excerpts import Site, by_site
from triage.rules.listed import Known, Listed
from triage.rules.violations import trace_of, violations
from triage.traces.log import Log


def keys(log: Log, site: Site, traces: Ints) -> list[Known]:
    function = f"{site.path} {site.function}".strip()
    return [Known(log.trace_names[trace], function) for trace in traces.tolist()]


def baseline(outcome: Outcome, warn: Callable[[str], None]) -> list[Listed]:
    """The accepted rules, in their order, each with the violations that the reviewed traces have."""
    if outcome.reread:
        try:
            return _with_known(outcome.rules, outcome.reread())
        except TriageError as error:
            warn(
                f"{outcome.name} holds only a sample of its traces, and they cannot be read again ({error}). "
                "Violations outside the sample are not known, and a check will take them for new ones; "
                "`triage add --replace SESSION TRACES...` mends that."
            )
    return _with_known(outcome.rules, [outcome.log] if outcome.log else [])


def _with_known(rules: Sequence[AcceptedRule], logs: Iterable[Log]) -> list[Listed]:
    known: list[set[Known]] = [set() for _ in rules]
    for log in logs:
        for number, accepted in enumerate(rules):
            progress.report("Finding known violations", number / len(rules))
            for site, positions in by_site(log, violations(log, accepted.rule, accepted.scope)):
                known[number].update(keys(log, Site.parse(site), np.unique(trace_of(log, positions))))
    return [Listed(one.rule, one.scope, frozenset(found)) for one, found in zip(rules, known, strict=True)]
