"""A known violation excuses its own code, and no other."""

import sys
from pathlib import Path

import pytest

import triage
from triage.checking.baseline import refreshed, with_known
from triage.checking.unrun import of_runs
from triage.errors import TriageError
from triage.rules import toml_file
from triage.rules.listed import Listed
from triage.rules.rule import Rule

RULES = [Listed(Rule("response", "Connection.open", "Connection.close"), "object")]
HELPED = """\
import db
def _start(connection):
    connection.open()
def careless():
    _start(db.Connection())
def careful():
    connection = db.Connection()
    _start(connection)
    connection.close()
careless(), careful()
"""
TWO = """\
import db
def both():
    first = db.Connection()
    first.open()
    second = db.connect()
    first.close()
both()
"""


@pytest.fixture
def recorded(tmp_path, write, record, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def recorded(**files):
        for name, text in files.items():
            write(f"{name}.py", text)
        record(sys.executable, "-B", "main.py")
        return triage.read_log(["calls.csv.gz"])[0]

    return recorded


def accept(log):
    Path("rules.toml").write_text(toml_file.write(with_known(RULES, [log])))


def blamed(log):
    return [finding.site.function for finding in triage.check("rules.toml", log).findings]


def test_the_caller_that_owed_the_call_is_blamed_and_excused_alone(recorded):
    accept(recorded(main=HELPED))
    assert 'function = "careless"' in Path("rules.toml").read_text()
    result = triage.check("rules.toml", recorded(main=HELPED.replace("connection.close()", "pass")))
    (finding,) = result.findings
    assert finding.text().startswith("main.py:8: ")
    assert "Connection.open was called at main.py:3 (in _start)" in finding.text()
    assert blamed(recorded(main=HELPED.replace("_start", "_begin"))) == []


def test_an_entry_of_version_2_in_a_helper_passes_until_the_next_baseline(recorded):
    known = '[[known]]\nrule = "response|Connection.open|Connection.close"\nfile = "main.py"\n'
    Path("rules.toml").write_text(f'{toml_file.write(RULES)}{known}function = "_start"\ncalls = "open"\n')
    log = recorded(main=HELPED)
    assert blamed(log) == []
    written = toml_file.read(Path("rules.toml").read_text(), "").listed
    (fresh,) = refreshed(written, log, Path("rules.toml"), prune=True, exempt_tests=False)
    assert [entry.function for entry in fresh.known] == ["careless"]


def test_an_edit_after_the_recording_does_not_make_another_statement_known(recorded):
    log = recorded(main=TWO)
    Path("main.py").write_text(f"# a comment\n{TWO}")
    accept(log)
    assert blamed(recorded()) == []
    assert blamed(recorded(main=TWO.replace("first.close", "second.close"))) == ["both"]


def test_a_violation_on_a_line_that_was_edited_is_not_made_known(recorded):
    log, warnings = recorded(main=TWO), []
    Path("main.py").write_text(TWO.replace("second = db.connect()", "db.connect().close()"))
    assert [of_runs(one.known) for one in with_known(RULES, [log], warnings.append)] == [frozenset()]
    assert "main.py: both has been edited" in warnings[0]
    with pytest.raises(TriageError, match="record the tests again"):
        refreshed(RULES, log, Path("rules.toml"), prune=False, exempt_tests=False)


LEAK = "    connection = db.connect()\n    connection.query()\n"
CLOSES = f"import db\ndef audit():\n{LEAK}    connection.close()\n"
CALLS = "import db, other\ndef report():\n{}\nreport()\n"


@pytest.mark.parametrize(
    ("main", "other", "new"),
    [
        (CALLS.format("    other.audit()"), CLOSES.replace("    connection.close()\n", ""), ["audit"]),
        ("import other\nother.audit()\n", CLOSES.replace("    connection.close()\n", ""), ["audit"]),
        (CALLS.format("    other.summary()\n    other.audit()"), f"{CLOSES}def summary():\n{LEAK}", []),
        ("import other\nother.daily()\n", f"{CLOSES}def daily():\n{LEAK}    audit()\n", []),
    ],
    ids=["mended, and a callee leaks", "deleted, and its twin leaks", "extracted", "renamed and moved"],
)
def test_an_entry_goes_to_another_file_only_with_its_code(recorded, main, other, new):
    accept(recorded(main=CALLS.format(f"{LEAK}    other.audit()"), other=CLOSES))
    assert blamed(recorded(main=main, other=other)) == new


def test_a_packs_entry_has_a_short_name_and_outlasts_a_change_to_the_pack(recorded, run):
    recorded(main="def read():\n    open(__file__)\nread()\n")
    Path("rules.toml").write_text('packs = ["stdlib"]\n')
    run("baseline", "rules.toml", "calls.csv.gz")
    text = Path("rules.toml").read_text()
    assert 'rule = "stdlib:io.FileIO"' in text and "<" not in text
    Path("rules.toml").write_text(
        text.replace("stdlib:io.FileIO", "response|io.FileIO.<init>|io.FileIO.<older>")
    )
    assert blamed(recorded()) == []
