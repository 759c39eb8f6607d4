"""The step function against the evaluator."""

import numpy as np
import pytest

from tests.rules.definitions import CONDITION, random_log, random_rule, with_arguments, with_conditions
from triage.rules.calls import Call
from triage.rules.evaluator import evaluate
from triage.rules.kinds import ORDER_KINDS
from triage.rules.rule import Rule
from triage.rules.steps import owes, step
from triage.traces.log import Result

SPELLED = {Result.VOID: "null", Result.THROW: "raised"}


def is_broken(clause, calls):
    state = 0
    for call in calls:
        state, broken = step(clause, state, call)
        if broken:
            return True
    return owes(clause, state)


@pytest.mark.parametrize("kind", [*ORDER_KINDS, "inside"])
def test_stepping_through_a_trace_gives_the_evaluators_verdict(kind):
    random, seen = np.random.default_rng(3), set()
    for _ in range(200):
        log = with_arguments(random, random_log(random, cut=False, nested=False), threads=False)
        rule = with_conditions(random, Rule(kind, *random_rule(random, kind).sides))
        results = [SPELLED.get(result, Result(result).name.lower()) for result in log.result.tolist()]
        given = [CONDITION * (code == 0) for code in log.condition.tolist()]
        calls = [*map(Call, np.take(log.names, log.event), results, given)]
        for judged in evaluate(log, rule, "trace").clauses:
            for start, end in zip(log.starts, log.starts[1:], strict=False):
                broken = bool(((judged.blamed >= start) & (judged.blamed < end)).any())
                assert is_broken(judged.clause, calls[start:end]) == broken, rule.id
                seen.add(broken)
    assert seen == {True, False}
