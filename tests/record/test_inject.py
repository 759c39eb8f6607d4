"""Making calls raise, from the commands' side, on one small project with bugs and their correct twins."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

SHOP = """
import asyncio, contextlib, os, threading
LOCK = threading.Lock()

class Till:
    def begin(self): pass
    def end(self): pass

def parse(text):
    if not text:
        raise ValueError("empty")
    return text

def careless(path):
    file = open(path)
    text = file.read()
    file.close()
    return parse(text)

def careful(path):
    file = open(path)
    try:
        return parse(file.read())
    finally:
        if not file.closed:
            file.close()

def handles(path):
    file = open(path)
    try:
        file.read()
    except OSError:
        pass
    file.close()

def cannot_fail(path):
    file = open(path)
    size = len(path) + os.path.exists(path)
    file.close()
    return size

def factory(path):
    file = open(path)
    file.read(1)
    return file

@contextlib.contextmanager
def held():
    LOCK.acquire()
    yield
    LOCK.release()

async def waits(path):
    file = open(path)
    await asyncio.sleep(0)
    file.close()

def sell(till, text):
    till.begin()
    parse(text)
    till.end()

def notify(till, callback):
    till.begin()
    callback()
    till.end()

class Shift:
    def __enter__(self):
        self.till = Till()
        self.till.begin()
    def __exit__(self, *_):
        parse("report")
        self.till.end()

def work(text):
    with Shift():
        parse(text)

class Owner:
    def connect(self, path):
        self.file = open(path)
        self.file.read(1)
    def close(self):
        self.file.close()

class Forgetful:
    def connect(self, path):
        self.descriptor = os.open(path, os.O_RDONLY)
    def release(self):
        descriptor, self.descriptor = self.descriptor, None
        os.fstat(descriptor)
        os.close(descriptor)

def in_thread(path):
    file = open(path)
    file.readline()
    file.close()

def logged(file):
    try:
        file.read()
    except OSError:
        print("failed")
        raise

def closing(file):
    try:
        file.read()
    except OSError:
        file.close()
        raise

def through_handlers(path):
    file = open(path)
    closing(file)
    logged(file)
    file.close()
"""
TESTS = """
import asyncio, threading
import pytest, shop

def test_files():
    shop.careless(__file__), shop.careful(__file__), shop.handles(__file__), shop.cannot_fail(__file__)
    shop.factory(__file__).close(), shop.through_handlers(__file__)

@pytest.fixture
def unlocks():
    yield
    if shop.LOCK.locked():
        shop.LOCK.release()

def test_lock(unlocks):
    with shop.held():
        pass

@pytest.fixture(scope="module")
def waited():
    asyncio.run(shop.waits(__file__))

def test_await(waited):
    pass

def test_till():
    shop.sell(shop.Till(), "x"), shop.notify(shop.Till(), lambda: None), shop.work("x")

def test_own_till():
    till = shop.Till()
    till.begin()
    shop.parse("x")
    till.end()

def test_owners():
    owner, forgetful = shop.Owner(), shop.Forgetful()
    owner.connect(__file__), forgetful.connect(__file__)
    owner.close(), forgetful.release()

def test_only_once(first=[True]):
    assert first.pop()
    shop.careless(__file__)

def test_thread():
    thread = threading.Thread(target=shop.in_thread, args=[__file__])
    thread.start(), thread.join()
"""
RULES = """packs = ["stdlib"]
[[rule]]
every = "Till.begin"
followed-by = "Till.end"
scope = "object"
"""
BUGS = {
    "careless": "if `read()` on line 16 raises",
    "factory": "if `read()` on line 44 raises",
    "held": "if the `with` block on line 50 raises",
    "waits": "if the `await` on line 55 is cancelled",
    "sell": "if `parse()` on line 60 raises",
    "notify": "if `callback()` on line 65 raises",
    "Shift.__exit__": "if `parse()` on line 73 raises",
    "Forgetful.release": "if `fstat()` on line 92 raises",
    "through_handlers": "if `logged()` on line 117 raises",
    "in_thread": "if `readline()` on line 97 raises",
}
TRIAGE, PYTEST = [sys.executable, "-m", "triage"], [sys.executable, "-m", "pytest", "-q"]


@pytest.fixture
def run(tmp_path, write):
    write("shop.py", SHOP), write("test_shop.py", TESTS), write("rules.toml", RULES)

    def run(*command, code=0, **variables):
        variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def problems(folder):
    found = json.loads((folder / "found.json").read_text())["violations"]
    assert len({one["function"] for one in found}) == len(found)
    return {one["function"]: re.sub("^.*, if", "if", one["remark"]) for one in found}


def test_each_bug_is_one_report_at_the_function_that_owes(run, python, tmp_path):
    borrowed = {"PYTHONPATH": str(Path(pytest.__file__).parents[1])}
    command = "check", "rules.toml", "--inject", "--paths", "none", "-o", "found.json"
    said = run(*TRIAGE, *command, "--", python, "-m", "pytest", code=1, **borrowed)
    assert problems(tmp_path) == BUGS
    assert "8 passed" in said and "apart from" not in said


def test_a_baseline_knows_them_through_edits_and_a_new_one_fails(run, write, tmp_path):
    def entries():
        return (tmp_path / "rules.toml").read_text().count("raising = ")

    run(*TRIAGE, "record", "--inject", "--rules", "rules.toml", "-o", "calls.csv", "--", *PYTEST)
    run(*TRIAGE, "baseline", "rules.toml", "calls.csv")
    assert entries() == len(BUGS)
    run(*TRIAGE, "baseline", "rules.toml", "--", *PYTEST)
    assert entries() == len(BUGS), "a run without injections cannot tell that they were mended"

    moved = "\n\n" + SHOP.replace("callback", "listener")
    no_close = moved.replace("len(path) +", "len(file.read()) +").replace(
        "    till.end()\n\ndef notify", "\ndef notify"
    )
    write("shop.py", no_close)
    run(*TRIAGE, "check", "rules.toml", "--inject", "-o", "found.json", "--", *PYTEST, code=1)
    assert problems(tmp_path).keys() == {"cannot_fail", "sell"}


def test_what_the_source_shows_too_is_reported_once(run, tmp_path):
    run(*TRIAGE, "check", "rules.toml", "--inject", "-o", "found.json", "--", *PYTEST, code=1)
    assert problems(tmp_path).items() >= BUGS.items()


def test_the_plugin_fails_the_test_and_its_command_repeats_one_injection(run):
    options = "-p", "triage.checking.pytest_plugin", "-p", "xdist.plugin", "-n", "2", "--triage-inject"
    said = run(*PYTEST, *options, "-k", "files or await", code=1)
    assert "2 failed" in said
    command = shlex.split(re.search(r"To repeat: (.*shop.py:16.*)", said)[1])
    assert command[:6] == ["triage", "check", "stdlib", "--inject-at", "shop.py:16", "--"]
    assert command[6:] == ["pytest", "test_shop.py::test_files"]
    said = run(*TRIAGE, *command[1:-2], *PYTEST, command[-1], code=1)
    assert "Made 1 call raise." in said and said.count("was injected") == 1


def test_files_are_put_back_and_a_hang_is_survived_under_unittest(run, write, tmp_path):
    write("keep/deep/data.txt", "mine"), write("settings.ini", "mine"), write("moved.txt", "mine")
    tests = """
    import os, pathlib, shutil, subprocess, tempfile, unittest
    import shop

    class Case(unittest.TestCase):
        def test_files(self):
            settings, folder = pathlib.Path("settings.ini"), tempfile.mkdtemp()
            settings.write_text("the test's"), os.rename("moved.txt", "away.txt"), os.makedirs("made/deep")
            shutil.copytree("keep", "spare"), shutil.rmtree("keep")
            subprocess.run("sleep 0.02; echo > unheard", shell=True), os.remove("unheard")
            shop.careless(__file__)
            os.rename("spare", "keep"), os.removedirs("made/deep"), os.rename("away.txt", "moved.txt")
            settings.write_text("mine"), os.rmdir(folder)

        def test_lock(self):
            self.addCleanup(lambda: (shop.LOCK.acquire(), shop.LOCK.release()))
            with shop.held():
                pass
    """
    write("test_case.py", tests), (tmp_path / "temp").mkdir()

    def tree():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before, unittest = tree(), [sys.executable, "-B", "-m", "unittest", "test_case"]
    said = run(*TRIAGE, "check", "stdlib", "--inject", "--", *unittest, code=1, TMPDIR=str(tmp_path / "temp"))
    assert tree() == before
    assert said.count("was injected") == 2 and "-- python -m unittest test_case.Case.test_lock" in said


def test_it_says_what_it_could_not_do(run, write):
    said = run(*TRIAGE, "record", "--inject-seconds", "1e-9", "-o", "calls.csv", "--", *PYTEST)
    assert re.search(r"Made 0 calls raise, apart from \d+ that there was no time for", said)
    write("main.py", "import shop\nshop.careless(__file__)")
    said = run(*TRIAGE, "record", "--inject", "-o", "calls.csv", "--", sys.executable, "main.py")
    assert "No call was made to raise" in said
    assert "a file and a line" in run(*TRIAGE, "check", "stdlib", "--inject-at", "x", "--", *PYTEST, code=2)
    assert "takes `--` and a command" in run(*TRIAGE, "check", "stdlib", "calls.csv", "--inject", code=2)
