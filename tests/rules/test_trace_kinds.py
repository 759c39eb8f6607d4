"""The kinds for logs of sessions against their definitions, and in other tools' notations."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from tests.checking.logs import lettered
from tests.rules.test_evaluator import holds, parse
from triage.rules import notations
from triage.rules.evaluator import evaluate
from triage.rules.implication import implies
from triage.rules.index import trace_of
from triage.rules.rule import Rule
from triage.traces.log import Unseen

WORDS = ["".join(word) for size in range(1, 6) for word in product("abc", repeat=size)]
LOG = lettered(*WORDS)
# Each rule with its Declare template, and with whether a trace keeps it.
MEANINGS = {
    "absent|a": ("Absence[a]", lambda word: "a" not in word),
    "known|a||b": ("", lambda word: "c" not in word),
    "at-least|a|1": ("Existence[a]", lambda word: "a" in word),
    "at-least|a|2": ("Existence2[a]", lambda word: word.count("a") >= 2),
    "at-most|a|2": ("Absence3[a]", lambda word: word.count("a") <= 2),
    "exactly|a|1": ("exactly_one(a)", lambda word: word.count("a") == 1),
    "exactly|a|2": ("Exactly2[a]", lambda word: word.count("a") == 2),
    "choice|a||b": ("Choice[a, b]", lambda word: "a" in word or "b" in word),
    "starts|a": ("Init[a]", lambda word: word[0] == "a"),
    "ends|a": ("End[a]", lambda word: word[-1] == "a"),
    "ends|a||b": ("", lambda word: word[-1] != "c"),
    "next|a|b": ("Chain Response[a, b]", lambda word: word.count("a") == word.count("ab")),
    "previous|a|b": ("chainprecedence(a, b)", lambda word: word.count("b") == word.count("ab")),
    "not-next|a|b": ("nonchainsuccession(a, b)", lambda word: "ab" not in word),
    "not-next|a|a": ("Not Chain Precedence[a, a]", lambda word: "aa" not in word),
    "with|a|b": ("Responded Existence[a, b]", lambda word: "a" not in word or "b" in word),
    "together|a|b": ("Co-Existence[a, b]", lambda word: ("a" in word) == ("b" in word)),
    "apart|a|b": ("noncoexistence(a, b)", lambda word: not ("a" in word and "b" in word)),
    "response|a|b|until a": (
        "Alternate Response[a, b]",
        lambda word: all("b" in part for part in word.split("a")[1:]),
    ),
}


def broken(rule, log=LOG, scope="trace"):
    return {*trace_of(log, evaluate(log, rule, scope).blamed).tolist()}


def declared(text):
    return [one.rule for one in notations.read_declare(text, "x.decl").listed]


@pytest.mark.parametrize("id", MEANINGS)
def test_a_rule_means_what_its_definition_its_template_and_its_formula_say(id):
    rule, (template, keeps) = Rule.from_id(id), MEANINGS[id]
    expected = {at for at, word in enumerate(WORDS) if not keeps(word)}
    counts = evaluate(LOG, rule, "trace").counts
    assert broken(rule) == expected and counts.triggered - counts.held == len(expected)
    if template:
        assert declared(template) == [rule]
        assert set().union(*map(broken, declared("\n".join(notations.constraints(rule))))) == expected
    if (formula := rule.ltl()) and "<->" not in formula:
        assert {at for at, word in enumerate(WORDS) if not holds(parse(formula), word)} == expected


@pytest.mark.parametrize("id", MEANINGS)
def test_per_object_each_object_is_a_trace(id):
    rule, keeps = Rule.from_id(id), MEANINGS[id][1]
    log = replace(LOG, object=np.random.default_rng(0).integers(-1, 2, len(LOG)))
    expected = set()
    for at, (start, end) in enumerate(pairwise(log.starts)):
        calls = list(zip(WORDS[at], log.object[start:end], strict=True))
        lives = ["".join(event for event, own in calls if own == one) for one in (0, 1)]
        expected |= {at for life in lives if life and not keeps(life)}
    assert broken(rule, log, "object") == expected


def test_what_a_rule_implies_holds_wherever_it_does():
    rules = [*map(Rule.from_id, [*MEANINGS, "known|a", "at-most|a|1", "starts|a||b", "next|a|b||c"])]
    inferred = [
        (one, other) for one, other in product(rules, rules) if one != other and implies(one, other, "trace")
    ]
    assert len(inferred) > 10 and all(broken(other) <= broken(one) for one, other in inferred)


@pytest.mark.parametrize(
    ("id", "excusing"),
    [
        ("at-least|a|1", {Unseen.START, Unseen.END}),
        ("with|b|a", {Unseen.START, Unseen.END}),
        ("starts|a", {Unseen.START}),
        ("ends|a", {Unseen.END}),
        ("next|b|a", {Unseen.END}),
        ("next|c|a", set()),
        ("previous|a|c", {Unseen.START}),
        ("absent|b", set()),
    ],
)
def test_a_cut_trace_is_blamed_only_for_what_it_shows(id, excusing):
    for cut in Unseen:
        log = replace(lettered("cb"), unseen=np.full(2, cut.value))
        assert bool(broken(Rule.from_id(id), log)) == (cut not in excusing)


def test_a_response_must_come_in_time_unless_its_trace_is_running_and_has_time_left():
    rule, seconds = Rule("response", "a", "b", within="1m"), [0, 60, 0, 61, 0, 5, 0, 5, 0, 70]
    log = replace(lettered("ab", "ab", "ac", "ac", "ac"), time=np.array(seconds) * 10**6)
    assert broken(rule, replace(log, unseen=np.repeat([0, 0, 0, 2, 2], 2))) == {1, 2, 4}
    assert not evaluate(lettered("ac"), rule, "trace").counts.triggered
    assert declared("Response[a, b] | | |0,60,s") == declared(*notations.constraints(rule)) == [rule]
    assert implies(rule, rule.changed(within="1h"), "trace") and not implies(
        rule.changed(within=""), rule, "trace"
    )


def test_declares_shorthands_are_spelled_out():
    rules = declared("Exclusive Choice[a, b]\nChain Succession[a, b]")
    assert [rule.id for rule in rules] == ["choice|a||b", "apart|a|b", "next|a|b", "previous|a|b"]
