"""What the pack and the whole gate cost on released packages' own tests, and what the pack reports.

It installs the releases in suites.toml and tasks/apps with pip. RECORD_PYTHONS names other interpreters to
measure, BENCHMARK_LOGS a folder in which to keep the downloads, and PACK_SUITES the suites (with commas).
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
APPS = ("alembic", "beets", "buku", "doit", "luigi")
"""Trac and pyftpdlib do not run on Python 3.13."""
PIP = [sys.executable, "-m", "pip", "--quiet"]


class Way(NamedTuple):
    before: list[str]
    after: list[str]
    proof: str


WAYS = {
    "plain": Way([], [], " passed"),
    "packs only": Way([], ["--triage"], "= triage ="),
    "dev mode": Way(["env", "PYTHONDEVMODE=1"], [], " passed"),
    "gate": Way([], ["--triage", "--triage-rules", "written.toml"], "= triage ="),
    "packs, no source": Way([], ["--triage", "--triage-rules", "none.toml"], "= triage ="),
    "gate, no source": Way([], ["--triage", "--triage-rules", "written-none.toml"], "= triage ="),
    "full recording": Way(["triage", "record", "--"], [], "Recorded "),
}


def suites(timed: bool) -> list[dict]:
    chosen = os.environ.get("PACK_SUITES", "").split(",")
    if chosen != [""]:
        return [suite for suite in PLAN["suite"] if suite["name"] in chosen]
    return [suite for suite in PLAN["suite"] if suite.get("timed") or not timed]


def applications() -> Iterator[dict]:
    """As suites, each with the rules that its maintainer would write."""
    for name in filter(lambda name: name in (os.environ.get("PACK_SUITES") or name).split(","), APPS):
        task = tomllib.loads((HERE / f"tasks/apps/{name}.toml").read_text())
        rules = "\n".join(want.get("rule", "") for want in task["want"])
        version = task["release"].partition("==")[2]
        yield {
            "name": name,
            "version": version,
            "tests": shlex.join(task["tests"]),
            "rules": rules,
            "needs": task["needs"],
        }


def environment(python: str, kept: Path, suite: dict = PLAN) -> Path:
    """The folder of programs of a virtual environment with rule-triage and all that the suite needs."""
    version = subprocess.check_output([python, "-V"], text=True).strip().replace(" ", "-")
    venv = kept / suite.get("name", "") / version
    if not (venv / "bin/triage").exists():
        subprocess.run([python, "-m", "venv", "--without-pip", venv], check=True)
        subprocess.run([*PIP, "--python", venv, "install", *suite["needs"], "-e", HERE.parent], check=True)
    return venv / "bin"


def unpacked(suite: dict, kept: Path) -> Path:
    name, release = suite["name"], f"{suite['name']}-{suite['version']}"
    if not (kept / release).exists():
        download = ["download", "--no-deps", "--no-binary", name, "--dest", kept / f"{release}.sdist"]
        subprocess.run([*PIP, *download, f"{name}=={suite['version']}"], check=True)
        shutil.unpack_archive(next((kept / f"{release}.sdist").iterdir()), kept / release)
    return next((kept / release).iterdir())


def prepare(suite: dict, programs: Path, kept: Path, work: Path, way: str) -> Callable[[], subprocess.Popen]:
    """In a copy of its own. It is compiled first, since that would add the same to every way."""
    folder = shutil.copytree(unpacked(suite, kept), work / "source", ignore=shutil.ignore_patterns("*.pyc"))
    (folder / "written.toml").write_text(suite.get("rules", ""))
    (folder / "none.toml").write_text('paths = "none"\npacks = ["stdlib"]\n')
    (folder / "written-none.toml").write_text('paths = "none"\n' + suite.get("rules", ""))
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    variables |= {
        "PYTHONPATH": f"{folder / 'src'}{os.pathsep}{folder}",
        "TMPDIR": str(work),
        "HOME": str(work),
    }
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


def compare(chosen: list[dict], python: str, kept: Path, targets: dict[str, float | None]) -> Iterator[Row]:
    """Each way's CPU time on each suite against a plain run, and then its median."""
    ratios = {way: [] for way in targets}
    for suite in chosen:
        programs = environment(python, kept, suite if "needs" in suite else PLAN)
        version = programs.parent.name
        with one_core():
            (plain, _), *others = side_by_side(suite, programs, kept, ["plain", *targets])
        for way, (cpu, _) in zip(targets, others, strict=True):
            ratios[way].append(cpu / plain)
            yield Row(f"{suite['name']}, {way}, {version}, CPU", cpu, "s", plain, "plain")
    for way, most in targets.items() if chosen else ():
        yield Row(f"median, {way}, {version}", median(ratios[way]), "times", 1, "plain", most)


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    kept = Path(os.environ.get("BENCHMARK_LOGS", scratch))
    for python in [] if quick else listed("RECORD_PYTHONS") or [sys.executable]:
        yield from compare(
            suites(timed=True), python, kept, {"packs only": 1.08, "packs, no source": 1.08, "dev mode": None}
        )
        monitors = (
            subprocess.run([python, "-c", "import sys; sys.monitoring"], capture_output=True).returncode == 0
        )
        targets = {"gate": 1.3, "gate, no source": 1.3, "full recording": 1.5}
        targets = targets if monitors else dict.fromkeys(targets)
        yield from compare([*applications()], python, kept, targets)


def print_reports(kept: Path) -> None:
    programs = environment([*listed("RECORD_PYTHONS"), sys.executable][0], kept)
    for suite in suites(timed=False):
        [(_, output)] = side_by_side(suite, programs, kept, ["packs only"])
        print(f"\n# {suite['name']} {suite['version']}\n{output}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        print_reports(Path(os.environ.get("BENCHMARK_LOGS", work)))
