"""Reviewing a log of sessions, from the sample log to the next day's check."""

import re
from itertools import combinations

import numpy as np
import pytest

import triage
from tests.checking.logs import lettered, write_csv
from tests.conftest import ROOT
from triage import Rule
from triage.export.report import page
from triage.export.rules import WRITERS, render
from triage.mining import by_class, sessions
from triage.mining.candidates import mined
from triage.mining.tally import tally_log
from triage.rules.messages import without_logger
from triage.upkeep.adding import add

SHOP = ROOT / "sample_traces/shop"


def answer_until_the_stop(review, is_real):
    questions = []
    while not review.progress().stop:
        questions.append(question := review.question())
        real = [one for one in question.members if is_real(one)]
        review.answer(real, "accept")
        review.answer([one for one in question.members if one not in real], "reject")
    return questions


def flagged(rules, log):
    return {name for finding in triage.check(rules, log).findings for name in finding.tests}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A declined card is the commonest exception, and no failure."""
    with triage.create(
        tmp_path_factory.mktemp("shop") / "s.triage", traces=[SHOP / "monday.log.gz"]
    ) as review:
        questions = answer_until_the_stop(review, lambda one: one.triggered - one.held < 40)
    with triage.open(review.path) as review:
        yield review, questions


def test_a_few_answers_flag_the_next_days_failed_orders_and_no_others(shop):
    (review, questions), log = shop, triage.read_log([SHOP / "tuesday.log.gz"])[0]
    failed = set()
    for trace, name in enumerate(log.trace_names):
        rows = slice(*log.starts[trace : trace + 2])
        text = " ".join(log.names[event] for event in log.event[rows])
        is_wrong = (
            "ERROR" in text or text.count("captured") > 1 or np.diff(log.time[rows]).max(initial=0) > 6e7
        )
        lacks_receipt = "taken" in text and "closed" in text and "receipt" not in text
        failed |= {name} if is_wrong or lacks_receipt else set()
    assert len(questions) <= 20 and len(failed) > 80
    assert flagged(review.accepted(), log) == failed


def test_a_rule_says_why_it_is_asked(tmp_path):
    with triage.create(None, log=lettered(*["ab"] * 97, *["a"] * 3)) as review:
        assert "flags 3 traces that no accepted rule does" in review.reasons(review.next())


def test_the_report_speaks_of_cases_and_every_export_takes_every_kind(shop):
    outcome = shop[0].outcome()
    words = set(re.findall(r"\w+", re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page(outcome))))
    assert words >= {"cases", "activity"} and not words & {
        "object",
        "objects",
        "call",
        "calls",
        "class",
        "trace",
    }
    assert all(render(outcome, form)[0] for form in WRITERS)


def test_rare_messages_are_one_question_and_rejected_traces_are_not_asked_again(tmp_path):
    odd = [f"open {error}_failed close" for error in ("disk", "link", "auth") for _ in range(8)]
    traces = [*["open use close"] * 900, *odd, *["open retry again use close"] * 30]
    rows = [(at, event) for at, trace in enumerate(traces) for event in trace.split()]
    with triage.create(None, traces=[write_csv(tmp_path / "a.csv", "trace,event", rows)]) as review:
        review.answer("absent|retry", "reject")
        assert review.candidate("absent|again").probability < 0.01
        questions = answer_until_the_stop(review, lambda one: one.kind in ("absent", "known"))
    assert "No trace has any of these 3 events" in [question.title for question in questions]


def test_answers_outlive_new_traces_and_rules_can_be_added(tmp_path):
    def day(name, traces):
        rows = [(f"{name}{at}", event) for at, trace in enumerate(traces) for event in trace]
        return write_csv(tmp_path / f"{name}.csv", "trace,event", rows)

    with triage.create(tmp_path / "s.triage", traces=[day("x", ["abc"] * 60)]) as review:
        review.answer(["known|a||b||c", "known-errors"], "accept")
        review.answer(review.add_rule(Rule("at-most", "b", times=4)), "accept")
        assert "error message but the 0 known" in page(review.outcome())
        broken = add(review, [day("y", ["abdc"] * 5)]).broken
        assert [(one.id, times) for one, times, _ in broken] == [("known|a||b||c", 5)]
        assert {"known-errors", "at-most|b|4"} < {one.id for one in review.accepted()} and review.question()


def test_a_kind_is_proposed_only_where_it_catches_more_than_simpler_ones():
    alone, disturbed = (mined(tally_log(lettered(*traces * 60))) for traces in (["ab"], ["abc", "cab"]))
    assert [alone.find(id) for id in ("next|a|b", "starts|a", "ends|b")] == [None] * 3
    assert disturbed.find("next|a|b") is not None


@pytest.mark.parametrize(
    ("delays", "bound"), [([1, 2, 4] * 30 + [900], "10s"), ([2**n for n in range(14)] * 9, "")]
)
def test_a_time_bound_is_offered_only_where_the_log_shows_a_clear_one(delays, bound):
    log = lettered(*["ab"] * len(delays))
    timed = type(log)(**vars(log) | {"time": np.array([(0, delay * 10**6) for delay in delays]).ravel()})
    assert sessions.clear_bound(timed, Rule("response", "a", "b")) == bound


def test_naming_more_kinds_drops_no_rule(monkeypatch):
    monkeypatch.setattr(by_class, "WORK", 3000)
    tally = tally_log(lettered(*["abcdez", "acbdz", "abfez", "afcez"] * 15))
    choices = [("once", "response"), ("until", "alternatives"), ("precedence", "only"), ("absent", "next")]
    found = [mined(tally, sum(choices[:size], ())) for size in range(1, 5)]
    assert len(found[0].rich) and all(more.has(fewer).all() for fewer, more in combinations(found, 2))


def test_the_known_events_keep_a_rare_messages_words_to_themselves(tmp_path):
    def day(*rare):
        lines = [(at, step) for at in range(60) for step in ("opened cart", "closed cart")] + [
            *enumerate(rare)
        ]
        text = "".join(f"2025-03-03 08:00:00 INFO {step} request={100 + at}\n" for at, step in lines)
        (tmp_path / "app.log").write_text(text)
        return tmp_path / "app.log"

    rare = "cart of Maria has password=CorrectHorse", "merged for user bob", "merged for user eve"
    with triage.create(None, traces=[day(*rare)]) as review:
        review.answer(review.candidate(review.search("known")[0]), "accept")
        (tmp_path / "rules.toml").write_text(text := render(review.outcome(), "toml")[0])
    assert "opened cart" in text and not re.search("Maria|Horse|bob|share", text)
    for messages, passes in (
        (rare, True),
        (["merged for user al"], True),
        (["cart of Maria has vanished"], False),
    ):
        assert triage.check(tmp_path / "rules.toml", triage.read_log([day(*messages)])[0]).passed == passes


def test_a_log_of_very_long_traces_still_gets_its_questions():
    with triage.create(None, log=lettered(*["a" + "bc" * 5100] * 50)) as review:
        questions = answer_until_the_stop(review, lambda one: True)
    assert "known" in {question.candidate.kind for question in questions}


def test_only_a_message_loses_its_logger():
    messages = "a.B$C: sent it", "a.b.C - sent it", "a.B sent <*>", "ERROR a.B: sent it"
    assert [*map(without_logger, messages)] == ["sent it", "sent it", "sent <*>", "ERROR sent it"]
    calls = ["Db.close or Db.stop", "Lock.acquire that returned true", "test_a.py::test_b > part"]
    assert [*map(without_logger, calls)] == calls
