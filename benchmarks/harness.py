"""What every benchmark shares: clocks, inputs and the row that it reports."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

TASKS = Path(__file__).resolve().parent / "tasks"
SHARED = Path(__file__).resolve().parents[2] / "shared"
"""Other people's data, which docs/benchmarks.md lists and this repository does not hold."""


@dataclass(frozen=True)
class Row:
    what: str
    value: float
    unit: str
    against: float | None = None
    """A peer, a yardstick, a smaller size or a budget, in the same unit."""
    against_name: str = ""
    at_most: float | None = None
    """The target for `value / against`."""


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
wall = time.perf_counter() - start
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, wall, used.ru_maxrss)
"""


def process(command: Sequence[object], cwd: Path | None = None, codes: Sequence[int] = (0,)) -> Cost:
    """What a whole process costs, with the children that it waited for."""
    measure = [sys.executable, "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(measure, cwd=cwd, capture_output=True, text=True, check=True)
    code, cpu, wall, peak = map(float, done.stdout.split())
    if code not in codes:
        raise RuntimeError(f"{command} ended with {code:.0f}: {done.stderr[-2000:]}")
    return Cost(cpu, wall, peak / (2**20 if sys.platform == "darwin" else 2**10))


def triage(*arguments: object, cwd: Path | None = None, codes: Sequence[int] = (0,)) -> Cost:
    return process([sys.executable, "-m", "triage", *arguments], cwd, codes)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def p95(values: Sequence[float]) -> float:
    return sorted(values)[int(0.95 * (len(values) - 1))]


def made_log(scratch: Path, events: int, names: int, traces: int, seed: int = 0) -> Path:
    """A synthetic log of interleaved protocols. BENCHMARK_LOGS names a folder to keep them in."""
    path = Path(os.environ.get("BENCHMARK_LOGS", scratch)) / f"log-{events}-{names}-{traces}-{seed}.csv"
    if not path.exists():
        command = [sys.executable, Path(__file__).with_name("make_log.py"), events, names, traces, seed]
        path.write_bytes(subprocess.check_output([*map(str, command)]))
    return path


def yardstick(log: Path) -> float:
    """CPU seconds for Python's csv module to code a log's two columns as integers."""
    start = time.process_time()
    traces: dict[str, int] = {}
    names: dict[str, int] = {}
    trace_codes, name_codes = [], []
    with log.open(newline="") as file:
        for trace, name in csv.reader(file):
            trace_codes.append(traces.setdefault(trace, len(traces)))
            name_codes.append(names.setdefault(name, len(names)))
    return time.process_time() - start
