import json
import os
import select
import shutil
import sys
from contextlib import redirect_stderr
from pathlib import Path

import pytest
from click.testing import CliRunner

import triage
from triage import progress
from triage.cli.demo import SOURCE
from triage.cli.main import triage as main
from triage.cli.terminal import working

ROOT = Path(__file__).resolve().parents[2]
CLOSED = "response|File.open|File.close"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """A command in this process, which is quicker than `run`; an error is raised."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return cli


def sessions(folder):
    return sorted(path.name for path in (folder / "sessions").iterdir())


def test_a_script_asks_and_answers_in_separate_processes(run, calls):
    first = json.loads(run("next", calls, "--json").stdout)
    assert run("answer", "sessions/calls.triage", "accept", "--note", "=1+1").returncode == 0
    again = run("answer", "sessions/calls.triage", "reject")
    assert (again.returncode, "no open question" in again.stderr) == (2, True)
    with triage.open(calls.parent / "sessions/calls.triage") as review:
        assert (review.accepted()[0].id, review.accepted()[0].note) == (first["id"], "=1+1")


def test_without_a_terminal_it_names_the_commands_for_scripts(run, calls):
    done = run("review", calls)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Read 30 traces" in done.stderr
    assert "needs a terminal. A script can use `triage next sessions" in done.stderr


def test_standard_input_is_known_by_its_content(run, tmp_path):
    for text in ("a\nb\n", "a\nc\n", "a\nb\n"):
        assert run("next", "-", input=text).returncode == 0
    assert sessions(tmp_path) == ["stdin-2.triage", "stdin.triage"]


def test_two_inputs_of_one_name_get_two_sessions_and_each_resumes(cli, tmp_path, write_log):
    one, two = write_log("one/calls.csv"), write_log("two/calls.csv")
    first = cli("next", one)
    cli("next", two)
    cli("answer", "sessions/calls-2.triage", "reject")
    assert cli("next", "one/../one/calls.csv") == first != cli("next", two)
    assert sessions(tmp_path) == ["calls-2.triage", "calls.triage"]
    (tmp_path / "sessions/calls.triage").unlink()
    cli("next", two)
    assert sessions(tmp_path) == ["calls-2.triage"]


def test_changed_traces_are_named_and_replace_brings_them_in(cli, calls, write_log):
    cli("next", calls)
    cli("answer", "sessions/calls.triage", "accept", CLOSED)
    cli("add", "sessions/calls.triage", write_log("more.csv", seed=1))
    cli("next", calls)
    write_log(seed=2, leaks=True)
    with pytest.raises(triage.TriageError, match=r"have changed.*triage add .* --replace"):
        cli("next", calls)
    assert "break 1 accepted rule" in cli("add", "sessions/calls.triage", "--replace", calls)
    cli("next", calls)
    assert json.loads(cli("status", "sessions/calls.triage", "--json"))["flagged"] == [CLOSED]


@pytest.mark.parametrize("option", [("--kinds", "response"), ("--exclude", "log"), ("--prior", "flat")])
def test_an_option_that_cannot_take_effect_on_resuming_is_refused(cli, calls, option):
    cli("next", calls, "--session", "plain.triage")
    with pytest.raises(triage.TriageError, match="was started with another"):
        cli("next", calls, "--session", "plain.triage", *option)
    assert cli("next", calls, *option) == cli("next", calls, *option)


def test_a_projects_settings_shape_new_sessions_and_leave_old_ones_be(cli, tmp_path, session, calls):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.triage]\nkinds = ["never"]\nexclude = ["log"]\ntarget = 0.8'
    )
    old, new = (json.loads(cli("next", given, "--json")) for given in (session, calls))
    assert (old["progress"]["target"], new["progress"]["target"], new["kind"]) == (0.95, 0.8, "never")


def test_status_lists_conflicts_agreement_and_contradictions(cli, session, monkeypatch):
    cli("next", session, "--target", "0.9", "--expert", "eve")
    monkeypatch.setenv("TRIAGE_REVIEWER", "ada")
    cli("answer", session, "accept", "alternation|Lock.open|Lock.close", CLOSED)
    cli("answer", session, "reject", "response|Lock.open|Lock.close")
    cli("answer", session, CLOSED, "reject", "--reviewer", "bo")
    text, fields = cli("status", session), json.loads(cli("status", session, "--json"))
    assert "Needs another vote (ada: yes, bo: no)" in text
    assert "though it follows from alternation(Lock.open, Lock.close)" in text
    assert "Answers: eve (expert) 0, ada 2, bo 1." in text
    assert (fields["target"], fields["agreement"]["share"], fields["stop"]) == (0.9, 0, False)
    with triage.open(session) as review:
        assert vars(review.progress()).items() <= fields.items()


def test_a_script_can_add_rescope_dismiss_and_undo(cli, session):
    with pytest.raises(triage.TriageError, match="no candidate with the id"):
        cli("answer", session, "accept", "never|File.close|log")
    cli("answer", session, "accept", "never|File.close|log", "--add")
    assert "in the same trace" in cli("answer", session, "accept", CLOSED, "--scope", "trace")
    assert cli("answer", session, "dismiss", "log").startswith("Dismissed: log, with ")
    assert cli("answer", session, "undo").startswith("Undone. Dismissed")
    with triage.open(session) as review:
        assert [(one.then, one.scope) for one in review.accepted()][1] == ("File.close", "trace")


def test_a_script_can_recheck_and_audit_blindly(cli, session, play):
    with triage.open(session) as review:
        play(review, 10)
    assert "drawn at random" in cli("audit", session, "--plan")
    for mode in ("--recheck", "--audit"):
        asked = json.loads(cli("next", session, mode, "--json"))
        assert (asked["probability"], asked["reasons"]) == (None, [])
        cli("answer", session, "reject")
    status = cli("status", session)
    assert "Audit: 1 of" in status
    assert "Recheck" in status


def test_explain_says_why_not_for_any_pair(cli, session, calls):
    assert "Did you mean File.open" in cli("explain", session, "File.opn", "File.close")
    text = cli("explain", calls, "File.read", "File.write")
    assert "% likely" in text
    assert "Not a candidate: this kind is offered only where it nearly always holds" in text
    assert "It breaks in t0-" in text


def test_names_stay_text_in_every_output(cli, tmp_path):
    first, then = "\x1b[2J=1+1", "[/x]<script>\u202e"
    (tmp_path / "odd.csv").write_text(f"trace,event\n1,{first}\n1,{then}\n2,{first}\n", encoding="utf-8")
    asked = cli("next", "odd.csv", "--session", "odd.triage", "--json")
    assert (json.loads(asked)["first"], json.loads(asked)["then"]) == (first, then)
    outputs = [
        asked,
        cli("next", "odd.triage"),
        cli("answer", "odd.triage", "accept", "--note", "\x1b]0;x\x07"),
        cli("answer", "odd.triage", "reject", json.loads(asked)["id"], "--reviewer", "\x1b[31m"),
        cli("status", "odd.triage"),
        cli("status", "odd.triage", "--json"),
        cli("explain", "odd.triage", first, then),
    ]
    assert all("[/x]<script>" in text and not {"\x1b", "\x07", "\u202e"} & set(text) for text in outputs)


def test_a_program_answers_an_obvious_list_given_directly(cli, tmp_path):
    (tmp_path / "papers.ris").write_text("".join(f"TY  - JOUR\nTI  - Paper {n}\nER  - \n" for n in range(3)))
    cli("review", "papers.ris", "--answer-with", f"'{sys.executable}' -S -c 'print(\"accept\")'")
    assert json.loads(cli("status", "sessions/papers.triage", "--json"))["reviewers"] == {"program": 3}


def test_merge_lists_the_conflicts(cli, session):
    shutil.copy(session, "copy.triage")
    cli("answer", session, "accept", CLOSED, "--reviewer", "ada")
    cli("answer", "copy.triage", "reject", CLOSED, "--reviewer", "bo")
    assert "ada: yes, bo: no" in cli("merge", session, "copy.triage")
    with pytest.raises(triage.TriageError, match="never replaces"):
        cli("merge", session, "copy.triage", "-o", "copy.triage")


def test_a_finished_session_trains_the_next_reviews_prior(cli, session, calls, play):
    with triage.open(session) as review:
        play(review)
    triage.train([session]).save("team.prior")
    cli("next", calls, "--prior", "team.prior")
    Path("team.prior").unlink()
    with triage.open("sessions/calls.triage") as review, triage.create(None, traces=[calls]) as plain:
        assert review.candidate(CLOSED).probability != plain.candidate(CLOSED).probability
        assert review.reasons(review.next())


def test_the_demo_reaches_commit_or_rollback_and_its_bug_within_five_questions(run, tmp_path):
    assert "Started sessions" in run("demo").stderr
    with triage.open(tmp_path / "sessions/demo.triage") as review:
        assert review.question().candidate.id == "response|Store.begin|Store.commit||Store.rollback"
        for _ in range(5):
            review.answer(review.question().members, "accept")
        rule = review.candidate("response|Store.begin|Store.commit||Store.rollback")
        assert rule.votes
        (finding,) = triage.check([rule], review.log).findings
    assert finding.site.function == "withdraw"
    assert "store.begin()" in (SOURCE / "bank.py").read_text().splitlines()[finding.site.line - 1]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["status", "calls.triage"], 0),
        (["mine", "calls.csv"], 0),
        (["check", "false.csv", "calls.csv"], 1),
        (["status", "none.triage"], 2),
    ],
)
def test_a_closed_output_pipe_changes_no_exit_code(run, session, arguments, code):
    session.with_name("false.csv").write_text("kind,first,then\nresponse,File.close,File.open\n")
    reader, writer = os.pipe()
    os.close(reader)
    done = run(*arguments, capture_output=False, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == code


def test_a_report_is_not_written_over_the_rules(run, session):
    run("export", session, "-o", rules := session.with_name("rules.json"))
    assert run("report", session, "-o", rules).returncode == 2
    assert json.loads(rules.read_text())["rules"] == []


def test_one_source_to_train_on_needs_no_list():
    task = ROOT / "sample_traces" / "ZipFile"
    assert triage.train(str(task)).to_bytes() == triage.train([task]).to_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_long_work_shows_a_bar_on_a_terminal(monkeypatch):
    screen, terminal = os.openpty()
    monkeypatch.setattr("triage.cli.terminal.QUIET_FOR", 0)
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(terminal, "w") as stream, redirect_stderr(stream), working():
        progress.report("Reading [/x]\x07", 0.5)
        shown = b""
        while b"Reading" not in shown and select.select([screen], [], [], 20)[0]:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert rb"Reading [/x]\x07" in shown


def test_an_export_says_that_a_conflict_keeps_a_rule_out(cli, run, session):
    cli("answer", session, "accept", CLOSED, "--reviewer", "first")
    assert "vote" not in run("export", session).stderr
    cli("answer", session, "reject", CLOSED, "--reviewer", "second")
    done = run("export", session)
    assert "0 accepted rules" in done.stdout and "another vote: 1 rule" in done.stderr


def test_the_advice_on_a_short_list_does_not_deny_its_own_estimate(cli, tmp_path):
    (tmp_path / "list.csv").write_text("id,title\n1,red\n2,green\n3,blue\n")
    assert "the next may take all 3 that are left" in cli("next", "--candidates", "list.csv")


def test_call_sites_line_up_after_wide_names(cli, tmp_path):
    rows = "trace,event,site\n1,閉じる,a.py:1\n1,open,a.py:2\n"
    (tmp_path / "wide.csv").write_text(rows, encoding="utf-8")
    shown = cli("explain", "wide.csv", "open", "閉じる")
    assert "閉じる  a.py:1" in shown and "open    a.py:2" in shown
