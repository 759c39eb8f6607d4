"""Violations and excerpts, against each kind's formula read word for word."""

import gc
import re
import weakref
from functools import cache
from itertools import product

import numpy as np
import pytest

from tests.checking.logs import lettered, random_log
from triage.mining.counts import count
from triage.rules.excerpts import TraceView, examples, excerpt
from triage.rules.rule import KINDS, SCOPES, Rule
from triage.rules.violations import triggers, violations
from triage.source.site import Site
from triage.traces.log import Result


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
        case "&":
            return holds(left, word) and holds(right, word)
        case "->":
            return not holds(left, word) or holds(right, word)
    for rest in rests:
        if holds(right, rest) or not holds(left, rest):
            return holds(right, rest)
    return operator == "W"


def units_of(log, scope):
    found = {}
    for position in range(len(log)):
        trace = np.searchsorted(log.starts, position, "right")
        if log.result[position] != Result.THROW and (scope == "trace" or log.object[position] >= 0):
            found.setdefault((trace, scope == "object" and log.object[position]), []).append(position)
    return found.values()


@pytest.mark.parametrize(("kind", "scope"), list(product(KINDS, SCOPES)))
def test_a_unit_has_a_violation_exactly_when_the_formula_is_false(kind, scope):
    generator, verdicts = np.random.default_rng(1), set()
    for _ in range(80):
        log = random_log(generator)
        for rule in (Rule(kind, "a", "b"), Rule(kind, "a", "a"), Rule(kind, "z", "a"), Rule(kind, "a", "z")):
            found, blamed = triggers(log, rule, scope), violations(log, rule, scope)
            for unit in units_of(log, scope):
                expected = holds(parse(rule.ltl()), "".join(log.names[log.event[at]] for at in unit))
                assert found.satisfied[np.isin(found.positions, unit)].all() == expected
                assert (not np.isin(blamed, unit).any()) == expected
                verdicts.add(expected)
    assert verdicts == {True, False}


@pytest.mark.parametrize("scope", SCOPES)
def test_triggers_agree_with_the_miner_on_cut_logs(scope):
    generator = np.random.default_rng(2)
    for _ in range(60):
        log = random_log(generator, cut=True)
        counts = count(log, scope, np.array([0]), np.array([1]))
        for kind in KINDS:
            positions, satisfied = triggers(log, Rule(kind, "a", "b"), scope)
            mined = counts.kinds[kind]
            assert (len(positions), satisfied.sum()) == (mined.support[0], mined.satisfied[0])


@pytest.mark.parametrize(
    ("kind", "trace", "blamed"),
    [
        ("response", "abaca", [2, 4]),
        ("response", "aB", [0]),
        ("precedence", "bAbab", [0, 2]),
        ("alternation", "aabb", [0, 3]),
        ("never", "baabcbB", [3, 5]),
    ],
)
def test_the_calls_to_blame(kind, trace, blamed):
    assert violations(lettered(trace), Rule(kind, "a", "b"), "trace").tolist() == blamed


def test_the_index_does_not_keep_a_log_alive():
    log = lettered("ab")
    triggers(log, Rule("response", "a", "b"), "trace")
    watched = weakref.ref(log)
    del log
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize(("kind", "scope"), list(product(KINDS, SCOPES)))
def test_every_example_has_an_excerpt_that_fits_and_accounts_for_its_unit(kind, scope):
    generator, rule = np.random.default_rng(3), Rule(kind, "a", "b")
    for _ in range(25):
        log, height = random_log(generator, cut=True), int(generator.integers(5, 9))
        holding, breaking = examples(log, rule, scope)
        assert (
            sorted(p for group in breaking for p in group.positions) == violations(log, rule, scope).tolist()
        )
        for group in holding + breaking:
            for position in group.positions:
                shown = excerpt(log, rule, scope, position, height)
                size = len(TraceView(log, rule, scope, position).unit_rows())
                assert len(shown.text()) <= height
                assert sum(1 + line.gap for line in shown.lines) + shown.gap_after == size
                assert [(line.position, line.site) for line in shown.lines if line.focus] == [
                    (position, group.site)
                ]
                if kind != "never" and any(group is one for one in holding):
                    assert {"first", "then"} <= {line.mark for line in shown.lines}


def test_an_excerpt_elides_gaps_and_shows_raised_calls():
    shown = excerpt(lettered("ccccaBccccccbcc"), Rule("response", "a", "b"), "trace", 4)
    assert shown.text() == ["  ... 4 events", "> a", "  b (raised)", "  ... 6 events", "* b", "  c", "  c"]


@pytest.mark.parametrize(
    ("kind", "trace", "position", "remark"),
    [
        ("response", "ba", 1, "no b follows"),
        ("precedence", "ba", 0, "no a comes before"),
        ("alternation", "aab", 0, "a twice, with no b between"),
        ("alternation", "abb", 2, "b twice, with no a between"),
        ("never", "ab", 1, "b comes after a"),
    ],
)
def test_a_remark_says_what_is_wrong(kind, trace, position, remark):
    assert excerpt(lettered(trace), Rule(kind, "a", "b"), "trace", position).remark == remark


def test_the_first_example_is_from_a_trace_that_keeps_the_rule():
    holding, _ = examples(lettered("aba", "ab"), Rule("response", "a", "b"), "trace")
    assert holding[0].positions.tolist() == [3, 0]


def test_the_whole_trace_around_an_example():
    view = TraceView(lettered("ab", "cab", "ab"), Rule("response", "a", "b"), "trace", 3)
    assert (view.trace, view.focus) == ("t1", 1)
    assert [(line.name, line.mark) for line in view] == [("c", ""), ("a", "first"), ("b", "then")]


@pytest.mark.parametrize(
    ("text", "site"),
    [
        ("src/db.py:41 Pool.close", ("src/db.py", 41, "Pool.close")),
        (r"C:\my code\db.py:7", (r"C:\my code\db.py", 7, "")),
        ("Native Method", ("Native Method", None, "")),
    ],
)
def test_sites(text, site):
    assert Site.parse(text) == site
