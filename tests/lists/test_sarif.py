import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

import triage
from triage.errors import TriageError
from triage.export.lists import Decision, render
from triage.lists.read import read_candidates

DATA = Path(__file__).parent / "data"
"""bandit.sarif is what Bandit 1.9.4 says of risky.txt."""


def report(*results, **run):
    return json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {}}, "results": results} | run]})


def warning(uri="a.py", **more):
    location = {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}
    return {"ruleId": "R1", "message": {"text": "Bad"}, "locations": [{"physicalLocation": location}]} | more


def test_ruffs_warnings_come_with_their_code(saved, tmp_path, monkeypatch):
    pytest.importorskip("ruff")
    monkeypatch.chdir(tmp_path)
    saved("my code/risky.py", (DATA / "risky.txt").read_text())
    options = "--isolated --no-cache --select F401,S301 --output-format sarif -o ruff.sarif --exit-zero"
    subprocess.run([sys.executable, "-m", "ruff", "check", *options.split()], check=True)
    table = read_candidates(Path("ruff.sarif"))
    assert table.ids == ["F401@my code/risky.py:1:8", "S301@my code/risky.py:8:12"]
    assert table.places[1] == "my code/risky.py:8"
    assert "return pickle.loads(data)" in table.texts[1]


def test_a_review_of_bandits_warnings_goes_back_out_as_suppressions(run, tmp_path):
    with triage.create(tmp_path / "w.triage", candidates=DATA / "bandit.sarif") as review:
        shell, plain = review.candidate("B602@risky.py:12:5"), review.candidate("B101@risky.py:7:5")
        assert "shell=True)" in shell.text
        review.answer(shell, "accept")
        review.answer(plain, "reject", "only a hint")
    for _ in range(2):
        assert run("export", "w.triage", "-o", "out.sarif").returncode == 0
    results = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert {result["ruleId"]: result["suppressions"] for result in results if result["suppressions"]} == {
        "B101": [{"kind": "external", "status": "accepted", "justification": "only a hint"}]
    }
    assert read_candidates(tmp_path / "out.sarif").decided == {shell.row: True, plain.row: False}


def test_suppressions_are_earlier_rejections_and_are_kept(saved):
    theirs = [{"kind": "external", "justification": "known"}]
    results = [
        warning(kind="pass"),
        warning(suppressions=theirs),
        warning(suppressions=[{"status": "underReview"}]),
    ]
    table = read_candidates(saved("a.json", report(*results)))
    assert (table.ids, table.decided) == (["R1@a.py:1", "R1@a.py:1#2"], {0: False})
    for accepted, left in ((False, theirs), (True, [])):
        written = json.loads(render(table, {0: Decision(accepted)}, "sarif"))
        assert written["runs"][0]["results"][1]["suppressions"] == left


def test_rules_messages_and_files_may_be_given_by_reference(saved):
    saved("src/a b.c", "int x;\n")
    rule = {"id": "C1", "messageStrings": {"m": {"text": "{0} is unused"}}}
    location = {"artifactLocation": {"index": 0}, "region": {"startLine": 1}}
    result = {
        "ruleIndex": 0,
        "message": {"id": "m", "arguments": ["x"]},
        "locations": [{"physicalLocation": location}],
    }
    run = {
        "tool": {"driver": {"rules": [rule]}},
        "artifacts": [{"location": {"uri": "src/a%20b.c", "uriBaseId": "ROOT"}}],
        "originalUriBaseIds": {"ROOT": {"uri": "file:///another/machine/"}},
    }
    table = read_candidates(saved("a.sarif", report(result, **run)))
    assert (table.titles, table.places) == (["C1 x is unused"], ["src/a b.c:1"])
    assert table.texts[0].endswith("int x;")


def test_a_report_cannot_pull_other_files_into_the_session(saved, tmp_path, monkeypatch):
    outside = saved("outside.py", "private")
    saved("project/.env", "private")
    (tmp_path / "project/link.py").symlink_to(outside)
    monkeypatch.chdir(tmp_path / "project")
    results = map(warning, ["../outside.py", outside.as_uri(), ".env", "link.py"])
    assert "private" not in "".join(read_candidates(saved("project/a.sarif", report(*results))).texts)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (report(), "holds nothing to review"),
        (report(warning())[:-5], "not valid JSON"),
        ('{"version": "1.0.0"}', "is not SARIF 2.1.0"),
        (report(warning(), warning(message="Bad")), "result 2, or its run, is not shaped"),
    ],
)
def test_a_bad_report_names_its_cause(saved, content, cause):
    with pytest.raises(TriageError, match=cause):
        read_candidates(saved("a.sarif", content))


def described(saved, result, **run):
    table = read_candidates(saved("a.sarif", report(warning() | result, **run)))
    return table.titles[0], table.texts[0], table.evidence["level"][0], table.evidence["rank"][0]


@pytest.mark.parametrize(
    "reference",
    [
        {"rule": {"index": 0, "toolComponent": {"index": 0}}},
        {"ruleIndex": 0, "rule": {"id": "R1", "toolComponent": {"name": "pack"}}},
        {"rule": {"guid": "r", "toolComponent": {"guid": "g"}}},
        {},
        {"ruleId": "R1/md5"},
    ],
)
def test_a_rule_may_be_in_an_extension(saved, reference):
    rule = {"id": "R1", "guid": "r", "name": "inject", "defaultConfiguration": {"level": "error", "rank": 80}}
    pack = {"name": "pack", "guid": "g", "rules": [rule], "globalMessageStrings": {"m": {"text": "Found"}}}
    tool = {"driver": {"name": "QL", "rules": [{"id": "other"}]}, "extensions": [pack]}
    title, *rest = described(saved, reference | {"message": {"id": "m"}}, tool=tool)
    assert (title.split()[1], *rest) == ("Found", "QL error inject a.py:1", 3, 80)


@pytest.mark.parametrize(
    ("result", "level"),
    [({}, 1), ({"level": "warning", "rank": -1}, 2), ({"kind": "informational"}, 0), ({"ruleId": "R2"}, 2)],
)
def test_the_level_comes_from_the_result_its_kind_the_invocation_or_the_rule(saved, result, level):
    tool = {"driver": {"rules": [{"id": "R1", "defaultConfiguration": {"level": "error"}}]}}
    overrides = [{"descriptor": {"index": 0}, "configuration": {"level": "note"}}]
    *_, found, rank = described(
        saved, result, tool=tool, invocations=[{"ruleConfigurationOverrides": overrides}]
    )
    assert found == level
    assert math.isnan(rank)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ({"text": r"{{0}} not {0}, {{}} and a\[0\]", "arguments": ["{1}"]}, "{0} not {1}, {} and a[0]"),
        ({"text": "Use {{}}"}, "Use {}"),
        ({"text": "Use {'a': {'b': 1}}"}, "Use {'a': {'b': 1}}"),
        ({"text": r"From [input\[0\]](1) to calls[4](0)"}, "From input[0] to calls[4](0)"),
    ],
)
def test_a_message_is_shown_without_its_markup(saved, message, shown):
    assert described(saved, {"message": message})[0] == f"R1 {shown}"


@pytest.mark.parametrize("root", ["file:///another/machine/", "HERE", None])
def test_a_base_may_have_a_base(saved, tmp_path, monkeypatch, root):
    monkeypatch.chdir(tmp_path)
    saved("src/lib/a.py", "x = 1\n")
    result = warning()
    result["locations"][0]["physicalLocation"]["artifactLocation"]["uriBaseId"] = "LIB"
    bases = {
        "LIB": {"uri": "lib/", "uriBaseId": "SRC"},
        "SRC": {"uri": "src", "uriBaseId": "ROOT"},
        "ROOT": {"uri": root.replace("HERE", tmp_path.as_uri())} if root else {},
    }
    table = read_candidates(saved("a.sarif", report(result, originalUriBaseIds=bases)))
    assert (table.places, table.texts[0][-5:]) == (["src/lib/a.py:1"], "x = 1")


def test_several_reports_are_reviewed_and_written_as_one(saved):
    table = read_candidates([saved("a.sarif", report(warning())), saved("b.sarif", report(warning()))])
    runs = json.loads(render(table, {1: Decision(False)}, "sarif"))["runs"]
    assert table.ids == ["R1@a.py:1", "R1@a.py:1#2"]
    assert [len(run["results"][0]["suppressions"]) for run in runs] == [0, 1]


def test_a_report_on_one_line_has_no_limit_of_a_line(saved, monkeypatch):
    monkeypatch.setattr("triage.io.input_file.MAX_LINE", 100)
    report = {"version": "2.1.0", "runs": [{"results": [{"message": {"text": "x" * 200}}]}]}
    assert len(read_candidates(saved("a.sarif", json.dumps(report)))) == 1
