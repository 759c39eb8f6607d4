"""Evidence from calls that raised where the rule would forbid them, which is how tests state a protocol.

It is unknown in a log without results, and for a rule per trace.
"""

import numpy as np

from triage.arrays import Evidence, Floats, Ints, Reason
from triage.evidence.subject import Subject
from triage.rules.calls import SCOPES, Scope
from triage.rules.evaluator import judge
from triage.rules.index import trace_of
from triage.rules.matching import matching
from triage.rules.rule import Rule
from triage.traces.log import Log, Result

WEIGHED = {"refused": {}, "refusals_explained": {"any": 1.5}, "refused_nearby": {"forbidden": 1.0}}
REASONS = [
    Reason("{guarded} raised when a test broke this", "refused", 0.1, {"refused": 0, "refusals_explained": 0})
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats]:
    log, rules, rows = subject.tally.glimpse, subject.rules, subject.on_objects
    if log.result is None or not len(rows):
        return {}
    raising = np.bincount(log.event[log.result == Result.THROW], minlength=len(log.names))
    refused, explained = np.full((2, len(rules)), np.nan, np.float32)
    refused[rows] = explained[rows] = 0
    for row in rows[raising[rules.first[rows]] + raising[rules.then[rows]] > 0].tolist():
        if len(calls := refusals(log, rules.rule(row), SCOPES[rules.scope[row]])):
            refused[row], explained[row] = len(calls), len(calls) / raising[np.unique(log.event[calls])].sum()
            test = log.trace_names[trace_of(log, calls)[0]].rpartition("::")[2]
            subject.quotes.setdefault(rules.quote_key(row, "refused"), test)
    pivot = subject.roles["pivot"].astype(np.int64) * 2 + subject.forbids
    # A pivot after which one call is refused probably ends others too.
    telling = np.nan_to_num(explained) * known["held"] ** 2
    best = np.zeros(2 * len(log.names))
    np.maximum.at(best, pivot, telling * (known["one_event"] == 0))
    return {
        "refused": np.log1p(refused),
        "refusals_explained": explained,
        "refused_nearby": np.where(np.isnan(refused), np.nan, best[pivot]),
    }


def refusals(log: Log, rule: Rule, scope: Scope) -> Ints:
    """The calls that raised just where they would have broken the rule."""
    clause = rule.clauses[-1]
    if (clause.want and clause.later) or clause.others:
        return np.empty(0, np.int64)
    tried = tuple(call._replace(result="raised") for call in (clause.at if clause.want else clause.find))
    if not len(matching(log, tried)):
        return np.empty(0, np.int64)
    if clause.paired:
        found = judge(log, clause._replace(at=clause.at + tried), scope, rule.of_class).blamed
        return np.intersect1d(found, matching(log, tried))
    attempted = clause._replace(at=tried) if clause.want else clause._replace(find=tried)
    return judge(log, attempted, scope, rule.of_class).blamed
