"""Files for CI hold no value from a system's log."""

from pathlib import Path

import pytest

import triage
from triage.checking.formats import WRITERS

LOG = """\
2024-05-02 10:00:00,100 INFO opened cart 1 user=ann@corp.example
2024-05-02 10:00:00,200 INFO closed cart 1 user=ann@corp.example
2024-05-02 10:00:00,300 INFO opened cart 2 user=maria@corp.example
2024-05-02 10:00:00,400 WARN retry with password CorrectHorse user=maria@corp.example
"""
OWED = 'every = "opened cart <*> user=<*>"\nfollowed-by = "closed cart <*> user=<*>"'
ONLY = 'after = "opened cart <*> user=<*>"\nonly = "closed cart <*> user=<*>"'


@pytest.mark.parametrize("rule", [OWED, ONLY])
def test_no_file_has_a_trace_id_or_a_line_that_no_rule_names(tmp_path, monkeypatch, rule):
    monkeypatch.chdir(tmp_path)
    Path("app.log").write_text(LOG)
    Path("rules.toml").write_text(f"[[rule]]\n{rule}\n")
    result = triage.check("rules.toml", triage.read_log(["app.log"])[0])
    assert [finding.tests for finding in result.findings] == [["maria@corp.example"]]
    for form in ("json", "sarif", "junit"):
        written = WRITERS[form](result)
        assert "opened cart" in written
        assert "maria" not in written and "CorrectHorse" not in written
    assert rule == ONLY or "CorrectHorse" not in WRITERS["text"](result)


@pytest.mark.parametrize(
    ("name", "fails"),
    [
        ("wirte", True),
        ("Write", True),
        ("wrte", True),
        ("writes", False),
        ("rewrite", False),
        ("read", False),
    ],
)
def test_a_misspelt_event_fails_and_one_that_did_not_occur_does_not(tmp_path, name, fails):
    (tmp_path / "t.csv").write_text("trace,event\n1,open\n1,close\n1,write\n")
    (tmp_path / "rules.toml").write_text(f'[[rule]]\nafter = "close"\nnever = "{name}"\n')
    result = triage.check(tmp_path / "rules.toml", triage.read_log([tmp_path / "t.csv"])[0])
    assert result.passed != fails
    assert result.faults == [f"{name} is in no trace, but write is; mend the rules that name it"] * fails
