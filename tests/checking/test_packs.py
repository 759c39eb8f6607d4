"""Packs as their users meet them: through pytest and the commands, in processes of their own."""

import json
import os
import subprocess
import sys
import textwrap
import zipfile
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path

import pytest

from triage.checking import packs
from triage.errors import TriageError

PYTEST = ["pytest", "-q", "-p", "no:cacheprovider", "-p", "triage.checking.pytest_plugin"]
SHOP = """\
import sqlite3

class Connection:
    def __init__(self): pass
    def close(self): pass

def total():
    Connection().close()
    store = sqlite3.connect(":memory:")
    return store.execute("select 1").fetchone()

def receipt():
    return open(__file__)
"""
TESTS = """\
import shop

def test_total():
    shop.total()

def test_again():
    shop.total()

def test_that_leaks_itself():
    shop.receipt(), open(__file__)
"""


def project(folder, files):
    for name, text in {"pyproject.toml": "", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))

    def run(*command, code=0, path=""):
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(path)}
        done = subprocess.run(
            [sys.executable, "-m", *map(str, command)],
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_pytest_finds_a_leak_with_no_settings_and_no_heavy_import(tmp_path):
    conftest = """\
        import sys
        def pytest_runtest_call():
            assert sys.getprofile() is None and "numpy" not in sys.modules
        def pytest_terminal_summary():
            print("loaded:", {"textual", "sklearn", "scipy"} & sys.modules.keys())
        """
    run = project(tmp_path, {"shop.py": SHOP, "test_shop.py": TESTS, "conftest.py": conftest})
    output = run(*PYTEST, "--triage", code=1)
    report = """\
        shop.py:9: in total
        >   store = sqlite3.connect(":memory:")
        E   This connection is never closed"""
    assert textwrap.dedent(report) in output
    assert "FAILED test_shop.py::test_total" in output
    assert "1 failed, 2 passed" in output
    failures = output.partition("short test summary")[0]  # which repeats the cause
    assert "trace test_shop.py::test_total" in failures and "also test_shop.py::test_again" in failures
    assert failures.count("This connection is never closed") == 1
    assert "make it known with `triage baseline`" in failures
    assert "<given>" not in output
    assert "loaded: set()" in output
    (tmp_path / "shop.py").write_text("def total(): pass\ndef receipt(): pass\n")
    assert "none was triggered" in run(*PYTEST, "--triage")


def test_pytests_short_styles_give_the_place_and_the_cause(tmp_path):
    run = project(tmp_path, {"shop.py": SHOP, "test_shop.py": TESTS})
    cause = "This connection is never closed, so its file and any lock on it stay held."
    output = run(*PYTEST, "--triage", "--tb=line", "--junitxml=junit.xml", code=1)
    assert output.splitlines().count(f"shop.py:9: {cause}") == 1
    assert f'<failure message="{cause}">shop.py:9: in total' in (tmp_path / "junit.xml").read_text()
    assert f"::test_total - {cause}" in run(*PYTEST, "--triage", "--tb=no", "-vvv", code=1)


def test_a_projects_rules_pass_until_it_takes_the_offer(tmp_path):
    run = project(tmp_path, {"shop.py": SHOP, "test_shop.py": TESTS})
    run("triage", "record", "--", sys.executable, "-m", *PYTEST)
    found = json.loads(run("triage", "check", "stdlib", "calls.csv.gz", "--format", "json", code=1))
    assert [(one["file"], one["function"]) for one in found["violations"]] == [("shop.py", "total")]
    assert "contextlib.closing" in found["violations"][0]["note"]
    assert "Did you mean stdlib" in run("triage", "check", "stdlb", "calls.csv.gz", code=2).replace("'", "")

    run("triage", "next", "calls.csv.gz", "--session", "a.triage")
    run("triage", "answer", "a.triage", "accept", "response|Connection.__init__|Connection.close", "--add")
    assert "remove the #" in run("triage", "export", "a.triage", "-o", "rules.toml")
    run("triage", "check", "rules.toml", "calls.csv.gz")
    rules = tmp_path / "rules.toml"
    rules.write_text(rules.read_text().replace("# packs", "packs"))
    assert "shop.py:9: in total" in run("triage", "check", "rules.toml", "calls.csv.gz", code=1)
    run("triage", "export", "a.triage", "-o", "rules.toml")
    run("triage", "baseline", "rules.toml", "calls.csv.gz")
    assert "Passed 2 known violations" in run(*PYTEST, "--triage", "--triage-rules", "rules.toml")


def wheel_with_pack(package, rules, folder):
    """A real package, as its maintainers would release it with their rules."""
    source, info = Path(find_spec(package).origin).parent, f"{package}-99.dist-info"
    files = {f"{package}/{path.relative_to(source)}": path.read_bytes() for path in source.rglob("*.py")}
    files |= {
        f"{package}/rules.toml": rules,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 99\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[{packs.GROUP}]\n{package} = {package}:rules.toml\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{package}-99-py3-none-any.whl", "w") as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return wheel.filename


def test_two_libraries_ship_their_rules(tmp_path):
    maintainer = project(
        tmp_path / "maintainer",
        {"use.py": "from rich.live import Live\nlive = Live()\nlive.start()\nlive.stop()\n"},
    )
    maintainer("triage", "record", "--package", "rich.live", "--", sys.executable, "use.py")
    maintainer("triage", "next", "calls.csv.gz", "--session", "a.triage")
    maintainer("triage", "answer", "a.triage", "accept", "response|Live.start|Live.stop", "--add")
    maintainer("triage", "export", "a.triage", "-o", "rules.toml")
    written = '[[rule]]\nof = "Context"\nevery = "with_resource"\nfollowed-by = "close"\nnote = "Close it."\n'
    wheels = [
        wheel_with_pack("rich", (tmp_path / "maintainer/rules.toml").read_text(), tmp_path),
        wheel_with_pack("click", written + 'scope = "object"\n', tmp_path),
    ]
    site = tmp_path / "site"
    maintainer("pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", site, *wheels)

    app = """\
        import contextlib
        import click
        from rich.live import Live
        def show(stop):
            live = Live(auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
            live.start()
            stop and live.stop()
        def run():
            click.Context(click.Command("run")).with_resource(contextlib.nullcontext())
        """
    tests = """\
        import app
        def test_well():
            app.show(True)
        def test_show():
            app.show(False)
        def test_run():
            app.run()
        def test_that_breaks_it_itself():
            app.Live(auto_refresh=False, redirect_stdout=False, redirect_stderr=False).start()
        """
    user = project(tmp_path / "user", {"app.py": app, "test_app.py": tests})
    output = user(*PYTEST, "--triage", code=1, path=site)
    assert "app.py:6: Every Live.start is later followed by Live.stop" in output
    assert "app.py:9: in run" in output
    assert "2 failed, 2 passed" in output
    user("triage", "record", "-o", "calls.csv", "--", sys.executable, "-m", *PYTEST, path=site)
    assert "app.py:6" in user("triage", "check", "rich", "calls.csv", code=1, path=site)
    assert ",Console" not in (tmp_path / "user/calls.csv").read_text()


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Install a library that must not be imported, with this entry point and this file."""

    def ship(value, text):
        (tmp_path / "trap/data").mkdir(parents=True, exist_ok=True)
        (tmp_path / "trap/__init__.py").write_text("raise SystemExit('it was imported')")
        (tmp_path / "trap/data/rules.toml").write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(packs, "entry_points", lambda group: [EntryPoint("trap", value, group)])
        packs.installed.cache_clear()

    yield ship
    packs.installed.cache_clear()


def test_loading_a_pack_runs_no_code(ship):
    ship("trap.data:rules.toml", '[[rule]]\nof = "Door"\nevery = "open"\nfollowed-by = "shut"\n')
    assert packs.to_record() == {"trap": ["Door", "open", "shut"]}
    assert [one.rule.id for one in packs.installed_rules() if one.pack == "trap"] == [
        "response|Door.open|Door.shut"
    ]
    assert "trap" not in sys.modules


@pytest.mark.parametrize(
    ("value", "text", "message"),
    [
        ("trap:main", "", "not an installed package and a file in it"),
        ("absent:rules.toml", "", "not an installed package and a file in it"),
        ("trap:rules.toml", "", "cannot read the pack 'trap': No such file"),
        ("trap.data:rules.toml", "[[rule]]\nevery =", "rules.toml, .*not valid TOML"),
    ],
)
def test_a_bad_pack_is_named(ship, value, text, message):
    ship(value, text)
    with pytest.raises(TriageError, match=message):
        packs.to_record(strict=True)
    assert packs.to_record() == {}
    assert {one.pack for one in packs.installed_rules()} == {"stdlib"}


def test_a_worker_may_keep_a_descriptor_to_its_end_but_not_drop_it(tmp_path):
    worker = """\
        import os, sys
        class Kept:
            def run(self): self.pipe = os.pipe()
        class Dropped:
            def run(self): self.pipe = os.pipe()
        def main():
            sys.worker = Kept()
            sys.worker.run()
            Dropped().run()
        main()
        """
    tests = """\
        import subprocess, sys
        def test_it():
            subprocess.run([sys.executable, "worker.py"], check=True)
        """
    output = project(tmp_path, {"worker.py": worker, "test_worker.py": tests})(*PYTEST, "--triage", code=1)
    assert "in Dropped.run" in output
    assert "in Kept.run" not in output


def test_a_waiting_timer_excuses_neither_itself_nor_a_dropped_descriptor(tmp_path):
    shop = """\
        from threading import Timer
        def guard(): Timer(60, int).start()
        def soon(): Timer(0.9, int).start()
        def drop(): __import__("os").pipe()
        """
    tests = """\
        import shop, threading
        def test_it():
            shop.guard(), shop.soon(), shop.drop()
            for each in threading.enumerate()[1:]:
                threading._register_atexit(each.cancel)  # so that we need not sit them out
        """
    output = project(tmp_path, {"shop.py": shop, "test_shop.py": tests})(*PYTEST, "--triage", code=1)
    assert "shop.py:2: in guard" in output
    assert "shop.py:4: in drop" in output
    assert "in soon" not in output
