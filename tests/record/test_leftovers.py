"""The plugin's verdict on what is still open when a test is cut short, or when the last one has run."""

import os
import re
import subprocess
import sys

import pytest

APP = """\
import atexit, os, tempfile, threading, time
import db
SEEN, TIDIED = [], []
def folder(): tempfile.mkdtemp(dir=".")
def descriptor(): os.open(__file__, os.O_RDONLY)
def file(): open(__file__).read()
def kept(): SEEN.append(db.connect())
def dropped(): db.connect()
def for_hook(): TIDIED.append(db.connect()), TIDIED.append(open(__file__))
def tidy(): [each.close() for each in TIDIED]
def for_exit(): atexit.register(os.rmdir, tempfile.mkdtemp(dir="."))
def brief(): threading.Thread(target=time.sleep, args=[0.2]).start()
def stuck(): threading.Thread(target=threading.main_thread().join).start()
def _beat():
    while True: db.connect().close(), time.sleep(0.001)
def beats(): threading.Thread(target=_beat, daemon=True).start()
def _serve(ready):
    connection = db.connect()
    ready.set(), time.sleep(0.2), connection.close()
def late():
    (worker := threading.Thread(target=_serve, args=[ready := threading.Event()], daemon=True)).start()
    return ready.wait() and worker
"""


@pytest.fixture
def blamed(write, tmp_path):
    """Run a suite under the plugin, and give the functions that it blames."""

    def blamed(suite, *options):
        write("app.py", APP)
        write(
            "rules.toml",
            '[[rule]]\nevery = "Connection.open"\nfollowed-by = "Connection.close"\nscope = "object"',
        )
        write("pyproject.toml", '[tool.triage]\npaths = "none"')
        write("test_it.py", f"import app, db, pytest, unittest\n{suite}")
        command = [sys.executable, "-m", "pytest", "-p", "triage.checking.pytest_plugin", *options]
        done = subprocess.run(
            [*command, "--triage", "--triage-rules", "rules.toml"],
            cwd=tmp_path,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )
        found = sorted(re.findall(r"(?m)^>   def (\w+)\(", done.stdout))
        assert done.returncode == bool(found), done.stdout + done.stderr
        return found

    return blamed


def test_a_hook_or_a_thread_excuses_only_what_it_can_reach(blamed, write):
    write("conftest.py", "def pytest_sessionfinish():\n    import app\n    app.tidy()\n")
    suite = """\
@pytest.fixture
def workers():
    yield (started := [])
    started[0].join()
def test_late(workers): workers.append(app.late())
def test_fine(): app.for_hook(), app.for_exit(), app.beats(), app.brief()
def test_leaks(): app.folder(), app.descriptor(), app.kept(), app.stuck()
"""
    assert blamed(suite) == ["descriptor", "folder", "kept", "stuck"]


def test_a_test_that_is_cut_short_is_judged_on_what_the_project_dropped(blamed):
    suite = """\
@pytest.mark.xfail
def test_fails(): app.file(), app.dropped(), 1 / 0
def test_skips(): app.descriptor(), db.connect(), app.for_hook(), pytest.skip()
class Case(unittest.TestCase):
    def test_skips(self): app.folder(), self.skipTest("")
"""
    assert blamed(suite) == ["descriptor", "dropped", "file", "folder"]


def test_a_fake_disk_does_not_catch_the_recording(blamed):
    pytest.importorskip("pyfakefs")
    suite = """\
def test_first(fs): db.connect().close()
def test_leaks(): app.dropped()
def test_to_the_end(fs_session): app.kept()
"""
    assert blamed(suite, "-p", "pyfakefs.pytest_plugin") == ["dropped", "kept"]


@pytest.mark.parametrize(
    ("arguments", "partial", "stopped"),
    [
        (["pytest"], False, False),
        (["pytest", "-x"], False, True),
        (["pytest", "-k", "test_a"], True, False),
        (["pytest", "test_it.py::Case"], True, False),
        (["unittest"], False, False),
        (["unittest", "-f", "test_it"], True, True),
    ],
)
def test_a_recording_says_whether_it_has_all_the_tests(write, record, arguments, partial, stopped):
    tests = "    def test_a(self): db.connect().fail()\n    def test_b(self): pass"
    write("test_it.py", f"import db, unittest\nclass Case(unittest.TestCase):\n{tests}")
    record(sys.executable, "-m", *arguments, code=1)
    assert (record.log.recording.partial, record.log.recording.stopped) == (partial, stopped)
