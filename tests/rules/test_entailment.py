import itertools

import numpy as np
import pytest

from tests.rules.definitions import NAMES, random_log, random_rule
from triage.mining.rule_list import RuleList
from triage.rules.calls import SCOPES, Call
from triage.rules.entailment import Entailment
from triage.rules.evaluator import Counts, evaluate
from triage.rules.implication import essential, implies
from triage.rules.kinds import KIND, ORDER_KINDS
from triage.rules.rule import Rule

A, B, C, D = NAMES
PAIRS = [Rule(kind, *pair) for kind in ORDER_KINDS for pair in itertools.permutations(NAMES, 2)]


def forms():
    """Every way to enrich each kind on two events."""
    for kind, (first, then) in itertools.product(ORDER_KINDS, [(A, B), (B, A), (A, C), (C, B)]):
        other = ({A, B, C} - {first, then}).pop()
        yield from (Rule(kind, [first, other], then), Rule(kind, first, [then, other]))
        yield from (Rule(kind, Call(first, result), then) for result in ("true", "any"))
        yield from (Rule(kind, first, Call(then, "true")), Rule(kind, first, then, of_class="Base"))
        yield from [Rule(kind, first)] if KIND[kind].english_alone else []
        yield from [Rule(kind, first, then, other)] if KIND[kind].english_until else []
        yield Rule("inside", first, then, other)


RULES = [(rule, scope) for rule in dict.fromkeys([*PAIRS, *forms()]) for scope in ("trace", "object")]
COUNTED = [(*one, Counts(0, 0, 0, 0)) for one in RULES]


@pytest.fixture(scope="module")
def entailment():
    rules = RuleList.of(NAMES, COUNTED)
    return Entailment(NAMES, rules.kind, rules.first, rules.then, rules.scope, rules.rich)


def rows(*ids, scope="trace"):
    return np.array([RULES.index((Rule.from_id(id), scope)) for id in ids], int)


def test_whatever_is_implied_holds_wherever_its_premises_do(entailment):
    random, inferences = np.random.default_rng(0), set()
    for _ in range(30):
        log = random_log(random, cut=False, longest=7, raises=False)
        true = np.array([row for row, one in enumerate(RULES) if not len(evaluate(log, *one).blamed)])
        accepted = true[random.random(len(true)) < 0.2]
        for row, chain in entailment.implied(accepted).items():
            assert row in true, (RULES[row], [RULES[one] for one in chain])
            assert set(chain) <= set(accepted)
            assert row in entailment.implied(np.array(chain))
            inferences.add((RULES[row][0].kind, len(chain) > 1))
    assert inferences >= {*itertools.product(ORDER_KINDS, [False]), ("response", True), ("precedence", True)}


@pytest.mark.parametrize("scope", SCOPES)
def test_a_rule_that_implies_another_breaks_wherever_that_does_on_cut_logs_too(scope):
    random, rules = (
        np.random.default_rng(4),
        [rule for rule, one in RULES if one == "trace" and D not in rule.events],
    )
    follows = [
        (one, other) for one in rules for other in rules if one != other and implies(one, other, scope)
    ]
    assert len(follows) > 100
    for _ in range(40):
        log = random_log(random, nested=scope != "owner", raises=False)
        broken = {rule for rule in rules if len(evaluate(log, rule, scope).blamed)}
        assert not [(one.id, other.id) for one, other in follows if other in broken and one not in broken]


@pytest.mark.parametrize(
    ("premise", "conclusion"),
    [
        ("response|a|b", "response|a|b||c"),
        ("response|a|b", "response|a|=true|b|class Lock"),
        ("never|a|b", "never|a|b|until c"),
        ("precedence|a|b|until c", "precedence|a|b"),
        ("precedence|a|b|until c", "never|c|b|until a"),
        ("alternation|a|b", "balance|a|b"),
        ("alternation|a|b", "once|b|a"),
        ("balance|a|b", "precedence|a|b"),
        ("once|a", "once|a|b"),
    ],
)
def test_a_rule_implies_its_weaker_forms_and_not_the_reverse(premise, conclusion):
    strong, weak = Rule.from_id(premise), Rule.from_id(conclusion)
    assert implies(strong, weak, "object")
    assert not implies(weak, strong, "object")


def test_a_chain_needs_one_kind_and_one_scope(entailment):
    step, shortcut = rows(f"response|{A}|{B}"), rows(f"response|{A}|{C}")[0]
    assert shortcut in entailment.implied(np.append(step, rows(f"response|{B}|{C}")))
    assert shortcut in entailment.implied(np.append(step, rows(f"balance|{B}|{C}")))
    assert shortcut not in entailment.implied(np.append(step, rows(f"response|{B}|{C}", scope="object")))
    assert shortcut not in entailment.implied(np.append(step, rows(f"precedence|{B}|{C}")))


def test_alternations_chain_as_both_kinds_but_not_as_alternations(entailment):
    implied = entailment.implied(rows(f"alternation|{A}|{B}", f"alternation|{B}|{D}"))
    assert {RULES[row][0].kind for row in implied if RULES[row][0].events == (A, D)} == {
        "response",
        "precedence",
    }


def test_what_is_refuted_would_imply_a_false_rule(entailment):
    random, seen = np.random.default_rng(1), 0
    for _ in range(40):
        true, false = np.split(random.choice(len(RULES), 12, replace=False), 2)
        for row in entailment.refuted(true, false):
            assert set(false) & set(entailment.implied(np.append(true, row))) | set(false) & {row}
            seen += 1
    assert seen > 50


def test_what_is_refuted_does_not_depend_on_earlier_calls(entailment):
    rules, order = RuleList.of(NAMES, COUNTED), np.random.default_rng(2).permutation(len(RULES))
    for count in (0, 30, 31, 32, 33, 90, 60, 61):
        true, false = order[:count:3], np.delete(order[:count], np.s_[::3])
        fresh = Entailment(NAMES, rules.kind, rules.first, rules.then, rules.scope, rules.rich)
        assert entailment.refuted(true, false).tolist() == fresh.refuted(true, false).tolist()


def test_one_false_rule_refutes_those_that_imply_it(entailment):
    for row, (rule, scope) in list(enumerate(RULES))[::7]:
        stronger = [at for at, one in enumerate(RULES) if one[1] == scope and implies(one[0], rule, scope)]
        found = {*entailment.refuted(rows(), np.array([row])).tolist(), row}
        assert found <= {*stronger}
        assert found >= {at for at in stronger if {*RULES[at][0].events} == {*rule.events}}


def test_the_steps_of_a_likely_chain_are_asked_before_its_shortcut(entailment):
    one, two, shortcut = chain = rows(f"response|{A}|{B}", f"response|{B}|{C}", f"response|{A}|{C}")
    probability = np.zeros(len(RULES))
    probability[chain] = 0.8, 0.8, 0.9
    priority = entailment.priority(probability)
    assert 0 < priority[shortcut] < min(priority[one], priority[two])


def test_the_essential_rules_imply_all_and_none_is_spare(entailment):
    def closure(rules):
        given = np.array([RULES.index(one) for one in rules], int)
        return {*given.tolist(), *entailment.implied(given)}

    random = np.random.default_rng(0)
    for _ in range(20):
        kinds = random.choice(["response", "precedence", "alternation", "never"], 14).tolist()
        rules = {(random_rule(random, kind, plain=True), "trace") for kind in kinds}
        kept = essential(rules)
        assert closure(kept) == closure(rules)
        assert all(closure(set(kept) - {one}) != closure(rules) for one in kept)
