import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from triage.cli.main import SECTIONS

COMMANDS = [name for names in SECTIONS.values() for name in names]


def test_help_starts_with_the_four_main_commands(run):
    listed = [
        words[0] for line in run("--help").stdout.splitlines() if line[:2] == "  " and (words := line.split())
    ]
    assert [name for name in listed if name in COMMANDS][:4] == ["record", "review", "export", "check"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_shows_an_example(run, name):
    assert f"triage {name}" in run(name, "--help").stdout.partition("Example")[2]


def test_help_imports_nothing_heavy(run):
    imported = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "click" in imported
    assert not {"numpy", "pyarrow", "textual", "rich", "sklearn", "scipy"} & set(imported)


def test_version(run):
    assert version("rule-triage") in run("--version").stdout


def test_the_shell_completes_commands_and_options(run):
    def complete(words):
        asked = {
            "_TRIAGE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return run(env=os.environ | asked).stdout.split()

    assert complete("triage rev") == ["plain,review"]
    assert complete("triage check --str") == ["plain,--strict"]


@pytest.mark.parametrize("arguments", [["reviw"], ["mine"], ["mine", "x", "--format", "\x1b[2J"]])
def test_bad_usage_is_one_line(run, arguments):
    done = run(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "--help" in done.stderr and "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["reveiw"], "Did you mean 'review'? See"),
        (["review", "--sesion", "x"], "'--session'"),
        (["explain", "calls.triage", "open"], "and then two events"),
    ],
)
def test_a_slip_of_the_fingers_gets_a_hint(run, arguments, hint):
    message = run(*arguments).stderr
    assert hint.replace("'", "") in message.replace("'", "") and "?;" not in message


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_ctrl_c_is_not_taken_for_a_violation(tmp_path):
    os.mkfifo(tmp_path / "log.txt")
    (tmp_path / "rules.csv").write_text("kind,first,then\nresponse,a,b\n")
    command = [sys.executable, "-m", "triage", "check", "rules.csv", "log.txt"]
    reset = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=reset) as process:
        with (tmp_path / "log.txt").open("w"):
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        assert b"Traceback" not in process.stderr.read()


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_closed_streams_change_no_exit_code(tmp_path):
    (tmp_path / "log.txt").write_text("a\nb\n")
    (tmp_path / "rules.csv").write_text("kind,first,then\nresponse,a,b\n")
    check = '"$0" -m triage check rules.csv'
    script = f"{check} log.txt <&- >&- 2>&-; echo $?; {check} none.txt 2<log.txt; echo $?"
    done = subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n2\n", "")


def test_ctrl_c_during_the_first_imports_is_quiet(run, tmp_path):
    (tmp_path / "click.py").write_text(
        "import signal\ntry:\n signal.raise_signal(signal.SIGINT)\nfinally:\n raise ImportError"
    )
    reset = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    done = run("check", preexec_fn=reset if os.name == "posix" else None)
    assert (done.returncode, done.stderr) == (130, "")


def test_project_settings_are_defaults(run, tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.triage]\nexclude = ["log*"]\nkinds = ["response", "never"]\ntarget = 0.8\nstrict = true\n'
    )
    (inside := tmp_path / "tests").mkdir()
    (inside / "log.txt").write_text("open\nlog.debug\nclose\n--\nopen\nclose\n")

    def mined(*more):
        rows = run("mine", "log.txt", "--format", "csv", *more, cwd=inside).stdout.splitlines()[1:]
        return [row.split(",")[:3] for row in rows]

    assert mined() == [["response", "open", "close"]]
    assert mined("--kinds", "precedence") == [["precedence", "open", "close"]]
    run("next", "log.txt", "--session", "s.triage", cwd=inside)
    assert json.loads(run("status", "s.triage", "--json", cwd=inside).stdout)["target"] == 0.8


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('answer-with = "ls"', "no setting 'answer-with'"),
        ('target = "most"', "target"),
        ("target = ", "line 2"),
    ],
)
def test_a_bad_project_setting_is_named(run, tmp_path, line, cause):
    (tmp_path / "pyproject.toml").write_text(f"[tool.triage]\n{line}\n")
    done = run("review", "log.txt")
    assert done.returncode == 2
    assert "pyproject.toml" in done.stderr and cause in done.stderr
