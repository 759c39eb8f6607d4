import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

import triage
from triage.errors import TriageError
from triage.lists.read import read_candidates
from triage.review.answering import answer_with

ADAPTER = [sys.executable, "-m", "triage.pytest_adapter"]


def program(code):
    return shlex.join([sys.executable, "-S", "-c", code])


@pytest.fixture
def review(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with triage.create(None, candidates=saved("a.csv", "id,title\n$(touch x); --a,good\nb,bad\n")) as review:
        yield review


def test_a_program_gets_the_candidate_as_data(review):
    code = "import json; row = json.loads(input()); print('accept' if row['id'][0] == '$' else ' reject ')"
    assert sorted(reply.answer for reply in answer_with(review, program(code))) == ["accept", "reject"]
    assert [candidate.title for candidate in review.accepted()] == ["good"]
    assert not Path("x").exists()


def test_a_program_can_review_rules(saved):
    log = saved("log.csv", "trace,event\n" + "".join(f"{n},open\n{n},close\n" for n in range(5)))
    code = "import json; print('accept' if json.loads(input())['kind'] == 'response' else 'reject')"
    with triage.create(None, traces=[log], kinds=("response", "precedence")) as review:
        list(answer_with(review, program(code)))
        assert [candidate.rule for candidate in review.accepted()] == [
            triage.Rule("response", "open", "close")
        ]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("print('accepted')", "printed 'accepted'"),
        ("print('accept'); print('reject')", "not accept or reject"),
        ("pass", "printed ''"),
        ("print('accept'); raise SystemExit(3)", "ended with code 3"),
        ("while True: print('x' * 99999)", "printed over 16 MB"),
    ],
)
def test_anything_else_skips_with_one_retry(review, code, cause):
    replies = list(answer_with(review, program(code)))
    assert sorted(reply.candidate.title for reply in replies) == ["bad", "bad", "good", "good"]
    assert all(reply.answer == "skip" and cause in reply.cause for reply in replies)
    assert (review.progress().answered, review.progress().skipped) == (0, 2)


def test_a_retry_can_succeed(review):
    code = "import os; print('accept') if os.path.exists('warm') else os.mkdir('warm')"
    assert [reply.answer for reply in answer_with(review, program(code))] == ["skip", "accept", "accept"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_time_out_ends_the_program_and_its_children(review):
    code = "import os, time; os.fork(); time.sleep(0.6); open('late', 'w')"
    assert "took over 0.2 seconds" in next(answer_with(review, program(code), timeout=0.2)).cause
    time.sleep(0.7)
    assert not Path("late").exists()


@pytest.mark.parametrize("command", ["", "no-such-program", "python 'open"])
def test_a_command_that_cannot_run_answers_nothing(review, command):
    with pytest.raises(TriageError, match="to answer with"):
        list(answer_with(review, command))
    assert review.progress().skipped == 0


SUITE = """
import pytest

@pytest.mark.parametrize("text", ["a b::c"])
def test_fails(text):
    assert not text

class TestGroup:
    def test_passes(self):
        pass
"""


def test_pytest_lists_a_suite_and_accepts_the_tests_that_fail(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    saved("my suite/pytest.ini", "")
    saved("my suite/test_it.py", SUITE)
    path = saved("tests.csv", subprocess.check_output([*ADAPTER, "list", "my suite"]))
    table = read_candidates(path)
    assert table.places == ["my suite/test_it.py:4", "my suite/test_it.py:9"]
    assert "assert not text" in table.texts[0]
    with triage.create(None, candidates=path) as review:
        answers = {
            reply.candidate.id: reply.answer for reply in answer_with(review, shlex.join([*ADAPTER, "run"]))
        }
    assert answers == {
        "my suite/test_it.py::test_fails[a b::c]": "accept",
        "my suite/test_it.py::TestGroup::test_passes": "reject",
    }
    gone = subprocess.run(
        [*ADAPTER, "run"], input=json.dumps({"id": "--version"}).encode(), capture_output=True
    )
    assert (gone.returncode, gone.stdout) == (2, b"")


@pytest.mark.parametrize("votes", [1, 2])
def test_a_program_stops_when_enough_was_found(saved, votes):
    rows = "".join(f"{row},{'needle' if row < 12 else 'hay'}\n" for row in range(120))
    path = saved("a.csv", f"id,title\n{rows}")
    code = "print('accept' if 'needle' in input() else 'reject')"
    with triage.create(None, candidates=path, target=0.5, votes=votes, keywords=("needle",)) as review:
        answers = [reply.answer for reply in answer_with(review, program(code))]
    assert answers.count("accept") == 12
    assert len(answers) < 60
