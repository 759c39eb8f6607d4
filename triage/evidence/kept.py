"""For a rule on a hold or on an argument: at how many of its lines the project's own code keeps it.

It is unknown for every other rule.
"""

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Reason
from triage.evidence.subject import Subject
from triage.mining.forms import lines_of
from triage.rules.evaluator import evaluate
from triage.rules.keys import SCOPE, SCOPES

WEIGHED: dict[str, dict[str, float]] = {}
REASONS = [
    Reason("the project's code keeps it in several places", "kept_lines", 3, {"kept_lines": 0}),
    Reason("the argument leaves a step to the caller", "switched", 1, {"switched": 0}),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats | Bools]:
    log, rules = subject.tally.sample, subject.rules
    by_argument = np.array([SCOPE[scope].by_argument for scope in SCOPES])[rules.scope]
    switched = [row for row, rule in rules.rich.items() if any(call.given for call in rule.firsts)]
    held = [row for row, rule in rules.rich.items() if rule.clauses[0].held]
    kept, broken = np.full((2, len(rules)), np.nan)
    for row in {*np.flatnonzero(by_argument).tolist(), *switched, *held}:
        found = evaluate(log, rules.rule(row), SCOPES[rules.scope[row]])
        careless = lines_of(log, found.triggers[~found.satisfied])
        kept[row], broken[row] = len(lines_of(log, found.triggers[found.satisfied])), len(careless)
    return {"kept_lines": kept, "broken_lines": broken, "switched": np.isin(np.arange(len(rules)), switched)}
