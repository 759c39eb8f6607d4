"""One trace a test, under each runner."""

import sys
from collections import defaultdict
from pathlib import Path

import pytest

from triage.record import recording

SUITE = """\
import db, pytest

GLOBAL = db.connect()

@pytest.fixture(scope="session")
def wide():
    connection = db.connect()
    yield connection
    connection.close()

@pytest.fixture
def narrow():
    with db.Connection() as connection:
        yield connection

def test_narrow(narrow): narrow.query()

@pytest.mark.parametrize("path", [__file__])
def test_wide(wide, path): wide.query(), GLOBAL.query()

def test_skips():
    db.Connection().open()
    pytest.skip()
"""
TESTS = {
    "tests/test_db.py::test_narrow": ["__init__", "open", "query", "close"],
    "tests/test_db.py::test_wide[1]": ["query object-start object-end"] * 2,
    "tests/test_db.py::test_skips": ["__init__ trace-end", "open trace-end"],
}


def traces(rows):
    found = defaultdict(list)
    for row in rows:
        found[row["trace"]].append(f"{row['event'].partition('.')[2]} {row['cut']}".strip())
    return found


def test_pytest_under_coverage(python, write, record, tmp_path):
    write("tests/test_db.py", SUITE)
    found = traces(record(python, "-m", "coverage", "run", "-m", "pytest"))
    outside = [each.split()[0] for each in found.pop("(outside tests)")]
    assert outside == ["connect", "__init__", "open"] * 2 + ["close"]
    assert found == TESTS

    import coverage

    data = coverage.CoverageData(tmp_path / ".coverage")
    data.read()
    assert 7 in data.lines(str(tmp_path / "db/__init__.py"))
    assert not [file for file in data.measured_files() if not Path(file).is_relative_to(tmp_path.resolve())]


def test_what_outlives_its_test_or_its_fixture_is_marked(python, write, record):
    suite = """\
        import db, pytest
        KEPT = []
        def test_global(): KEPT.append(db.Connection())
        def test_leak():
            c = db.Connection()
            c.cycle = c
        @pytest.fixture(scope="module")
        def wide():
            yield
            db.Connection().fail()
        def test_wide(wide): pass
        """
    write("test_it.py", suite)
    assert traces(record(python, "-m", "pytest", code=1)) == {
        "test_it.py::test_global": ["__init__ object-end"],
        "test_it.py::test_leak": ["__init__"],
        "(outside tests)": ["__init__ trace-end", "fail trace-end"],
    }


def test_xdist(write, record):
    write("tests/test_db.py", SUITE)
    found = traces(record(sys.executable, "-m", "pytest", "-p", "xdist", "-n", "2"))
    assert {name: calls for name, calls in found.items() if "outside" not in name} == TESTS


def test_a_wrapper_that_replaces_the_path(write, record):
    write("tests/test_db.py", SUITE)
    rows = record(
        "env", "PYTHONPATH=.", sys.executable, "-m", "pytest", "-p", "triage.checking.pytest_plugin"
    )
    assert {name: calls for name, calls in traces(rows).items() if "outside" not in name} == TESTS


def test_unittest_until_a_crash(python, write, record):
    write(
        "checks.py",
        """\
        import db, os, signal, unittest
        def _deep(): _deep()
        class Case(unittest.TestCase):
            def setUp(self):
                self.c = db.Connection()
                self.addCleanup(self.c.close)
            def test_a(self): self.assertRaises(RecursionError, _deep)
            def test_b(self): self.c.query()
            def test_c(self): self.fail()
            def test_d(self): os.kill(os.getpid(), signal.SIGKILL)
        """,
    )
    found = traces(record(python, "-m", "unittest", "checks", code=-9))
    # The recursion limit throws out a profile hook: the trace must then say that it is cut.
    assert found.pop("checks.Case.test_a") in (["__init__", "close"], ["__init__ trace-end"])
    assert found == {
        "checks.Case.test_b": ["__init__", "query", "close"],
        "checks.Case.test_c": ["__init__ trace-end", "close trace-end"],
        "checks.Case.test_d": ["__init__ trace-end"],
    }


def test_the_runners_own_calls_are_left_out(python, write, record, monkeypatch):
    test = "import shlex\ndef test_it(): shlex.quote('')"
    write("env/site-packages/suite/test_installed.py", test)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-q")  # which pytest takes apart with shlex
    rows = record(python, "-m", "pytest", "env/site-packages/suite", packages=["shlex"])
    assert [row["event"] for row in rows] == ["shlex.quote"]


def test_a_test_is_recorded_inside_the_runners_own_call(python, write, record):
    write(
        "test_it.py",
        """\
        import asyncio, unittest
        class Case(unittest.IsolatedAsyncioTestCase):
            async def test_it(self): asyncio.Event().set()
        """,
    )
    rows = record(python, "-m", "unittest", packages=["asyncio"])
    assert [(row["event"], row["depth"]) for row in rows] == [("Event.__init__", "0"), ("Event.set", "0")]


def test_a_module_is_named_without_its_arguments(python, write, record):
    write("db/tool.py", "import db\ndb.Connection()")
    assert traces(record(python, "-m", "db.tool", "--password", "x")) == {"db.tool": ["__init__"]}


def test_an_installed_copy_is_named_like_its_source(python, write, record, tmp_path, monkeypatch):
    for folder in ("src", "env/site-packages"):
        write(f"{folder}/pool/__init__.py", "import other\ndef make(): other.use(), fill()\ndef fill(): pass")
    write("env/site-packages/other.py", "def use(): pass")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "env/site-packages"))
    command = python, "-c", "import pool; pool.make()"
    site = "src/pool/__init__.py:2 make"
    assert [(row["event"], row["site"]) for row in record(*command)] == [
        ("pool.make", ""),
        ("pool.fill", site),
    ]
    assert [(row["event"], row["site"]) for row in record(*command, packages=["other"])] == [
        ("other.use", site)
    ]


def test_a_wide_fixtures_constructor_is_its_objects_start(python, write, record):
    write("tests/test_db.py", SUITE)
    rows = record(python, "-m", "pytest")
    assert {row["cut"] for row in rows if row["event"].endswith("__init__")} == {
        "",
        "object-end",
        "trace-end",
    }


def test_a_child_is_named_after_its_own_test_and_no_parameter(python, write, record):
    write("db/work.py", "import db\ndef _work(): db.Connection()")
    suite = """\
        import multiprocessing, pytest
        from db.work import _work
        @pytest.mark.parametrize("password", ["s3cret", "hunter2"])
        def test_it(password):
            child = multiprocessing.get_context("forkserver").Process(target=_work)
            child.start(), child.join()
        """
    write("test_it.py", suite)
    rows = record(python, "-m", "pytest")
    assert [row["trace"].partition(" > ")[0] for row in rows] == [f"test_it.py::test_it[{n}]" for n in (1, 2)]


def test_a_python_that_is_not_tested_is_refused(run):
    boot = f"__import__('runpy').run_path({str(recording.BOOT / 'sitecustomize.py')!r})['start']()"
    newer = f"import sys; sys.version_info = (3, 99); {boot}; assert '_triage_agent' not in sys.modules"
    done = run("record", "--", sys.executable, "-S", "-c", newer)
    assert done.returncode == 2 and "cpython 3.99 cannot be recorded" in done.stderr


def test_another_tool_keeps_its_monitoring_id(python, write, record):
    main = f"""\
        import runpy, sys
        if hasattr(sys, "monitoring"):
            sys.monitoring.use_tool_id(4, "other"), sys.monitoring.use_tool_id(3, "another")
        runpy.run_path({str(recording.BOOT / "sitecustomize.py")!r})["start"]()
        import db
        db.Connection()
        open(__file__)
        """
    write("main.py", main)
    rows = record(python, "-S", "main.py", resources=True)
    assert [row["event"] for row in rows] == ["Connection.__init__", "io.FileIO.<init>"]


@pytest.mark.parametrize("loading", ["import db", "db = runpy.run_path('db/__init__.py')"])
def test_a_helper_that_had_nothing_to_record_is_recorded_once_it_loads_the_project(
    python, write, record, loading
):
    write("db/__init__.py", "def hello(): pass\nhello()")
    write("tests/mmap.py", "raise SystemExit(3)")
    write(
        "tests/helper.py",
        f"""\
        import runpy, sys
        sys.path.append(".")
        if sys.argv[1:]:
            {loading}
        print("_triage_agent" in sys.modules)
        """,
    )
    write(
        "tests/test_it.py",
        """\
        import subprocess, sys
        def test_it():
            runs = ([sys.executable, "tests/helper.py", *more] for more in ([], [], ["load"], []))
            assert [subprocess.check_output(run).strip() for run in runs] == [b"True", b"False"] * 2
        """,
    )
    rows = record(python, "-m", "pytest")
    assert [(row["trace"], row["site"]) for row in rows] == [
        ("tests/test_it.py::test_it > helper.py", "db/__init__.py:2 <module>")
    ]
