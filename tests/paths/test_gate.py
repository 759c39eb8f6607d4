"""Reports on the source in `check`, `baseline` and the plugin."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from triage.cli.main import triage as command

SURE = "def load(path):\n    f = open(path)\n    text = f.read()\n    f.close()\n    return text\n"
UNSURE = "def other(path, tool):\n    f = open(path)\n    tool.prepare()\n    f.close()\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").touch()
    Path("rules.toml").write_text('packs = ["stdlib"]\n')

    def run(source, *arguments, code=0):
        Path("app.py").write_text(source)
        done = CliRunner().invoke(command, arguments or ["check", "rules.toml"])
        assert done.exit_code == code, done.output
        return done.stdout

    return run


def test_without_a_baseline_only_what_is_sure_fails(run):
    assert "Passed 1 unsure report" in run(UNSURE)
    assert "in other" in run(UNSURE, "check", "stdlib", "--paths", "all", code=1)
    shown = run(SURE + UNSURE, code=1)
    assert "app.py:2: in load\n>   f = open(path)\nE   This file is never closed." in shown
    assert "no close follows if `read()` on line 3 raises" in shown and "in other" not in shown
    assert "Waived 1 violation" in run(SURE.replace("open(path)", "open(path)  # triage: ignore"))


def test_after_a_baseline_anything_new_or_worse_fails(run):
    run(SURE, "baseline", "rules.toml")
    assert "Passed 1 known violation" in run("\n\n" + SURE.replace("load", "renamed"))
    assert "in other" in run(SURE + UNSURE, code=1)
    early = SURE.replace("    f.close()", "    if not text:\n        return ''\n    f.close()")
    assert "at the `return` on line 5" in run(early, code=1)
    run(early, "baseline", "rules.toml")
    run(SURE)
    run(SURE.replace("f.read()", "''") + UNSURE, "baseline", "rules.toml", "--prune")
    assert "[[known]]" not in Path("rules.toml").read_text()


def test_a_known_accident_excuses_no_new_raise_statement(run):
    run(SURE, "baseline", "rules.toml")
    refusing = SURE.replace("    f.close()", "    if not text:\n        raise ValueError\n    f.close()")
    assert "at the `raise` on line 5" in run(refusing, code=1)


def test_a_known_sure_report_does_not_hide_an_unsure_worse_one(run):
    owner = "class Log:\n    def __init__(self, path):\n        self.f = open(path)\n        self.f.read()\n"
    used = owner + "    def drain(self):\n        self.f.close()\n"
    run(used, "baseline", "rules.toml")
    assert "no method of `Log` does that" in run(owner, code=1)
    run(owner, "baseline", "rules.toml", "--prune")
    run(used)
    run(owner, code=1)
    run(owner, "baseline", "rules.toml")
    assert "Passed 1 known violation" in run(owner)
    assert "`read()` on line 4 raises" in run(owner, "check", "rules.toml", "--strict", code=1)


def test_a_known_statement_moves_to_a_helper_and_leaves_a_like_one(run):
    safe = "    f = open(path)\n    f.close()\n"
    run(SURE.replace("    return", safe + "    return"), "baseline", "rules.toml")
    run(SURE.replace("load", "read") + f"def load(path):\n    text = read(path)\n{safe}    return text\n")


def test_the_files_for_ci_name_the_file_and_the_function(run):
    run(SURE, "check", "rules.toml", "-o", "a.json", "-o", "a.sarif", "-o", "a.xml", code=1)
    (entry,) = json.loads(Path("a.json").read_text())["violations"]
    assert (entry["file"], entry["line"], entry["function"]) == ("app.py", 2, "load")
    (result,) = json.loads(Path("a.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 2
    assert "`read()` on line 3 raises" in Path("a.xml").read_text()


def test_a_wrong_value_of_paths_is_refused_with_its_line(run):
    Path("rules.toml").write_text('packs = ["stdlib"]\npaths = true\n')
    assert "line 2: `paths` is True" in str(CliRunner().invoke(command, ["check", "rules.toml"]).exception)


def test_the_plugin_reads_the_source_and_reports_a_bug_once(run):
    Path("app.py").write_text(SURE + "def leak(path):\n    return len(open(path).read())\n")
    Path("test_app.py").write_text("import app\ndef test_leak():\n    app.leak(__file__)\n")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "triage.checking.pytest_plugin", "--triage", "-rN"],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert (done.stdout.count(": in leak"), done.stdout.count(": in load")) == (1, 1)
    assert "2 problems" in done.stdout and "run `triage baseline` once" in done.stdout


@pytest.mark.parametrize("then", ["pass", "os.rmdir(tmp_path)"])
@pytest.mark.parametrize("option", ["--triage", "--triage-rules=rules.toml"])
def test_the_plugin_finds_the_source_wherever_a_test_leaves_the_process(run, then, option):
    Path("app.py").write_text(SURE)
    body = f"    app.load(__file__)\n    os.chdir(tmp_path)\n    {then}\n"
    Path("test_app.py").write_text(f"import app, os\ndef test_moves(tmp_path):\n{body}")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "triage.checking.pytest_plugin", option],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.count("app.py:2: in load")) == (1, 1), done.stdout


def test_what_an_injection_left_open_does_not_excuse_a_plain_leak(run):
    run(SURE, "baseline", "rules.toml")
    rules = Path("rules.toml")
    assert 'path = "raises"' in rules.read_text()
    rules.write_text(rules.read_text().replace('path = "raises"', 'raising = "read()"'))
    run(SURE)
    assert "at the `return`" in run(SURE.replace("    f.close()\n", ""), code=1)


def test_the_hint_on_a_packs_unsure_report_names_the_pack(run):
    assert "see `triage check stdlib --paths all`" in run(UNSURE)


def test_the_source_alone_fails_once_an_exported_class_is_renamed(run):
    rule = 'classes = ["app.Conn"]\n[[rule]]\nevery = "Conn.__init__"\nfollowed-by = "Conn.close"\n'
    source = "class Conn:\n    def __init__(self): ...\n    def close(self): ...\n\nConn().close()\n"
    Path("rules.toml").write_text(rule)
    run(source)
    assert "its new name is probably Link" in run(source.replace("Conn", "Link"), code=1)


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["stdlib"], 2, "has no Python source"),
        (["stdlib", Path(sys.executable).name], 2, "put `--` before it"),
        (["stdlib", "--", sys.executable, "-c", "exit(3)"], 3, "the command failed with exit code 3"),
        (["late.toml"], 2, "Put it at the top of the file"),
    ],
)
def test_a_newcomers_slip_is_named(tmp_path, monkeypatch, arguments, code, said):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("late.toml").write_text('[[rule]]\nonce = "A.close"\npacks = ["stdlib"]\n')
    done = subprocess.run(
        [sys.executable, "-m", "triage", "check", *arguments], capture_output=True, text=True
    )
    assert done.returncode == code and said in done.stderr
