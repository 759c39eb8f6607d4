"""The recorder beside viztracer, on real test suites.

The suites are the standard library's own, so they need no download. RECORD_PYTHONS names other
interpreters to measure, and RECORD_SUITES folders of projects to run with pytest (both as in PATH).
viztracer is measured wherever the interpreter has it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, process, triage

STANDARD = {"configparser": "test.test_configparser", "sqlite3": "test.test_sqlite3.test_userfunctions"}
LOOP = """
import sys
class Counter:
    def add(self): pass
counter = Counter()
for _ in range(int(sys.argv[1])): counter.add()
"""


def listed(variable: str) -> list[str]:
    return [*filter(None, os.environ.get(variable, "").split(os.pathsep))]


def has(python: str, module: str) -> bool:
    return subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode == 0


def suite(name: str, python: str, folder: Path, run: list[str], only: list[str], out: Path) -> Iterator[Row]:
    log, theirs = out / "calls.csv.gz", out / "viztracer.json"
    theirs.unlink(missing_ok=True)
    plain = process([python, "-m", *run], folder, (0, 1))
    ours = triage("record", "-o", log, *only, "--", python, "-m", *run, cwd=folder, codes=(0, 1))
    yield Row(f"{name}, CPU", ours.cpu, "s", plain.cpu, "unrecorded")
    if has(python, "viztracer"):
        peer = process([python, "-m", "viztracer", "--quiet", "-o", theirs, "-m", *run], folder, (0, 1))
        yield Row(f"{name}, CPU", ours.cpu, "s", peer.cpu, "viztracer", 1)
        yield Row(
            f"{name}, file", log.stat().st_size / 1e6, "MB", theirs.stat().st_size / 1e6, "viztracer", 0.1
        )
        yield Row(f"{name}, memory", ours.megabytes, "MB", peer.megabytes, "viztracer", 1)


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    (scratch / "loop.py").write_text(LOOP)
    for python in listed("RECORD_PYTHONS") or [sys.executable]:
        version = subprocess.check_output([python, "-V"], text=True).strip()
        for package, tests in [*STANDARD.items()][: 1 if quick else None]:
            if has(python, tests):
                run, only = ["unittest", tests], ["--package", package]
                yield from suite(f"{package}'s tests, {version}", python, scratch, run, only, scratch)
        for folder in map(Path, [] if quick else listed("RECORD_SUITES")):
            run = [
                "pytest",
                "--override-ini=addopts=",
                "--tb=no",
                "tests" if (folder / "tests").is_dir() else "test",
            ]
            yield from suite(f"{folder.name}'s tests, {version}", python, folder, run, [], scratch)
        calls = 30_000 if quick else 300_000
        few, many = (triage("record", "--", python, "loop.py", n, cwd=scratch) for n in (calls, 10 * calls))
        what = f"{10 * calls:,} calls, {version}"
        yield Row(f"{what}, memory", many.megabytes, "MB", few.megabytes, "a tenth of them", 1.2)
        yield Row(f"{what}, CPU", many.cpu, "s", few.cpu, "a tenth of them", 10)
