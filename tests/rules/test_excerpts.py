"""The few lines that show a rule holding or breaking."""

import gc
import weakref
from itertools import product

import numpy as np
import pytest

from tests.checking.logs import lettered
from tests.rules.definitions import random_log, random_rule
from triage.rules.calls import SCOPES
from triage.rules.evaluator import evaluate
from triage.rules.excerpts import TraceView, examples, excerpt
from triage.rules.kinds import KIND, KINDS
from triage.rules.rule import Rule
from triage.source.site import Site


def test_the_index_does_not_keep_a_log_alive():
    log = lettered("ab")
    evaluate(log, Rule("response", "a", "b"), "trace")
    watched = weakref.ref(log)
    del log
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize(("kind", "scope"), list(product(KINDS, SCOPES)))
def test_every_example_has_an_excerpt_that_fits_and_accounts_for_its_unit(kind, scope):
    generator = np.random.default_rng(3)
    for _ in range(25):
        log, height = random_log(generator), int(generator.integers(5, 9))
        rule = random_rule(generator, kind)
        holding, breaking = examples(log, rule, scope)
        assert (
            sorted(p for group in breaking for p in group.positions)
            == evaluate(log, rule, scope).blamed.tolist()
        )
        for group in holding + breaking:
            for position in group.positions:
                shown = excerpt(log, rule, scope, position, height)
                size = len(TraceView(log, rule, scope, position).unit_rows)
                assert len(shown.text()) <= height
                assert sum(1 + line.gap for line in shown.lines) + shown.gap_after == size
                assert [(line.position, line.site) for line in shown.lines if line.focus] == [
                    (position, group.site)
                ]
                if KIND[kind].english and not KIND[kind].forbids and any(group is one for one in holding):
                    assert {"first", "then"} <= {line.mark for line in shown.lines}


def test_an_excerpt_elides_gaps_and_shows_raised_calls():
    shown = excerpt(lettered("ccccaBccccccbcc"), Rule("never", "a", "b"), "trace", 12)
    assert shown.text() == ["  ... 4 events", "* a", "  b (raised)", "  ... 6 events", "> b", "  c", "  c"]


@pytest.mark.parametrize(
    ("id", "trace", "position", "remark"),
    [
        ("response|a|b", "ba", 1, "no b follows"),
        ("precedence|a|b", "ba", 0, "no a comes before"),
        ("alternation|a|b", "aab", 0, "a twice, with no b between"),
        ("alternation|a|b", "abb", 2, "b twice, with no a between"),
        ("never|a|b", "ab", 1, "b comes after a"),
        ("response|a|b||c", "ad", 0, "no b or c follows"),
        ("response|a|b|until c", "acb", 0, "no b before c"),
        ("precedence|a|b|until c", "acb", 2, "no a since c"),
        ("once|a", "aa", 1, "a comes a second time"),
        ("only|a|b", "abc", 2, "c comes after a"),
        ("balance|a|b", "abb", 2, "no a of its own comes before"),
    ],
)
def test_a_remark_says_what_is_wrong(id, trace, position, remark):
    assert excerpt(lettered(trace), Rule.from_id(id), "trace", position).remark == remark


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
