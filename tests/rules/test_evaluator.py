"""The evaluator against each kind's definition, its formula, and the pair counter."""

import re
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from tests.checking.logs import lettered
from tests.rules.definitions import (
    NAMES,
    Definition,
    random_log,
    random_rule,
    with_arguments,
    with_conditions,
)
from triage.mining.counts import PAIR_KINDS, count
from triage.rules.calls import SCOPES
from triage.rules.evaluator import evaluate, is_plain
from triage.rules.kinds import KIND, ORDER_KINDS
from triage.rules.rule import Rule
from triage.traces.log import Result


@pytest.mark.parametrize(("kind", "scope"), list(product((*ORDER_KINDS, "inside"), SCOPES)))
def test_every_form_means_what_its_definition_says(kind, scope):
    random, seen = np.random.default_rng(1), set()
    for _ in range(100):
        log, rule = random_log(random, nested=scope != "owner"), random_rule(random, kind)
        log = with_arguments(random, log, threads=scope == "thread" or kind == "inside")
        rule = with_conditions(random, rule)
        found = evaluate(log, rule, scope)
        satisfied = dict(zip(found.triggers.tolist(), found.satisfied.tolist(), strict=True))
        assert (satisfied, found.blamed.tolist()) == Definition(log, rule, scope).verdicts(), rule.id
        seen |= {*satisfied.values()}
    assert seen == {True, False}


@pytest.mark.parametrize("scope", ["trace", "object"])
def test_the_pair_counter_agrees_with_the_evaluator(scope, monkeypatch):
    monkeypatch.setattr("triage.mining.counts.BLOCK", 12)
    random, compared = np.random.default_rng(2), 0
    first, then = np.nonzero(~np.eye(len(NAMES), dtype=bool))
    for _ in range(40):
        log = random_log(random)
        raises = log.event == random.integers(len(NAMES))
        log = replace(log, result=np.where(raises | (log.result != Result.THROW), log.result, Result.VOID))
        counts = count(log, scope, first, then)
        for kind, pair in product(PAIR_KINDS, range(len(first))):
            rule = Rule(kind, NAMES[first[pair]], NAMES[then[pair]])
            if is_plain(log, rule):
                counted = tuple(n[pair] for n in vars(counts.kinds[kind]).values())
                assert evaluate(log, rule, scope).counts == counted
                compared += 1
    assert compared > 500


@cache
def parse(formula):
    tokens = [*re.findall(r'->|"\w"|\S', formula), ")"][::-1]

    def unary():
        token = tokens.pop()
        if token == "(":
            return binary()
        return (token, unary()) if token in "GFX!" else ("event", token[1])

    def binary():
        left, operator = unary(), tokens.pop()
        return left if operator == ")" else (operator, left, binary())

    return binary()


def holds(tree, word):
    """LTL on a finite word, of which the empty rest satisfies no event."""
    operator, left, right = (*tree, None)[:3]
    rests = [word[at:] for at in range(len(word))]
    match operator:
        case "event":
            return word[:1] == left
        case "!":
            return not holds(left, word)
        case "X":
            return holds(left, word[1:])
        case "G" | "F":
            return (all if operator == "G" else any)(holds(left, rest) for rest in rests)
        case "&" | "|":
            return (all if operator == "&" else any)(holds(side, word) for side in (left, right))
        case "->":
            return not holds(left, word) or holds(right, word)
    for rest in rests:
        if holds(right, rest) or not holds(left, rest):
            return holds(right, rest)
    return operator == "W"


@pytest.mark.parametrize("kind", [name for name in ORDER_KINDS if Rule(name, "a", "b").ltl()])
def test_a_trace_has_a_violation_exactly_when_the_formula_is_false(kind):
    shapes = [
        ("a", "b", ""),
        ("a", "a", ""),
        ("z", "a", ""),
        ("a", "z", ""),
        ("ab", "c", ""),
        ("a", "bc", ""),
    ]
    shapes += [("a", "b", "c"), ("a", "b", "cd")] * bool(KIND[kind].english_until)
    shapes += [("a", "", "")] * bool(KIND[kind].english_alone)
    words = ["".join(word) for size in range(1, 5) for word in product("abcd", repeat=size)]
    log = lettered(*words)
    for rule in (Rule(kind, *map(list, shape)) for shape in shapes):
        broken = {*np.searchsorted(log.starts, evaluate(log, rule, "trace").blamed, "right") - 1}
        assert broken == {at for at, word in enumerate(words) if not holds(parse(rule.ltl()), word)}, rule.id


@pytest.mark.parametrize(
    ("id", "trace", "blamed"),
    [
        ("response|a|b", "abaca", [2, 4]),
        ("response|a|b", "aBa", [2]),
        ("response|a|=raised|b||c", "aAcAd", [3]),
        ("precedence|a|b", "bAbab", [0, 2]),
        ("precedence|a|b|until c", "abcbab", [3]),
        ("alternation|a|b", "aabb", [0, 3]),
        ("never|a|b", "baabcbB", [3, 5]),
        ("never|a|b|until c", "abcbab", [1, 5]),
        ("once|a|b", "aabaAa", [1, 5]),
        ("only|a|a||b", "cabaDcb", [5]),
        ("balance|a|b", "aabbbaab", [4, 5]),
    ],
)
def test_the_calls_to_blame(id, trace, blamed):
    assert evaluate(lettered(trace), Rule.from_id(id), "trace").blamed.tolist() == blamed
