"""Rules and sessions go on fitting logs that are written later, or were read by release 1.0."""

import json

import pytest
from click.testing import CliRunner

import triage
from triage.cli import baseline, check, export
from triage.traces.reading import Reading
from triage.upkeep.adding import add

IN, OUT = "user <*> logged in", "user <*> logged out"


def write_log(path, users, forgetful=()):
    """Each line also has a job, which looks as much like a trace id as the session does."""
    lines = ["token for the vault is hunter session=s0 job=j0"]
    for number, user in enumerate(users):
        steps = ["in"] if user in forgetful else ["in", "out"]
        lines += [f"user {user} logged {step} session=s{number} job=j{step == 'in':d}" for step in steps]
    path.write_text("".join(f"2024-05-01 10:00:00 INFO {line}\n" for line in lines))
    return path


@pytest.fixture
def session(tmp_path):
    today = write_log(tmp_path / "today.log", ["ann", "bob", "eve"] * 3)
    with triage.create(
        tmp_path / "s.triage", traces=today, reading=Reading(trace_column="session")
    ) as review:
        review.answer(
            review.add_rule(triage.Rule("response", *(f"{name} session=<*> job=<*>" for name in (IN, OUT)))),
            "accept",
        )
    return tmp_path / "s.triage"


def run(command, *words):
    return CliRunner().invoke(command.command, [*map(str, words)], catch_exceptions=False)


@pytest.mark.parametrize("name", ["rules.toml", "rules.json", "rules.csv", "s.triage"])
def test_tomorrows_log_is_read_as_todays(session, tmp_path, name):
    rules = tmp_path / name
    if rules != session:
        run(export, session, "-o", rules)
        assert "hunter" not in rules.read_text()
    # By itself, a log with one user does not show that the name is a value.
    sound, broken = (
        write_log(tmp_path / "a.log", ["zoe"] * 3),
        write_log(tmp_path / "b.log", ["zoe"], ["zoe"]),
    )
    options = ["--trace-column", "session"] * name.endswith("csv")
    assert run(check, rules, sound, *options).exit_code == 0
    failed = run(check, rules, broken, *options)
    assert (failed.exit_code, "1 violation" in failed.stdout) == (1, True)
    if name.endswith(("toml", "json")):
        assert (
            triage.check(rules, triage.read_log(broken, Reading(trace_column="session"))[0]).violations == 1
        )
        run(baseline, rules, broken)
        assert run(check, rules, broken).exit_code == 0


def test_added_logs_are_read_as_the_first(session, tmp_path):
    with triage.open(session) as review:
        added = add(review, [write_log(tmp_path / "b.log", ["zoe", "zoe", "kim"], ["kim"])])
    assert [(broke, of) for _, broke, of in added.broken] == [(1, 3)]


def test_a_damaged_reading_is_refused(tmp_path):
    (path := tmp_path / "rules.toml").write_text("[reading]\ntemplates = [1]\n")
    with pytest.raises(triage.TriageError, match="`reading` cannot have this `templates`"):
        run(check, path, write_log(tmp_path / "a.log", ["zoe"]))


def slices(*names):
    return json.dumps([{"ph": "X", "ts": n, "dur": 0.5, "name": name} for n, name in enumerate(names)])


def test_rules_in_the_spelling_of_the_first_release(read):
    def violations(first, then, text):
        result = triage.check([triage.Rule("response", first, then)], read(text).log)
        return result.checked, result.violations

    stages = "case,activity,lifecycle\n1,review,start\n1,review,complete\n1,pay,\n2,review,complete\n"
    assert violations("review+complete", "pay", stages) == violations("review", "pay", stages) == (1, 1)
    moved = slices("lock (/ci/a.py:4)", "free (/ci/a.py:9)", "lock (/ci/a.py:4)")
    assert violations("lock (/src/a.py:3)", "free (/src/a.py:8)", moved) == (1, 1)
    assert violations("GET", "b", "GET (shop)\nb\nGET (stock)\n") == (1, 1)
    assert violations("GET", "b", "GET\nb\nGET (cached)\n") == (1, 0)


def test_traces_added_to_a_session_of_the_first_release(tmp_path):
    names = ["lock (/src/a.py:3)", "free (/src/a.py:8)"]
    (old := tmp_path / "old.json").write_text(slices(*names * 5))
    (new := tmp_path / "new.json").write_text(slices("lock (/ci/a.py:4)"))
    with triage.create(tmp_path / "s.triage", traces=old, reading=Reading(spellings=names)) as review:
        review.answer(review.add_rule(triage.Rule("response", *names)), "accept")
        assert [broke for _, broke, _ in add(review, [new]).broken] == [1]
