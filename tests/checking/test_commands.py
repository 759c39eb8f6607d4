"""From a review to a gate in CI, through the real commands."""

import json
import os
import subprocess

import pytest

import triage
from tests.checking.logs import write_calls
from triage.export.rules import FOR_CHECKING
from triage.export.saving import require_replaceable
from triage.rules.rule import Rule

CALLS = """
test_save  Db.open   1  app.py:10 save
test_save  Db.write  1  app.py:11 save
test_save  Db.close  1  app.py:12 save
test_load  Db.open   1  app.py:20 load
test_load  Db.write  1  app.py:21 load
test_load  Db.close  1  app.py:22 load
test_peek  Db.open   1  app.py:30 peek
"""
LEAK = CALLS.replace("test_save  Db.close  1  app.py:12 save\n", "")
USE_AFTER_CLOSE = CALLS + "test_load  Db.write  1  app.py:23 load"


def review_of(session, traces):
    with triage.create(session, traces=traces, prior="flat", reviewer="ada") as review:
        for rule in (Rule("alternation", "Db.open", "Db.close"), Rule("never", "Db.close", "Db.write")):
            review.answer(review.set_scope(review.add_rule(rule), "object"), "accept", "by the manual")
    return session


@pytest.fixture
def session(tmp_path):
    return review_of(tmp_path / "calls.triage", [write_calls(tmp_path / "calls.csv", CALLS)])


@pytest.mark.parametrize("form", [*FOR_CHECKING, "triage"])
def test_the_first_day_passes_and_a_new_bug_fails(run, tmp_path, session, form):
    if form != "triage":
        exported = run("export", session, "-o", f"calls.{form}" if form != "csv" else "rules.csv")
        assert (exported.returncode, exported.stdout) == (0, "")
        assert "Db.open and Db.close take turns" in exported.stderr
    rules = "rules.csv" if form == "csv" else f"calls.{form}"
    passed = run("check", rules, "calls.csv")
    assert passed.returncode == 0
    assert "known violation" in passed.stdout
    failed = run("check", rules, write_calls(tmp_path / "later.csv", LEAK))
    assert failed.returncode == 1
    assert "app.py:10: " in failed.stdout
    assert "1 problem" in failed.stdout


def test_strict_use_after_close_and_files_for_ci(run, tmp_path, session):
    later = write_calls(tmp_path / "later.csv", USE_AFTER_CLOSE)
    done = run("check", session, later, "--strict", "-o", "a.sarif", "-o", "b.xml", "-o", "c.json")
    assert (done.returncode, "2 problems" in done.stdout) == (1, True)
    assert [one["line"] for one in json.loads((tmp_path / "c.json").read_text())["violations"]] == [23, 30]
    assert len(json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]) == 2
    assert "<failure" in (tmp_path / "b.xml").read_text()


def test_known_violations_survive_other_company_and_another_folder(run, tmp_path):
    files = [write_calls(tmp_path / name, CALLS) for name in ("a.csv", "b.csv")]
    session = review_of(tmp_path / "two.triage", files)
    assert run("check", session, "a.csv").returncode == 0
    assert run("check", session, "b.csv", "a.csv").returncode == 0


def test_a_hand_written_list_and_one_that_checks_nothing(run, tmp_path):
    write_calls(tmp_path / "calls.csv", CALLS)
    (tmp_path / "rules.csv").write_text("kind,first,then\nresponse,Db.open,Db.close\n")
    done = run("check", "rules.csv", "calls.csv", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["violations"][0]["scope"]) == (1, "object")
    (tmp_path / "rules.csv").write_text("kind,first,then\nresponse,Db.connect,Db.close\n")
    done = run("check", "rules.csv", "calls.csv")
    assert (done.returncode, "nothing was checked" in done.stderr) == (2, True)
    assert "the traces have no Db.connect" in done.stdout


def test_a_closed_pipe_does_not_turn_a_failure_into_a_pass(run, session):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(
        "check", session, "calls.csv", "--strict", capture_output=False, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export calls.triage -o calls.csv", "never replaced"),
        ("report calls.triage -o calls.triage", "never replaced"),
        ("check calls.triage calls.csv --format json -o calls.csv", "never replaced"),
        ("check calls.csv calls.triage", "not a list of rules"),
        ("baseline stdlib calls.csv", 'packs = ["stdlib"]'),
        ("export calls.triage --format ris", "cannot be written as ris"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, tmp_path, session, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(*arguments.split())
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_json_is_sorted_with_implied_rules_and_an_export_can_be_reviewed_again(run, tmp_path, session):
    rules = json.loads(run("export", session, "--format", "json").stdout)["rules"]
    spelled = [(rule["kind"], rule["first"], rule["then"]) for rule in rules]
    assert spelled == sorted(spelled, key=lambda fields: Rule(*fields))
    implied = rules[spelled.index(("response", "Db.open", "Db.close"))]
    assert (implied["status"], implied["implied_by"][0]["kind"]) == ("implied", "alternation")
    (tmp_path / "rules.json").write_text(run("export", session, "--format", "json").stdout)
    with triage.create(
        None, traces=[tmp_path / "calls.csv"], candidates=tmp_path / "rules.json", prior="flat"
    ) as again:
        assert sorted(again.candidate(row).rule for row in range(len(again))) == [
            Rule(*one) for one in spelled
        ]


def test_report(run, tmp_path, session):
    assert run("report", session).returncode == 0
    assert "by the manual" in (tmp_path / "calls.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("out.txt", "w1: Null pointer"),
        ("out.csv", "w1,Null pointer,in load,1,seen in production"),
        ("out.json", '"id": "w1"'),
        ("out.md", "| w1 | Null pointer |"),
    ],
)
def test_a_table_exports_and_may_replace_its_earlier_export(run, tmp_path, name, row):
    (tmp_path / "list.csv").write_text("id,title,text\nw1,Null pointer,in load\nw2,Unused import,os\n")
    with triage.create(tmp_path / "list.triage", candidates=tmp_path / "list.csv") as review:
        review.answer(review.candidate("w1"), "accept", "seen in production")
    assert run("export", "list.triage", "-o", name).returncode == 0
    text = (tmp_path / name).read_text()
    assert (row in text, "seen in production" in text) == (True, True)
    require_replaceable(tmp_path / name, [])


def test_check_quotes_no_line_of_the_log(run, tmp_path):
    (tmp_path / "rules.csv").write_text("kind,first,then\nresponse,open,close\n")
    (tmp_path / "app.log").write_text("1 open\npassword=s3cret\n1 close\n")
    done = run("check", "rules.csv", "app.log", "--pattern", r"(?P<trace>\d) (?P<event>open|close)")
    assert done.returncode == 0 and "1 line" in done.stderr and "s3cret" not in done.stdout + done.stderr
