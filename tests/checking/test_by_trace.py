"""Checking a log of sessions: tolerated shares, the report by trace, and what must not pass unseen."""

import csv
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

import triage
from tests.checking.logs import write_csv
from triage.cli.main import triage as command

RULES = (
    '[[rule]]\nevery = "open"\nfollowed-by = "close"\n\n[[rule]]\nknown-events = ["open", "use", "close"]\n'
)
GOOD, LEAK, ODD = "open use close", "open use", "open boom close"


def run(*arguments):
    return CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    return tmp_path / "rules.toml"


@pytest.fixture
def day(tmp_path):
    def write(name, traces):
        rows = [(f"{name}-{at}", event) for at, trace in enumerate(traces) for event in trace.split()]
        return write_csv(tmp_path / f"{name}.csv", "trace,event", rows)

    return write


@pytest.mark.parametrize(
    ("good", "leaks", "code"), [(980, 20, 0), (970, 30, 0), (960, 40, 1), (49, 1, 0), (2, 1, 1), (0, 1, 1)]
)
def test_tomorrow_may_break_a_rule_about_as_often_as_today(rules, day, good, leaks, code):
    run("baseline", rules, day("secret", [GOOD] * 980 + [LEAK] * 20))
    assert "share = 0.02\n" in rules.read_text() and "secret" not in rules.read_text()
    tomorrow = day("new", [GOOD] * good + [LEAK] * leaks)
    assert run("check", rules, tomorrow).exit_code == code
    assert run("check", rules, tomorrow, "--strict").exit_code == 1


@pytest.mark.parametrize("rule", ['every = "open"\nbalanced-by = "close"', 'never-occurs = "boom"'])
def test_one_long_trace_does_not_tolerate_everything(rules, day, rule):
    rules.write_text(f"[[rule]]\n{rule}\n")
    run("baseline", rules, day("a", [f"{GOOD} " * 98 + "open boom " * 2]))
    assert 'per = "trigger"' in rules.read_text()
    assert run("check", rules, day("b", [f"{GOOD} " * 98 + "open boom " * 2])).exit_code == 0
    assert run("check", rules, day("c", [f"{GOOD} " * 80 + "open boom " * 20])).exit_code == 1


def test_pruning_only_lowers_a_share(rules, day):
    shares = []
    for leaks, options in (10, ()), (20, ["--prune"]), (5, ["--prune"]), (0, ["--prune"]), (5, ["--prune"]):
        run("baseline", rules, day("a", [GOOD] * (100 - leaks) + [LEAK] * leaks), *options)
        shares.append([line for line in rules.read_text().splitlines() if line.startswith("share")])
    assert shares == [["share = 0.1"], ["share = 0.1"], ["share = 0.05"], [], []]


@pytest.mark.parametrize("entry", ['trace = "a-1"\ncount = 1', 'test = "a-1"\nfunction = ""'])
def test_an_older_entry_still_excuses_its_trace_and_no_other(rules, day, entry):
    rules.write_text(f'{RULES}\n[[known]]\nrule = "response|open|close"\n{entry}\n')
    run("baseline", rules, day("a", [GOOD, LEAK]), "--prune")
    assert run("check", rules, day("a", [GOOD, LEAK])).exit_code == 0
    assert run("check", rules, day("a", [LEAK, GOOD])).exit_code == 1


def test_the_report_has_each_trace_once_and_the_csv_has_all(rules, day, tmp_path):
    rules.write_text(f'{RULES}\n[[known]]\nrule = "response|open|close"\nshare = 0.3\n')
    log = day("a", [GOOD] * 70 + [LEAK] * 25 + [ODD] * 4 + ["open boom"])
    for _ in range(2):  # A nightly check replaces its own file.
        result = run("check", rules, log, "-o", tmp_path / "traces.csv")
    assert result.exit_code == 1 and len(result.stdout.splitlines()) < 20
    for line in (
        "1. No trace has any event but the 3 known\n     FAILS: broke in 5 of 100 traces\n     5 times: boom",
        "passes: broke in 26 of 100 traces, and up to 35 are tolerated",
        "25 break  2: a-70, a-71, a-72 and 22 more\n      4 break  1: a-95",
        "1 breaks 1, 2: a-99",
        "70 of 100 traces conform (70.0%)",
    ):
        assert line in result.stdout
    with (tmp_path / "traces.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["verdict"], row["rules_broken"]) for row in csv.DictReader(file)]
    assert rows == [("conforms", "0")] * 70 + [("tolerated", "1")] * 25 + [("fails", "1")] * 4 + [
        ("fails", "2")
    ]


@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("a.decl", "Often[open]"),
        ("a.decl", "Response[use, close] |A.size > 2 | |"),
        ("a.decl", "Response[use, close] | | |0,1,h"),
        ("a.ltl", "G(open -> XX close)"),
    ],
)
def test_a_constraint_that_is_skipped_fails_the_check(day, tmp_path, name, skipped):
    checked = "Response[open, close]" if name == "a.decl" else "G(open -> XF close)"
    for text, code in (checked, 0), (f"{checked}\n{skipped}", 1):
        (tmp_path / name).write_text(text)
        result = run("check", tmp_path / name, day("a", [GOOD]))
        assert (result.exit_code, "cannot be checked" in result.stdout) == (code, bool(code))


@pytest.mark.parametrize(
    ("message", "code"), [("locked the row", 1), ("locking row", 1), ("unlocked row", 0), ("read row", 0)]
)
def test_a_reworded_message_fails_the_check(rules, tmp_path, message, code):
    rules.write_text(RULES.split("\n\n")[0] + '\n[[rule]]\nevery = "locked row"\nfollowed-by = "freed row"\n')
    log = write_csv(tmp_path / "a.csv", "trace,event", [(1, "open"), (1, message), (1, "close")])
    assert run("check", rules, log).exit_code == code


@pytest.mark.parametrize(
    "spell", [datetime.isoformat, datetime.timestamp, lambda at: int(at.timestamp() * 1000)]
)
def test_a_trace_that_the_log_cuts_is_not_blamed_for_what_lies_beyond(rules, tmp_path, spell):
    rules.write_text('[[rule]]\nevent = ["open", "close"]\nexactly = 1\n')
    rows = [
        (trace, event, spell(datetime(2025, 1, 1) + timedelta(seconds=second)))
        for trace in range(-20, 200)
        for step, event in enumerate((LEAK if trace in (80, 150) else GOOD).split())
        if 0 <= (second := trace + 10 * step) < 200
    ]
    found = triage.check(rules, triage.read_log([write_csv(tmp_path / "a.csv", "trace,event,time", rows)])[0])
    assert [finding.tests for finding in found.findings] == [["80", "150"]]


def test_runs_that_all_start_at_once_are_not_taken_for_cut(rules, tmp_path):
    traces = enumerate([GOOD] * 60 + [LEAK])
    rows = [
        (at, name, f"2025-01-01 10:00:0{step}") for at, one in traces for step, name in enumerate(one.split())
    ]
    assert run("check", rules, write_csv(tmp_path / "a.csv", "trace,event,time", rows)).exit_code == 1
