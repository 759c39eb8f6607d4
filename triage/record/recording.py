"""Runs a command with the agent in every Python that it starts."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from triage.errors import TriageError
from triage.record.layout import WHOLE
from triage.record.suite_files import TEST_FOLDERS

BOOT = Path(__file__).with_name("boot")
VARIABLE = "TRIAGE_RECORD"
COLUMNS = b"trace,event,object,thread,depth,site,result,cut"
"""Those that every recording starts with."""


def project_root(start: Path) -> Path:
    start = start.resolve()
    marks = ("pyproject.toml", "setup.py", "setup.cfg")
    return next((each for each in (start, *start.parents) if any((each / m).is_file() for m in marks)), start)


@contextmanager
def tape_folder(
    root: Path,
    packages: Sequence[str],
    packs: Mapping[str, list[str]] | None = None,
    calls: bool = True,
    named: Sequence[str] = (),
) -> Iterator[Path]:
    """A folder that tells the agents what to record, and takes their tapes.

    Resources are always recorded, and so are each library's names in `packs`. Without `calls`, no more is.
    The events in `named` are recorded even if they are private, or a library's.
    """
    for package in packages:
        if not all(part.isidentifier() for part in package.split(".")):
            raise TriageError(
                f"{package!r} is no package: give the name that `import` takes, such as sqlite3"
            )
    own = {
        marker.parent.name: holder
        for holder in ("", "src")
        for marker in (root / holder).glob("*/__init__.py")
        if marker.parent.name not in TEST_FOLDERS
    }
    with tempfile.TemporaryDirectory(prefix="triage-", ignore_cleanup_errors=True) as folder:
        project = {"root": str(root), "own": own, "packages": packages, "packs": packs or {}, "calls": calls}
        project["named"] = named
        Path(folder, "project.json").write_text(json.dumps(project), encoding="utf-8")
        Path(folder, WHOLE).touch()
        yield Path(folder)


def environment(folder: Path) -> dict[str, str]:
    """The variables that make a Python record itself into `folder`."""
    path = os.pathsep.join(filter(None, [str(BOOT), os.environ.get("PYTHONPATH")]))
    # A test that runs the whole recording is no part of its traces' names.
    return {VARIABLE: str(folder), "PYTHONPATH": path, "TRIAGE_TEST": "", "TRIAGE_SUITE": ""}


def check_output(path: Path) -> None:
    """Refuse a bad place before the command runs, not after."""
    if not path.name.endswith((".csv", ".csv.gz")):
        raise TriageError(f"{path}: a recording's name must end in .csv or .csv.gz")
    if not os.access(path.resolve().parent, os.W_OK):
        raise TriageError(f"{path}: its folder does not exist, or cannot be written to")
    if path.exists() and path.stat().st_size:
        try:
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
                start = file.read(len(COLUMNS))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            start = b""
        if start != COLUMNS:
            raise TriageError(f"{path}: exists and is no recording; remove it or choose another name")


def check_not_refused(folder: Path) -> None:
    """Fail if the command started a Python that the agent does not run in."""
    if (note := folder / "refused").exists():
        raise TriageError(note.read_text())


def run(command: Sequence[str], folder: Path) -> int:
    """The command's exit code, as a shell would give it."""
    program = shutil.which(command[0])
    if program is None:
        hint = f"; try `python {command[0]}`" if command[0].endswith(".py") else ""
        raise TriageError(f"{command[0]}: no such command{hint}")
    # Inherited descriptors stay open, as make's job server needs.
    child = subprocess.Popen(
        command, executable=program, env=os.environ | environment(folder), close_fds=False
    )
    # A terminal sends Ctrl-C to the child too. Either way, wait for it and keep what it recorded.
    before = {
        signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: child.terminate()),
    }
    try:
        code = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    check_not_refused(folder)
    return code if code >= 0 else 128 - code
