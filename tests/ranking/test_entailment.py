import itertools
import re

import numpy as np
import pytest

from triage.rules.entailment import Entailment
from triage.rules.rule import ALTERNATION, KINDS, PRECEDENCE, RESPONSE

NAMES = 4
RULES = [
    (kind, first, then, scope)
    for kind in range(len(KINDS))
    for first, then in itertools.permutations(range(NAMES), 2)
    for scope in (0, 1)
]


@pytest.fixture
def entailment():
    return Entailment(*np.array(RULES).T)


def rows(*rules):
    return np.array([RULES.index(rule) for rule in rules], int)


def holds(rule, trace):
    kind, first, then, scope = rule
    units = [[e for e, on in trace if on == unit] for unit in (0, 1)] if scope else [[e for e, _ in trace]]
    broken = ["a$", "^b", "^b|aa|bb|a$", "a.*b"][kind]
    return not any(re.search(broken, "".join({first: "a", then: "b"}.get(e, "") for e in u)) for u in units)


def test_whatever_is_implied_holds_wherever_its_premises_do(entailment):
    random, inferences = np.random.default_rng(0), set()
    for _ in range(400):
        trace = [(random.integers(NAMES), random.integers(-1, 2)) for _ in range(random.integers(1, 9))]
        true = np.array([row for row, rule in enumerate(RULES) if holds(rule, trace)])
        accepted = true[random.random(len(true)) < 0.4]
        for row, chain in entailment.implied(accepted).items():
            assert holds(RULES[row], trace)
            assert set(chain) <= set(accepted)
            assert row in entailment.implied(np.array(chain))
            inferences.add((RULES[row][0], RULES[row][3], len(chain) > 1))
    assert inferences == set(itertools.product((RESPONSE, PRECEDENCE), (0, 1), (False, True)))


def test_a_chain_needs_one_kind_and_one_scope(entailment):
    step = (RESPONSE, 0, 1, 0)
    assert list(entailment.implied(rows(step, (RESPONSE, 1, 2, 0)))) == [RULES.index((RESPONSE, 0, 2, 0))]
    assert not entailment.implied(rows(step, (RESPONSE, 1, 2, 1)))
    assert not entailment.implied(rows(step, (PRECEDENCE, 1, 2, 0)))


def test_alternations_imply_both_kinds_but_no_alternation(entailment):
    implied = entailment.implied(rows((ALTERNATION, 0, 1, 1), (ALTERNATION, 1, 2, 1)))
    pairs = [(0, 1), (1, 2), (0, 2)]
    assert {RULES[row] for row in implied} == {(k, *p, 1) for k in (RESPONSE, PRECEDENCE) for p in pairs}


def test_what_is_refuted_would_imply_a_false_rule(entailment):
    random, seen = np.random.default_rng(1), 0
    for _ in range(60):
        true, false = np.split(random.choice(len(RULES), 12, replace=False), 2)
        for row in entailment.refuted(true, false):
            assert set(false) & set(entailment.implied(np.append(true, row))) | set(false) & {row}
            seen += 1
    assert seen > 50


def test_the_steps_of_a_likely_chain_are_asked_before_its_shortcut(entailment):
    one, two, shortcut = chain = rows((RESPONSE, 0, 1, 0), (RESPONSE, 1, 2, 0), (RESPONSE, 0, 2, 0))
    probability = np.zeros(len(RULES))
    probability[chain] = 0.8, 0.8, 0.9
    priority = entailment.priority(probability)
    assert 0 < priority[shortcut] < min(priority[one], priority[two])
