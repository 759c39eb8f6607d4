import csv
import gzip
import os
import shutil
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

import pytest

from triage.traces.reading import Reading

LIBRARY = """
class Connection:
    def __init__(self):
        self._ready = False

    def open(self):
        self._set(True)

    def _set(self, ready):
        self._ready = ready

    @property
    def ready(self):
        return self._ready

    def query(self, result=None):
        return result

    def fail(self):
        raise ValueError

    def close(self):
        self._set(False)

    def __enter__(self):
        self.open()
        return self

    def __exit__(self, *error):
        self.close()


def connect():
    connection = Connection()
    connection.open()
    return connection
"""


@cache
def find_python(version):
    if sys.version.startswith(f"{version}."):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for found in [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]:
        if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
            return str(found)
    return None


@cache
def has_pytest(python):
    return subprocess.run([python, "-c", "import pytest, coverage"], capture_output=True).returncode == 0


@pytest.fixture(params=["3.11", "3.13", *filter(find_python, ["3.14"])])
def python(request):
    """One Python for each kind of hook, and the newest if it is on the PATH."""
    return find_python(request.param) or pytest.skip(f"needs Python {request.param}")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")

    write("db/__init__.py", LIBRARY)
    write("pyproject.toml", "")
    return write


@pytest.fixture
def record(tmp_path, write):
    """Record a command in the test's folder, and give the rows. `record.done` is the finished process."""
    from triage.record import assemble, export, recording

    def record(*command, packages=(), code=0, resources=False, **options):
        with recording.tape_folder(tmp_path.resolve(), packages, **options) as folder:
            environment = os.environ | recording.environment(folder)
            # pytest and its plugins are pure Python, so the other Python can borrow them.
            if (
                command[0] != sys.executable
                and {"pytest", "coverage"} & set(command)
                and not has_pytest(command[0])
            ):
                environment["PYTHONPATH"] += os.pathsep + str(Path(pytest.__file__).parents[1])
            environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
            record.done = subprocess.run(
                command, cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert record.done.returncode == code, record.done.stdout + record.done.stderr
            record.summary, record.log = assemble.Recorded(folder), assemble.Recorded(folder).log(Reading())
            export.write_csv(record.summary, tmp_path / "calls.csv.gz")
        with gzip.open(tmp_path / "calls.csv.gz", "rt", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        made = {row["object"] for row in rows if row["event"].endswith(".<init>")}
        return [row for row in rows if resources or row["object"] not in made]

    return record


@pytest.fixture
def script(python, write, record):
    """Record a script, and give the chosen columns of each row as one string."""

    def script(text, columns="event", **options):
        write("main.py", text)
        rows = record(python, "main.py", **options)
        return [" ".join(row[column] or "-" for column in columns.split()) for row in rows]

    return script
