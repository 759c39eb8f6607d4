import compileall
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

ROOT = Path(__file__).resolve().parents[1]

# The tests already run one to a core, where numpy's own threads would only spin and wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_sessionstart():
    """Under PYTHONDONTWRITEBYTECODE, each command that a test runs would spend half its time compiling."""
    compileall.compile_dir(ROOT / "triage", quiet=2)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture
def run(tmp_path):
    """Run the real command in the test's own folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "triage", *map(str, arguments)]
        options = {"cwd": tmp_path, "capture_output": True, "encoding": "utf-8", "timeout": 120} | options
        return subprocess.run(command, **options)

    return run


class Picture(SingleFileSnapshotExtension):
    file_extension = "svg"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def snap_compare(snapshot):
    """Whether a screen looks like its stored picture."""
    from textual._doc import take_svg_screenshot

    def compare(app, **options):
        picture = re.sub(r"\bterminal-\d+-", "terminal-", take_svg_screenshot(app, **options))
        return picture == snapshot.use_extension(Picture)

    return compare
