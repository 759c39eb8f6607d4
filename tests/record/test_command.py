"""`triage record`, and the pytest option."""

import gzip
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from triage.errors import TriageError
from triage.record import recording

RULES = "kind,first,then,scope\nresponse,Connection.open,Connection.close,object\n"
SUITE = """\
import atexit, db, pytest

@pytest.fixture(scope="session")
def wide():
    with db.Connection() as connection:
        yield connection

def test_shares(wide): wide.open()

def test_closes(): db.connect().close(), KEPT.append(db.connect())
KEPT = []; atexit.register(lambda: [each.close() for each in KEPT])
def test_leaks():
    connection = db.Connection()
    connection.open()
"""


def test_output_and_exit_code_are_the_programs(run, write, tmp_path):
    write("main.py", "import db, sys\ndb.connect()\nprint(input(), sys.argv[1:])\nsys.exit(3)")
    done = run("record", "--", "sh", "-c", f"'{sys.executable}' main.py -o x", input="hello")
    assert (done.returncode, done.stdout) == (3, "hello ['-o', 'x']\n")
    assert done.stderr == "Recorded 3 calls in 1 trace to calls.csv.gz\n"

    before = (tmp_path / "calls.csv.gz").read_bytes()
    done = run("record", sys.executable, "-I", "-c", "1 / 0")
    assert done.returncode == 1 and "PYTHONPATH" in done.stderr
    assert (tmp_path / "calls.csv.gz").read_bytes() == before


def test_ctrl_c_keeps_the_calls(write, tmp_path):
    write("main.py", "import db, time\ndb.Connection()\nprint(flush=True)\ntime.sleep(60)")
    command = [sys.executable, "-m", "triage", "record", sys.executable, "main.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True) as running:
        running.stdout.readline()
        os.killpg(running.pid, signal.SIGINT)
    assert running.returncode == 130
    assert gzip.decompress((tmp_path / "calls.csv.gz").read_bytes()).count(b",void,trace-end,") == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("x.triage", "must end in"),
        ("no/x.csv", "folder"),
        ("a.csv", "no recording"),
        ("a.csv.gz", "no recording"),
    ],
)
def test_no_other_file_is_replaced(tmp_path, name, cause):
    for other in ("a.csv", "a.csv.gz"):
        (tmp_path / other).write_text(RULES)
    with pytest.raises(TriageError, match=cause):
        recording.check_output(tmp_path / name)


def test_bad_usage(run):
    assert "no such command; try `python app.py`" in run("record", "app.py").stderr
    done = run("record", "--package", "my-db", "true")
    assert done.returncode == 2 and "'my-db' is no package" in done.stderr


@pytest.fixture
def gate(write, tmp_path):
    write("test_db.py", SUITE)
    write("rules.csv", RULES)

    def gate(*options):
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-p", "triage.checking.pytest_plugin", *options]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return gate


@pytest.mark.parametrize("options", [(), ("-p", "xdist", "-n", "2")])
def test_the_test_that_broke_a_rule_fails(gate, tmp_path, options):
    done = gate("--triage-rules", "rules.csv", "--junitxml=out.xml", *options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "FAILED test_db.py::test_leaks" in done.stdout and "test_db.py:14" in done.stdout
    assert "1 failed, 2 passed" in done.stdout
    assert junit(tmp_path) == [("test_closes", []), ("test_leaks", ["failure"]), ("test_shares", [])]


def junit(folder):
    suite = ElementTree.parse(folder / "out.xml").find("testsuite")
    assert int(suite.get("tests")) == len(suite)
    return sorted((case.get("name"), [child.tag for child in case]) for case in suite)


def test_a_test_fails_once_whatever_else_befell_it(gate, write, tmp_path):
    write("rules.csv", "kind,first,then,scope\nnever,Connection.close,Connection.query,object\n")
    suite = """\
        import db, pytest
        def misuse(): (c := db.Connection()).close(), c.query()
        @pytest.mark.xfail
        def test_expected(): misuse(), 1 / 0
        def test_fails(): misuse(), 1 / 0
        def test_skips(): misuse(), pytest.skip()
        """
    write("test_db.py", suite)
    done = gate("--triage-rules", "rules.csv", "--junitxml=out.xml")
    assert "= 2 failed, 1 skipped in" in done.stdout and "ZeroDivisionError" in done.stdout
    assert junit(tmp_path) == [
        ("test_expected", ["failure"]),
        ("test_fails", ["failure"]),
        ("test_skips", ["skipped"]),
    ]
    assert gate("--triage-rules", "rules.csv", "-k", "expected").returncode == 1
    gate("--triage-rules", "rules.csv", "--junitxml=out.xml", "-x")
    assert junit(tmp_path) == [("test_expected", ["failure"]), ("test_fails", ["failure"])]


def test_the_gate_passes_only_what_it_checked(gate, write):
    assert gate("--triage-rules", "rules.csv", "-k", "not leaks").returncode == 0
    write("rules.csv", RULES.replace("Connection", "Gone"))
    done = gate("--triage-rules", "rules.csv")
    assert done.returncode == 1 and "Checked 0 of 1 rule" in done.stdout
    done = gate("--triage-rules", "absent.json")
    assert done.returncode == 4 and "absent.json: no such file" in done.stderr


def test_without_its_option_the_plugin_loads_nothing(gate, write):
    loaded = "sorted(name for name in sys.modules if 'triage' in name or name == 'numpy')"
    expected = ["triage", "triage.checking", "triage.checking.pytest_plugin"]
    write("test_db.py", f"import sys\ndef test_it(): assert {loaded} == {expected}")
    assert gate().returncode == 0


def test_a_command_that_the_recorder_cannot_reach_leaves_the_last_recording(run, tmp_path):
    earlier = "trace,event,object,thread,depth,site,result,cut\nt,Pool.open,1,0,0,,void,\n"
    (tmp_path / "calls.csv").write_text(earlier)
    done = run("record", "-o", "calls.csv", "--", sys.executable, "-I", "-c", "pass")
    assert (done.returncode, (tmp_path / "calls.csv").read_text()) == (2, earlier)
    assert "started no Python" in done.stderr


def test_the_plugin_follows_the_projects_settings(gate, write):
    write("rules.csv", "kind,first,then,scope\nresponse,Connection.execute,Connection.close,object\n")
    write("test_db.py", "import sqlite3\ndef test_it(): sqlite3.connect(':memory:').execute('select 1')")
    write("pyproject.toml", "[tool.triage]\npackage = ['sqlite3']")
    assert "FAILED test_db.py::test_it" in gate("--triage-rules", "rules.csv").stdout
    write("pyproject.toml", "[tool.triage]\nstrict = 'yes'")
    assert "strict in [tool.triage] must be true or false" in gate("--triage-rules", "rules.csv").stderr


def test_subtests_and_reruns(gate, write, tmp_path):
    suite = """\
        import db, pytest, unittest
        TRIES = []
        @pytest.mark.flaky(reruns=1)
        def test_again():
            TRIES.append(db.connect() and None)
            assert len(TRIES) == 2
        class Case(unittest.TestCase):
            def test_parts(self):
                with self.subTest(1): db.connect().close()
        """
    write("test_db.py", suite)
    done = gate("--triage-rules", "rules.csv", "--junitxml=out.xml", "-p", "rerunfailures")
    assert done.returncode == 1 and "FAILED test_db.py::test_again" in done.stdout, done.stdout + done.stderr
    assert "1 failed, 1 passed" in done.stdout
    assert ElementTree.parse(tmp_path / "out.xml").find("testsuite").get("failures") == "1"


LEAKS = "import db\ndef run():\n    db.connect()\n"
UNITTEST = """\
import app, unittest
class Case(unittest.TestCase):
    def test_one(self): app.run()
    def test_two(self): app.run()
"""


def test_check_records_a_command_whose_python_has_nothing_installed(run, write, python):
    write("rules.csv", RULES)
    write("app.py", LEAKS)
    write("test_app.py", UNITTEST)
    command = "--", python, "-m", "unittest"
    done = run("check", "rules.csv", *command)
    assert (done.returncode, done.stdout.count("app.py:3: Every Connection.open")) == (1, 1)
    write("app.py", LEAKS.replace("connect()", "connect().close()"))
    assert run("check", "rules.csv", *command).returncode == 0


def test_check_exits_with_the_code_of_a_command_that_failed(run, write, tmp_path):
    write("rules.toml", '[[rule]]\nevery = "Connection.open"\nfollowed-by = "Connection.close"\n')
    write("main.py", "import db, sys\ndb.connect()\nsys.exit(int(sys.argv[1]))")
    program, rules = ("--", sys.executable, "main.py"), (tmp_path / "rules.toml").read_text()
    assert run("check", "rules.toml", *program, 7).returncode == 7
    assert run("baseline", "rules.toml", *program, 7).returncode == 2
    assert (tmp_path / "rules.toml").read_text() == rules
    assert run("baseline", "rules.toml", *program, 0).returncode == 0
    assert run("check", "rules.toml", *program, 0).returncode == 0
    done = run("check", "rules.toml", "--", "true")
    assert done.returncode == 2 and "started no Python" in done.stderr


def test_a_run_that_checks_nothing_fails_unless_it_is_a_part_of_the_suite(gate, write):
    write("rules.csv", RULES)
    write("db/__init__.py", "class Connection:\n    def open(self): pass\n    def close(self): pass\n")
    write("test_db.py", "import db\ndef test_sum(): pass\ndef test_makes(): db.Connection()\n")
    whole = gate("--triage-rules", "rules.csv")
    assert whole.returncode == 1 and "nothing was checked, as none of its rules was triggered" in whole.stdout
    part = gate("--triage-rules", "rules.csv", "-k", "sum")
    assert part.returncode == 0 and "these tests trigger none" in part.stdout


def test_a_run_that_exits_early_does_not_pass(gate, write):
    write("rules.csv", RULES)
    suite = (
        "import db, pytest\ndef test_fine(): db.connect().close()\ndef test_leaves(): pytest.exit('bye', 0)\n"
    )
    write("test_db.py", suite)
    done = gate("--triage-rules", "rules.csv")
    assert done.returncode == 1 and "stopped before its last test" in done.stdout
