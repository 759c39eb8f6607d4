"""Reading each format, and logs of extreme shapes."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import Row, made_log, triage, yardstick
from triage.traces.read import read_log
from triage.traces.reading import Reading

TRACE = 50
PATTERN = r"req=(?P<trace>\d+) (?P<event>\w+)"


def _name(n: int) -> str:
    return f"call{n * n % 199}"


def _clock(n: int) -> str:
    return f"{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}"


def _xes(n: int) -> str:
    opening = f'<trace><string key="concept:name" value="{n}"/>' if n % TRACE == 0 else ""
    event = f'<event><string key="concept:name" value="{_name(n)}"/><int key="cost" value="{n}"/></event>'
    return opening + event + ("</trace>" if n % TRACE == TRACE - 1 else "")


def _span(n: int) -> str:
    ids = {"traceId": f"{n // TRACE:032x}", "spanId": f"{n:016x}", "parentSpanId": f"{n - n % 5 - 1:016x}"}
    return "," * bool(n) + json.dumps(ids | {"name": _name(n), "startTimeUnixNano": str(10**18 + n)})


def _slice(n: int) -> str:
    return json.dumps({"ph": "X", "pid": 1, "tid": n % 8, "ts": n, "dur": n % 30, "name": _name(n)}) + ","


def _system_call(n: int) -> str:
    calls = [
        'openat(AT_FDCWD, "/a", O_RDONLY) = 3',
        'read(3, "abc", 832) = 3',
        "close(3) = 0",
        "brk(0) = 0x1",
    ]
    return f"{n // 1000 + 1} {_clock(n)}.000001 {calls[n % 4]}"


# The text before the events, the text of the nth, and the text after them.
FORMATS: dict[str, tuple[str, Callable[[int], str], str]] = {
    "table with ISO times": (
        "case,activity,time\n",
        lambda n: f"{n // TRACE},{_name(n)},2024-01-31T{_clock(n)}Z",
        "",
    ),
    "table with local times": (
        "case;activity;time\n",
        lambda n: f"{n // TRACE};{_name(n)};31.1.2024 {_clock(n)}",
        "",
    ),
    "JSON Lines": ("", lambda n: json.dumps({"trace": n // TRACE, "event": _name(n), "time": n}), ""),
    "Texada": ("", lambda n: _name(n) + "\n--" * (n % TRACE == TRACE - 1), ""),
    "Perracotta": ("", lambda n: f"Enter: {_name(n)}\nExit: {_name(n)}" + "\n----" * (n % TRACE == 0), ""),
    "XES": ("<log>", _xes, "</log>"),
    "Daikon": ("decl-version 2.0\n\n", lambda n: f"{_name(n)}:::ENTER\nthis\n{n // TRACE}\n1\n", ""),
    "strace": ("", _system_call, ""),
    "OTLP": ('{"resourceSpans":[{"scopeSpans":[{"spans":[', _span, "]}]}]}"),
    "Chrome": ("[", _slice, ""),
    "text by pattern": ("", lambda n: f"{_clock(n)} INFO req={n // TRACE} {_name(n)} took {n} ms", ""),
}
SHAPES: dict[str, Callable[[int], str]] = {
    "one trace": lambda n: f"t,{_name(n)}",
    "traces of five": lambda n: f"t{n // 5},{_name(n)}",
    "interleaved traces": lambda n: f"t{n % 9973},{_name(n)}",
}


def _written(path: Path, events: int, before: str, line: Callable[[int], str], after: str) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write(before)
        file.writelines(f"{line(n)}\n" for n in range(events))
        file.write(after)
    return path


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    events = 20_000 if quick else 1_000_000
    path = scratch / "events"
    for name, text in FORMATS.items():
        patterns = [PATTERN] if "pattern" in name else []
        _written(path, events // 10, *text)
        start = time.process_time()
        log, _ = read_log(path, Reading(patterns=patterns))
        yield Row(f"read {name}, {len(log):,} events, API", time.process_time() - start, "CPU s")
        cost = triage("inspect", _written(path, events, *text), *(f"--pattern={each}" for each in patterns))
        yield Row(f"inspect {name}, {events:,} events", cost.cpu, "CPU s")
        yield Row(f"inspect {name}, {events:,} events", cost.megabytes, "MB")
    usual = made_log(scratch, 100_000, 100, 2000) if quick else made_log(scratch, 10_000_000, 500, 100_000)
    cost = triage("inspect", usual)
    yield Row(
        "inspect the generated CSV log",
        cost.cpu,
        "CPU s",
        yardstick(usual),
        "csv module",
        None if quick else 0.7,
    )
    yield Row("inspect the generated CSV log", cost.megabytes, "MB", 500, "budget", 1)
    for name, line in SHAPES.items():
        size = events * (5 if "five" in name else 10)
        cost = triage("inspect", _written(path, size, "trace,event\n", line, ""))
        yield Row(f"inspect CSV, {name}, {size:,} events", cost.cpu, "CPU s")
        yield Row(f"inspect CSV, {name}, {size:,} events", cost.megabytes, "MB")
    path.unlink()
