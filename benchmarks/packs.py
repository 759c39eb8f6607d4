"""The stdlib pack on released packages' own tests: what it costs, and what it reports.

It installs the releases in suites.toml with pip. RECORD_PYTHONS names other interpreters to measure,
BENCHMARK_LOGS a folder in which to keep the downloads, and PACK_SUITES the suites to run (with commas).
`python -m benchmarks.packs` prints every suite's reports.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks.harness import Row
from benchmarks.recording import listed

HERE = Path(__file__).resolve().parent
PLAN = tomllib.loads((HERE / "suites.toml").read_text())
PIP = [sys.executable, "-m", "pip", "--quiet"]


def suites(timed: bool) -> list[dict]:
    chosen = os.environ.get("PACK_SUITES", "").split(",")
    if chosen != [""]:
        return [suite for suite in PLAN["suite"] if suite["name"] in chosen]
    return [suite for suite in PLAN["suite"] if suite.get("timed") or not timed]


def environment(python: str, kept: Path) -> Path:
    """The folder of programs of a virtual environment with rule-triage and all that the suites need."""
    venv = kept / subprocess.check_output([python, "-V"], text=True).strip().replace(" ", "-")
    if not (venv / "bin/triage").exists():
        subprocess.run([python, "-m", "venv", "--without-pip", venv], check=True)
        subprocess.run([*PIP, "--python", venv, "install", *PLAN["needs"], "-e", HERE.parent], check=True)
    return venv / "bin"


def unpacked(suite: dict, kept: Path) -> Path:
    name = suite["name"]
    if not (kept / name).exists():
        download = ["download", "--no-deps", "--no-binary", name, "--dest", kept / f"{name}.sdist"]
        subprocess.run([*PIP, *download, f"{name}=={suite['version']}"], check=True)
        shutil.unpack_archive(next((kept / f"{name}.sdist").iterdir()), kept / name)
    return next((kept / name).iterdir())


@contextmanager
def prepared(suite: dict, programs: Path, kept: Path) -> Iterator[tuple[Path, list]]:
    """Its folder, and the command that tests it."""
    folder = unpacked(suite, kept)
    with tempfile.TemporaryDirectory() as temporary, mock.patch.dict(os.environ):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(PYTHONPATH=f"{folder / 'src'}{os.pathsep}{folder}", TMPDIR=temporary)
        options = ["-q", "-p", "no:cacheprovider", "-o", "addopts=", "--tb=short"]
        yield folder, [programs / "python", "-m", "pytest", *options, *shlex.split(suite["tests"])]


def cpu_of(command: list, folder: Path, proof: str) -> float:
    """A failed test and a crash give the same exit code, so the output has to show the work."""
    before = os.times()
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if proof not in done.stdout + done.stderr:
        raise RuntimeError(f"{command} did not finish: {(done.stdout + done.stderr)[-2000:]}")
    print(folder.name, done.stdout.strip().rpartition("\n")[2], file=sys.stderr)
    return sum(os.times()[2:4]) - sum(before[2:4])


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    kept = Path(os.environ.get("BENCHMARK_LOGS", scratch))
    for python in [] if quick else listed("RECORD_PYTHONS") or [sys.executable]:
        programs = environment(python, kept)
        version, ratios = programs.parent.name, {"packs only": [], "full recording": []}
        for suite in suites(timed=True):
            with prepared(suite, programs, kept) as (folder, pytest):
                cpu_of([*pytest, "--collect-only"], folder, " collected")  # so that no timed run compiles
                plain = cpu_of(pytest, folder, " passed")
                record = [programs / "triage", "record", "-o", scratch / "calls.csv.gz", "--"]
                runs = ([*pytest, "--triage"], "\nChecked "), ([*record, *pytest], "Recorded ")
                for way, (command, proof) in zip(ratios, runs, strict=True):
                    cpu = cpu_of(command, folder, proof)
                    ratios[way].append(cpu / plain)
                    yield Row(f"{suite['name']}, {way}, {version}, CPU", cpu, "s", plain, "plain")
        for way, most in zip(ratios, (1.1, 2 if version.startswith("Python-3.11") else 1.3), strict=True):
            yield Row(f"median, {way}, {version}", median(ratios[way]), "times", 1, "plain", most)


def print_reports(kept: Path) -> None:
    programs = environment([*listed("RECORD_PYTHONS"), sys.executable][0], kept)
    for suite in suites(timed=False):
        print(f"\n# {suite['name']} {suite['version']}", flush=True)
        with prepared(suite, programs, kept) as (folder, pytest):
            subprocess.run([*pytest, "--triage"], cwd=folder, stdin=subprocess.DEVNULL)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        print_reports(Path(os.environ.get("BENCHMARK_LOGS", work)))
