"""Evidence from the rule's own form. `same_object` is unknown in a log without objects."""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Reason
from triage.evidence.subject import Subject
from triage.rules.calls import Clause
from triage.rules.kinds import KIND
from triage.rules.rule import FORMS
from triage.rules.scope import OWNER, TRACE

_SHAPES = ("owed", "needed", "forbidden", "repeated", "paired")
WEIGHED: dict[str, dict[str, float]] = {
    **{name: {} for name in ("one_event", "two_sided", "against_all", *(f"has_{form}" for form in FORMS))},
    # No training task can judge a rule on two objects.
    "with_owner": {"any": 0.0},
    "across_objects": {"any": -5.0},
    "between_functions": {"any": -2.5},
}
REASONS: list[Reason] = []


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    rules = subject.rules
    forms = {form: np.zeros(len(rules), bool) for form in FORMS}
    for row, rule in rules.rich.items():
        for form in rule.forms:
            forms[form][row] = True
    # What a kind does, and not its name, so that what was learnt carries over to a new kind.
    shapes = [kind.shape for kind in KIND.values()]
    traits = {
        "two_sided": [len(clauses) > 1 for clauses in shapes],
        "against_all": [clauses[0].others for clauses in shapes],
        **{name: [_shape(clauses) == name for clauses in shapes] for name in _SHAPES},
    }
    log, objects = subject.tally.sample, subject.tally.counts.get("object")
    loose = np.ones(len(rules.names), bool) if objects is None else objects.occurrences == 0
    functions = (rules.scope == TRACE) & loose[rules.first] & loose[rules.then]
    of_calls = objects is not None and (log.result is not None or log.depth is not None)
    return {
        "same_object": np.full(len(rules), np.nan) if objects is None else rules.scope != TRACE,
        "looks_ahead": subject.looks_ahead,
        "about_pair": subject.asks_order,
        "rich": np.logical_or.reduce(list(forms.values())),
        "of_calls": np.full(len(rules), of_calls),
        "with_owner": rules.scope == OWNER,
        "across_objects": (rules.scope == TRACE) & ~functions,
        "between_functions": functions,
        "one_event": rules.first == rules.then,
        **{f"has_{form}": rows for form, rows in forms.items()},
        **{name: np.array(values)[rules.kind] for name, values in traits.items()},
    }


def _shape(clauses: Sequence[Clause]) -> str:
    clause = clauses[0]
    if clause.paired or len(clauses) > 1:
        return "paired"
    if not clause.want:
        return "repeated" if clause.at == clause.find else "forbidden"
    return "owed" if clause.later else "needed"
