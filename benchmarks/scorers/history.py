"""Real bugs from released packages: does `triage check` report each one, and go quiet once it is fixed?

Downloads both releases of each bug with pip, and runs their own tests. Prints a JSON line a bug, then totals.
A bug is `found` if its function has more reports before the fix than after it.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import tomllib
import zlib
from collections.abc import Container
from pathlib import Path
from typing import Any

CACHE = Path(tempfile.gettempdir()) / "triage-history"
BUGS = Path(__file__).resolve().parents[1] / "tasks/faults/bugs.toml"
TRIAGE = Path(sys.executable).with_name("triage")
PIP_SECONDS, TEST_SECONDS = 600, 180
Bug = dict[str, Any]


def run(
    command: list[Any], folder: Path, seconds: int, codes: Container[int] = (0,), status: bool = False
) -> tuple[str, float]:
    """Return the command's output, or its exit `status`, and its CPU time. End what it leaves running."""
    path = os.pathsep.join(str(folder / part) for part in ("", "src", "lib"))
    env, before = os.environ | {"PYTHONPATH": path, "PYTEST_ADDOPTS": "-o addopts="}, os.times()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        child = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0
        )
        try:
            code = child.wait(seconds)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        out.seek(0)
        err.seek(0)
        if code not in codes:
            raise subprocess.SubprocessError(f"exit {code}: {(out.read() + err.read())[-600:]}")
        return str(code) if status else out.read(), sum(os.times()[2:4]) - sum(before[2:4])


def environment(bug: Bug, python: str) -> Path:
    venv = CACHE / f"venv-{bug['name']}-{zlib.crc32(repr([python, bug['needs']]).encode()):08x}"
    if not (venv / "ready").exists():
        run([python, "-m", "venv", "--clear", "--without-pip", venv], CACHE, PIP_SECONDS)
        pip = [sys.executable, "-m", "pip", "--python", venv]
        run([*pip, "install", *bug["needs"]], CACHE, PIP_SECONDS)
        (venv / "ready").touch()
    return venv / "bin" / "python"


def unpack(package: str, version: str, into: Path) -> Path:
    CACHE.mkdir(mode=0o700, exist_ok=True)
    kept = CACHE / f"sdist-{package}-{version}"
    if not any(kept.glob("*")):
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", package]
        run([*pip, "--dest", kept, f"{package}=={version}"], CACHE, PIP_SECONDS)
    shutil.unpack_archive(next(kept.iterdir()), into)
    return next(into.iterdir())


def examine(bug: Bug, version: str, options: argparse.Namespace) -> tuple[int, int, float]:
    """Count the problems at the bug's places and those elsewhere, and measure the recording's overhead."""
    pytest = [environment(bug, options.python), "-m", "pytest", *bug["tests"]]
    record = [
        TRIAGE,
        "record",
        *(f"--package={name}" for name in bug.get("record", ())),
        "-o",
        "calls.csv.gz",
    ]
    record += ["--inject", "--rules", "rules.toml"] if options.inject else []
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        folder = unpack(bug["package"], version, Path(scratch))
        (folder / "rules.toml").write_text(
            'packs = ["stdlib"]\n' + ("" if options.pack_only else bug.get("rule", ""))
        )
        run([*pytest, "--collect-only"], folder, TEST_SECONDS)  # so that neither timed run compiles
        _, plain = run(pytest, folder, TEST_SECONDS)
        # Only the tests get the release on their path, since it may be a package that the tool uses too.
        tool, tests = (
            ["env", "-u", "PYTHONPATH"],
            ["sh", "-c", 'PYTHONPATH="$PWD:$PWD/src:$PWD/lib:$PYTHONPATH" exec "$@"', "-"],
        )
        _, recorded = run(
            [*tool, *record, "--", *tests, *pytest], folder, (5 if options.inject else 1) * TEST_SECONDS
        )
        check = [*tool, TRIAGE, "check", "rules.toml", "calls.csv.gz", "--format", "json"]
        found, _ = run(check, folder, TEST_SECONDS, codes=(0, 1, 2))  # 2: nothing was checked
    entries = [json.dumps(entry) for entry in json.loads(found or "{}").get("violations", [])]
    places = [place.split() for place in bug["places"]]
    blamed = sum(any(path in entry and name in entry for path, name in places) for entry in entries)
    return blamed, len(entries) - blamed, recorded / plain


def measure(bug: Bug, options: argparse.Namespace) -> dict[str, Any]:
    try:
        caught, _, _ = examine(bug, bug["buggy"], options)
        still, others, overhead = examine(bug, bug["fixed"], options)
    except (subprocess.SubprocessError, OSError) as error:
        return {"name": bug["name"], "error": str(error)}
    verdict = {
        "name": bug["name"],
        "caught": caught > 0,
        "quiet_when_fixed": not still,
        "found": caught > still,
    }
    return verdict | {"other_problems_in_fixed": others, "overhead": round(overhead, 2)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these bugs")
    parser.add_argument("--bugs", type=Path, default=BUGS, metavar="FILE")
    parser.add_argument("--python", default=sys.executable, help="the Python that runs the tests")
    parser.add_argument("--pack-only", action="store_true", help="leave out the rule that a bug comes with")
    parser.add_argument("--inject", action="store_true", help="let `triage record` make calls raise")
    options = parser.parse_args()
    options.python = str(Path(shutil.which(options.python) or options.python).absolute())
    bugs = {bug["name"]: bug for bug in tomllib.loads(options.bugs.read_text(encoding="utf-8"))["bug"]}
    if unknown := set(options.names) - set(bugs):
        parser.error(f"no such bug: {', '.join(sorted(unknown))}")
    CACHE.mkdir(mode=0o700, exist_ok=True)
    rows = []
    for name in options.names or bugs:
        rows.append(measure(bugs[name], options))
        print(json.dumps(rows[-1]), flush=True)
    ran = [row for row in rows if "error" not in row]
    totals: dict[str, float] = {"bugs": len(rows), "errors": len(rows) - len(ran)}
    for key in ("found", "caught", "quiet_when_fixed", "other_problems_in_fixed"):
        totals[key] = sum(row[key] for row in ran)
    totals["caught_and_quiet"] = sum(row["caught"] and row["quiet_when_fixed"] for row in ran)
    totals["median_overhead"] = round(statistics.median([row["overhead"] for row in ran] or [0]), 2)
    print(json.dumps(totals))
    return 1 if totals["errors"] else 0


if __name__ == "__main__":
    sys.exit(main())
