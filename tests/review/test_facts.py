"""Questions about facts: what is asked, what is not, and what is counted."""

import random

import pytest

import triage
from tests.checking.logs import write_csv
from triage import Rule
from triage.rules.automaton import machines
from triage.rules.evaluator import evaluate
from triage.rules.listed import Listed
from triage.rules.slips import DROPPED, EARLY, TWICE, WAYS, caught, places

HEADER = "trace,event,object,depth,site,result"
USES = [f"write_{letter}{number}" for letter in "abc" for number in range(10)]
SOURCE = """\
class Pipe:
    def close(self):
        self._closed = True

    def _check(self):
        if self._closed:
            raise ValueError("closed")

    def write_a0(self):
        self._check()

    def write_a1(self):
        pass
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A class with thirty uses, that is closed by hand or by `with`, and calls `flush` inside `close`."""
    chance, rows, folder = random.Random(0), [], tmp_path_factory.mktemp("pipes")
    for test in range(120):
        managed = test % 3 == 0
        calls = [
            ("__init__", 0),
            *[("__enter__", 0)] * managed,
            *((use, 0) for use in chance.sample(USES, 4)),
        ]
        calls += [*[("__exit__", 0)] * managed, ("close", managed), ("flush", managed + 1)]
        rows += [
            (f"test_{test}", f"Pipe.{name}", 1, +depth, f"app.py:{test % 7} {name}", "void")
            for name, depth in calls
        ]
    rows += [
        ("test_late", f"Pipe.{name}", 1, 0, "app.py:9 f", end)
        for name, end in [("close", "void"), (USES[0], "throw")]
    ]
    (folder / "pipes.py").write_text(SOURCE)
    write_csv(folder / "calls.csv", HEADER, rows)
    return folder


def is_real(one):
    closing = (
        one.id.startswith("response") and one.then == "Pipe.close" and one.first[5:] in (*USES, "__init__")
    )
    return one.scope == "object" and (
        closing or (one.id.startswith("never|Pipe.close") and one.then[5:] in USES)
    )


def test_thirty_members_are_one_question_and_one_find_and_nothing_dull_is_asked(folder):
    with triage.create(None, traces=[folder / "calls.csv"]) as review:
        assert review.progress().facts_remaining < 5
        questions = []
        while not review.progress().stop:
            questions.append(question := review.question())
            for verdict, real in (("accept", True), ("reject", False)):
                review.answer([one for one in question.members if is_real(one) == real], verdict)
        now = review.progress()
        assert review.recommendation().startswith("You can stop: 2 facts found")
        assert review.position(review.candidate("precedence|Pipe.__init__|Pipe.close")).startswith(
            "Not asked"
        )
    asked = {one.id for question in questions for one in question.members}
    # Every use is forbidden after `close`, but a few are enough to say that it is owed.
    real = [one for one in questions if any(map(is_real, one.members))]
    few, many = sorted(len(one.members) for one in real)
    assert (now.facts, few <= 8, many, real) == (2, True, 30, questions[:2])
    assert not [id for id in asked if id.startswith("precedence|Pipe.__init__")]
    assert "response|Pipe.close|Pipe.flush" not in asked


def test_rejecting_a_few_questions_does_not_collapse_the_estimate(calls):
    with triage.create(None, traces=[calls]) as review:
        before = review.progress().facts_remaining
        review.answer(review.question().members, "reject")
        assert review.progress().facts_remaining > before / 3


def test_the_source_and_the_tests_are_evidence_and_are_quoted(folder):
    guarded, free = (f"never|Pipe.close|Pipe.{use}" for use in USES[:2])
    with triage.create(None, traces=[folder / "calls.csv"]) as review:
        without = review.candidate(guarded).probability, review.candidate(free).probability
        assert "write_a0 raised when a test broke this (test_late)" in review.reasons(
            review.candidate(guarded)
        )
    with triage.create(None, traces=[folder / "calls.csv"], source=folder) as review:
        assert review.candidate(guarded).probability > without[0] > without[1]
        why = review.reasons(review.candidate(guarded))
    assert "write_a0 checks what close sets (pipes.py:6: if self._closed:)" in why


def test_a_packs_rules_are_not_asked_and_a_held_resource_counts(tmp_path):
    def review_of(holds):
        calls = [("Job.__init__", 1, 0, ""), *[("io.FileIO.<init>", 2, 1, 1)] * holds, ("Job.run", 1, 0, "")]
        calls += [("Job.wrap_up", 1, 0, ""), *[("io.FileIO.close", 2, 1, 1)] * holds]
        rows = [(trace, *call, "job.py:1 main") for trace in range(8) for call in calls]
        return triage.create(
            None, traces=[write_csv(tmp_path / f"{holds}.csv", "trace,event,object,depth,owner,site", rows)]
        )

    with review_of(False) as plain, review_of(True) as holding:
        owed = [
            review.candidate("response|Job.__init__|Job.wrap_up").probability for review in (plain, holding)
        ]
        assert not len(holding.search("FileIO"))
    assert owed[1] > 1.5 * owed[0]


@pytest.mark.parametrize(
    "id", ["response|a|b", "precedence|a|b", "never|b|a", "once|a", "balance|a|b", "never|b|a|until c"]
)
def test_a_slip_that_a_rule_is_said_to_catch_breaks_it(id, tmp_path):
    def log_of(word):
        rows = [("t", letter, 1, f"x.py:{site}") for letter, site in word]
        return triage.read_log([write_csv(tmp_path / "c.csv", "trace,event,object,site", rows)])[0]

    rule, tried = Rule.from_id(id), 0
    for text in ("ab", "aab", "abab", "aabb", "cab", "acb", "abca", "abcab"):
        word = [(letter, at) for at, letter in enumerate(text)]
        log = log_of(word)
        for place, way in (divmod(slip, len(WAYS)) for slip in caught(log, rule, "object").tolist()):
            at = places(log)[0].tolist().index(place)
            before, call, after = word[:at], word[at : at + 1], word[at + 1 :]
            slipped = {
                DROPPED: before + after,
                EARLY: before[:-1] + call + before[-1:] + after,
                TWICE: before + 2 * call + after,
            }
            if way in slipped:
                assert len(evaluate(log_of(slipped[way]), rule, "object").blamed), (text, at, way)
                tried += 1
    assert tried > 2


def test_accepted_facts_make_one_small_state_machine():
    ids = [
        "response|Db.begin|Db.commit||Db.rollback",
        "precedence|Db.begin|Db.put|until Db.commit||Db.rollback",
    ]
    ids += ["response|Db.__init__|Db.close", "never|Db.close|Db.begin||Db.put||Db.commit||Db.rollback"]
    (machine,) = machines(Listed(member, "object") for id in ids for member in Rule.from_id(id).members())
    drawn = {
        state.name: (state.may_end, {" ".join(calls): machine.states[to].name for calls, to in state.steps})
        for state in machine.states
    }
    assert drawn["new"] == (False, {"commit rollback": "new", "begin": "after begin", "close": "after close"})
    assert drawn["after begin"][1].items() >= {"begin put": "after begin", "commit rollback": "new"}.items()
    assert drawn["after close"] == (True, {"close": "after close"})


def test_a_state_is_named_without_parameters():
    ends = ["end()", "end(int)", "end(int,int)"]
    (machine,) = machines(Listed(Rule("never", f"Pipe.{end}", "Pipe.put()"), "object") for end in ends)
    assert [state.name for state in machine.states] == ["new", "after end"]


def test_a_leak_is_not_explained_away_and_a_call_that_allows_its_own_repeat_is_not_asked(tmp_path):
    rows = []
    for test in range(40):
        ending = "peek" if test % 8 == 0 else "close"
        calls = [("__init__", 0), *[("read", 0), ("touch", 1)] * 3, (ending, 0)]
        rows += [(test, f"File.{name}", 1, depth, f"app.py:{depth} {name}") for name, depth in calls]
    path = write_csv(tmp_path / "calls.csv", "trace,event,object,depth,site", rows)
    with triage.create(None, traces=[path]) as review:
        assert "response|File.__init__|File.close" in {one.id for one in review.question().members}
        assert not [row for row in review.search("peek") if "close||File.peek" in review.candidate(row).id]
    log = triage.read_log([path])[0]
    slips = caught(log, Rule("once", "File.read", "File.touch"), "object")
    assert TWICE not in slips % len(WAYS)


def test_a_method_that_makes_what_it_checks_is_not_guarded(tmp_path):
    (tmp_path / "lazy.py").write_text(
        "class Lazy:\n"
        "    def load(self): self._rows = fetch()\n"
        "    def count(self):\n        self.load()\n        assert self._rows\n"
        "    def first(self):\n        assert self._rows\n"
    )
    rows = [
        (test, f"Lazy.{name}", 1, "app.py:1 f") for test in range(9) for name in ("load", "count", "first")
    ]
    path = write_csv(tmp_path / "calls.csv", "trace,event,object,site", rows)
    with triage.create(None, traces=[path], source=tmp_path) as review:
        lazy, guarded = (review.candidate(f"precedence|Lazy.load|Lazy.{use}") for use in ("count", "first"))
        assert review.contents.rules.evidence["code_refuses"][[lazy.row, guarded.row]].tolist() == [0, 1]


def test_a_fact_can_be_accepted_one_member_at_a_time(folder):
    with triage.create(None, traces=[folder / "calls.csv"]) as review:
        while not review.progress().stop:
            review.answer(one := review.next(), "accept" if is_real(one) else "reject")
        assert sum(one.kind == "never" for one in review.accepted()) == len(USES)
