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
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import Row
from benchmarks.recording import listed

HERE = Path(__file__).resolve().parent
PLAN = tomllib.loads((HERE / "suites.toml").read_text())
PIP = [sys.executable, "-m", "pip", "--quiet"]


class Way(NamedTuple):
    before: list[str]
    after: list[str]
    proof: str


WAYS = {
    "plain": Way([], [], " passed"),
    "packs only": Way([], ["--triage"], "= triage ="),
    "full recording": Way(["triage", "record", "--"], [], "Recorded "),
}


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


def prepare(suite: dict, programs: Path, kept: Path, work: Path, way: str) -> Callable[[], subprocess.Popen]:
    """In a copy of its own. It is compiled first, since that would add the same to every way."""
    folder = shutil.copytree(unpacked(suite, kept), work / "source", ignore=shutil.ignore_patterns("*.pyc"))
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    variables |= {"PYTHONPATH": f"{folder / 'src'}{os.pathsep}{folder}", "TMPDIR": str(work)}
    pytest = ["python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", "addopts=", "--tb=short"]
    compiling = [*pytest, *shlex.split(suite["tests"]), "--collect-only"]
    subprocess.run(compiling, cwd=folder, env=variables, capture_output=True)
    command = [*WAYS[way].before, *pytest, *shlex.split(suite["tests"]), *WAYS[way].after]

    def start() -> subprocess.Popen:
        with (work / "output").open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen(command, cwd=folder, env=variables, **streams)

    return start


def finish(child: subprocess.Popen, work: Path, way: str) -> tuple[float, str]:
    """Its CPU time and output. A failed test and a crash have one exit code, so the output has to tell."""
    _, child.returncode, used = os.wait4(child.pid, 0)
    if WAYS[way].proof not in (output := (work / "output").read_text(errors="replace")):
        raise RuntimeError(f"{child.args} did not finish: {output[-2000:]}")
    return used.ru_utime + used.ru_stime, output


def side_by_side(suite: dict, programs: Path, kept: Path, ways: list[str]) -> list[tuple[float, str]]:
    """At the same time, so that whatever else slows the machine down slows them all."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = {way: Path(scratch, str(number)) for number, way in enumerate(ways)}
        ready = {way: prepare(suite, programs, kept, folders[way], way) for way in ways}
        children = {way: start() for way, start in ready.items()}
        return [finish(children[way], folders[way], way) for way in ways]


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    kept = Path(os.environ.get("BENCHMARK_LOGS", scratch))
    for python in [] if quick else listed("RECORD_PYTHONS") or [sys.executable]:
        programs = environment(python, kept)
        version, ratios = programs.parent.name, {"packs only": [], "full recording": []}
        for suite in suites(timed=True):
            with one_core():
                (plain, _), *others = side_by_side(suite, programs, kept, ["plain", *ratios])
            for way, (cpu, _) in zip(ratios, others, strict=True):
                ratios[way].append(cpu / plain)
                yield Row(f"{suite['name']}, {way}, {version}, CPU", cpu, "s", plain, "plain")
        for way, most in zip(ratios, (1.1, 2 if version.startswith("Python-3.11") else 1.3), strict=True):
            yield Row(f"median, {way}, {version}", median(ratios[way]), "times", 1, "plain", most)


def print_reports(kept: Path) -> None:
    programs = environment([*listed("RECORD_PYTHONS"), sys.executable][0], kept)
    for suite in suites(timed=False):
        [(_, output)] = side_by_side(suite, programs, kept, ["packs only"])
        print(f"\n# {suite['name']} {suite['version']}\n{output}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        print_reports(Path(os.environ.get("BENCHMARK_LOGS", work)))
